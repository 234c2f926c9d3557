import type { StructuredPatchHunk } from "diff";
import { fileStats, hashOf, WHOLE_FILE_LIMIT } from "../../host/files.ts";
import { realPath, shownPath } from "../../host/paths.ts";
import { type Decoded, decode } from "../../host/text/encoding.ts";
import { errorCode } from "../../host/text/text-file.ts";
import type { Change, Intent, ToolContext } from "../../loop/tool.ts";
import type { FileTouch, ToolDetails } from "../../model/messages.ts";
import { messageOf } from "../../text/strings.ts";
import { absolutePath, refuseIgnored, type ToolHost } from "../host.ts";
import { missingFile } from "../read/read.ts";

/** A change that is computed but not yet written. Undefined bytes mean that there is no file. */
export type PlannedChange = {
  path: string;
  before: Uint8Array | undefined;
  after: Uint8Array | undefined;
  mode?: number;
  /** What the result should also tell the model, with a leading space. */
  remark?: string;
};

/** A rewrite of more lines than this is shown as one block, since comparing them takes quadratic time. */
const DIFF_EDITS = 1000;

const CAUSES: Record<string, string> = {
  EACCES: "it or its folder is read-only",
  EPERM: "it is protected or in use",
  EROFS: "the file system is read-only",
  ENOSPC: "the disk is full",
};

export async function loadBytes(path: string, host: ToolHost): Promise<Uint8Array | undefined> {
  const stats = fileStats(path);
  // Changing a hidden file could destroy what the model may not see, and an error would quote it.
  if (stats) refuseIgnored(path, host);
  if (stats && stats.size > WHOLE_FILE_LIMIT) {
    throw new Error(`${shownPath(path, host.places)} is over 16 MB. Use bash to change it`);
  }
  return host.files.read(path);
}

type EditableFile = Decoded & { bytes: Uint8Array };

export function editable(path: string, bytes: Uint8Array | undefined, host: ToolHost): EditableFile {
  if (!bytes) throw new Error(missingFile(path, host));
  const decoded = decode(bytes);
  if (!decoded) throw new Error(`${shownPath(path, host.places)} is binary, so it cannot be edited as text`);
  return { ...decoded, bytes };
}

/** Whether the file differs from what the model last read or wrote, under this name or a link's. */
export function changedSinceSeen({ path, before }: PlannedChange, { tally }: ToolContext): boolean {
  if (!before) return false;
  const real = realPath(path);
  const seen = tally.ledger.files.findLast((file) => file.hash && (file.path === path || realPath(file.path) === real));
  return seen !== undefined && seen.hash !== hashOf(before);
}

/** Refuses to overwrite a file that changed after the model last saw it, since that change would be lost. */
export function refuseStale(plan: PlannedChange, { places }: ToolHost, context: ToolContext): void {
  if (!changedSinceSeen(plan, context)) return;
  const name = shownPath(plan.path, places);
  throw new Error(`${name} has changed since you last saw it, so it was not written. Read it again first`);
}

export function previewOf({ path, before, after }: PlannedChange): Change {
  const text = (bytes: Uint8Array | undefined): string | null => (bytes ? (decode(bytes)?.text ?? "[binary]\n") : null);
  return { path, before: text(before), after: text(after) };
}

/** A line for each file whose syntax the changes break, each with a leading line break. */
export async function syntaxWarnings(plans: PlannedChange[], { places }: ToolHost): Promise<string> {
  const { newSyntaxError } = await import("../code/syntax.ts");
  let warnings = "";
  for (const { path, before, after } of plans.map(previewOf)) {
    const error = after !== null && (await newSyntaxError(path, before, after));
    if (error) warnings += `\n[Warning: ${shownPath(path, places)} now has a syntax error ${error}]`;
  }
  return warnings;
}

export function changeIntent(verb: string, given: string, host: ToolHost, plan: () => Promise<PlannedChange>): Intent {
  const path = absolutePath(given, host.places);
  const title = `${verb} ${shownPath(path, host.places)}`;
  return { kind: "edit", title, writes: [path], preview: async () => [previewOf(await plan())] };
}

/** Makes all of the changes or none, keeping what they replace for `/undo`. */
export async function commit(plans: PlannedChange[], host: ToolHost, context: ToolContext): Promise<ToolDetails> {
  const touches: FileTouch[] = [];
  let diff = "";
  for (const plan of plans) {
    const { path, after } = plan;
    const before = plan.before ? await context.blobs.put(plan.before) : null;
    const unseen = changedSinceSeen(plan, context) && { unseen: true as const };
    touches.push(
      after ? { path, action: "changed", hash: hashOf(after), before, ...unseen } : { path, action: "deleted", before },
    );
    diff += await unifiedDiff(previewOf(plan), shownPath(path, host.places));
  }
  context.signal.throwIfAborted();

  const put = (path: string, bytes: Uint8Array | undefined, mode: number | undefined): Promise<void> =>
    bytes ? host.files.write(path, bytes, mode) : host.files.remove(path);
  const done: PlannedChange[] = [];
  // Removals come last: a write is more likely to fail, and easier to roll back.
  for (const plan of [...plans.filter(({ after }) => after), ...plans.filter(({ after }) => !after)]) {
    try {
      await put(plan.path, plan.after, plan.mode);
      done.push(plan);
    } catch (error) {
      const undone = await Promise.allSettled(done.map(({ path, before, mode }) => put(path, before, mode)));
      const stuck = done.filter((_, index) => undone[index]?.status === "rejected").map(({ path }) => path);
      const cause = CAUSES[errorCode(error) ?? ""] ?? messageOf(error);
      const state = stuck.length ? `These stay changed: ${stuck.join(", ")}` : "Nothing was changed";
      throw new Error(`${shownPath(plan.path, host.places)} cannot be written: ${cause}. ${state}`);
    }
  }
  return { files: touches, diff };
}

async function unifiedDiff({ before, after }: Change, name: string): Promise<string> {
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
