import { basename, dirname, join } from "node:path";
import { unlessAborted } from "../../host/async.ts";
import type { Files } from "../../host/files.ts";
import { storeState } from "../../host/history/disk.ts";
import { statsAt, TooMuchToHold } from "../../host/history/listing.ts";
import { pruneIfDue } from "../../host/history/prune.ts";
import { openSnapshots, type Snapshots } from "../../host/history/snapshots.ts";
import { startWitness, type Witness } from "../../host/history/witness.ts";
import { isInside, pathFrom, realPath, shownPath } from "../../host/paths.ts";
import type { Places } from "../../host/places.ts";
import type { Processes } from "../../host/process/processes.ts";
import { factDraft } from "../../log/entries.ts";
import type { Snapshot } from "../../log/facts.ts";
import type { SessionLog } from "../../log/store.ts";
import type { Journal } from "../../loop/journal.ts";
import type { RecordChanges, Work } from "../../loop/turn.ts";
import { orUndefined } from "../../parse/or-undefined.ts";
import type { PolicyContext } from "../../permissions/policy.ts";
import { messageOf } from "../../text/strings.ts";
import type { EventBus } from "../session/events.ts";
import type { Profile } from "../session/profile.ts";
import type { Resources } from "../session/resources.ts";
import { unheldIn } from "./unheld.ts";

export type RecorderInputs = {
  childPlaces: Places;
  log: SessionLog;
  journal: Journal;
  events: EventBus;
  files: Files;
  processes: Processes;
  resources: Resources;
  keepsHistory: boolean;
  profile(): Profile;
};

export type Recorder = {
  record: RecordChanges;
  beginTurn(signal: AbortSignal): Promise<void>;
  warmUp(): void;
  now(signal: AbortSignal): Promise<string | undefined>;
  unheld(): Promise<PolicyContext["unheld"]>;
  close(): Promise<void>;
};

const LEADS_TO = { model: undefined, template: "prompt", user: "shell" } as const;
const SLOW_MS = 3000;

/**
 * Logs a `snapshot` fact before and after whatever may change the workspace. A file tool changes only the paths that it
 * names, so those are stored as blobs, which needs no git and no scan. Anything else gets a snapshot of the whole tree.
 */
export function openRecorder(inputs: RecorderInputs): Recorder {
  const { childPlaces: places, log, journal, events, files, processes } = inputs;
  const closing = new AbortController();
  /** When each piece of recorded work began and ended. */
  const spans: [from: number, to: number][] = [];
  let snapshots: Snapshots | undefined;
  let witness: Witness | undefined;
  let pruning: Promise<void> | undefined;
  /** Why this session takes no more snapshots. */
  let givenUp = isInside(places.workspace, realPath(places.userHome))
    ? "it is your home folder, or holds it"
    : undefined;
  /** The last snapshot was taken while a background command ran. */
  let background = false;

  const opened = (): Snapshots => (snapshots ??= openSnapshots(places, events.warn));
  const isOn = (): boolean => inputs.keepsHistory && inputs.resources.settings.history !== false;

  /** The files that file tools have changed are held even if they are ignored. */
  function touched(): string[] {
    const changed = journal.view.tally.ledger.files.filter((file) => file.changed);
    return changed.flatMap(({ path }) => pathFrom(places.workspace, path) ?? []);
  }

  /** A failure never stops the work. The user is told that it cannot be undone. */
  async function withSnapshots<T>(use: (snapshots: Snapshots) => Promise<T>): Promise<T | undefined> {
    let why = givenUp;
    try {
      if (!why) return await use(opened());
    } catch (error) {
      why = messageOf(error);
      if (error instanceof TooMuchToHold) givenUp = why;
    }
    if (!closing.signal.aborted)
      events.warn(`What commands change in this workspace cannot be undone, since ${why}.`, "history");
    return undefined;
  }

  async function takeTree(): Promise<string | undefined> {
    if (!isOn()) return undefined;
    const text = "Recording the workspace for /undo. The first time, that reads every file.";
    const slow = setTimeout(() => events.emit({ type: "notice", level: "info", text }), SLOW_MS);
    return withSnapshots((each) => each.take(touched())).finally(() => clearTimeout(slow));
  }

  const now = (signal: AbortSignal): Promise<string | undefined> =>
    unlessAborted(signal, takeTree).catch(() => undefined);

  async function statesOf(paths: readonly string[]): Promise<Snapshot["paths"]> {
    const states = paths.map(
      async (path) => [shownPath(path, places), await storeState(files, log.blobs, path)] as const,
    );
    // What cannot be read or saved here makes the tool fail too, and its error says more.
    const read = (await Promise.allSettled(states)).flatMap((each) => ("value" in each ? [each.value] : []));
    return read.length > 0 ? Object.fromEntries(read) : undefined;
  }

  function append(snapshot: Snapshot): void {
    if (snapshot.tree) background = processes.snapshots().some(({ status }) => status === "running");
    const marked = snapshot.tree && background ? { ...snapshot, background } : snapshot;
    if (snapshot.tree || snapshot.paths) journal.append(factDraft({ kind: "snapshot", snapshot: marked }));
  }

  async function record<T>({ caller, intents, hook, signal }: Work, run: () => Promise<T>): Promise<T> {
    const named = pathsWritten(intents.flatMap(({ writes = [] }) => writes));
    const wholeTree = hook || named.length === 0 || intents.some(({ kind }) => kind !== "edit");
    if (isOn()) {
      pruning ??= pruneIfDue(places, closing.signal).catch((error: unknown) => {
        if (!closing.signal.aborted) events.warn(`The workspace history could not be pruned: ${messageOf(error)}`);
      });
    }
    const leadsTo = LEADS_TO[caller];
    const tree = wholeTree ? await now(signal) : undefined;
    append({ at: "before", tree, paths: await statesOf(named), leadsTo, witness: witnessName() });
    const from = Date.now();
    try {
      return await run();
    } finally {
      spans.push([from, Date.now()]);
      append({ at: "after", tree: tree && (await takeTree()), paths: await statesOf(named), leadsTo });
    }
  }

  function witnessName(): string | undefined {
    if (isOn()) witness ??= orUndefined(() => startWitness(places));
    return witness?.name;
  }

  return {
    record,
    now,
    warmUp(): void {
      if (isOn() && !givenUp && !snapshots)
        opened()
          .take(touched())
          .catch(() => {});
    },
    /** What a background command has changed so far belongs to the turn before. */
    async beginTurn(signal: AbortSignal): Promise<void> {
      if (background) append({ at: "between", tree: await now(signal), leadsTo: "prompt" });
    },
    async unheld(): Promise<PolicyContext["unheld"]> {
      if (!isOn()) return undefined;
      const leftOut = await withSnapshots((each) => each.leftOut(touched()));
      return unheldIn(places.workspace, leftOut ?? [""], spans);
    },
    /** The background commands have been stopped by now, so what changes after this is the user's again. */
    async close(): Promise<void> {
      try {
        if (background) append({ at: "between", tree: await takeTree() });
      } finally {
        closing.abort();
        witness?.dismiss();
        await Promise.all([snapshots?.close(), pruning]);
      }
    },
  };
}

/** A write goes through a link and a removal does not, so both ends count. So do the folders that it would make. */
function pathsWritten(writes: readonly string[]): string[] {
  const paths = new Set(writes.flatMap((path) => [join(realPath(dirname(path)), basename(path)), realPath(path)]));
  for (const path of paths) if (!statsAt(dirname(path))) paths.add(dirname(path));
  return [...paths];
}
