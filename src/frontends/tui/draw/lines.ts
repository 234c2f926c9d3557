import { printable } from "../../../text/printable.ts";
import { head } from "../../../text/strings.ts";
import { FAKE_CURSOR_END, FAKE_CURSOR_START, truncateToWidth, visibleWidth, wrapTextWithAnsi } from "../pi-tui.ts";

/** Every text from outside passes through here before it is styled. */
export function clean(text: string): string {
  return printable(text).replaceAll("\t", "    ");
}

export function cleanLines(text: string): string[] {
  return clean(text).split("\n");
}

export function clip(line: string, width: number): string {
  return visibleWidth(line) > width ? truncateToWidth(line, Math.max(1, width), "…") : line;
}

/** A row of one of the library's inputs, without its padding and its imitation of a cursor. */
export function inputRow(row: string): string {
  return row.replace(FAKE_CURSOR_START, "").replace(FAKE_CURSOR_END, "").trimEnd();
}

/** Cuts an unstyled line to a little more than `rows` can show, so that a huge line is cheap to lay out. */
export function visiblePrefix(line: string, width: number, rows = 1): string {
  return head(line, 2 * width * rows + 2);
}

/** Wraps `text` with a hanging indent: `first` goes before its first line, and `rest` before the others. */
export function wrap(text: string, width: number, first = "  ", rest = " ".repeat(visibleWidth(first))): string[] {
  return wrapTextWithAnsi(text, Math.max(2, width - visibleWidth(first))).map(
    (line, index) => (index === 0 ? first : rest) + line,
  );
}

/** As many of `pieces` on each line as fit, none of them split. */
export function flow(pieces: readonly string[], width: number, gap: string): string[] {
  const lines: string[] = [];
  for (const piece of pieces) {
    const last = lines.at(-1);
    if (last !== undefined && visibleWidth(last + gap + piece) <= width) lines[lines.length - 1] = last + gap + piece;
    else lines.push(piece);
  }
  return lines;
}

/** `4s`, `2m 05s`. */
export function duration(ms: number): string {
  const seconds = Math.floor(ms / 1000);
  return seconds < 60 ? `${seconds}s` : `${Math.floor(seconds / 60)}m ${String(seconds % 60).padStart(2, "0")}s`;
}

/** `950`, `3.2k`, `200k`, `1M`. */
export function rounded(count: number): string {
  if (count < 1000) return String(Math.round(count));
  const [value, unit] = count < 999_500 ? [count / 1000, "k"] : [count / 1e6, "M"];
  return `${Number(value.toFixed(value < 10 ? 1 : 0))}${unit}`;
}
