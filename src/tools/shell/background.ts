import { processState } from "../../context/wording.ts";
import { within } from "../../host/async.ts";
import type { Background, Processes } from "../../host/process/processes.ts";
import type { Launch } from "../../host/process/shell-wrapper.ts";
import type { ProcessSnapshot } from "../../log/facts.ts";
import type { ToolContext, ToolOutput } from "../../loop/tool.ts";
import { commandLine, counted, messageOf } from "../../text/strings.ts";
import { captureOutput } from "./capture.ts";
import { tidy } from "./tidy.ts";

/** How long to wait for a background process to fail or answer before returning, which often saves a second call. */
export const SETTLE_MS = 400;
/** How much of its output goes with the word that a process has ended. */
const END_LINES = 20;
const END_BYTES = 16 * 1024;

/** The last `count` lines that a process has printed within its last `bytes`, whether the model has read them or not. */
export function lastLogLines({ log }: Background, count: number, bytes = END_BYTES): string[] {
  const end = log.last(bytes);
  // The cut may have fallen inside a line, or inside one of its characters.
  const whole = end.length < bytes ? end : end.subarray(end.subarray(0, -1).indexOf("\n") + 1);
  const text = tidy(whole).text.trimEnd();
  return text ? text.split("\n").slice(-count) : [];
}

/** Finishes the launch once its command has ended, and adds what the sandbox has to say to the output. */
export function finishLater(background: Background, launch: Launch): Promise<void> {
  return background.child.ended
    .then(({ code }) => launch.finish?.(code, background.snapshot().lastOutput))
    .catch((error) => [messageOf(error), launch.finish?.(null, "")].join("\n"))
    .then((note) => (note ? background.log.append(Buffer.from(`\n${note}\n`)) : undefined));
}

/** Announces the process's end, when it comes and `finished` has settled too. */
export function follow(processes: Processes, background: Background, finished?: Promise<void>): void {
  void Promise.allSettled([background.over, finished]).then(() => {
    const { lastOutput: _, ...end } = background.snapshot();
    processes.announce(background, { ...end, lines: lastLogLines(background, END_LINES).join("\n") });
  });
}

/** The first report of a command that was started in the background. One that has ended already is not followed. */
export async function settle(
  processes: Processes,
  background: Background,
  launch: Launch,
  context: ToolContext,
): Promise<ToolOutput> {
  const finished = finishLater(background, launch);
  await within(SETTLE_MS, Promise.all([finished, background.over]));
  const { status, exitCode } = background.snapshot();
  if (status === "running") follow(processes, background, finished);
  return { ...(await report(processes, background, context)), isError: status === "exited" && exitCode !== 0 };
}

/** The state of a background process, and what it has printed since the last report. */
export async function report(processes: Processes, background: Background, context: ToolContext): Promise<ToolOutput> {
  const snapshot = background.snapshot();
  if (snapshot.status !== "running") processes.markTold(background);
  const { bytes, dropped } = background.log.takeUnread();
  const capture = captureOutput(context);
  capture.add(bytes);
  const { text, fullOutput } = await capture.finish();
  const gap = dropped ? `[${counted(dropped, "byte")} of older output were dropped]\n` : "";
  const content = `${statusLine(snapshot)}\n${gap}${text.trimEnd() || "[No new output]"}`;
  return { content, details: fullOutput ? { fullOutput } : {} };
}

export function statusLine(snapshot: ProcessSnapshot): string {
  return `[id=${snapshot.id} ${processState(snapshot)}: ${commandLine(snapshot.command, 80)}]`;
}
