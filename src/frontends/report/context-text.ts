import type { Budget } from "../../context/budget.ts";
import { tokensOf } from "../../context/items.ts";
import type { Part } from "../../context/prompt.ts";
import { LAYERS, type Layer } from "../../log/facts.ts";
import type { Explanation } from "../../report/explain.ts";
import { printable } from "../../text/printable.ts";
import { counted, grouped, oneLine, percent } from "../../text/strings.ts";
import { table } from "../../text/table.ts";

/** What a piece of the text is, so that a front end can colour it. */
export type Role = Layer | "reserved" | "free" | "dim" | "warning" | "heading";

type Paint = (role: Role, text: string) => string;
type ContextStyle = {
  width?: number;
  /** List every message, and not only the largest. */
  all?: boolean;
  paint?: Paint;
};

const LARGEST_SHOWN = 8;

const SHARES: { key: keyof Budget; label: string; role: Role; mark: string }[] = [
  { key: "tools", label: "tools", role: "tools", mark: "▓" },
  { key: "prompt", label: "prompt", role: "role", mark: "█" },
  { key: "history", label: "history", role: "history", mark: "▒" },
  { key: "reservedForResults", label: "kept for tool results", role: "reserved", mark: "░" },
  { key: "free", label: "free", role: "free", mark: "·" },
  { key: "reservedForReply", label: "kept for the reply", role: "reserved", mark: "─" },
];

/** A request layer by layer and source by source, under a bar for the budget. */
export function contextText(explanation: Explanation, style: ContextStyle = {}): string {
  const { model, window, totalTokens, budget, parts } = explanation;
  const { width = 100, all = false, paint = (_, text) => text } = style;
  const ofWindow = (tokens: number): string => percent(tokens / window, 1);
  const name = model.startsWith("none/") ? "no model is set up, so the window is assumed" : printable(model);
  const shares = SHARES.map(({ key, label }) => [label, grouped(budget[key]), ofWindow(budget[key])]);
  const legend = table(shares, [1, 2]).split("\n");
  const lines = [
    `${paint("heading", `${grouped(totalTokens)} of ${grouped(window)} tokens`)} ${paint("dim", `(${name})`)}`,
    bar(budget, Math.min(width, 72), paint),
    ...SHARES.map(({ role, mark }, index) => `${paint(role, mark)} ${legend[index]}`),
  ];

  const sourceWidth = Math.max(16, Math.min(48, Math.floor(width * 0.4)));
  const rows = LAYERS.flatMap((layer) => {
    const own = parts.filter((part) => part.layer === layer);
    if (own.length === 0) return [];
    const sources = (all ? own : largest(layer, own)).map((part) => ({
      layer,
      part,
      cells: [part.tokens > 0 ? grouped(part.tokens) : "-", `  ${fit(printable(part.source), sourceWidth)}`],
    }));
    return [{ layer, cells: [grouped(tokensOf(own)), layer], part: undefined }, ...sources];
  });
  // The extra column keeps `table` from trimming the padding that aligns the notes.
  const padded = rows.map(({ cells }) => [...cells, "|"]);
  const aligned = table(padded, [0]).split("\n");
  rows.forEach(({ layer, part }, index) => {
    const start = aligned[index]?.slice(0, -1) ?? "";
    if (!part) lines.push("", paint(layer, start.trimEnd()));
    else lines.push(start + note(part, paint));
  });
  return [...lines, "", paint("dim", "Sizes are estimates, fitted to any counts that the provider has reported.")].join(
    "\n",
  );
}

/** A path keeps its end, which tells more than its start. */
function fit(source: string, width: number): string {
  const line = oneLine(source, 400);
  return /^\S*[\\/]\S*(: .*)?$/.test(line) && line.length > width
    ? `…${[...line].slice(1 - width).join("")}`
    : oneLine(line, width);
}

function note({ status, reason, id, harmless }: Part, paint: Paint): string {
  const why = printable(oneLine(reason, 300));
  const label = id && !why.includes(id) ? `${id}  ${why}` : why;
  return status === "included"
    ? paint("dim", label)
    : `${paint(status === "deferred" || harmless ? "dim" : "warning", `${status}:`)} ${paint("dim", label)}`;
}

/** A long history is shown as its largest items, with the rest and the stubs added up. */
function largest(layer: Layer, parts: Part[]): Part[] {
  if (layer !== "history" || parts.length <= LARGEST_SHOWN + 4) return parts;
  const whole = parts.filter(({ status }) => status === "included");
  const stubs = parts.filter(({ status }) => status !== "included");
  const top = new Set(whole.toSorted((a, b) => b.tokens - a.tokens).slice(0, LARGEST_SHOWN));
  const rest = whole.filter((part) => !top.has(part));
  const summary = (items: Part[], noun: string, status: Part["status"], reason: string): Part[] =>
    tokensOf(items) > 0
      ? [{ layer, source: counted(items.length, noun), tokens: tokensOf(items), status, reason }]
      : [];
  return [
    ...whole.filter((part) => top.has(part)),
    ...summary(rest, "smaller item", "included", "weft context --all lists them"),
    ...summary(stubs, "folded item", "clipped", "folded; recall gives each back"),
  ];
}

/** Every share that is not empty gets at least one cell. */
function bar(budget: Budget, width: number, paint: Paint): string {
  const total = Math.max(budget.window, budget.used + budget.reservedForReply);
  const cells = SHARES.map(({ key }) => (budget[key] > 0 ? Math.max(1, Math.round((budget[key] / total) * width)) : 0));
  const widest = cells.indexOf(Math.max(...cells));
  const excess = cells.reduce((a, b) => a + b) - width;
  return SHARES.map(({ role, mark }, index) =>
    paint(role, mark.repeat(Math.max(0, (cells[index] ?? 0) - (index === widest ? excess : 0)))),
  ).join("");
}
