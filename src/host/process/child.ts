import { within } from "../async.ts";
import type { Launch } from "./shell-wrapper.ts";

export type Exit = { code: number | null; signal: NodeJS.Signals | null };

/** A shell and everything that it starts, as one process group. */
export type Child = {
  /** Settles when the shell has exited and its last output is in, even if something that it started lives on. */
  ended: Promise<Exit>;
  /** Settles when nothing of the group is left. */
  gone: Promise<void>;
  /** Whether any process still has the output pipe open. */
  holdsOutput(): boolean;
  /** Settles when none has. */
  outputClosed: Promise<void>;
  write(text: string): void;
  /** Lets weft exit while something that the shell started still runs. */
  release(): void;
  /** Sends SIGTERM to the group, and SIGKILL a moment later. */
  stop(): Promise<void>;
};

export type ChildOptions = { cwd: string; stdin: boolean; onData(bytes: Buffer): void };

const DRAIN_MS = 500;
const GRACE_MS = 1000;
const WATCH_MS = 500;
const INPUT_LIMIT = 1024 * 1024;
const WINDOWS = process.platform === "win32";

/**
 * A shell script that runs its arguments with stdout and stderr on one real pipe. That keeps the two in order, and lets
 * a command open /dev/stderr, which Linux refuses for the sockets that Node provides. The exit status comes back on
 * descriptor 3, since `cat` may outlive the command. If weft dies, that descriptor closes and the first line kills the
 * whole process group.
 */
const SUPERVISOR = `{ read -r _ <&3; kill -s KILL 0; } >/dev/null &
{ "$@" 3>&-; echo $? >&3; } 2>&1 | { trap '' TERM; command -p cat; }
kill $!; wait`;

export function startChild(launch: Launch, { cwd, stdin, onData }: ChildOptions): Child {
  const { spawn } = process.getBuiltinModule("node:child_process");
  const [program, args] = WINDOWS
    ? [launch.program, launch.args]
    : ["/bin/sh", ["-c", SUPERVISOR, "sh", launch.program, ...launch.args]];
  const child = spawn(program, args, {
    cwd,
    env: launch.env,
    detached: !WINDOWS,
    windowsHide: true,
    stdio: [stdin ? "pipe" : "ignore", "pipe", WINDOWS ? "pipe" : "ignore", WINDOWS ? "ignore" : "pipe"],
  });
  child.stdout?.on("data", onData);
  child.stderr?.on("data", onData);
  child.stdin?.on("error", () => child.stdin?.destroy());

  let open = true;
  let released = false;
  const closed = new Promise<void>((resolve) => child.once("close", resolve)).then(() => {
    open = false;
  });
  const exited = new Promise<Exit>((resolve, reject) => {
    child.stdio[3]?.on("data", (status) => resolve({ code: Number(status), signal: null })).on("error", () => {});
    // A supervisor that was not killed has sent the status, though that may be read after its exit.
    child.once("exit", (code, signal) => (WINDOWS || signal) && resolve({ code, signal }));
    child.once("close", (code, signal) => resolve({ code: code || null, signal }));
    child.on("error", (error) => reject(new Error(`The shell could not start in ${cwd}: ${error.message}`)));
  });

  /** Once the group is empty its id may be reused by another process, so it is never signalled again. */
  function signalGroup(signal: NodeJS.Signals | 0): boolean {
    if (released || child.pid === undefined) return false;
    try {
      if (!WINDOWS) return process.kill(-child.pid, signal);
      if (child.exitCode !== null) return false;
      if (signal)
        spawn("taskkill", ["/pid", `${child.pid}`, "/t", "/f"], { stdio: "ignore" }).on("error", () => child.kill());
      return true;
    } catch {
      released = true;
      return false;
    }
  }

  let watch: NodeJS.Timeout | undefined;
  let markGone = (): void => {};
  const gone = new Promise<void>((resolve) => {
    markGone = (): void => {
      clearInterval(watch);
      resolve();
    };
  });
  function checkGone(): void {
    if (!signalGroup(0) && !open) markGone();
    else watch ??= setInterval(checkGone, WATCH_MS).unref();
  }
  const ended = exited.then(async (exit) => {
    await within(DRAIN_MS, closed);
    return exit;
  });
  ended.then(checkGone, markGone);

  return {
    ended,
    gone,
    holdsOutput: () => open,
    outputClosed: closed,
    write(text: string): void {
      if (!child.stdin?.writable) throw new Error("The process takes no input");
      if (child.stdin.writableLength > INPUT_LIMIT) throw new Error("The process is not reading its input");
      child.stdin.write(text);
    },
    release(): void {
      child.unref();
      const { Socket } = process.getBuiltinModule("node:net");
      for (const stream of child.stdio) if (stream instanceof Socket) stream.unref();
    },
    async stop(): Promise<void> {
      const terminated = child.pid !== undefined && signalGroup(0) && launch.terminate?.(child.pid);
      if (terminated || signalGroup("SIGTERM")) await within(GRACE_MS, closed);
      signalGroup("SIGKILL");
      released = true;
      for (const stream of child.stdio) stream?.destroy();
      await within(GRACE_MS, Promise.allSettled([ended, closed]));
      markGone();
    },
  };
}
