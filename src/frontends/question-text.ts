import { shownPath } from "../host/paths.ts";
import type { Question } from "../loop/guard.ts";
import type { Change } from "../loop/tool.ts";
import { printable } from "../text/printable.ts";
import { unifiedDiff } from "../text/unified-diff.ts";
import { unicodeEscape } from "./output.ts";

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
  const diffs = changes.map(({ path, before, after }) => {
    // Carriage returns are hidden only if every line has one, before and after. Otherwise they may be the change.
    const allCrlf = ![before, after].some((text) => /(?<!\r)\n/.test(text ?? ""));
    const shown = (text: string | null): string | null => (allCrlf && text ? text.replaceAll("\r\n", "\n") : text);
    return unifiedDiff({ before: shown(before), after: shown(after) }, shownPath(path, { workspace }));
  });
  return escapeControls((await Promise.all(diffs)).join("").replace(/\n$/, ""));
}
