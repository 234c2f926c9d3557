import {
  accessSync,
  closeSync,
  constants,
  fchmodSync,
  fchownSync,
  fstatSync,
  fsyncSync,
  ftruncateSync,
  mkdirSync,
  openSync,
  readFileSync,
  renameSync,
  rmSync,
  type Stats,
  statSync,
  writeFileSync,
  writeSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { realPath } from "./paths.ts";
import { findRepository } from "./repository.ts";
import { errorCode } from "./text/text-file.ts";

/** How the tools reach whole files, by absolute path. An editor's buffers can stand in for the disk. */
export type Files = {
  /** Undefined if there is no file. */
  read(path: string): Promise<Uint8Array | undefined>;
  /**
   * Makes the folders. `mode` is for a new file: one that exists keeps its own. The file is replaced atomically, which
   * parts it from its other hard links, unless it is written `inPlace`.
   */
  write(path: string, bytes: Uint8Array, mode?: number, inPlace?: boolean): Promise<void>;
  remove(path: string): Promise<void>;
};

/** A larger file is never held in memory: it is read from the disk as a stream, and cannot be edited. */
export const WHOLE_FILE_LIMIT = 16 * 1024 * 1024;

export const diskFiles: Files = {
  async read(path: string): Promise<Uint8Array | undefined> {
    return fileStats(path) && readFileSync(path);
  },
  async write(path: string, bytes: Uint8Array, mode?: number, inPlace = false): Promise<void> {
    if (inPlace) overwrite(path, bytes);
    else replaceFile(realPath(path), bytes, mode);
  },
  async remove(path: string): Promise<void> {
    rmSync(path, { force: true });
  },
};

/** Undefined if nothing is there. It throws for a folder, and for a pipe or a device, which could block for ever. */
export function fileStats(path: string): Stats | undefined {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats || stats.isFile()) return stats;
  throw new Error(`${path} is ${stats.isDirectory() ? "a folder" : "not a regular file"}`);
}

/** The hash that a tool would report for the file as it is now. Undefined if there is no file. */
export async function currentHash(files: Files, path: string): Promise<string | undefined> {
  const stats = fileStats(path);
  if (stats && stats.size > WHOLE_FILE_LIMIT) return `${stats.size}@${stats.mtimeMs}`;
  const bytes = await files.read(path);
  return bytes && hashOf(bytes);
}

/** It only detects accidental changes, so a CRC is enough, and `node:crypto` need not be loaded. */
export function hashOf(bytes: Uint8Array): string {
  return `${bytes.length}-${process.getBuiltinModule("node:zlib").crc32(bytes).toString(16)}`;
}

const SET_GROUP = 0o2000;
const CANNOT_REPLACE = ["EBUSY", "EXDEV", "EACCES", "EPERM", "EROFS"];

function replaceFile(path: string, bytes: Uint8Array, newMode: number | undefined): void {
  const old = fileStats(path);
  // A rename would replace even a read-only file.
  if (old) accessSync(path, constants.W_OK);
  else mkdirSync(dirname(path), { recursive: true });
  // A killed process leaves its temporary file behind. Inside `.git`, that cannot be committed by mistake.
  const gitFolder = findRepository(dirname(path))?.gitFolder;
  try {
    if (gitFolder && givesSameAccess(gitFolder, dirname(path))) {
      writeAtomically(gitFolder, path, bytes, old, newMode);
      return;
    }
  } catch {
    // `.git` may be read-only, or on another mount. Any other error happens again below, and is thrown there.
  }
  try {
    writeAtomically(dirname(path), path, bytes, old, newMode);
  } catch (error) {
    // A bind-mounted file cannot be renamed over, and its folder may take no new files. Other links must still part.
    if (old?.nlink !== 1 || !CANNOT_REPLACE.includes(errorCode(error) ?? "")) throw error;
    overwrite(path, bytes);
  }
}

/** What lies past the old end is written first, so that a full disk stops it before any old byte has changed. */
function overwrite(path: string, bytes: Uint8Array): void {
  const descriptor = openSync(path, "r+");
  const writeRange = (start: number, end: number): void => {
    for (let at = start; at < end; ) at += writeSync(descriptor, bytes, at, end - at, at);
  };
  try {
    const { size } = fstatSync(descriptor);
    try {
      writeRange(size, bytes.length);
    } catch (error) {
      ftruncateSync(descriptor, size);
      throw error;
    }
    writeRange(0, Math.min(size, bytes.length));
    ftruncateSync(descriptor, bytes.length);
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/** Whether a file created in one folder can be renamed into the other, and has the group that it would get there. */
function givesSameAccess(one: string, other: string): boolean {
  const [a, b] = [statSync(one), statSync(other)];
  return a.dev === b.dev && a.gid === b.gid && (a.mode & SET_GROUP) === (b.mode & SET_GROUP);
}

function writeAtomically(folder: string, path: string, bytes: Uint8Array, old?: Stats, newMode?: number): void {
  const draft = join(folder, `.weft-${Math.random().toString(36).slice(2)}.tmp`);
  const descriptor = openSync(draft, "wx", old ? 0o600 : newMode);
  try {
    try {
      writeFileSync(descriptor, bytes);
      if (old) copyAccess(descriptor, old);
      fsyncSync(descriptor);
    } finally {
      closeSync(descriptor);
    }
    renameSync(draft, path);
  } catch (error) {
    rmSync(draft, { force: true });
    throw error;
  }
}

function copyAccess(descriptor: number, old: Stats): void {
  try {
    fchownSync(descriptor, old.uid, old.gid);
  } catch {
    // Only root may change a file's owner, and some file systems have no owners.
  }
  fchmodSync(descriptor, old.mode);
}
