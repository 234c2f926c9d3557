import { shownPath } from "../host/paths.ts";
import type { Question } from "../loop/guard.ts";
import type { Change } from "../loop/tool.ts";
import { printable } from "../text/printable.ts";
import { unicodeEscape } from "./output.ts";

const MOST_DIFF_EDITS = 2000;

/** Shows control characters as escapes. Other output drops them, but a user must see all that they approve. */
export function escapeControls(text: string): string {
  return text.replace(/[^ -~\n\t]/gu, (character) => (printable(character) ? character : unicodeEscape(character)));
}

export function questionTitle({ kind, title, command }: Question): string {
  if (kind === "host") return `Let the command reach ${escapeControls(title)}?`;
  return command === undefined ? `Allow ${escapeControls(title)}?` : "Run this command?";
}

/** All of a call's arguments, unless its title has room for them. */
export function argumentsText({ title, arguments: given }: Question): string | undefined {
  return given && !title.includes(JSON.stringify(given)) ? escapeControls(JSON.stringify(given, null, 2)) : undefined;
}

/** A unified diff of the changes that a question is about. */
export async function changesText(changes: readonly Change[], workspace: string): Promise<string> {
  const { structuredPatch } = await import("diff");
  const diffs = changes.map(({ path, before, after }) => {
    const name = shownPath(path, { workspace });
    const hunksOf = (old: string, fresh: string): string[] | undefined =>
      structuredPatch("", "", old, fresh, "", "", { context: 3, maxEditLength: MOST_DIFF_EDITS })?.hunks.map(
        ({ oldStart, oldLines, newStart, newLines, lines }) =>
          `@@ -${oldStart},${oldLines} +${newStart},${newLines} @@\n${lines.join("\n")}`,
      );
    // Carriage returns are hidden only if every line has one, before and after. Otherwise they may be the change.
    const sides = [before ?? "", after ?? ""];
    const allCrlf = !sides.some((text) => /(?<!\r)\n/.test(text));
    const [old = "", fresh = ""] = sides.map((text) => (allCrlf ? text.replaceAll("\r\n", "\n") : text));
    const header = [
      `--- ${before === null ? "/dev/null" : `a/${name}`}`,
      `+++ ${after === null ? "/dev/null" : `b/${name}`}`,
    ];
    return [...header, ...(hunksOf(old, fresh) ?? [rewrite(old, fresh)])].join("\n");
  });
  return escapeControls(diffs.join("\n"));
}

function rewrite(before: string, after: string): string {
  const marked = (text: string, mark: string): string[] =>
    (text ? text.replace(/\n$/, "").split("\n") : []).map((line) => mark + line);
  const [removed, added] = [marked(before, "-"), marked(after, "+")];
  return [`@@ -1,${removed.length} +1,${added.length} @@`, ...removed, ...added].join("\n");
}
