import { chmodSync, mkdirSync, readlinkSync, rmdirSync, symlinkSync } from "node:fs";
import { dirname } from "node:path";
import type { PathState } from "../../log/facts.ts";
import type { Blobs } from "../../log/store.ts";
import { messageOf } from "../../text/strings.ts";
import { diskFiles, type Files, WHOLE_FILE_LIMIT } from "../files.ts";
import { realPath } from "../paths.ts";
import { permissionsOf, statsAt } from "./listing.ts";

/** A `PathState` with its bytes in place of their id. */
export type DiskState = (Omit<NonNullable<PathState>, "content"> & { bytes?: Uint8Array }) | null;

const OWNER_WRITES = 0o200;
const OWNER_ALL = 0o700;

/** What is at an absolute path. Nothing lies behind a link, so no path can lead out of the folder that it names. */
export async function readState(files: Files, path: string): Promise<DiskState> {
  if (realPath(dirname(path)) !== dirname(path)) return null;
  const stats = statsAt(path);
  if (stats?.isSymbolicLink()) return { kind: "link", bytes: readlinkSync(path, "buffer") };
  const mode = stats && permissionsOf(stats);
  if (stats?.isDirectory()) return { kind: "folder", mode };
  if (stats && (!stats.isFile() || stats.size > WHOLE_FILE_LIMIT)) return { kind: "file", mode };
  // An editor may hold a file that is not yet on the disk.
  const bytes = stats || statsAt(dirname(path))?.isDirectory() ? await files.read(path) : undefined;
  return bytes ? { kind: "file", mode, bytes } : null;
}

/** As `readState`, with the bytes stored as a blob. */
export async function storeState(files: Files, blobs: Blobs, path: string): Promise<PathState> {
  const state = await readState(files, path);
  return state && { kind: state.kind, mode: state.mode, content: state.bytes && (await blobs.put(state.bytes)) };
}

/** Makes each absolute path hold its `after`. If that fails, each holds its `before` again, and the error says why. */
export async function changeDisk(
  files: Files,
  changes: readonly { path: string; before: DiskState; after: DiskState }[],
): Promise<void> {
  const touched = new Set<string>();
  try {
    await put(files, new Map(changes.map(({ path, after }) => [path, after])), touched);
  } catch (cause) {
    const back = new Map(changes.flatMap(({ path, before }) => (touched.has(path) ? [[path, before]] : [])));
    const state = await put(files, back, new Set()).then(
      () => "Nothing was changed",
      (error: unknown) => `Some files were changed, and could not be changed back (${messageOf(error)})`,
    );
    throw new Error(`${messageOf(cause)}. ${state}. Mend that, and try again`, { cause });
  }
}

/** Adds each path to `touched` once something at it has changed. */
async function put(files: Files, targets: ReadonlyMap<string, DiskState>, touched: Set<string>): Promise<void> {
  const parentsFirst = [...targets].sort(([a], [b]) => a.length - b.length);
  const childrenFirst = parentsFirst.toReversed();
  const found = (path: string): ReturnType<typeof statsAt> =>
    realPath(dirname(path)) === dirname(path) ? statsAt(path) : undefined;

  for (const [path, target] of parentsFirst) {
    const stats = found(path);
    const needed = stats?.isDirectory() ? OWNER_ALL : stats?.isFile() && target?.kind === "file" ? OWNER_WRITES : 0;
    if (!stats || (stats.mode & needed) === needed) continue;
    chmodSync(path, stats.mode | needed);
    touched.add(path);
  }
  for (const [path, target] of childrenFirst) {
    const stats = found(path);
    if (!stats || (target?.kind === "file" && stats.isFile()) || (target?.kind === "folder" && stats.isDirectory()))
      continue;
    if (stats.isDirectory()) rmdirSync(path);
    else await files.remove(path);
    touched.add(path);
  }
  for (const [path, target] of parentsFirst) {
    if (!target) continue;
    const { kind, bytes = new Uint8Array(), mode } = target;
    if (kind === "folder") mkdirSync(path, { recursive: true });
    else if (kind === "link") symlinkSync(Buffer.from(bytes), path);
    // An editor is told only of files that it may have open.
    else await (found(path) ? files : diskFiles).write(path, bytes, mode);
    touched.add(path);
  }
  for (const [path, target] of childrenFirst) {
    const stats = found(path);
    if (stats && target?.mode !== undefined && target.mode !== permissionsOf(stats)) chmodSync(path, target.mode);
  }
}
