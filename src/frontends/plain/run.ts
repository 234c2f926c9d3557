import { createInterface } from "node:readline";
import { submit } from "../../app/commands/submit.ts";
import type { Result } from "../../app/prompt/answer.ts";
import { attachment } from "../../app/prompt/attachments.ts";
import { createHost } from "../../app/session/host.ts";
import { warnOfUntrusted } from "../../app/session/resources.ts";
import type { LiveSession } from "../../app/session/session.ts";
import { UsageError } from "../../parse/parse.ts";
import { stopText } from "../../report/stop-text.ts";
import { messageOf } from "../../text/strings.ts";
import type { Arguments } from "../arguments.ts";
import { agentOptions, sessionOptions } from "../options.ts";
import { outcomeText } from "../outcome-text.ts";
import { onSignals, print, tell } from "../output.ts";
import { progressReporter } from "../print/report-progress.ts";
import { pipedBytes } from "../print/stdin.ts";
import { askByLine, inquireByLine, type Lines } from "./questions.ts";

/** A conversation without a terminal: each line is a prompt or a command. Returns the last failure's exit status. */
export async function runPlain(args: Arguments): Promise<number> {
  const agent = createHost({ ...(await agentOptions(args)), attended: true, answersQuestions: process.stdin.isTTY });
  const words = args.words.join(" ");
  // In `git diff | weft "review this"`, the lines are data. Run as prompts and commands, they could do harm.
  const piped = words && !process.stdin.isTTY ? await pipedBytes(false) : undefined;
  let attached = piped?.length ? [attachment(piped, "piped input")] : [];
  const lines = readLines(!piped);
  let status = 0;
  try {
    let session = attach(await agent.session(sessionOptions(args)), lines);
    const interrupted = onSignals((signal) => {
      const leaves = !(signal === "SIGINT" && process.stdin.isTTY && session.busy);
      if (leaves) lines.close();
      void session.abort();
      return leaves;
    });
    if (words) lines.putBack(words);
    if (args.flags.has("resume")) lines.putBack("/resume");
    for (let line = await lines.next("> "); line !== undefined && !interrupted(); line = await lines.next("> ")) {
      try {
        const typed = line.trim();
        if (!typed) continue;
        const outcome = await submit(session, typed, { commands: true, shell: true, mentionsIn: typed, attached });
        if (outcome.session) session = attach(outcome.session, lines);
        const text = outcomeText(outcome);
        if (text) print(text);
        if (outcome.failed) status = 1;
        if (outcome.send && !(await answered(session.send(outcome.send.input, outcome.send)))) status = 1;
        attached = [];
        if (outcome.quit) break;
      } catch (error) {
        tell(`weft: ${messageOf(error)}`);
        status = error instanceof UsageError ? 2 : 1;
      }
    }
    return interrupted() ?? status;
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

function attach(session: LiveSession, lines: Lines): LiveSession {
  const { runtime } = session;
  session.configure({ approve: askByLine(lines, runtime.places.workspace), ask: inquireByLine(lines) });
  const report = progressReporter(() => runtime.resources.settings.showCacheMissNotices === true);
  runtime.events.subscribe((event) => (event.type === "shell" ? print(event.message.output.trimEnd()) : report(event)));
  warnOfUntrusted(runtime, "/trust takes them up.");
  return session;
}

async function answered(result: Promise<Result>): Promise<boolean> {
  const { text, stop } = await result;
  const problem = stopText(stop);
  if (text) print(text);
  if (problem) tell(problem);
  return !problem;
}
