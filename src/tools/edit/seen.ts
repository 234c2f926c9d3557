import { hashOf } from "../../host/files.ts";
import { realPath, shownPath } from "../../host/paths.ts";
import { decode } from "../../host/text/encoding.ts";
import type { ToolContext } from "../../loop/tool.ts";
import { counted } from "../../text/strings.ts";
import type { ToolHost } from "../host.ts";

/** A file's bytes before and after a change. */
type Replacement = { path: string; before: Uint8Array | undefined; after: Uint8Array | undefined };

/** Tells whether a file differs from what the model last read or wrote, under this name or a link's. */
export function staleTest({ tally }: ToolContext): (file: Replacement) => boolean {
  const hashes = new Map(tally.ledger.files.flatMap(({ path, hash }) => (hash ? [[realPath(path), hash]] : [])));
  return ({ path, before }) => {
    const seen = hashes.get(realPath(path));
    return before !== undefined && seen !== undefined && seen !== hashOf(before);
  };
}

/** Refuses to overwrite whole files where that would lose something of which the model does not know. */
export function refuseUnseen(files: Replacement[], { places }: ToolHost, context: ToolContext): void {
  const replaced = files.filter(({ before, after }) => before?.length && after);
  const isStale = replaced.length > 0 ? staleTest(context) : undefined;
  for (const file of replaced) {
    const name = shownPath(file.path, places);
    if (isStale?.(file)) {
      throw new Error(`${name} has changed since you last saw it, so it was not written. Read it again first`);
    }
    const [old, fresh] = [file.before, file.after].map((bytes) => bytes && decode(bytes)?.text);
    const unseen = unseenLines(old ?? "", [fresh ?? "", ...context.seenTexts()]);
    if (unseen.length === 0) continue;
    const lost = `${counted(unseen.length, "line")} that you have not seen, from line ${unseen[0]} on`;
    throw new Error(`${name} was not written, since that would lose ${lost}. Read that first, or edit the file`);
  }
}

/**
 * The numbers of the lines of `text` that none of `known` holds. It goes by the text and not by the calls, so that a
 * line counts however it was shown, and one that a result cut or masked does not. A repeated line must be known as often.
 */
function unseenLines(text: string, known: string[]): number[] {
  const linesOf = (whole: string): string[] => whole.split(/\r\n?|\n/).map((line) => line.trim());
  const lines = linesOf(text);
  const counts = new Map(lines.map((line) => [line, 0]));
  for (const line of known.flatMap(linesOf)) if (counts.has(line)) counts.set(line, (counts.get(line) ?? 0) + 1);
  return lines.flatMap((line, index) => {
    const left = counts.get(line) ?? 0;
    counts.set(line, left - 1);
    return line && left <= 0 ? [index + 1] : [];
  });
}
