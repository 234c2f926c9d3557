import { createInterface } from "node:readline";
import type { Outcome } from "../../app/commands/command.ts";
import { runCommand } from "../../app/commands/dispatch.ts";
import { runShell } from "../../app/commands/shell.ts";
import { commandIn } from "../../app/commands/syntax.ts";
import { attachment } from "../../app/prompt/attachments.ts";
import { blocksOf, type InputBlock } from "../../app/prompt/input.ts";
import { mentionedFiles } from "../../app/prompt/mentions.ts";
import { createHost } from "../../app/session/agent.ts";
import type { LiveSession } from "../../app/session/session.ts";
import { UsageError } from "../../parse/parse.ts";
import { stopText } from "../../report/stop-text.ts";
import { messageOf } from "../../text/strings.ts";
import type { Arguments } from "../arguments.ts";
import { agentOptions, sessionOptions } from "../options.ts";
import { outcomeText } from "../outcome-text.ts";
import { print, SIGNAL_STATUS, tell } from "../output.ts";
import { progressReporter } from "../print/report-progress.ts";
import { pipedBytes } from "../print/stdin.ts";
import { shellIn } from "../shell-line.ts";
import { askByLine, type Lines } from "./questions.ts";

/** A conversation with no terminal to draw in: a line in is a prompt or a command. The status is that of the last to fail. */
export async function runPlain(args: Arguments): Promise<number> {
  const agent = createHost(await agentOptions(args));
  const words = args.words.join(" ");
  // In `git diff | weft "review this"`, the lines are data. Run as prompts and commands, they could do harm.
  const piped = words && !process.stdin.isTTY ? await pipedBytes(false) : undefined;
  let attached = piped?.length ? [attachment(piped, "piped input")] : [];
  const lines = readLines(!piped);
  let status = 0;
  let interrupted: number | undefined;
  try {
    let session = attend(await agent.session(sessionOptions(args)), lines);
    for (const [signal, code] of Object.entries(SIGNAL_STATUS)) {
      process.on(signal, () => {
        if (interrupted) process.exit(code);
        if (!(signal === "SIGINT" && process.stdin.isTTY && session.busy)) {
          interrupted = code;
          lines.close();
        }
        void session.abort();
      });
    }
    if (words) lines.putBack(words);
    if (args.flags.has("resume")) lines.putBack("/resume");
    for (let line = await lines.next("> "); line !== undefined && !interrupted; line = await lines.next("> ")) {
      try {
        const outcome = await outcomeOf(session, line.trim());
        if (outcome.session) {
          await session.close();
          session = attend(outcome.session, lines);
        }
        const text = outcomeText(outcome);
        if (text) print(text);
        if (outcome.failed) status = 1;
        if (outcome.send && !(await answered(session, outcome.send, attached))) status = 1;
        attached = [];
        if (outcome.quit) break;
      } catch (error) {
        tell(`weft: ${messageOf(error)}`);
        status = error instanceof UsageError ? 2 : 1;
      }
    }
    return interrupted ?? status;
  } finally {
    lines.close();
    await agent.close();
  }
}

function readLines(fromStdin: boolean): Lines & { close(): void } {
  const reader = fromStdin ? createInterface({ input: process.stdin, crlfDelay: Number.POSITIVE_INFINITY }) : undefined;
  const source = reader?.[Symbol.asyncIterator]();
  const returned: string[] = [];
  let reading: Promise<IteratorResult<string>> | undefined;
  return {
    async next(prompt: string, signal?: AbortSignal): Promise<string | undefined> {
      if (returned.length > 0 || !source) return returned.pop();
      if (process.stdin.isTTY) process.stderr.write(prompt);
      reading ??= source.next();
      const stopped = new Promise<undefined>((resolve) =>
        signal?.addEventListener("abort", () => resolve(undefined), { once: true }),
      );
      const result = await Promise.race([reading, stopped]);
      if (result) reading = undefined;
      return result?.done === false ? result.value.replace(/^\ufeff/, "") : undefined;
    },
    putBack: (line) => returned.push(line),
    close: () => reader?.close(),
  };
}

function attend(session: LiveSession, lines: Lines): LiveSession {
  session.approve = askByLine(lines, session.places.workspace);
  session.subscribe(progressReporter(() => session.resources.settings.showCacheMissNotices === true));
  session.warnOfUntrusted("/trust takes them up.");
  return session;
}

async function outcomeOf(session: LiveSession, line: string): Promise<Outcome & { failed?: boolean }> {
  if (!line) return {};
  if (commandIn(line)) return runCommand(session, line);
  const shell = shellIn(line);
  if (!shell)
    return { send: { input: [{ type: "text", text: line }, ...mentionedFiles(line, session.places).values()] } };
  const { output, exitCode } = await runShell(session, shell.command, { hidden: shell.hidden, onOutput: () => {} });
  return { text: output.trimEnd(), failed: exitCode !== 0 };
}

async function answered(
  session: LiveSession,
  { input, before }: NonNullable<Outcome["send"]>,
  attached: InputBlock[],
): Promise<boolean> {
  const { text, stop } = await session.send([...blocksOf(input), ...attached], { before });
  const problem = stopText(stop);
  if (text) print(text);
  if (problem) tell(problem);
  return !problem;
}
