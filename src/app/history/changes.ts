import { isAbsolute, resolve } from "node:path";
import { compareSnapshots, type TreeDifference } from "../../host/history/compare.ts";
import { unchangedSinceKill } from "../../host/history/witness.ts";
import { pathFrom, slashed } from "../../host/paths.ts";
import type { Places } from "../../host/places.ts";
import { type Entry, factIn, messageIn } from "../../log/entries.ts";
import type { PathChange, PathState, Snapshot } from "../../log/facts.ts";
import type { ToolDetails } from "../../model/messages.ts";

/** One change of one path. If it is `unsure`, it may be the user's own. */
export type RecordedChange = PathChange & { unsure?: boolean };

/** What some entries did to the workspace. */
export type RecordedWork = {
  /** Oldest first. */
  changes: RecordedChange[];
  /** Paths that changed, and that the history does not hold. */
  unheld: string[];
  /** Some of the snapshots have been pruned. */
  pruned: boolean;
};

/** The workspace now, which ends whatever the entries leave unfinished. It is known only for the active branch. */
export type Present = { tree(): Promise<string | undefined>; stateOf(path: string): Promise<PathState> };

/** The time from one snapshot of the tree to the next, while a call or a background command was running. */
type Span = { from: Snapshot; to: string | undefined; finished: boolean; inside: RecordedChange[] };

/** Whether `recordingOf` has a use for an entry. */
export function recordsChanges(entry: Entry): boolean {
  const edited = messageIn(entry, "toolResult")?.details?.files?.some(({ before }) => before !== undefined);
  return Boolean(edited ?? factIn(entry, "snapshot") ?? factIn(entry, "restore"));
}

/** Reads the changes out of `entries`, which are oldest first. What changed between calls is the user's, and is left out. */
export async function recordingOf(places: Places, entries: readonly Entry[], present?: Present): Promise<RecordedWork> {
  const parts: (Span | RecordedChange)[] = [];
  let span: Span | undefined;
  let started: Snapshot | undefined;
  let isCovered = false;
  const add = (change: RecordedChange): void => void (span?.inside ?? parts).push(change);

  /** A file tool's call that never ended has left whatever is there now. */
  async function endUnfinished(): Promise<void> {
    for (const [path, before] of Object.entries(present ? (started?.paths ?? {}) : {}))
      add({ path, before, after: (await present?.stateOf(path)) ?? null, unsure: !diedAfter(places, started, path) });
    started = undefined;
  }

  for (const entry of entries) {
    const snapshot = factIn(entry, "snapshot")?.snapshot;
    const details = messageIn(entry, "toolResult")?.details;
    if (details && !isCovered) for (const change of changesOfVersion01(details, places)) add(change);
    if (entry.type === "message") isCovered = false;
    for (const change of factIn(entry, "restore")?.changes ?? []) add(change);
    if (!snapshot) continue;

    const finishes = snapshot.at === "after" && started !== undefined;
    for (const [path, before] of Object.entries(finishes ? (started?.paths ?? {}) : {})) {
      const after = snapshot.paths?.[path];
      if (after !== undefined) add({ path, before, after });
      isCovered = true;
    }
    if (!finishes) await endUnfinished();
    if (snapshot.tree) {
      if (span) Object.assign(span, { to: snapshot.tree, finished: finishes && span.from === started });
      const opens = snapshot.at === "before" || snapshot.background;
      span = opens ? { from: snapshot, to: undefined, finished: false, inside: [] } : undefined;
      if (span) parts.push(span);
    }
    started = snapshot.at === "before" ? snapshot : undefined;
  }
  await endUnfinished();
  if (span) span.to = await present?.tree();

  const spans = parts.filter((part) => "from" in part).filter(({ to }) => to !== undefined);
  const found = await compareSnapshots(
    places,
    spans.map(({ from, to }) => [from.tree ?? "", to ?? ""]),
  );
  const comparisons = new Map(spans.map((each, index) => [each, found[index]]));
  return {
    changes: parts.flatMap((part) => ("from" in part ? changesIn(places, part, comparisons.get(part)) : part)),
    unheld: [...new Set(spans.flatMap((each) => (each.finished && comparisons.get(each)?.unheld) || []))],
    pruned: found.includes(undefined),
  };
}

function diedAfter(places: Places, started: Snapshot | undefined, path: string): boolean {
  return started?.witness !== undefined && unchangedSinceKill(places, started.witness, resolve(places.workspace, path));
}

/** What the two trees show, split around the changes that file tools are known to have made in between. */
function changesIn(places: Places, span: Span, comparison: TreeDifference | undefined): RecordedChange[] {
  const { from, finished, inside } = span;
  const rest = new Map(comparison?.changes.map((change) => [change.path, change]));
  // A file tool and its hooks are one call. The tool's record also sees what an editor has not saved.
  if (finished) return [...[...rest.values()].filter(({ path }) => from.paths?.[path] === undefined), ...inside];
  const known = inside.flatMap((change): RecordedChange[] => {
    const around = rest.get(change.path);
    if (!around) return [change];
    rest.set(change.path, { ...around, before: change.after });
    return [{ ...around, after: change.before, unsure: true }, change];
  });
  return [
    ...known,
    ...[...rest.values()].map((change) => ({ ...change, unsure: !diedAfter(places, from, change.path) })),
  ];
}

/** Version 0.1 kept a file's earlier bytes and a checksum of its later ones, under its absolute path. */
function changesOfVersion01({ files = [], diff = "" }: ToolDetails, { workspace }: Places): RecordedChange[] {
  // The diff names a file from the workspace of that time, which may since have been renamed or copied.
  const names = [...diff.matchAll(/^(?:--- a|\+\+\+ b)\/(.+)$/gm)].flatMap(([, name = ""]) =>
    isAbsolute(name) ? [] : name,
  );
  names.sort((a, b) => b.length - a.length);
  return files.flatMap(({ path, before, hash }): RecordedChange[] => {
    if (before === undefined) return [];
    const file = (content: string | null | undefined): PathState => (content ? { kind: "file", content } : null);
    const name = names.find((each) => slashed(path).endsWith(`/${each}`)) ?? pathFrom(workspace, path);
    return [{ path: name ?? path, before: file(before), after: file(hash) }];
  });
}

/** The changes that take these back, in the order in which to make them. */
export function reversed(changes: readonly RecordedChange[]): RecordedChange[] {
  return changes.toReversed().map((change) => ({ ...change, before: change.after, after: change.before }));
}
