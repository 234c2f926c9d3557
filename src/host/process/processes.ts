import type { ProcessSnapshot } from "../../log/facts.ts";
import { printable } from "../../text/printable.ts";
import { tail } from "../../text/strings.ts";
import { type Child, type ChildOptions, startChild } from "./child.ts";
import type { OutputLog } from "./output-log.ts";
import type { Launch } from "./shell-wrapper.ts";

type Kept = {
  readonly command: string;
  readonly unsandboxed: boolean;
  readonly child: Child;
  readonly log: OutputLog;
  /** It is what a finished command left running, as with `&`, so its exit code is not known. */
  readonly isLeftover?: boolean;
};

/** A command that keeps running between tool calls. */
export type Background = Kept & {
  readonly id: string;
  /** The user keeps it from the model. */
  readonly hidden: boolean;
  /** Settles once it is no longer running. */
  readonly over: Promise<void>;
  snapshot(): ProcessSnapshot;
};

/** How a background process ended, with the last lines of its output. */
export type ProcessEnd = Omit<ProcessSnapshot, "lastOutput"> & { lines: string };

/** Owns every process that one session starts. */
export type Processes = {
  start(launch: Launch, options: ChildOptions): Child;
  /** Makes a started child a background process, with an id by which the model and the user refer to it. */
  keep(kept: Kept): Background;
  /** Whatever `work` leaves running is kept from the model. Nothing else may run commands meanwhile. */
  hiding<T>(work: () => Promise<T>): Promise<T>;
  /** It throws for an unknown id, as `stop` does. */
  get(id: string): Background;
  snapshots(which?: { forModel: boolean }): ProcessSnapshot[];
  stop(id: string): Promise<void>;

  /** The commands that are being waited for. Calling one moves it to the background. */
  readonly foreground: Set<() => void>;

  /** Shows an end to the user, and holds it for the model. */
  announce(background: Background, end: ProcessEnd): void;
  /** The model has seen for itself that this process has ended. */
  markTold(background: Background): void;
  /** The ends that the model has not been told of. Each is given once. */
  takeUntold(): ProcessEnd[];

  /** Stops every process, and whatever each has started. */
  close(): Promise<void>;
};

const RUNNING_LIMIT = 64;
const FINISHED_KEPT = 16;
const LAST_OUTPUT_LENGTH = 200;

export function createProcesses(onEnd: (end: ProcessEnd) => void = (): void => {}): Processes {
  const children = new Set<Child>();
  const kept = new Map<string, Background>();
  const stopped = new WeakSet<Child>();
  const told = new WeakSet<Background>();
  const ends = new Map<Background, ProcessEnd>();
  let count = 0;
  let hidden = false;
  let closed = false;

  const snapshots: Processes["snapshots"] = (which) =>
    [...kept.values()].filter((each) => !(which?.forModel && each.hidden)).map((each) => each.snapshot());

  function get(id: string): Background {
    const found = kept.get(id) ?? kept.get(`p${id}`);
    if (found) return found;
    throw new Error(`There is no background process ${id}. Known ids: ${[...kept.keys()].join(", ") || "none"}`);
  }

  return {
    get,
    snapshots,
    foreground: new Set(),
    start(launch: Launch, options: ChildOptions): Child {
      if (closed) throw new Error("The session is closed");
      if (options.stdin && snapshots().filter(({ status }) => status === "running").length >= RUNNING_LIMIT) {
        throw new Error(`${RUNNING_LIMIT} background processes are running. Stop one first`);
      }
      const child = startChild(launch, options);
      children.add(child);
      void child.gone.then(() => children.delete(child));
      return child;
    },
    keep(parts: Kept): Background {
      const { command, child, log, isLeftover } = parts;
      const finished = snapshots().filter(({ status }) => status !== "running");
      for (const { id } of finished.slice(0, -FINISHED_KEPT)) kept.delete(id);
      const id = `p${++count}`;
      let exit: { exitCode?: number | null } | undefined;
      const over = child.ended
        .catch(() => ({ code: null }))
        .then(async ({ code }) => {
          await child.outputClosed;
          exit = isLeftover ? {} : { exitCode: code };
        });
      function snapshot(): ProcessSnapshot {
        const end = printable(log.last(4 * LAST_OUTPUT_LENGTH).toString()).trimEnd();
        const about = { id, command, lastOutput: tail(end, LAST_OUTPUT_LENGTH) };
        if (stopped.has(child)) return { ...about, status: "stopped" };
        return exit ? { ...about, status: "exited", ...exit } : { ...about, status: "running" };
      }
      const background = { ...parts, id, hidden, over, snapshot };
      kept.set(id, background);
      return background;
    },
    hiding<T>(work: () => Promise<T>): Promise<T> {
      hidden = true;
      return work().finally(() => (hidden = false));
    },
    async stop(id: string): Promise<void> {
      const { child, snapshot } = get(id);
      if (snapshot().status === "running") stopped.add(child);
      await child.stop();
    },
    announce(background: Background, end: ProcessEnd): void {
      if (closed) return;
      if (!background.hidden) ends.set(background, end);
      // Whoever stopped it has seen that already.
      if (end.status !== "stopped") onEnd(end);
    },
    markTold: (background) => void told.add(background),
    takeUntold(): ProcessEnd[] {
      const untold = [...ends].flatMap(([background, end]) => (told.has(background) ? [] : [end]));
      ends.clear();
      return untold;
    },
    async close(): Promise<void> {
      closed = true;
      await Promise.all([...children].map((child) => child.stop()));
    },
  };
}
