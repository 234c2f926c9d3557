import { onAbortOrTimeout, within } from "../../host/async.ts";
import type { Child, Exit } from "../../host/process/child.ts";
import type { Background } from "../../host/process/processes.ts";
import { shellLaunch } from "../../host/process/shell.ts";
import type { Launch } from "../../host/process/shell-wrapper.ts";
import type { ProcessSnapshot } from "../../log/facts.ts";
import type { ToolContext, ToolOutput } from "../../loop/tool.ts";
import { counted, messageOf, oneLine } from "../../text/strings.ts";
import type { ToolHost } from "../host.ts";
import { captureOutput } from "./capture.ts";
import { liveOutput } from "./tidy.ts";

type ShellCommand = { command: string; unsandboxed: boolean; timeout: number };

export type ShellRequest =
  | ({ action: "run" | "start" } & ShellCommand)
  | { action: "write"; id: string; input: string }
  | { action: "logs" | "stop"; id: string }
  | { action: "status" };

/** How long to wait for a background process to fail or answer before returning, which often saves a second call. */
const SETTLE_MS = 400;
/** A longer delay overflows Node's timers, which then fire at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

export async function runShellRequest(
  request: ShellRequest,
  host: ToolHost,
  context: ToolContext,
): Promise<ToolOutput> {
  const { processes } = host;
  switch (request.action) {
    case "run":
      return runCommand(request, host, context);
    case "start":
      return startCommand(request, host, context);
    case "status":
      return { content: processes.snapshots().map(statusLine).join("\n") || "There are no background processes." };
    case "logs":
      return report(processes.get(request.id), context);
    case "write": {
      const background = processes.get(request.id);
      background.child.write(request.input.endsWith("\n") ? request.input : `${request.input}\n`);
      await within(SETTLE_MS, background.child.ended);
      return report(background, context);
    }
    case "stop":
      await processes.stop(request.id);
      return report(processes.get(request.id), context);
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
  const capture = captureOutput(context);
  const show = liveOutput(context.onOutput);
  let onData = (bytes: Buffer): void => {
    capture.add(bytes);
    show(bytes);
  };
  const { launch, child } = await start(request, host, { background: false, signal, onData: (bytes) => onData(bytes) });

  let stopReason: string | undefined;
  let stopping: Promise<void> | undefined;
  const unwatch = onAbortOrTimeout(signal, Math.min(request.timeout * 1000, MAX_TIMER_MS), (timedOut) => {
    stopReason ??= timedOut ? `Stopped after ${request.timeout} s. Raise timeout, or use action=start` : "Interrupted";
    stopping ??= child.stop();
  });
  let exit: Exit;
  try {
    exit = await child.ended;
    await stopping;
  } catch (error) {
    launch.finish?.(null, "");
    throw error;
  } finally {
    unwatch();
  }
  const kept = !stopping && child.holdsOutput() ? host.processes.keep(child, asLaunched(request, launch)) : undefined;
  if (kept) onData = kept.append;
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

async function startCommand(request: ShellCommand, host: ToolHost, context: ToolContext): Promise<ToolOutput> {
  const onData = (bytes: Buffer): void => background.append(bytes);
  const { launch, child } = await start(request, host, { background: true, signal: context.signal, onData });
  const background = host.processes.keep(child, asLaunched(request, launch));
  const finished = child.ended
    .then(({ code }) => launch.finish?.(code, background.snapshot().lastOutput))
    .catch((error) => [messageOf(error), launch.finish?.(null, "")].join("\n"))
    .then((note) => note && background.append(Buffer.from(`\n${note}\n`)));
  await within(SETTLE_MS, finished);
  const { status, exitCode } = background.snapshot();
  return { ...(await report(background, context)), isError: status === "exited" && exitCode !== 0 };
}

/** The state of a background process, and what it has printed since the last report. */
async function report(background: Background, context: ToolContext): Promise<ToolOutput> {
  const { bytes, dropped } = background.takeUnread();
  const capture = captureOutput(context);
  capture.add(bytes);
  const { text, fullOutput } = await capture.finish();
  const gap = dropped ? `[${counted(dropped, "byte")} of older output were dropped]\n` : "";
  const content = `${statusLine(background.snapshot())}\n${gap}${text.trimEnd() || "[No new output]"}`;
  return { content, details: fullOutput ? { fullOutput } : {} };
}

function statusLine({ id, command, status, exitCode }: ProcessSnapshot): string {
  const state = status !== "exited" ? status : exitCode === null ? "was killed" : `exited with code ${exitCode}`;
  return `[id=${id} ${state}: ${oneLine(command, 80)}]`;
}
