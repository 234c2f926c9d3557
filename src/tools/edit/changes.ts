import { type Pacer, pacer } from "../../host/async.ts";
import { fileStats, hashOf, WHOLE_FILE_LIMIT } from "../../host/files.ts";
import { realPath, shownPath } from "../../host/paths.ts";
import { type Decoded, decode } from "../../host/text/encoding.ts";
import { errorCode } from "../../host/text/text-file.ts";
import type { Change, Intent, ToolContext } from "../../loop/tool.ts";
import type { FileTouch, ToolDetails } from "../../model/messages.ts";
import { counted, firstFew, messageOf } from "../../text/strings.ts";
import { unifiedDiff } from "../../text/unified-diff.ts";
import { absolutePath, refuseIgnored, type ToolHost } from "../host.ts";
import { missingFile } from "../read/read.ts";
import { namesSharingChange } from "./hard-links.ts";
import { staleTest } from "./seen.ts";

/** A change that is computed but not yet written. Undefined bytes mean that there is no file. */
export type PlannedChange = {
  path: string;
  before: Uint8Array | undefined;
  after: Uint8Array | undefined;
  mode?: number;
  /** What the result should also tell the model, with a leading space. */
  remark?: string;
};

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

export function previewOf({ path, before, after }: PlannedChange): Change {
  const text = (bytes: Uint8Array | undefined): string | null => (bytes ? (decode(bytes)?.text ?? "[binary]\n") : null);
  return { path, before: text(before), after: text(after) };
}

/** A line for each file whose syntax the changes break. */
async function syntaxWarnings(plans: PlannedChange[], { places }: ToolHost, pause: Pacer): Promise<string[]> {
  const { newSyntaxError } = await import("../code/syntax.ts");
  const warnings: string[] = [];
  for (const { path, before, after } of plans.map(previewOf)) {
    await pause();
    const error = after !== null && (await newSyntaxError(path, before, after));
    if (error) warnings.push(`Warning: ${shownPath(path, places)} now has a syntax error ${error}`);
  }
  return warnings;
}

export function changeIntent(verb: string, given: string, host: ToolHost, plan: () => Promise<PlannedChange>): Intent {
  const path = absolutePath(given, host.places);
  const title = `${verb} ${shownPath(path, host.places)}`;
  return {
    kind: "edit",
    title,
    writes: [path, ...namesSharingChange(path, host)],
    preview: async () => [previewOf(await plan())],
  };
}

/** A change, with the file's other hard links: those that change with it, or the number that it parts from. */
type LinkedChange = PlannedChange & { sharing: string[]; parting: number };

function withLinks(plan: PlannedChange, host: ToolHost): LinkedChange {
  if (!plan.before || !plan.after) return { ...plan, sharing: [], parting: 0 };
  const sharing = namesSharingChange(plan.path, host);
  return { ...plan, sharing, parting: (fileStats(plan.path)?.nlink ?? 1) - 1 - sharing.length };
}

function linkNote({ path, sharing, parting }: LinkedChange, { places }: ToolHost): string[] {
  const name = shownPath(path, places);
  const others = firstFew(sharing.map((other) => shownPath(other, places)));
  if (others) return [`${name} is hard-linked to ${others}, which changed with it`];
  // An editor may have saved the file in place.
  if (!parting || fileStats(path)?.nlink !== 1) return [];
  return [
    `${name} had ${counted(parting, "other hard link")}, not all found in the workspace. It is now a separate file, and the rest keep the old text`,
  ];
}

/**
 * Makes all of the changes or none, keeping what they replace for `/undo`. `notes` is what the model should also know,
 * each on a new line.
 */
export async function commit(
  plans: PlannedChange[],
  host: ToolHost,
  context: ToolContext,
): Promise<{ details: ToolDetails; notes: string }> {
  const pause = pacer(context.signal);
  const isStale = staleTest(context);
  const changes: LinkedChange[] = [];
  const touches: FileTouch[] = [];
  let diff = "";
  for (const plan of plans) {
    await pause();
    const change = withLinks(plan, host);
    const before = plan.before ? await context.blobs.put(plan.before) : null;
    const unseen = isStale(plan) && { unseen: true as const };
    const state = plan.after
      ? { action: "changed" as const, hash: hashOf(plan.after), ...unseen }
      : { action: "deleted" as const };
    for (const path of [plan.path, ...change.sharing]) touches.push({ path, ...state, before });
    diff += await unifiedDiff(previewOf(plan), shownPath(plan.path, host.places));
    const twin = change.sharing.length > 0 && changes.find(({ sharing }) => sharing.includes(realPath(plan.path)));
    if (twin) throw new Error(`${plan.path} is a hard link to ${twin.path}, so nothing was changed. Change only one`);
    changes.push(change);
  }
  const warnings = await syntaxWarnings(plans, host, pause);
  context.signal.throwIfAborted();
  await writeAll(changes, host);
  const notes = [...changes.flatMap((change) => linkNote(change, host)), ...warnings];
  return { details: { files: touches, diff }, notes: notes.map((note) => `\n[${note}]`).join("") };
}

async function writeAll(plans: LinkedChange[], host: ToolHost): Promise<void> {
  const put = ({ path, mode, sharing }: LinkedChange, bytes: Uint8Array | undefined): Promise<void> =>
    bytes ? host.files.write(path, bytes, mode, sharing.length > 0) : host.files.remove(path);
  const done: LinkedChange[] = [];
  // Removals come last: a write is more likely to fail, and easier to roll back.
  for (const plan of [...plans.filter(({ after }) => after), ...plans.filter(({ after }) => !after)]) {
    try {
      await put(plan, plan.after);
      done.push(plan);
    } catch (error) {
      const undone = await Promise.allSettled(done.map((each) => put(each, each.before)));
      const stuck = done.filter((_, index) => undone[index]?.status === "rejected").map(({ path }) => path);
      const cause = CAUSES[errorCode(error) ?? ""] ?? messageOf(error);
      const state = stuck.length ? `These stay changed: ${stuck.join(", ")}` : "Nothing was changed";
      throw new Error(`${shownPath(plan.path, host.places)} cannot be written: ${cause}. ${state}`);
    }
  }
}
