import type { ProcessSnapshot } from "../../log/facts.ts";
import { printable } from "../../text/printable.ts";
import { tail } from "../../text/strings.ts";
import { type Child, type ChildOptions, startChild } from "./child.ts";
import type { Launch } from "./shell-wrapper.ts";

/** A command that keeps running between tool calls. */
export type Background = {
  readonly id: string;
  readonly unsandboxed: boolean;
  readonly child: Child;
  append(bytes: Buffer): void;
  /** The output since the last call, and how many older bytes were dropped unread. */
  takeUnread(): { bytes: Buffer; dropped: number };
  snapshot(): ProcessSnapshot;
};

/** Owns every process that one session starts. */
export type Processes = {
  start(launch: Launch, options: ChildOptions): Child;
  /** Makes a started child a background process, with an id by which the model and the user refer to it. */
  keep(child: Child, about: { command: string; unsandboxed: boolean }): Background;
  /** It throws for an unknown id, as `stop` does. */
  get(id: string): Background;
  snapshots(): ProcessSnapshot[];
  stop(id: string): Promise<void>;
  /** Stops every process, and whatever each has started. */
  close(): Promise<void>;
};

const RUNNING_LIMIT = 64;
const FINISHED_KEPT = 16;
const LOG_BYTES = 1024 * 1024;
const LAST_OUTPUT_LENGTH = 200;

export function createProcesses(): Processes {
  const children = new Set<Child>();
  const kept = new Map<string, Background>();
  const stopped = new WeakSet<Child>();
  let count = 0;
  let closed = false;

  const snapshots = (): ProcessSnapshot[] => [...kept.values()].map((background) => background.snapshot());

  function get(id: string): Background {
    const found = kept.get(id) ?? kept.get(`p${id}`);
    if (found) return found;
    throw new Error(`There is no background process ${id}. Known ids: ${[...kept.keys()].join(", ") || "none"}`);
  }

  return {
    get,
    snapshots,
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
    keep(child: Child, { command, unsandboxed }: { command: string; unsandboxed: boolean }): Background {
      const finished = snapshots().filter(({ status }) => status !== "running");
      for (const { id } of finished.slice(0, -FINISHED_KEPT)) kept.delete(id);
      const id = `p${++count}`;
      const { lastOutput, ...log } = outputLog();
      let exitCode: number | null | undefined;
      child.ended.then(
        ({ code }) => (exitCode = code),
        () => (exitCode = null),
      );
      function snapshot(): ProcessSnapshot {
        const about = { id, command, lastOutput: lastOutput() };
        if (stopped.has(child)) return { ...about, status: "stopped" };
        if (exitCode === undefined || child.holdsOutput()) return { ...about, status: "running" };
        return { ...about, status: "exited", exitCode };
      }
      const background = { id, unsandboxed, child, snapshot, ...log };
      kept.set(id, background);
      return background;
    },
    async stop(id: string): Promise<void> {
      const { child, snapshot } = get(id);
      if (snapshot().status === "running") stopped.add(child);
      await child.stop();
    },
    async close(): Promise<void> {
      closed = true;
      await Promise.all([...children].map((child) => child.stop()));
    },
  };
}

function outputLog(): Pick<Background, "append" | "takeUnread"> & { lastOutput(): string } {
  let unread: Buffer[] = [];
  let [size, dropped] = [0, 0];
  let last = Buffer.alloc(0);
  return {
    append(bytes: Buffer): void {
      unread.push(bytes);
      size += bytes.length;
      last = Buffer.concat([last, bytes.subarray(-4 * LAST_OUTPUT_LENGTH)]).subarray(-4 * LAST_OUTPUT_LENGTH);
      if (size < 2 * LOG_BYTES) return;
      dropped += size - LOG_BYTES;
      [unread, size] = [[Buffer.concat(unread).subarray(-LOG_BYTES)], LOG_BYTES];
    },
    takeUnread(): { bytes: Buffer; dropped: number } {
      const taken = { bytes: Buffer.concat(unread), dropped };
      [unread, size, dropped] = [[], 0, 0];
      return taken;
    },
    lastOutput: () => tail(printable(last.toString()).trimEnd(), LAST_OUTPUT_LENGTH),
  };
}
