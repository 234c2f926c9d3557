import { accessSync, constants, lstatSync, readdirSync, type Stats } from "node:fs";
import { basename } from "node:path";
import { setImmediate } from "node:timers/promises";
import { orUndefined } from "../../parse/or-undefined.ts";
import { grouped } from "../../text/strings.ts";
import { WHOLE_FILE_LIMIT } from "../files.ts";
import { withSeparator } from "../paths.ts";
import { type IgnoreRules, ignoreTests, repositoryRules, rulesIn } from "./ignore-rules.ts";

// Git notices quickly that a file in its index has changed. It does not see modes, empty folders or the inside of a
// nested repository, so this file finds what a workspace holds. A folder is read again only if it has changed.

/** A file or a link that is held. A link has no mode. */
type ListedFile = { changedAt: number; size: number; mode: number | undefined; inode: number };

/** What one reading of a folder found. */
type Reading = {
  /** The folder's own change time. */
  changedAt: number;
  /** Whatever had changed after this time could change again unseen, since git and some disks count in seconds. */
  settledUntil: number;
  isSettled: boolean;
  /** The text of its `.gitignore`. */
  ignores: string;
  isRepository: boolean;
  files: Map<string, ListedFile>;
  bytes: number;
  subfolders: string[];
  /** What is not held, each with a stamp that differs once it has changed. The name "" is the folder itself. */
  leftOut: Map<string, string>;
};

export type ListedFolder = Reading & { mode: number; folders: Map<string, ListedFolder> };

/** Paths are relative to the workspace, unless they are said to be absolute. */
export type ListingOptions = {
  workspace: string;
  /** An absolute path that is passed over. */
  skip: string;
  outer: IgnoreRules[];
  globalIgnore: string;
  /** Paths that are held even if they are ignored, with every folder above them. */
  forced: ReadonlySet<string>;
  /** Paths that are known to have changed. */
  dirty: ReadonlySet<string>;
  /** The outer rules have changed. */
  renewed: boolean;
  /** When the last listing began. */
  since: number;
  signal: AbortSignal;
  warn(text: string): void;
};

export type WorkspaceListing = {
  root: ListedFolder;
  /** The files that are new or have changed. */
  added: string[];
  removed: string[];
  /** New paths of files that existed already, somewhere that is not held. */
  movedIn: string[];
  /** Something that was held is now ignored. */
  newlyIgnored: boolean;
  /** If no folder was read again, nothing has changed. */
  reread: boolean;
};

/** `ignored` says that the folder is visited only for a forced path, and `renewed` that the rules above it changed. */
type Place = { path: string; rules: IgnoreRules[]; ignored: boolean; renewed: boolean };

const MOST_FILES = 500_000;
const MOST_BYTES = 2 * 1024 ** 3;
const SETTLES_MS = 2500;
const PAUSE_EVERY_MS = 30;
/** A file's time comes from a coarser clock than `Date.now()`, and may lag it by this much. */
export const CLOCK_LAG_MS = 10;

export class TooMuchToHold extends Error {}

export function childPath(folder: string, name: string): string {
  return folder && name ? `${folder}/${name}` : folder || name;
}

export function parentPath(path: string): string {
  return path.slice(0, Math.max(0, path.lastIndexOf("/")));
}

/** Every folder of a listing, with its path. */
export function* foldersOf(folder: ListedFolder, path = ""): Generator<[string, ListedFolder], undefined> {
  yield [path, folder];
  for (const [name, inner] of folder.folders) yield* foldersOf(inner, childPath(path, name));
}

/** Lists the workspace, and says how it differs from the `last` listing. */
export async function listWorkspace(
  last: ListedFolder | undefined,
  options: ListingOptions,
): Promise<WorkspaceListing> {
  const { workspace, forced, dirty, signal } = options;
  const top = withSeparator(workspace);
  const testOf = ignoreTests(options.warn);
  const dirtyFolders = new Set([...dirty].map(parentPath));
  const changes: Omit<WorkspaceListing, "root" | "movedIn"> = {
    added: [],
    removed: [],
    newlyIgnored: false,
    reread: false,
  };
  /** By inode: the old files that have turned up at a new path, and the held files that may have left theirs. */
  const [arrived, left] = [new Map<number, string>(), new Set<number>()];
  const total = { files: 0, bytes: 0 };
  /** The disk's clock may differ from this machine's, as on a network. It has come at least this far. */
  let newestChange = 0;
  let pausedAt = performance.now();

  function within(place: Place, own: Pick<Reading, "ignores" | "isRepository">, old: Reading | undefined): Place {
    const base = place.path ? top + place.path : workspace;
    const above = own.isRepository && place.path ? repositoryRules(base, options.globalIgnore) : place.rules;
    const rules = own.ignores ? [...above, { file: `${base}/.gitignore`, base, text: own.ignores }] : above;
    const renewed = place.renewed || old?.ignores !== own.ignores || old.isRepository !== own.isRepository;
    return { ...place, rules, renewed };
  }

  function remove(path: string, { inode }: ListedFile): void {
    changes.removed.push(path);
    left.add(inode);
  }

  async function read(place: Place, changedAt: number, old: Reading | undefined): Promise<Reading> {
    const settledUntil = Date.now() - SETTLES_MS;
    newestChange = Math.max(newestChange, changedAt);
    const names = orUndefined(() => readdirSync(top + place.path));
    const ignores = names?.includes(".gitignore") ? rulesIn(top + place.path).text : "";
    const own = { ignores, isRepository: names?.includes(".git") === true };
    const { rules, renewed } = within(place, own, old);
    const isIgnored = await testOf(rules);
    const files: Reading["files"] = new Map();
    const leftOut: Reading["leftOut"] = new Map(names ? [] : [["", "unreadable"]]);
    const subfolders: string[] = [];
    for (const name of names ?? []) {
      const [path, known] = [childPath(place.path, name), old?.files.get(name)];
      if (old && known && known.changedAt < old.settledUntil && !renewed && !dirty.has(path)) {
        files.set(name, known);
        continue;
      }
      const absolute = top + path;
      const stats = statsAt(absolute);
      // A name that is not UTF-8 is listed with replacement characters, under which it cannot be found.
      if ((!stats && !name.includes("\ufffd")) || absolute === options.skip || isSandboxPlaceholder(absolute)) continue;
      const ignored = stats && !forced.has(path) && (place.ignored || isIgnored(absolute, stats.isDirectory()));
      if (ignored && (known || old?.subfolders.includes(name))) changes.newlyIgnored = true;
      if (!stats || ignored || !canBeHeld(absolute, stats)) leftOut.set(name, stampOf(absolute));
      else if (stats.isDirectory()) subfolders.push(name);
      else {
        const mode = stats.isFile() ? permissionsOf(stats) : undefined;
        files.set(name, { changedAt: stats.ctimeMs, size: stats.size, mode, inode: stats.ino });
        if (!known && isOlder(stats, newestChange - (Date.now() - options.since))) arrived.set(stats.ino, path);
        if (known && known.inode !== stats.ino) left.add(known.inode);
        if (known?.changedAt !== stats.ctimeMs || dirty.has(path)) changes.added.push(path);
      }
    }
    for (const [name, file] of old?.files ?? []) if (!files.has(name)) remove(childPath(place.path, name), file);
    changes.reread = true;
    const held = [...files.values()];
    const isSettled = changedAt < settledUntil && held.every((file) => file.changedAt < settledUntil);
    const bytes = held.reduce((sum, { size }) => sum + size, 0);
    return { ...own, changedAt, settledUntil, isSettled, files, bytes, subfolders, leftOut };
  }

  function isUnchanged({ path, renewed }: Place, stats: Stats, old: Reading): boolean {
    if (renewed || !old.isSettled || old.changedAt !== stats.ctimeMs || dirtyFolders.has(path)) return false;
    for (const [name, stamp] of old.leftOut) if (stampOf(top + childPath(path, name)) !== stamp) return false;
    return true;
  }

  async function visit(place: Place, stats: Stats, old: ListedFolder | undefined): Promise<ListedFolder> {
    if (performance.now() - pausedAt > PAUSE_EVERY_MS) {
      await setImmediate(undefined, { signal });
      pausedAt = performance.now();
    }
    const reading = old && isUnchanged(place, stats, old) ? old : await read(place, stats.ctimeMs, old);
    total.files += reading.files.size;
    total.bytes += reading.bytes;
    if (total.files > MOST_FILES || total.bytes > MOST_BYTES)
      throw new TooMuchToHold(`it has over ${grouped(MOST_FILES)} files or 2 GB that git does not ignore`);

    const { rules, renewed } = within(place, reading, old);
    const folders = new Map<string, ListedFolder>();
    for (const name of reading.subfolders) {
      const path = childPath(place.path, name);
      const inner = statsAt(top + path);
      if (!inner?.isDirectory()) continue;
      const ignored = forced.has(path) && (place.ignored || (await testOf(rules))(top + path, true));
      folders.set(name, await visit({ path, rules, ignored, renewed }, inner, old?.folders.get(name)));
    }
    for (const [name, gone] of old?.folders ?? []) {
      for (const [path, { files }] of folders.has(name) ? [] : foldersOf(gone, childPath(place.path, name)))
        for (const [name, file] of files) remove(childPath(path, name), file);
    }
    return { ...reading, mode: permissionsOf(stats), folders };
  }

  const place = { path: "", rules: options.outer, ignored: false, renewed: options.renewed };
  const root = await visit(place, lstatSync(workspace), last);
  return { root, ...changes, movedIn: [...arrived].flatMap(([inode, path]) => (left.has(inode) ? [] : path)) };
}

/** Whether a file, which has no other name, is known to have existed before `time`. */
function isOlder({ birthtimeMs, nlink }: Stats, time: number): boolean {
  return nlink === 1 && birthtimeMs > 0 && birthtimeMs < time - CLOCK_LAG_MS;
}

/** It does not follow a link. Undefined if nothing is there, or it cannot be seen. */
export function statsAt(path: string): Stats | undefined {
  return orUndefined(() => lstatSync(path, { throwIfNoEntry: false }));
}

export function permissionsOf({ mode }: Stats): number {
  return mode & 0o7777;
}

function canBeHeld(path: string, stats: Stats): boolean {
  if (/[\\/]\.git$/i.test(path)) return false;
  if (!stats.isFile()) return stats.isDirectory() || stats.isSymbolicLink();
  return stats.size <= WHOLE_FILE_LIMIT && orUndefined(() => accessSync(path, constants.R_OK) ?? true) === true;
}

/** Git's own folder changes even with `git status`, so its stamp is that of the log of commits and checkouts. */
function stampOf(path: string): string {
  const stats = statsAt(basename(path) === ".git" ? `${path}/logs/HEAD` : path);
  return stats ? `${stats.size}@${stats.mtimeMs}` : "";
}

/** The sandbox keeps a `.weft` folder in the workspace while a command runs, and marks it as its own. */
function isSandboxPlaceholder(path: string): boolean {
  return path.endsWith("/.weft") && (orUndefined(() => readdirSync(path)) ?? []).some((n) => n.startsWith("held-by-"));
}
