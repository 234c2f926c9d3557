import { type ToolResultMessage, textOf } from "../../../model/messages.ts";
import { counted } from "../../../text/strings.ts";
import { dotted } from "../input/keys.ts";
import { type Block, type DrawOptions, foldNote } from "./blocks.ts";
import { type DiffRow, diffLines, diffRows } from "./diff.ts";
import { clean, cleanLines, clip, duration, visiblePrefix, wrap } from "./lines.ts";
import { markdownPieces, pieceLines } from "./markdown.ts";
import { bold, type Colour, type Theme } from "./theme.ts";

/** What the transcript shows of a tool call or of the user's `!command`. */
type Activity = {
  title: string;
  /** The whole of a shell command, which the title may cut. */
  command?: string;
  /** Its changes were shown with a question, and are not printed again. */
  previewed?: boolean;
  /** How much of a command's output shows when it is folded. */
  shownLines?: number;
};

export type Running = Activity & { since: number; output: string };

type Outcome = Pick<ToolResultMessage, "content" | "isError" | "details"> & { toolName?: string };

const OUTPUT_LINES = 5;

function titleLines(title: string, colour: Colour, facts: string, { theme, width }: DrawOptions): string[] {
  const [, verb = "", rest = ""] = /^(\S*)(.*)$/s.exec(clean(title)) ?? [];
  const mark = theme.fg(colour, colour === "error" ? "✗ " : colour === "dim" ? "○ " : "● ");
  return wrap(`${bold(verb)}${rest}${facts && `  ${facts}`}`, width, mark);
}

function gutter(theme: Theme): string {
  return theme.fg("borderMuted", "  │ ");
}

/** A folded output keeps its `end` for a shell command, where the result is, and its `start` for other tools. */
function outputLines(
  text: string,
  keep: "start" | "end",
  colour: Colour,
  { theme, width, expanded }: DrawOptions,
  most = OUTPUT_LINES,
): string[] {
  const all = text.trim() ? cleanLines(text.trimEnd()) : [];
  const hidden = expanded || all.length <= most + 1 ? 0 : all.length - most;
  const shown = keep === "end" ? all.slice(hidden) : all.slice(0, all.length - hidden);
  const lines = shown.flatMap((line) =>
    expanded || keep === "start"
      ? wrap(theme.fg(colour, expanded ? line : visiblePrefix(line, width, 4)), width, gutter(theme), gutter(theme))
      : [gutter(theme) + theme.fg(colour, clip(visiblePrefix(line, width), width - 4))],
  );
  if (hidden === 0) return lines;
  const note = clip(gutter(theme) + foldNote(hidden, keep === "end" ? "earlier line" : "more line", theme), width);
  return keep === "end" ? [note, ...lines] : [...lines, note];
}

function diffFacts(rows: readonly DiffRow[], theme: Theme): string {
  const sum = (kind: "+" | "-", colour: Colour): string => {
    const count = rows.filter((row) => row.kind === kind).length;
    return count > 0 ? theme.fg(colour, kind + count) : "";
  };
  return `${sum("+", "toolDiffAdded")} ${sum("-", "toolDiffRemoved")}`.trim();
}

export function toolBlock(
  { title, command, previewed, shownLines }: Activity,
  { content, isError, details = {}, toolName }: Outcome,
): Block {
  return {
    joins: "brief",
    lines(look: DrawOptions): string[] {
      const { theme, width, expanded } = look;
      const text = textOf(content);
      const { diff, notes, exitCode, elapsedMs = 0 } = details;
      const took = elapsedMs >= 1000 && duration(elapsedMs);
      const head = (facts: string): string[] =>
        titleLines(expanded && command ? `$ ${command}` : title, isError ? "error" : "success", facts, look);
      if (exitCode !== undefined || (command && !isError))
        return [...head(theme.fg("dim", dotted(took))), ...outputLines(text, "end", "toolOutput", look, shownLines)];
      if (isError) return [...head(""), ...outputLines(text, "start", "error", look)];
      if (notes !== undefined)
        return [...titleLines("notes", "accent", "", look), ...pieceLines(markdownPieces(notes), width, theme)];
      if (diff) {
        const rows = diffRows(diff);
        return [...head(diffFacts(rows, theme)), ...(previewed && !expanded ? [] : diffLines(rows, look))];
      }
      const lines = text.trimEnd().split("\n").length;
      const size = content.some(({ type }) => type === "image") ? "image" : lines > 1 && counted(lines, "line");
      return [
        ...head(theme.fg("dim", dotted(size, took))),
        ...(expanded || toolName === "ask" ? outputLines(text, "start", "toolOutput", look) : []),
      ];
    },
  };
}

export function runningLines({ title, since, output }: Running, look: DrawOptions): string[] {
  const { theme, width, expanded } = look;
  const elapsed = Date.now() - since;
  const lines = output ? output.trimEnd().split("\n") : [];
  return [
    ...titleLines(title, "dim", elapsed >= 1000 ? theme.fg("dim", duration(elapsed)) : "", look),
    ...lines.slice(expanded ? 0 : -OUTPUT_LINES).map((line) => {
      // A progress bar draws over its own line.
      const latest = line.trimEnd().split("\r").at(-1) ?? "";
      return gutter(theme) + theme.fg("toolOutput", clip(visiblePrefix(clean(latest), width), width - 4));
    }),
  ];
}
