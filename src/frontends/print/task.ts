import { commandIn } from "../../app/commands/syntax.ts";
import type { SendOptions } from "../../app/prompt/answer.ts";
import { attachedFile, attachment, textIn } from "../../app/prompt/attachments.ts";
import { blocksOf, type InputBlock } from "../../app/prompt/input.ts";
import { createHost } from "../../app/session/agent.ts";
import type { LiveSession } from "../../app/session/session.ts";
import { UsageError } from "../../parse/parse.ts";
import { stopText } from "../../report/stop-text.ts";
import { type Arguments, choiceFlag, textFlag } from "../arguments.ts";
import { agentOptions, sessionOptions } from "../options.ts";
import { print, printJson, SIGNAL_STATUS, tell } from "../output.ts";
import { progressReporter } from "./report-progress.ts";
import { pipedBytes } from "./stdin.ts";

/** `weft -p`: one task. The answer goes to stdout, and everything else to stderr. Returns the exit status. */
export async function runTask(args: Arguments): Promise<number> {
  if (args.flags.has("resume"))
    throw new UsageError("-r needs the terminal, to choose in. With -p, use -c or --session ID");
  const json = choiceFlag(args, "output", ["text", "json"]) === "json";
  const schemaFile = textFlag(args, "schema");
  const schema = schemaFile
    ? await (await import("../../app/prompt/structured.ts")).readSchemaFile(schemaFile)
    : undefined;
  const options: SendOptions = {
    schema,
    prefill: textFlag(args, "prefill"),
    untrusted: args.flags.has("untrusted-input"),
  };
  const agent = createHost(await agentOptions(args));
  const which = sessionOptions(args);
  const { words, attached } = await inputOf(args, agent.places.workspace);

  let interrupted: number | undefined;
  try {
    const session = await agent.session(which);
    if (which.resume === true && session.view.items.length === 0)
      tell("This folder has no session to go on with, so this is a new one.");
    listen(session, json);
    for (const [signal, status] of Object.entries(SIGNAL_STATUS)) {
      process.on(signal, () => {
        if (interrupted) process.exit(status);
        interrupted = status;
        void session.abort();
      });
    }
    const status = await perform(session, words, attached, options, json);
    return interrupted ?? status;
  } finally {
    await agent.close();
  }
}

async function inputOf(args: Arguments, workspace: string): Promise<{ words: string; attached: InputBlock[] }> {
  const attached: InputBlock[] = [];
  const couldBeStrangers = args.flags.has("untrusted-input") && !args.flags.has("prompt");
  const typed = args.words.filter((word) => {
    if (!/^@\S/.test(word)) return true;
    if (couldBeStrangers) {
      tell("A word with @ is sent as text. With --untrusted-input, it attaches a file only beside --prompt TEXT.");
      return true;
    }
    const file = attachedFile(".", word.slice(1)) ?? attachedFile(workspace, word.slice(1));
    if (file) attached.push(file);
    else if (!/\s/.test(word)) throw new UsageError(`There is no file ${word.slice(1)} to attach`);
    return !file;
  });
  const words = [...(args.flags.get("prompt") ?? []), ...typed].join(" ");
  const piped = await pipedBytes(words === "");
  if (piped.length === 0) return { words, attached };
  return words
    ? { words, attached: [...attached, attachment(piped, "piped input")] }
    : { words: textIn(piped, "The piped input"), attached };
}

function listen(session: LiveSession, json: boolean): void {
  const { settings } = session.resources;
  session.warnOfUntrusted("Pass --trust to use them.");
  if (json) printJson({ type: "session", id: session.id, file: session.log.file });
  const report = progressReporter(() => settings.showCacheMissNotices === true);
  session.subscribe((event) => {
    if (json) printJson(event);
    const needsSaying =
      event.type === "notice" || (event.type === "tool-end" && event.result.details?.rejected === "refused");
    if (!json || needsSaying) report(event);
  });
}

async function perform(
  session: LiveSession,
  words: string,
  attached: InputBlock[],
  options: SendOptions,
  json: boolean,
): Promise<number> {
  let input: InputBlock[] = [{ type: "text", text: words }];
  let { before } = options;
  if (!options.untrusted && commandIn(words)) {
    const [{ runCommand }, { outcomeText }] = await Promise.all([
      import("../../app/commands/dispatch.ts"),
      import("../outcome-text.ts"),
    ]);
    const { send, ...outcome } = await runCommand(session, words);
    const text = outcomeText(outcome);
    if (text && json) printJson({ type: "command", text });
    else if (text) print(text);
    if (!send) return 0;
    input = [...blocksOf(send.input)];
    before = send.before;
  }
  const result = await session.send([...input, ...attached], { ...options, before });
  const problem = stopText(result.stop);
  if (json) printJson({ type: "result", ...result });
  else if (result.text && !(problem && options.schema)) print(result.text);
  if (problem) tell(problem);
  else if (!result.text) tell("The model ended its turn without a word.");
  return problem ? 1 : 0;
}
