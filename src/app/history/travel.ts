import { resolve } from "node:path";
import { UNDO } from "../../context/wording.ts";
import { changeDisk, type DiskState, storeState } from "../../host/history/disk.ts";
import { type Draft, type Entry, factDraft, factIn, noticeDraft, promptContent } from "../../log/entries.ts";
import type { PathChange, PathState } from "../../log/facts.ts";
import { closeInterruptedCalls } from "../../loop/invoke.ts";
import { textContent } from "../../model/messages.ts";
import { UsageError } from "../../parse/parse.ts";
import { firstFew } from "../../text/strings.ts";
import { type Destination, move } from "../session/branches.ts";
import { callEnvOf } from "../session/loop-env.ts";
import type { Runtime } from "../session/runtime.ts";
import { type RecordedChange, type RecordedWork, recordingOf, reversed } from "./changes.ts";
import { lastingCommands } from "./commands.ts";
import { planRestore, type RestorePlan } from "./plan.ts";

/** What going somewhere in the tree would do to the workspace, and what it cannot take back. */
export type Trip = RestorePlan & Pick<RecordedWork, "unheld" | "pruned"> & { commands: string[] };

/** What goes to the destination. With `force`, a file goes there even if that loses someone else's change. */
export type TravelOptions = { files: boolean; conversation: boolean; force: boolean; summary?: Draft };

const MOST_TOLD = 30;

/** What the end of the active branch, in `entries`, did to the workspace. */
export function recordingUntilNow(
  runtime: Runtime,
  entries: readonly Entry[],
  signal: AbortSignal,
): Promise<RecordedWork> {
  const { childPlaces: places, history, files, log } = runtime;
  return recordingOf(places, entries, {
    tree: () => history.now(signal),
    stateOf: (path) => storeState(files, log.blobs, resolve(places.workspace, path)),
  });
}

export async function planTrip(
  runtime: Runtime,
  { leaving, arriving }: Pick<Destination, "leaving" | "arriving">,
  signal: AbortSignal,
  force = false,
): Promise<Trip> {
  const back = await recordingUntilNow(runtime, leaving, signal);
  const forward = await recordingOf(runtime.childPlaces, arriving);
  const plan = await planRestore(runtime, [...reversed(back.changes), ...forward.changes], force);
  const planned = new Set(plan.changes.map(({ path }) => path));
  const unheld = [...new Set([...back.unheld, ...forward.unheld])].filter((path) => !planned.has(path));
  const commands = lastingCommands(leaving, runtime.places, runtime.profile().permissions.writablePaths);
  return { ...plan, unheld, pruned: back.pruned || forward.pruned, commands };
}

/** Goes to `route`'s end, wholly or not at all, in a way that `redo` can take back. The model is told what differs. */
export async function travel(
  runtime: Runtime,
  route: Destination,
  how: TravelOptions,
  signal: AbortSignal,
): Promise<Trip> {
  const { journal } = runtime;
  // It is planned again, since the user may have changed a file while a question was open.
  const trip = await planTrip(runtime, route, signal, how.force);
  signal.throwIfAborted();
  if (!how.conversation) closeInterruptedCalls(callEnvOf(runtime, signal));
  const restore = await changeFiles(runtime, how.files ? trip : { ...trip, changes: [] }, halfDone(route.leaving));
  const changed = filesIn(trip.changes);
  const earlier = route.leaving.flatMap((entry) => factIn(entry, "undone")?.stays ?? []);
  const stays = [...new Set([...(how.files ? [] : changed), ...trip.stuck.keys(), ...trip.unheld, ...earlier])];

  if (how.conversation) move(journal, route.leafId, how.summary);
  journal.append(factDraft({ kind: "undone", restore: restore.id, stays: how.conversation ? stays : [] }));
  if (how.conversation)
    tellModel(runtime, [
      [UNDO.stays, stays],
      [UNDO.commands, trip.commands],
    ]);
  else tellModel(runtime, [[UNDO.putBack, changed]]);
  return trip;
}

/** The last `/undo` or `/tree`, unless a prompt has followed it: what it did to the files, and where it started. */
export function redoable({ log }: Runtime): { changes: RecordedChange[]; leafId: string | null } | undefined {
  for (const entry of log.history()) {
    if (promptContent(entry)) return undefined;
    const id = factIn(entry, "undone")?.restore;
    if (id === undefined) continue;
    // A fork has only the branch that was active.
    const [restore, from] = log.has(id) ? log.history(id) : [];
    const changes = factIn(restore, "restore")?.changes;
    return changes && { changes: reversed(changes), leafId: from?.id ?? null };
  }
  return undefined;
}

/** The paths where the plan was forced count as changes of the branch, so `/undo` brings back what they held. */
export async function redo(runtime: Runtime, plan: RestorePlan, leafId: string | null): Promise<void> {
  await changeFiles(runtime, plan, []);
  move(runtime.journal, leafId);
  const changes = plan.changes.filter(({ path }) => plan.forced.has(path));
  if (changes.length > 0) runtime.journal.append(factDraft({ kind: "restore", changes }));
  tellModel(runtime, [[UNDO.notRedone, [...plan.stuck.keys()]]]);
}

/** The changes of a restore that was killed on the way, which is then the branch's last. */
function halfDone(leaving: readonly Entry[]): PathChange[] {
  const last = leaving.findLast(
    (entry) => entry.type === "message" || factIn(entry, "restore") || factIn(entry, "undone"),
  );
  return factIn(last, "restore")?.changes ?? [];
}

/**
 * Logs the changes and then makes them, so that a kill loses nothing. What a killed try had `begun` is logged as part of
 * this one. It gives the entry.
 */
async function changeFiles(
  runtime: Runtime,
  { changes, contents }: RestorePlan,
  begun: readonly PathChange[],
): Promise<Entry> {
  const { journal, log, files, places } = runtime;
  if (changes.length > 0 && runtime.profile().permissions.readOnly)
    throw new UsageError(
      "The session is read-only, so no file can be changed, and nothing was moved. /undo conversation leaves the files",
    );
  for (const { before, after } of changes) for (const state of [before, after]) await contents.save(state);
  const whole = new Map(begun.map((change) => [change.path, change]));
  for (const change of changes) {
    const earlier = whole.get(change.path);
    if (!earlier || !contents.same(earlier.after, change.after)) whole.set(change.path, change);
  }
  const [leaf] = log.history();
  const entry = journal.append(factDraft({ kind: "restore", changes: changes.length > 0 ? [...whole.values()] : [] }));
  const onDisk = (state: PathState): DiskState => state && { ...state, bytes: contents.bytesOf(state) };
  try {
    await changeDisk(
      files,
      changes.map(({ path, before, after }) => ({
        path: resolve(places.workspace, path),
        before: onDisk(before),
        after: onDisk(after),
      })),
    );
  } catch (error) {
    move(journal, leaf?.id ?? null);
    throw error;
  }
  return entry;
}

/** The paths of the changes that are not only to a folder. */
export function filesIn(changes: readonly PathChange[]): string[] {
  return changes.flatMap(({ path, before, after }) =>
    [before, after].some((state) => state && state.kind !== "folder") ? path : [],
  );
}

function tellModel({ journal, filter }: Runtime, parts: [say: (list: string) => string, names: string[]][]): void {
  const lines = parts.flatMap(([say, names]) =>
    names.length > 0
      ? say(
          firstFew(
            names.map((name) => JSON.stringify(name)),
            MOST_TOLD,
          ),
        )
      : [],
  );
  const content = textContent(filter.redact(lines.join("\n")));
  if (lines.length > 0) journal.append(noticeDraft({ kind: "info", source: "undo", content }));
}
