import type { Exit } from "../../host/process/child.ts";
import type { Background } from "../../host/process/processes.ts";
import { shellLaunch } from "../../host/process/shell.ts";
import type { Launch } from "../../host/process/shell-wrapper.ts";
import { within } from "../../host/within.ts";
import type { ProcessSnapshot } from "../../log/facts.ts";
import type { ToolContext, ToolOutput } from "../../loop/tool.ts";
import { counted, messageOf, oneLine } from "../../text/strings.ts";
import type { ToolHost } from "../host.ts";
import type { ShellCommand, ShellRequest } from "./bash.ts";
import { captureOutput } from "./capture.ts";
import { liveOutput } from "./tidy.ts";

/** How long a background process gets to fail or to answer before the call returns, which often saves a second call. */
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

async function launchFor(
  { command, unsandboxed }: ShellCommand,
  background: boolean,
  { wrap, places }: ToolHost,
  signal: AbortSignal,
): Promise<Launch> {
  signal.throwIfAborted();
  return wrap(shellLaunch(command, places.env), { command, unsandboxed, background, signal });
}

async function runCommand(request: ShellCommand, host: ToolHost, context: ToolContext): Promise<ToolOutput> {
  const { signal } = context;
  const launch = await launchFor(request, false, host, signal);
  const capture = captureOutput(context);
  const show = liveOutput(context.onOutput);
  let onData = (bytes: Buffer): void => {
    capture.add(bytes);
    show(bytes);
  };

  let exit: Exit;
  let stopReason: string | undefined;
  let leftover: string | undefined;
  let timer: NodeJS.Timeout | undefined;
  const over = new AbortController();
  try {
    signal.throwIfAborted();
    const child = host.processes.start(launch, {
      cwd: host.places.workspace,
      stdin: false,
      onData: (bytes) => onData(bytes),
    });
    let stopping: Promise<void> | undefined;
    const stop = (why: string): void => {
      stopReason ??= why;
      stopping ??= child.stop();
    };
    const late = `Stopped after ${request.timeout} s. Raise timeout, or use action=start`;
    timer = setTimeout(stop, Math.min(request.timeout * 1000, MAX_TIMER_MS), late);
    signal.addEventListener("abort", () => stop("Interrupted"), { signal: over.signal });
    exit = await child.ended;
    await stopping;
    if (!stopping && child.holdsOutput()) {
      const background = host.processes.keep(child, request);
      onData = background.append;
      leftover = `[Something that it started is still running, as background process ${background.id}.]`;
    }
  } catch (error) {
    launch.finish?.(null, "");
    throw error;
  } finally {
    clearTimeout(timer);
    over.abort();
  }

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
  const launch = await launchFor(request, true, host, context.signal);
  let background: Background;
  try {
    const onData = (bytes: Buffer): void => background.append(bytes);
    background = host.processes.keep(
      host.processes.start(launch, { cwd: host.places.workspace, stdin: true, onData }),
      request,
    );
  } catch (error) {
    launch.finish?.(null, "");
    throw error;
  }
  const finished = background.child.ended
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
