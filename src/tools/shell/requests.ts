import { onAbortOrTimeout, within } from "../../host/async.ts";
import type { Child, Exit } from "../../host/process/child.ts";
import { outputLog } from "../../host/process/output-log.ts";
import type { Background, Processes } from "../../host/process/processes.ts";
import { shellLaunch } from "../../host/process/shell.ts";
import type { Launch } from "../../host/process/shell-wrapper.ts";
import type { ToolContext, ToolOutput } from "../../loop/tool.ts";
import type { ToolHost } from "../host.ts";
import { finishLater, follow, report, SETTLE_MS, settle, statusLine } from "./background.ts";
import { captureOutput } from "./capture.ts";
import { liveOutput } from "./tidy.ts";

type ShellCommand = { command: string; unsandboxed: boolean; timeout: number };

export type ShellRequest =
  | ({ action: "run" | "start" } & ShellCommand)
  | { action: "write"; id: string; input: string }
  | { action: "logs" | "stop"; id: string }
  | { action: "status" };

/** A longer delay overflows Node's timers, which then fire at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

export async function runShellRequest(
  request: ShellRequest,
  host: ToolHost,
  context: ToolContext,
): Promise<ToolOutput> {
  const { processes } = host;
  if ("id" in request && processes.get(request.id).hidden) throw new Error(`${request.id} is the user's own process`);
  switch (request.action) {
    case "run":
      return runCommand(request, host, context);
    case "start":
      return startCommand(request, host, context);
    case "status":
      return {
        content:
          processes.snapshots({ forModel: true }).map(statusLine).join("\n") || "There are no background processes.",
      };
    case "logs":
      return report(processes, processes.get(request.id), context);
    case "write": {
      const background = processes.get(request.id);
      background.child.write(request.input.endsWith("\n") ? request.input : `${request.input}\n`);
      await within(SETTLE_MS, background.over);
      return report(processes, background, context);
    }
    case "stop":
      await processes.stop(request.id);
      return report(processes, processes.get(request.id), context);
  }
}

/** `launch.finish` must be called once the command has ended. If the command cannot start, that is done here. */
async function start(
  { command, unsandboxed }: ShellCommand,
  { wrap, places, processes }: ToolHost,
  { background, signal, onData }: { background: boolean; signal: AbortSignal; onData(bytes: Buffer): void },
): Promise<{ launch: Launch; child: Child }> {
  signal.throwIfAborted();
  const launch = await wrap(shellLaunch(command, places.env), { command, unsandboxed, background, signal });
  try {
    signal.throwIfAborted();
    return { launch, child: processes.start(launch, { cwd: places.workspace, stdin: background, onData }) };
  } catch (error) {
    launch.finish?.(null, "");
    throw error;
  }
}

/** Input for a process that runs outside the sandbox is judged as such, whoever chose to run it there. */
function asLaunched(request: ShellCommand, { unsandboxed = request.unsandboxed }: Launch): ShellCommand {
  return { ...request, unsandboxed };
}

async function runCommand(request: ShellCommand, host: ToolHost, context: ToolContext): Promise<ToolOutput> {
  const { signal } = context;
  const { processes } = host;
  const capture = captureOutput(context, request.command);
  const show = liveOutput(context.onOutput);
  const log = outputLog();
  let kept: Background | undefined;
  function onData(bytes: Buffer): void {
    log.append(bytes);
    if (kept) return;
    capture.add(bytes);
    show(bytes);
  }
  const { launch, child } = await start(request, host, { background: false, signal, onData });
  function keep(isLeftover: boolean): Background {
    // What it has printed so far is in this call's result.
    log.takeUnread();
    kept = processes.keep({ ...asLaunched(request, launch), child, log, isLeftover });
    return kept;
  }

  let stopReason: string | undefined;
  let stopping: Promise<void> | undefined;
  const unwatch = onAbortOrTimeout(signal, Math.min(request.timeout * 1000, MAX_TIMER_MS), (timedOut) => {
    stopReason ??= timedOut ? `Stopped after ${request.timeout} s. Raise timeout, or use action=start` : "Interrupted";
    stopping ??= child.stop();
  });
  let exit: Exit | undefined;
  try {
    exit = await unlessMoved(child, processes);
    // A command that is being stopped is not moved.
    if (stopping) [exit] = await Promise.all([child.ended, stopping]);
  } catch (error) {
    launch.finish?.(null, "");
    throw error;
  } finally {
    unwatch();
  }
  if (!exit) {
    const moved = keep(false);
    launch.toBackground?.();
    follow(processes, moved, finishLater(moved, launch));
    const { text, fullOutput } = await capture.finish();
    const note = `[The user moved it to the background, as process ${moved.id}. Its end will be reported.]`;
    return { content: `${text.trimEnd()}\n${note}`.trimStart(), details: fullOutput ? { fullOutput } : {} };
  }
  if (!stopping && child.holdsOutput()) follow(processes, keep(true));
  const leftover = kept && `[Something that it started is still running, as background process ${kept.id}.]`;

  const exitCode = stopReason ? null : exit.code;
  stopReason ??= exit.signal ? `Killed by ${exit.signal}` : exit.code ? `Exit code ${exit.code}` : undefined;
  const { text, fullOutput } = await capture.finish();
  const parts = [text.trimEnd(), stopReason && `[${stopReason}]`, leftover, launch.finish?.(exitCode, text)];
  return {
    content: parts.filter(Boolean).join("\n") || "[No output]",
    isError: exitCode !== 0,
    details: { exitCode, ...(fullOutput && { fullOutput }) },
  };
}

/** The command's exit, or undefined if the user moves it to the background first. */
function unlessMoved(child: Child, { foreground }: Processes): Promise<Exit | undefined> {
  let move = (): void => {};
  return new Promise<Exit | undefined>((resolve, reject) => {
    move = (): void => resolve(undefined);
    foreground.add(move);
    child.ended.then(resolve, reject);
  }).finally(() => foreground.delete(move));
}

async function startCommand(request: ShellCommand, host: ToolHost, context: ToolContext): Promise<ToolOutput> {
  const { processes } = host;
  const log = outputLog();
  const { launch, child } = await start(request, host, {
    background: true,
    signal: context.signal,
    onData: log.append,
  });
  return settle(processes, processes.keep({ ...asLaunched(request, launch), child, log }), launch, context);
}
