import { argumentText } from "../calls.ts";
import { fence } from "../fence.ts";
import { estimateTokens } from "../tokens/estimate.ts";
import type { View } from "../view.ts";
import type { Cut } from "./cut.ts";
import { shortPath } from "./ledger.ts";

/** `near` is the text of the last call on the file, which shows what part of it was being worked on. */
export type WantedFile = { path: string; near: string; offset: number };
export type RecentFile = WantedFile & { text: string };

const RECENT_FILES = 5;
/** A shorter excerpt would only mislead. */
const LEAST_TOKENS = 120;

/** The files most recently worked on, newest first, but for those whose text stays in the context anyway. */
export function wantedFiles(view: View, cut: Cut): WantedFile[] {
  const staying = [...cut.carried, ...view.items.slice(cut.start)].filter(
    (item) => !item.folded && !cut.folded.includes(item),
  );
  const shown = staying.flatMap(({ files = [], call }) =>
    files.filter(({ action }) => action === "read" || call?.name === "write").map(({ path }) => path),
  );
  return view.tally.ledger.files
    .slice(-RECENT_FILES)
    .reverse()
    .filter(({ path, dropped }) => !dropped && !shown.includes(path))
    .map(({ path }) => {
      const call = view.items.findLast((item) => item.files?.some((file) => file.path === path))?.call;
      const offset = call?.arguments.offset;
      return { path, near: call ? argumentText(call) : "", offset: typeof offset === "number" ? offset : 1 };
    });
}

/** Each file whole if it fits its share of `tokens`, and otherwise the lines around where it was last worked on. */
export function recentFilesText(files: readonly RecentFile[], workspace: string, tokens: number): string {
  const texts = new Map<RecentFile, string>();
  let left = tokens;
  files
    .toSorted((a, b) => a.text.length - b.text.length)
    .forEach((file, index) => {
      const name = JSON.stringify(shortPath(file.path, workspace));
      const share = left / (files.length - index) - estimateTokens(name) - 25;
      const lines = file.text.split("\n");
      const [from, to] = excerpt(lines, centreOf(file, lines), share);
      const whole = to - from === lines.length;
      if (to === from || (!whole && share < LEAST_TOKENS)) return;
      const range = whole ? "" : `, lines ${from + 1}-${to} of ${lines.length}`;
      const text = `${name}${range}:\n${fence("data", lines.slice(from, to).join("\n"))}`;
      texts.set(file, text);
      left -= estimateTokens(text);
    });
  return files.flatMap((file) => texts.get(file) ?? []).join("\n");
}

function centreOf({ near, offset }: WantedFile, lines: readonly string[]): number {
  const known = new Set(near.split("\n").map((line) => line.trim()));
  let best = { index: Math.min(Math.max(0, offset - 1), lines.length - 1), length: 15 };
  lines.forEach((line, index) => {
    const text = line.trim();
    if (text.length > best.length && known.has(text)) best = { index, length: text.length };
  });
  return best.index;
}

/** Grows a range of lines around `centre` until it has used `tokens`. */
function excerpt(lines: readonly string[], centre: number, tokens: number): [number, number] {
  let [from, to, left] = [centre, centre, tokens];
  while (from > 0 || to < lines.length) {
    const down = to < lines.length && (from === 0 || to - centre <= centre - from);
    left -= estimateTokens(`${lines[down ? to : from - 1]}\n`);
    if (left < 0) break;
    if (down) to++;
    else from--;
  }
  return [from, to];
}
