import { type ExecFileException, execFile } from "node:child_process";
import { existsSync, mkdirSync, renameSync, utimesSync, writeFileSync } from "node:fs";
import { devNull } from "node:os";
import { dirname, join } from "node:path";
import { problemOf } from "../git.ts";
import type { Places } from "../places.ts";

// The history of every workspace is one bare git repository of weft's own, so a copy or a rename finds it too:
//
//   git/refs/snapshots/ID   keeps an object alive. Its time is when a snapshot last used it
//   workspaces/HASH         the last listing and index of a workspace, which only save time
//   runs/NAME               the index and the witness of a running weft

/** Bytes go in and out as they are, whatever a `.gitattributes` in the workspace says. */
const ATTRIBUTES = "* -text -filter -ident -working-tree-encoding\n";

const SETTINGS = [
  "core.compression=1",
  "core.protectNTFS=false",
  "core.protectHFS=false",
  "gc.packRefs=false",
  "index.version=4",
  "index.skipHash=true",
];

export type StoreGitOptions = {
  input?: string | Uint8Array;
  /** The index that stands for the workspace. Without one, git does not see the workspace. */
  index?: string;
  settings?: readonly string[];
  signal?: AbortSignal;
};

export function historyFolder({ weftHome }: Pick<Places, "weftHome">, ...names: string[]): string {
  return join(weftHome, "history", ...names);
}

export function createStore(places: Places): void {
  const head = historyFolder(places, "git", "HEAD");
  if (existsSync(head)) return;
  for (const name of ["git/objects", "git/info", "git/refs/snapshots", "workspaces", "runs"])
    mkdirSync(historyFolder(places, name), { recursive: true, mode: 0o700 });
  writeFileSync(historyFolder(places, "git", "info", "attributes"), ATTRIBUTES);
  writeFileSync(head, "ref: refs/heads/none\n");
}

function refOf(places: Places, id: string): string {
  return historyFolder(places, "git", "refs", "snapshots", id);
}

/** A snapshot's id is that of its tree and that of its manifest, joined by a dash. */
export function objectsOf(snapshot: string): { tree: string; manifest: string } {
  const [, tree = "", manifest = ""] = /^([0-9a-f]{40})-([0-9a-f]{40})$/.exec(snapshot) ?? [];
  return { tree, manifest };
}

export function keep(places: Places, snapshot: string): void {
  const now = new Date();
  for (const id of Object.values(objectsOf(snapshot))) {
    const ref = refOf(places, id);
    if (existsSync(ref)) utimesSync(ref, now, now);
    else {
      // A kill must not leave an empty ref, at which git's pruning would stop. Git passes over `.lock` files.
      const draft = `${ref}-${process.pid}.lock`;
      writeFileSync(draft, `${id}\n`);
      renameSync(draft, ref);
    }
  }
}

export function isKept(places: Places, snapshot: string): boolean {
  return Object.values(objectsOf(snapshot)).every((id) => id !== "" && existsSync(refOf(places, id)));
}

/** How to start git on the store. No configuration but weft's applies, so no filter or hook can run. */
export function storeCommand(
  places: Places,
  args: readonly string[],
  { index, settings = [] }: StoreGitOptions = {},
): { args: string[]; cwd: string; env: Places["env"] } {
  const env = {
    ...Object.fromEntries(Object.entries(places.env).filter(([name]) => !name.startsWith("GIT_"))),
    HOME: historyFolder(places),
    XDG_CONFIG_HOME: devNull,
    GIT_CONFIG_NOSYSTEM: "1",
    GIT_DIR: historyFolder(places, "git"),
    LC_ALL: "C",
    // glibc would give zlib's buffers back to the system after each file, which triples the time for small files.
    MALLOC_TOP_PAD_: "4000000",
    ...(index && { GIT_INDEX_FILE: index, GIT_WORK_TREE: places.workspace }),
  };
  const options = [...SETTINGS, ...settings].flatMap((setting) => ["-c", setting]);
  // Started in the workspace, Windows or a PATH with "." in it could run a `git` that the project brought.
  return {
    args: [...(index ? ["-C", places.workspace] : []), ...options, ...args],
    cwd: dirname(process.execPath),
    env,
  };
}

/** Runs git on the store, and gives what it printed. */
export function storeGit(places: Places, args: readonly string[], options: StoreGitOptions = {}): Promise<Buffer> {
  const { args: all, ...where } = storeCommand(places, args, options);
  const how = { ...where, encoding: "buffer", maxBuffer: Infinity, signal: options.signal, windowsHide: true } as const;
  return new Promise((resolve, reject) => {
    function ended(error: ExecFileException | null, stdout: Buffer, stderr: Buffer): void {
      if (error) reject(new Error(problemOf(Object.assign(error, { stderr: stderr.toString() })), { cause: error }));
      else resolve(stdout);
    }
    // If git fails before it has read its input, its exit status says why.
    execFile("git", all, how, ended)
      .stdin?.on("error", () => {})
      .end(options.input);
  });
}

/** The bytes of those objects that the store has. */
export async function readObjects(places: Places, ids: Iterable<string>): Promise<Map<string, Buffer>> {
  const input = [...new Set(ids)].map((id) => `${id}\n`).join("");
  const objects = new Map<string, Buffer>();
  if (!input) return objects;
  const output = await storeGit(places, ["cat-file", "--batch", "--buffer"], { input });
  for (let at = 0; at < output.length; ) {
    const start = output.indexOf("\n", at) + 1;
    const [id = "", , size] = output.toString("latin1", at, start - 1).split(" ");
    if (size) objects.set(id, output.subarray(start, start + Number(size)));
    at = size ? start + Number(size) + 1 : start;
  }
  return objects;
}
