import type { StructuredPatchHunk } from "diff";

/** A rewrite of more lines than this is shown as one block, since comparing them takes quadratic time. */
const DIFF_EDITS = 1000;

/** A file's text before and after a change. Null means that there is no file. */
type Versions = { before: string | null; after: string | null };

export async function unifiedDiff({ before, after }: Versions, name: string): Promise<string> {
  const { formatPatch, structuredPatch, OMIT_HEADERS } = await import("diff");
  const header = `--- ${before === null ? "/dev/null" : `a/${name}`}\n+++ ${after === null ? "/dev/null" : `b/${name}`}\n`;
  const [old, fresh] = [before ?? "", after ?? ""];
  if (old === fresh) return header;
  const patch = old && fresh && structuredPatch("", "", old, fresh, "", "", { context: 3, maxEditLength: DIFF_EDITS });
  const hunks = patch ? patch.hunks : [wholeFileHunk(old, fresh)];
  return header + formatPatch({ oldFileName: "", newFileName: "", oldHeader: "", newHeader: "", hunks }, OMIT_HEADERS);
}

function wholeFileHunk(before: string, after: string): StructuredPatchHunk {
  const marked = (text: string, mark: string): string[] =>
    (text.match(/[^\n]*\n|[^\n]+/g) ?? []).map((line) => mark + line.replace("\n", ""));
  const ending = (text: string): string[] => (text && !text.endsWith("\n") ? ["\\ No newline at end of file"] : []);
  const [removed, added] = [marked(before, "-"), marked(after, "+")];
  const lines = [removed, ending(before), added, ending(after)].flat();
  return { oldStart: 1, oldLines: removed.length, newStart: 1, newLines: added.length, lines };
}
