import { randomUUID } from "node:crypto";
import { readFileSync, renameSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { deserialize, serialize } from "node:v8";
import { orUndefined } from "../../parse/or-undefined.ts";
import { createQueue } from "../async.ts";
import { jsonDigest } from "../digest.ts";
import { realPath } from "../paths.ts";
import type { Places } from "../places.ts";
import { type GitView, gitViewOf, outerRules } from "./ignore-rules.ts";
import {
  childPath,
  foldersOf,
  type ListedFolder,
  listWorkspace,
  parentPath,
  TooMuchToHold,
  type WorkspaceListing,
} from "./listing.ts";
import { manifestText } from "./manifest.ts";
import { createStore, historyFolder, isKept, keep, objectsOf, type StoreGitOptions, storeGit } from "./store.ts";

/** One session's means of recording its workspace. Paths are relative to the workspace. */
export type Snapshots = {
  /** Saves the workspace as it is now, and gives the snapshot's id. `also` are paths to hold even if ignored. */
  take(also: readonly string[]): Promise<string>;
  /** The files and folders that a snapshot would now leave out. */
  leftOut(also: readonly string[]): Promise<string[]>;
  close(): Promise<void>;
};

/** The last snapshot, with what it was made from. It matches the index. */
type Last = { id: string; root: ListedFolder; manifest: string; outer: string; umask: number; at: number };

/** What a session leaves for the next, so that this need not read every file again. */
type Saved = { last: Last; index: Buffer; indexTime: Date };

/** Raise it when `Saved` changes its shape. */
const SAVED_VERSION = 2;
/** More files than this go into packs, which is many times quicker than an object file for each. */
const MOST_LOOSE_FILES = 200;
/** Git compares each file with all that the pack has so far, so the time for one pack grows with the square of this. */
const FILES_IN_A_PACK = 5000;

export function openSnapshots(places: Places, warn: (text: string) => void): Snapshots {
  const { workspace } = places;
  // Each session has an index of its own, so that several can work in one folder.
  const index = historyFolder(places, "runs", `${randomUUID()}.index`);
  const savedFile = historyFolder(places, "workspaces", jsonDigest([SAVED_VERSION, workspace]));
  const enqueue = createQueue();
  const closing = new AbortController();
  const { signal } = closing;
  const forced = new Set<string>();
  /** Forced paths that no snapshot has yet looked at. */
  const unseen = new Set<string>();
  let asking: Promise<GitView> | undefined;
  let last = load();
  let savedId = last?.id;

  async function git(args: string[], options?: StoreGitOptions): Promise<string> {
    return (await storeGit(places, args, { index, signal, ...options })).toString();
  }

  function load(): Last | undefined {
    return orUndefined(() => {
      const saved: Saved = deserialize(readFileSync(savedFile));
      writeFileSync(index, saved.index);
      // Git distrusts the entries that are as new as the index, so its time is part of its meaning.
      utimesSync(index, saved.indexTime, saved.indexTime);
      return saved.last;
    });
  }

  /** It only saves time, so a failure is of no consequence. */
  function save(): void {
    orUndefined(() => {
      if (!last || last.id === savedId) return;
      const saved: Saved = { last, index: readFileSync(index), indexTime: statSync(index).mtime };
      writeFileSync(`${index}.saved`, serialize(saved));
      renameSync(`${index}.saved`, savedFile);
      savedId = last.id;
    });
  }

  async function list(also: readonly string[], dirty: string[]): Promise<WorkspaceListing & Pick<Last, "outer">> {
    asking ??= gitViewOf(places);
    const { globalIgnore, tracked } = await asking;
    for (const named of [...tracked, ...also]) {
      for (let path = named; path && !forced.has(path); path = parentPath(path)) {
        forced.add(path);
        unseen.add(path);
      }
    }
    const outer = await outerRules(workspace, globalIgnore);
    const outerText = JSON.stringify(outer);
    const listing = await listWorkspace(last?.root, {
      workspace,
      skip: realPath(places.weftHome),
      outer,
      globalIgnore,
      forced,
      dirty: new Set([...dirty, ...unseen]),
      renewed: outerText !== last?.outer,
      since: last?.at ?? 0,
      signal,
      warn,
    });
    return { ...listing, outer: outerText };
  }

  async function writeTree({ added, removed }: WorkspaceListing, dirty: string[]): Promise<string> {
    const known = new Set(dirty);
    const lines = (paths: string[]): string => paths.map((path) => `${path}\0`).join("");
    // Git would pass over a file that changed twice in a second and kept its size, unless it is taken out first.
    const held = new Set(added);
    const out = [
      ...removed,
      ...dirty.filter((path) => !held.has(path)),
      ...added.filter((path) => !known.has(path) && wasHeld(path)),
    ];
    if (out.length > 0) await git(["update-index", "--force-remove", "-z", "--stdin"], { input: lines(out) });
    const settings = added.length > MOST_LOOSE_FILES ? ["core.bigFileThreshold=0"] : [];
    for (let start = 0; start < added.length; start += FILES_IN_A_PACK) {
      const input = lines(added.slice(start, start + FILES_IN_A_PACK));
      await git(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], { input, settings });
    }
    return (await git(["write-tree"])).trim();
  }

  function wasHeld(path: string): boolean {
    const names = path.split("/");
    const name = names.pop() ?? "";
    return names.reduce((folder, each) => folder?.folders.get(each), last?.root)?.files.has(name) === true;
  }

  async function take(also: readonly string[]): Promise<string> {
    const at = Date.now();
    createStore(places);
    if (last && !isKept(places, last.id)) last = undefined;
    if (!last) rmSync(index, { force: true });
    asking ??= gitViewOf(places);
    const dirty = (await git(["diff-files", "--name-only", "-z"])).split("\0").filter(Boolean);
    let listing = await list(also, dirty);
    if (listing.newlyIgnored) {
      // Git goes on tracking a file that a new pattern covers, so the history does too.
      asking = undefined;
      listing = await list(also, dirty);
    }
    const { root, outer, added, removed, reread } = listing;
    const umask = last?.umask ?? process.umask();
    const manifest = last && !reread ? last.manifest : manifestText(listing, umask);
    const known = objectsOf(last?.id ?? "");
    const ids = await Promise.all([
      last && dirty.length + added.length + removed.length === 0 ? known.tree : writeTree(listing, dirty),
      manifest === last?.manifest ? known.manifest : git(["hash-object", "-w", "--stdin"], { input: manifest }),
    ]);
    const id = ids.map((each) => each.trim()).join("-");
    keep(places, id);
    const isFirst = !last;
    last = { id, root, manifest, outer, umask, at };
    unseen.clear();
    if (isFirst) save();
    return id;
  }

  /** A file that is being written can make git fail. The index may then be half updated, so the next try starts anew. */
  async function takeOrRetry(also: readonly string[], tries = 2): Promise<string> {
    try {
      return await take(also);
    } catch (error) {
      last = undefined;
      if (tries === 1 || signal.aborted || error instanceof TooMuchToHold) throw error;
      return takeOrRetry(also, tries - 1);
    }
  }

  async function leftOut(also: readonly string[]): Promise<string[]> {
    const { root } = await list(also, []);
    return [...foldersOf(root)].flatMap(([path, folder]) => [...folder.leftOut.keys()].map((n) => childPath(path, n)));
  }

  return {
    take: (also) => enqueue(() => takeOrRetry(also)),
    leftOut: (also) => enqueue(() => leftOut(also)),
    close(): Promise<void> {
      closing.abort();
      return enqueue(() => {
        save();
        for (const file of [index, `${index}.lock`]) rmSync(file, { force: true });
      });
    },
  };
}
