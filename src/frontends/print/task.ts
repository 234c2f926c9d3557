import type { Outcome } from "../../app/commands/command.ts";
import { submit } from "../../app/commands/submit.ts";
import type { Result } from "../../app/prompt/answer.ts";
import { attachment, textIn } from "../../app/prompt/attachments.ts";
import { createHost, NOTHING_TO_CONTINUE } from "../../app/session/host.ts";
import { warnOfUntrusted } from "../../app/session/resources.ts";
import type { Runtime } from "../../app/session/runtime.ts";
import type { View } from "../../context/view.ts";
import { isPublic } from "../../loop/events.ts";
import { UsageError } from "../../parse/parse.ts";
import { stopText } from "../../report/stop-text.ts";
import { type Arguments, choiceFlag } from "../arguments.ts";
import { agentOptions, sessionOptions } from "../options.ts";
import { onSignals, print, printJson, tell } from "../output.ts";
import type { TypedPrompt } from "./prompt.ts";
import { promptIn, promptOptions } from "./prompt.ts";
import { progressReporter } from "./report-progress.ts";
import { pipedBytes } from "./stdin.ts";

/** `weft -p`: one task. The answer goes to stdout, and everything else to stderr. Returns the exit status. */
export async function runTask(args: Arguments): Promise<number> {
  if (args.flags.has("resume"))
    throw new UsageError("-r needs the terminal, to choose in. With -p, use -c or --session ID");
  const json = choiceFlag(args, "output", ["text", "json"]) === "json";
  const options = await promptOptions(args);
  const agent = createHost(await agentOptions(args));
  const which = sessionOptions(args);
  const { words, ...extras } = await inputOf(args, agent.places.workspace);

  try {
    const session = await agent.session(which);
    if (which.resume === true && session.runtime.origin === "startup") tell(NOTHING_TO_CONTINUE);
    listen(session.runtime, json);
    const interrupted = onSignals(() => {
      void session.abort();
      return true;
    });
    const { send, ...outcome } = await submit(session, words, { commands: !options.untrusted, ...extras });
    if (!send) await showOutcome(outcome, json);
    const status = send ? showResult(await session.send(send.input, { ...options, ...send }), json, session.view) : 0;
    return interrupted() ?? status;
  } finally {
    await agent.close();
  }
}

async function inputOf(args: Arguments, workspace: string): Promise<TypedPrompt> {
  const typed = promptIn(args, workspace);
  const { words, attached } = typed;
  const piped = await pipedBytes(words === "");
  if (piped.length === 0) return typed;
  return words
    ? { ...typed, attached: [...attached, attachment(piped, "piped input")] }
    : { ...typed, words: textIn(piped, "The piped input") };
}

function listen(runtime: Pick<Runtime, "log" | "resources" | "events" | "places">, json: boolean): void {
  const { log, resources, events } = runtime;
  warnOfUntrusted(runtime, "Pass --trust to use them.");
  if (json) printJson({ type: "session", id: log.header.id, file: log.file });
  const report = progressReporter(() => resources.settings.showCacheMissNotices === true);
  events.subscribe((event) => {
    if (json && isPublic(event)) printJson(event);
    const needsSaying =
      event.type === "notice" || (event.type === "tool-end" && event.result.details?.rejected === "refused");
    if (!json || needsSaying) report(event);
  });
}

async function showOutcome(outcome: Outcome, json: boolean): Promise<void> {
  const text = (await import("../outcome-text.ts")).outcomeText(outcome);
  if (text && json) printJson({ type: "command", text });
  else if (text) print(text);
}

/** Returns the exit status. Where a schema was asked for, stdout holds a valid value or nothing. */
function showResult(result: Result, json: boolean, { tally }: View): number {
  const problem = stopText(result.stop);
  if (json) printJson({ type: "result", ...result });
  else if (result.text && !(problem && tally.output?.schema)) print(result.text);
  if (problem) tell(problem);
  return problem ? 1 : 0;
}
