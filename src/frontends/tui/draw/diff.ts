import type { FileDiff } from "../../../app/history/file-diffs.ts";
import type { Block } from "./blocks.ts";
import { type DrawOptions, foldNote } from "./blocks.ts";
import { highlight } from "./highlight.ts";
import { clean, cleanLines, visiblePrefix, wrap } from "./lines.ts";
import { bold } from "./theme.ts";

export type DiffRow =
  | { kind: "file"; name: string }
  | { kind: "gap" }
  | { kind: "+" | "-" | " "; number: string; text: string; language: string };

const FOLDED_ROWS = 24;
const ROWS_OF_A_FILE = 400;

/** The rows of a unified diff. Lines outside any hunk are read as pi writes them: a mark, a number, the text. */
export function diffRows(diff: string): DiffRow[] {
  const rows: DiffRow[] = [];
  let [name, old, fresh, oldLeft, freshLeft] = ["", 0, 0, 0, 0];
  for (const line of cleanLines(diff)) {
    const [kind, language] = [line.charAt(0), name.slice(name.lastIndexOf(".") + 1)];
    const marked = kind === "+" || kind === "-" || kind === " ";
    const hunk = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/.exec(line);
    if (marked && oldLeft + freshLeft > 0) {
      rows.push({ kind, number: String(kind === "-" ? old : fresh), text: line.slice(1), language });
      if (kind !== "+") [old, oldLeft] = [old + 1, oldLeft - 1];
      if (kind !== "-") [fresh, freshLeft] = [fresh + 1, freshLeft - 1];
    } else if (hunk) {
      [old, oldLeft, fresh, freshLeft] = [Number(hunk[1]), Number(hunk[2] ?? 1), Number(hunk[3]), Number(hunk[4] ?? 1)];
      if (rows.length > 0 && rows.at(-1)?.kind !== "file") rows.push({ kind: "gap" });
    } else if (/^(---|\+\+\+) /.test(line)) {
      if (!line.endsWith(" /dev/null")) name = line.slice(4).replace(/^[ab]\//, "");
      if (kind === "+") rows.push({ kind: "file", name });
    } else if (marked) {
      const [lead = "", number = ""] = /^. *(\d*) ?/.exec(line) ?? [];
      rows.push({ kind, number, text: line.slice(lead.length), language });
    }
  }
  // The title names a single file already.
  return rows.filter(({ kind }) => kind === "file").length > 1 ? rows : rows.filter(({ kind }) => kind !== "file");
}

export function diffLines(
  rows: readonly DiffRow[],
  { theme, width, expanded }: DrawOptions,
  most = FOLDED_ROWS,
): string[] {
  const shown = expanded || rows.length <= most + 1 ? rows : rows.slice(0, most);
  const digits = shown.reduce((most, row) => Math.max(most, "number" in row ? row.number.length : 0), 1);
  const lines = shown.flatMap((row) => {
    if (row.kind === "file") return wrap(bold(row.name), width);
    if (row.kind === "gap") return [theme.fg("dim", `  ${"⋮".padStart(digits)}`)];
    const text = expanded || row.text.length < width * 4 ? row.text : `${visiblePrefix(row.text, width, 2)}…`;
    const gutter = `  ${row.number.padStart(digits)} ${row.kind} `;
    if (row.kind === " ") return wrap(theme.fg("toolDiffContext", text), width, theme.fg("dim", gutter));
    const colour = row.kind === "+" ? "toolDiffAdded" : "toolDiffRemoved";
    const [code = text] = highlight([text], row.language, theme);
    return wrap(code, width, theme.fg(colour, gutter)).map((line) => theme.band(`${colour}Bg`, line));
  });
  return shown === rows ? lines : [...lines, ...wrap(foldNote(rows.length - shown.length, "more line", theme), width)];
}

/** One file of `/diff`. The user asked to see it, so far more is shown than of a tool's change. */
export function fileDiffBlock({ title, patch = "" }: FileDiff): Block {
  const rows = diffRows(patch);
  const nameEnd = title.includes("  ") ? title.lastIndexOf("  ") : title.length;
  return {
    lines(look: DrawOptions): string[] {
      const { theme, width } = look;
      const notes = title
        .slice(nameEnd)
        .replace(/\S+/g, (note) =>
          theme.fg(note[0] === "+" ? "toolDiffAdded" : note[0] === "-" ? "toolDiffRemoved" : "muted", note),
        );
      const heading = wrap(bold(clean(title.slice(0, nameEnd))) + notes, width, theme.fg("accent", "● "));
      return [...heading, ...diffLines(rows, look, ROWS_OF_A_FILE)];
    },
  };
}
