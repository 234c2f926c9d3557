import type { RecordChanges, Work } from "../../loop/turn.ts";
import type { PolicyContext } from "../../permissions/policy.ts";
import type { Recorder, RecorderInputs } from "./recorder.ts";

/** What a runtime records of its workspace, so that changes can be taken back. */
export type WorkspaceHistory = {
  record: RecordChanges;
  /** Call it ahead of each prompt. */
  beginTurn(signal: AbortSignal): Promise<void>;
  /** Takes a snapshot without logging it. Undefined if none can be taken. */
  now(signal: AbortSignal): Promise<string | undefined>;
  unheld(): Promise<PolicyContext["unheld"]>;
  close(): Promise<void>;
};

/** The first snapshot reads every file, so it is made while the model thinks, once a turn has lasted this long. */
const WARM_UP_AFTER_MS = 2000;

/**
 * Nothing is loaded until something may change. A subagent records nothing: its parent records around the whole
 * of its work.
 */
export function workspaceHistory(inputs: () => RecorderInputs): WorkspaceHistory {
  let opening: Promise<Recorder> | undefined;
  let warmUp: NodeJS.Timeout | undefined;
  const recorder = (): Promise<Recorder> =>
    (opening ??= import("./recorder.ts").then(({ openRecorder }) => openRecorder(inputs())));
  const isSubagent = (): boolean => inputs().log.header.subagent === true;

  async function mayChange({ hook, intents, caller }: Work): Promise<boolean> {
    if (isSubagent()) return false;
    if (hook || intents.some((intent) => intent.mayChange)) return true;
    if (caller !== "user" && inputs().profile().permissions.readOnly) return false;
    for (const { kind, command } of intents) {
      if (kind === "read" || kind === "search" || kind === "think") continue;
      if (command === undefined || !(await import("../../permissions/shell/effects.ts")).changesNothing(command))
        return true;
    }
    return false;
  }

  return {
    record: async (work, run) => ((await mayChange(work)) ? (await recorder()).record(work, run) : run()),
    async beginTurn(signal: AbortSignal): Promise<void> {
      if (isSubagent()) return;
      if (!inputs().profile().permissions.readOnly)
        warmUp ??= setTimeout(() => void recorder().then((opened) => opened.warmUp()), WARM_UP_AFTER_MS).unref();
      await (await opening)?.beginTurn(signal);
    },
    now: async (signal) => (await recorder()).now(signal),
    unheld: async () => (isSubagent() ? undefined : (await recorder()).unheld()),
    async close(): Promise<void> {
      clearTimeout(warmUp);
      await (await opening)?.close();
    },
  };
}
