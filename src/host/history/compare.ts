import type { PathChange, PathState } from "../../log/facts.ts";
import type { Places } from "../places.ts";
import { parentPath } from "./listing.ts";
import { parseManifest, type TreeManifest, usualMode } from "./manifest.ts";
import { isKept, objectsOf, readObjects, storeGit } from "./store.ts";

/** How two snapshots differ. `unheld` are the paths that changed, but that one of the two leaves out. */
export type TreeDifference = { changes: PathChange[]; unheld: string[] };

type TreeEntry = { mode: string; id: string };
type TreeChanges = Map<string, [before: TreeEntry, after: TreeEntry]>;

const ABSENT = "000000";

/** Compares each pair of snapshots, with few runs of git for all. A pair that has been pruned gives undefined. */
export async function compareSnapshots(
  places: Places,
  pairs: readonly (readonly [before: string, after: string])[],
): Promise<(TreeDifference | undefined)[]> {
  const wanted = pairs.filter((pair) => pair[0] !== pair[1] && pair.every((id) => isKept(places, id)));
  const treesOf = (pair: readonly string[]): string => pair.map((id) => objectsOf(id).tree).join(" ");
  const [trees, texts] = await Promise.all([
    compareTrees(places, wanted.map(treesOf)),
    readObjects(
      places,
      wanted.flat().map((id) => objectsOf(id).manifest),
    ),
  ]);
  const manifests = new Map([...texts].map(([id, text]) => [id, parseManifest(text.toString())]));
  async function compare(pair: readonly [string, string]): Promise<TreeDifference | undefined> {
    if (pair[0] === pair[1]) return { changes: [], unheld: [] };
    const [before, after] = pair.map((id) => manifests.get(objectsOf(id).manifest));
    const files = trees.get(treesOf(pair));
    if (!before || !after || !files) return undefined;
    const onlyModes = differing(before.modes, after.modes).filter((path) => !files.has(path));
    const same = await entriesAt(places, objectsOf(pair[0]).tree, new Set(onlyModes));
    return comparisonOf(new Map([...files, ...same]), before, after);
  }
  const comparisons: (TreeDifference | undefined)[] = [];
  for (const pair of pairs) comparisons.push(await compare(pair));
  return comparisons;
}

/** The entries of files that are the same in both trees. */
async function entriesAt(places: Places, tree: string, paths: ReadonlySet<string>): Promise<TreeChanges> {
  const entries: TreeChanges = new Map();
  const output = paths.size > 0 ? await storeGit(places, ["ls-tree", "-r", "-z", tree]) : "";
  for (const [, mode = "", id = "", path = ""] of output.toString().matchAll(/(\d+) blob (\w+)\t([^\0]+)\0/gy))
    if (paths.has(path))
      entries.set(path, [
        { mode, id },
        { mode, id },
      ]);
  return entries;
}

/** Each of `pairs` is two ids with a space between. Git repeats that line, and then lists the files that differ. */
async function compareTrees(places: Places, pairs: readonly string[]): Promise<Map<string, TreeChanges>> {
  const found = new Map<string, TreeChanges>(pairs.map((pair) => [pair, new Map()]));
  if (found.size === 0) return found;
  const input = [...found.keys()].map((pair) => `${pair}\n`).join("");
  const output = await storeGit(places, ["diff-tree", "--stdin", "-r", "-z", "--no-renames"], { input });
  let files: TreeChanges | undefined;
  for (const match of output.toString().matchAll(/(\w+ \w+)\n|:(\d+) (\d+) (\w+) (\w+) \w\0([^\0]+)\0/gy)) {
    const [, pair, oldMode = "", newMode = "", oldId = "", newId = "", path = ""] = match;
    if (pair) files = found.get(pair);
    else
      files?.set(path, [
        { mode: oldMode, id: oldId },
        { mode: newMode, id: newId },
      ]);
  }
  return found;
}

function comparisonOf(files: TreeChanges, before: TreeManifest, after: TreeManifest): TreeDifference {
  const paths = new Set([...files.keys(), ...differing(before.folders, after.folders)]);
  // What only became ignored, or ceased to be, was neither deleted nor made.
  const isUnknown = (path: string): boolean =>
    before.leftOut.has(path) || after.leftOut.has(path) || (path !== "" && isUnknown(parentPath(path)));
  const changes = [...paths]
    .filter((path) => !isUnknown(path))
    .map((path) => {
      const [old, fresh] = files.get(path) ?? [];
      return { path, before: stateIn(before, path, old), after: stateIn(after, path, fresh) };
    });
  const unheld = differing(before.leftOut, after.leftOut);
  // Taking back a move from where nothing is held would remove the only copy. On macOS a file that was unpacked or copied
  // with its times seems old too, so there something that is not held must also have changed.
  const mayHaveMoved = process.platform !== "darwin" || unheld.length > 0;
  const isMovedIn = (change: PathChange): boolean => mayHaveMoved && !change.before && after.movedIn.has(change.path);
  return {
    changes: changes.filter((change) => !isMovedIn(change)),
    unheld: [...unheld, ...changes.filter(isMovedIn).map(({ path }) => path)],
  };
}

function differing<Value>(one: ReadonlyMap<string, Value>, other: ReadonlyMap<string, Value>): string[] {
  return [...new Set([...one.keys(), ...other.keys()])].filter((path) => one.get(path) !== other.get(path));
}

function stateIn({ folders, modes, umask }: TreeManifest, path: string, entry: TreeEntry | undefined): PathState {
  if (folders.has(path)) return { kind: "folder", mode: folders.get(path) };
  if (!entry || entry.mode === ABSENT) return null;
  if (entry.mode === "120000") return { kind: "link", content: entry.id };
  return { kind: "file", mode: modes.get(path) ?? usualMode(entry.mode === "100755", umask), content: entry.id };
}
