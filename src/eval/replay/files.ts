import { type ToolCall, type ToolResultMessage, textOf } from "../../model/messages.ts";
import { orUndefined } from "../../parse/or-undefined.ts";
import { isRecord } from "../../parse/parse.ts";
import { parsePatch } from "../../tools/edit/patch-grammar.ts";

/** What a recording has shown of each file, as lines. One that was never shown is empty. */
export type KnownFiles = Map<string, string[]>;

export type Replacement = { path: string; oldText: string; newText: string };

/** The lines that a model is taken to read on each side of a place that it wants to edit. */
const LINES_AROUND = 100;
const MOST_LINES_READ_WHOLE = 400;
/** Caps a read's offset, since an empty line is stored for each line before it. */
const MOST_LINES = 1_000_000;

/** What a patch replaces, or an `edit` in its present form or in pi's older one. */
export function replacementsOf({ name, arguments: args }: ToolCall): Replacement[] {
  const { path, patch } = args;
  if (name === "apply_patch" && typeof patch === "string") return replacementsIn(patch);
  if (name !== "edit" || typeof path !== "string") return [];
  const edits: unknown[] = Array.isArray(args.edits) ? args.edits : [args];
  return edits
    .filter(isRecord)
    .flatMap(({ oldText, newText }) =>
      typeof oldText === "string" && oldText && typeof newText === "string" ? [{ path, oldText, newText }] : [],
    );
}

function replacementsIn(patch: string): Replacement[] {
  return (orUndefined(() => parsePatch(patch)) ?? []).flatMap((operation) =>
    (operation.kind === "update" ? operation.hunks : []).flatMap(({ lines }) => {
      const without = (mark: string): string =>
        lines.flatMap((line) => (line.mark === mark ? [] : line.text)).join("\n");
      return without("+") ? { path: operation.path, oldText: without("+"), newText: without("-") } : [];
    }),
  );
}

/** Updates `files` with what a call read, wrote or edited. */
export function learnFrom(files: KnownFiles, call: ToolCall, result: ToolResultMessage): void {
  const { path, content, offset, limit } = call.arguments;
  if (result.isError || typeof path !== "string") return;
  if (call.name === "write" && typeof content === "string") files.set(path, content.split("\n"));
  if (call.name === "read") {
    const output = textOf(result.content);
    const text = output.replace(/\n+\[[^\n]*offset=[^\n]*\]$/, "");
    const shown = text.split("\n");
    const known = files.get(path) ?? [];
    const start = typeof offset === "number" ? Math.min(Math.max(0, Math.floor(offset) - 1), MOST_LINES) : 0;
    const before = Array.from({ length: start }, (_, index) => known[index] ?? "");
    const after = limit === undefined && text === output ? [] : known.slice(start + shown.length);
    files.set(path, [...before, ...shown, ...after]);
  }
  for (const replacement of replacementsOf(call)) {
    const { text, at } = locate(files, replacement);
    const edited = text.slice(0, at) + replacement.newText + text.slice(at + replacement.oldText.length);
    files.set(path, edited.split("\n"));
  }
  const lines = files.get(path);
  // The ledger names a file by its absolute path, where the log has one.
  const [touched] = result.details?.files ?? [];
  if (lines && touched) files.set(touched.path, lines);
}

/** Finds an edit's old text. If no read showed it, it is added at the file's end, as the edit proves it was there. */
function locate(files: KnownFiles, { path, oldText }: Replacement): { text: string; at: number } {
  const text = files.get(path)?.join("\n") ?? "";
  const at = text.indexOf(oldText);
  return at >= 0 ? { text, at } : { text: `${text}\n${oldText}`, at: text.length + 1 };
}

/** The read that a model would make to see the text of a replacement again. */
export function reread(
  files: KnownFiles,
  replacement: Replacement,
): { arguments: ToolCall["arguments"]; text: string } {
  const { path, oldText } = replacement;
  const { text, at } = locate(files, replacement);
  const lines = text.split("\n");
  if (lines.length <= MOST_LINES_READ_WHOLE) return { arguments: { path }, text };
  const offset = Math.max(1, text.slice(0, at).split("\n").length - LINES_AROUND);
  const limit = oldText.split("\n").length + 2 * LINES_AROUND;
  return { arguments: { path, offset, limit }, text: lines.slice(offset - 1, offset - 1 + limit).join("\n") };
}

export function linesOf(text: string): string[] {
  return text.split("\n").flatMap((line) => line.trim() || []);
}
