import { fileStats, hashOf, WHOLE_FILE_LIMIT } from "../../host/files.ts";
import { realPath, shownPath } from "../../host/paths.ts";
import { type Decoded, decode } from "../../host/text/encoding.ts";
import { errorCode } from "../../host/text/text-file.ts";
import type { Change, ToolContext } from "../../loop/tool.ts";
import type { FileTouch, ToolDetails } from "../../model/messages.ts";
import { messageOf } from "../../text/strings.ts";
import { refuseIgnored, type ToolHost } from "../host.ts";
import { missingFile } from "../read.ts";

/** A change that is worked out but not yet made. Undefined bytes mean no file. */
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

/** The bytes of a file that is about to change. */
export async function loadBytes(path: string, host: ToolHost): Promise<Uint8Array | undefined> {
  const stats = fileStats(path);
  // A change could destroy what the model may not see, and a failed one would quote it.
  if (stats) refuseIgnored(path, host);
  if (stats && stats.size > WHOLE_FILE_LIMIT) {
    throw new Error(`${shownPath(path, host.places)} is over 16 MB. Use bash to change it`);
  }
  return host.files.read(path);
}

export function editable(path: string, bytes: Uint8Array | undefined, host: ToolHost): Decoded & { bytes: Uint8Array } {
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

/** New content for a whole file comes from the model's own copy, and would undo what it has not seen. */
export function refuseStale(plan: PlannedChange, { places }: ToolHost, context: ToolContext): void {
  if (!changedSinceSeen(plan, context)) return;
  const name = shownPath(plan.path, places);
  throw new Error(`${name} has changed since you last saw it, so it was not written. Read it again first`);
}

export function previewOf({ path, before, after }: PlannedChange): Change {
  const text = (bytes: Uint8Array | undefined): string | null => (bytes ? (decode(bytes)?.text ?? "[binary]\n") : null);
  return { path, before: text(before), after: text(after) };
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
  // Removals come last: a write is likelier to fail, and easier to take back.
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
  const { structuredPatch } = await import("diff");
  const [old, fresh] = [before ?? "", after ?? ""];
  const patch = old && fresh && structuredPatch("", "", old, fresh, "", "", { context: 3, maxEditLength: DIFF_EDITS });
  const hunks = patch ? patch.hunks : [wholeFileHunk(old, fresh)];
  const range = (start: number, lines: number): string => `${lines ? start : start - 1},${lines}`;
  const body = hunks.map(
    (hunk) =>
      `@@ -${range(hunk.oldStart, hunk.oldLines)} +${range(hunk.newStart, hunk.newLines)} @@\n${hunk.lines.join("\n")}\n`,
  );
  const header = `--- ${before === null ? "/dev/null" : `a/${name}`}\n+++ ${after === null ? "/dev/null" : `b/${name}`}\n`;
  return old === fresh ? header : header + body.join("");
}

type Hunk = { oldStart: number; oldLines: number; newStart: number; newLines: number; lines: string[] };

function wholeFileHunk(before: string, after: string): Hunk {
  const marked = (text: string, mark: string): string[] =>
    text
      ? text
          .replace(/\n$/, "")
          .split("\n")
          .map((line) => mark + line)
      : [];
  const ending = (text: string): string[] => (text && !text.endsWith("\n") ? ["\\ No newline at end of file"] : []);
  const [removed, added] = [marked(before, "-"), marked(after, "+")];
  const lines = [removed, ending(before), added, ending(after)].flat();
  return { oldStart: 1, oldLines: removed.length, newStart: 1, newLines: added.length, lines };
}
