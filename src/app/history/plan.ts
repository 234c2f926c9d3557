import { dirname, resolve } from "node:path";
import { readState } from "../../host/history/disk.ts";
import { mergeBytes } from "../../host/history/merge.ts";
import { namesIn, pathFrom, shownPath } from "../../host/paths.ts";
import type { PathChange, PathState } from "../../log/facts.ts";
import type { Runtime } from "../session/runtime.ts";
import type { RecordedChange } from "./changes.ts";
import { type Contents, loadContents } from "./contents.ts";

/** Why a path does not get where the changes lead. `force` overrides the first two. */
export type Obstacle = "conflict" | "unsure" | "gone" | "too-large" | "outside" | "blocked";

/** What making some changes would do to the workspace as it is now. */
export type RestorePlan = {
  /** At most one for each path, from its present state. */
  changes: PathChange[];
  /** Paths where someone else's later change is kept. */
  merged: Set<string>;
  stuck: Map<string, Obstacle>;
  /** Paths that would be stuck without `force`. Some of what goes there may be someone else's work. */
  forced: Set<string>;
  contents: Contents;
};

export type PlanInputs = Pick<Runtime, "childPlaces" | "log" | "files" | "safety">;

/**
 * Follows each path from its present state through `wanted`, in order. A change is made as it stands only on the state
 * that it starts from. On any other it is merged, and if that fails the path goes no further, unless it is forced.
 */
export async function planRestore(
  { childPlaces: places, log, files, safety }: PlanInputs,
  wanted: readonly RecordedChange[],
  force: boolean,
): Promise<RestorePlan> {
  const contents = await loadContents(places, log.blobs, wanted);
  const { same, sameBytes, bytesOf, stateOf } = contents;
  const planned = new Map<string, PathChange>();
  const merged = new Set<string>();
  const stuck = new Map<string, Obstacle>();
  const forced = new Set<string>();
  const present = async (path: string): Promise<PathState> => stateOf(await readState(files, path));

  async function merge(state: PathState, { before, after }: PathChange): Promise<PathState | undefined> {
    if (!state || state.kind !== before?.kind || state.kind !== after?.kind) return undefined;
    const mode = before.mode === after.mode ? state.mode : after.mode;
    if (sameBytes(state, before)) return { ...after, mode };
    if (sameBytes(before, after) || sameBytes(state, after)) return { ...state, mode };
    const [current, base, other] = [state, before, after].map(bytesOf);
    const bytes =
      state.kind === "file" && current && base && other && (await mergeBytes(places, [current, base, other]));
    return bytes ? stateOf({ kind: "file", mode, bytes }) : undefined;
  }

  async function follow(path: string, changes: readonly RecordedChange[]): Promise<void> {
    const absolute = resolve(places.workspace, path);
    const found = await present(absolute);
    if (same(found, changes.at(-1)?.after ?? null)) return;
    if (pathFrom(places.workspace, absolute) === undefined && !safety.mayWrite(absolute))
      return void stuck.set(path, "outside");
    if (found?.kind === "file" && !found.content) return void stuck.set(path, "too-large");
    let state = found;
    for (const change of changes) {
      const { before, after, unsure } = change;
      if (same(before, after) || same(state, after)) continue;
      if (unsure && !force) {
        stuck.set(path, "unsure");
        continue;
      }
      const isGone = after !== null && after.kind !== "folder" && !bytesOf(after);
      const asItStands = same(state, before);
      const next = isGone ? undefined : asItStands ? after : await merge(state, change);
      if (next === undefined && (isGone || !force)) {
        if (!stuck.has(path)) stuck.set(path, isGone ? "gone" : "conflict");
        break;
      }
      if (unsure || next === undefined) forced.add(path);
      if (next && !same(next, after)) merged.add(path);
      else merged.delete(path);
      state = next === undefined ? after : next;
    }
    // Where the history has the present bytes already, they need not be stored again.
    const stored = changes.find(({ before }) => bytesOf(before) && sameBytes(before, found))?.before?.content;
    const before = found && stored ? { ...found, content: stored } : found;
    if (!same(found, state)) planned.set(absolute, { path, before, after: state });
  }

  /** A folder stays for as long as something in it does. */
  function keepFullFolders(): void {
    for (const [absolute, { path, before, after }] of [...planned].sort(([a], [b]) => b.length - a.length)) {
      if (before?.kind !== "folder" || after?.kind === "folder") continue;
      if (namesIn(absolute).every((name) => planned.get(resolve(absolute, name))?.after === null)) continue;
      planned.delete(absolute);
      if (after) stuck.set(path, "blocked");
    }
  }

  /** Whether a folder will be there. One that is missing is added to the plan. */
  async function provideFolder(absolute: string): Promise<boolean> {
    const change = planned.get(absolute);
    const state = change ? change.after : await present(absolute);
    if (state) return state.kind === "folder";
    if (!(await provideFolder(dirname(absolute)))) return false;
    const before = change?.before ?? null;
    planned.set(absolute, {
      path: shownPath(absolute, places),
      before,
      after: before?.kind === "folder" ? before : { kind: "folder" },
    });
    return true;
  }

  for (const [path, changes] of chainsOf(wanted, contents)) await follow(path, changes);
  keepFullFolders();
  for (const [absolute, { path, after }] of [...planned].sort(([a], [b]) => a.length - b.length)) {
    if (!after || (await provideFolder(dirname(absolute)))) continue;
    planned.delete(absolute);
    stuck.set(path, "blocked");
  }
  const changes = [...planned.values()].sort((a, b) => (a.path < b.path ? -1 : 1));
  return { changes, merged, stuck, forced, contents };
}

/** The changes of each path. Those that follow on from one another become one, which merges better. */
function chainsOf(changes: readonly RecordedChange[], { same }: Contents): Map<string, RecordedChange[]> {
  const chains = new Map<string, RecordedChange[]>();
  for (const change of changes) {
    if (same(change.before, change.after)) continue;
    const chain = chains.get(change.path) ?? [];
    const last = chain.at(-1);
    if (last && !last.unsure === !change.unsure && same(last.after, change.before))
      chain.splice(-1, 1, { ...last, after: change.after });
    else chain.push(change);
    chains.set(change.path, chain);
  }
  return chains;
}
