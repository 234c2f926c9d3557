import { type Arguments, parseArguments } from "./frontends/arguments.ts";
import { claimStdout, exitWith, print, tell } from "./frontends/output.ts";
import { UsageError } from "./parse/parse.ts";
import { messageOf } from "./text/strings.ts";

export async function run(argv: readonly string[]): Promise<void> {
  exitWith(await main(argv));
}

/** Runs a command line, and gives its exit status. */
async function main(argv: readonly string[]): Promise<number> {
  try {
    return await dispatch(parseArguments(argv));
  } catch (error) {
    tell(`weft: ${messageOf(error)}`);
    if (process.env.WEFT_DEBUG && error instanceof Error) tell(error.stack ?? "");
    return error instanceof UsageError ? 2 : 1;
  }
}

/** Each front end is loaded only when it is asked for. */
async function dispatch(args: Arguments): Promise<number> {
  if (args.flags.has("help") || args.flags.has("version")) {
    const { helpText, versionText } = await import("./frontends/help.ts");
    print(args.flags.has("help") ? helpText() : versionText());
    return 0;
  }
  const isTask = args.flags.has("print") || args.flags.has("prompt");
  if (isTask || args.command === "context") claimStdout();
  switch (args.command) {
    case "run":
      return isTask
        ? (await import("./frontends/print/task.ts")).runTask(args)
        : (await import("./frontends/interactive.ts")).runInteractive(args);
    case "context":
      return (await import("./frontends/report/context-command.ts")).showContext(args);
    case "replay":
      return (await import("./frontends/report/replay-command.ts")).showReplay(args);
    case "eval":
      return (await import("./frontends/eval/command.ts")).evaluate(args);
    case "acp":
      return (await import("./frontends/acp/command.ts")).runAcp(args);
    case "sessions":
      return (await import("./frontends/lists.ts")).showSessions(args);
    case "models":
      return args.flags.has("check")
        ? (await import("./frontends/report/model-check.ts")).checkModel(args)
        : (await import("./frontends/lists.ts")).showModels(args);
    case "auth":
      return (await import("./frontends/auth.ts")).authenticate(args);
  }
}
