import { roomForResults } from "../../context/budget.ts";
import { invokeShell } from "../../loop/invoke.ts";
import { withFittedImages } from "../prompt/attachments.ts";
import { blocksOf, type InputBlock, withImagesAfterWords } from "../prompt/input.ts";
import { mentionedFiles, mentionedResources } from "../prompt/mentions/mentions.ts";
import { callEnvOf } from "../session/loop-env.ts";
import { setupFor } from "../session/profile.ts";
import type { LiveSession } from "../session/session.ts";
import type { Outcome, SlashCommand } from "./command.ts";
import { commandIn, shellIn } from "./syntax.ts";

/** Which kinds of line a front end accepts. A kind that is turned off is sent as an ordinary prompt. */
export type SubmitOptions = {
  /** `/name` runs a command. With `prompts`, only one that gives a prompt is run, as for a report. */
  commands: boolean | "prompts";
  /** `!command` runs in the shell. */
  shell?: boolean;
  /** The text in which `@file`, `@folder/` or a dragged image is attached, and `@server:uri` an MCP resource. */
  mentionsIn?: string;
  /** The text in which only resources are attached, for an editor, which has its own way to attach a file. */
  resourcesIn?: string;
  /** Blocks that go with the prompt, if the line gives one. */
  attached?: readonly InputBlock[];
  /** The commands that only this front end has. */
  ownCommands?: readonly SlashCommand[];
};

const SHELL_TIMEOUT_SECONDS = 24 * 3600;

/** The one way in for a typed line, in every front end: a slash command, a shell command or a prompt. */
export async function submit(session: LiveSession, line: string, options: SubmitOptions): Promise<Outcome> {
  const { commands, mentionsIn = "", resourcesIn = mentionsIn, attached = [], ownCommands = [] } = options;
  const shell = options.shell && shellIn(line);
  if (shell) return runShell(session, shell.command, shell.hidden);
  const typed = commands && commandIn(line);
  if (!typed) {
    const { places } = session.runtime;
    const mentioned = mentionedFiles(mentionsIn, { places, ignores: session.runtime.resources.ignores });
    const names = mentionedResources(resourcesIn).filter((name) => !mentioned.has(name));
    const resources = names[0]
      ? await (await import("../prompt/mentions/resources.ts")).readResources(names, session.runtime, session.signal)
      : new Map<string, InputBlock[]>();
    const blocks = [...blocksOf(line), ...mentioned.values(), ...[...resources.values()].flat(), ...attached];
    // A line may go on as steering, which cannot wait for an image to be resized.
    const input = withImagesAfterWords(await withFittedImages(blocks));
    return { send: { input }, mentioned: [...mentioned.keys(), ...resources.keys()] };
  }

  const command = await (await import("./catalogue.ts")).commandNamed(session.runtime, typed.name, ownCommands);
  if (commands === "prompts" && !command.onlyPrompts) return {};
  const outcome = await command.run(session, typed.args);
  if (outcome.prompt) return submit(session, outcome.prompt, { ...options, commands: false, shell: false });
  if (outcome.session) await session.close();
  const { send } = outcome;
  return send ? { ...outcome, send: { ...send, input: [...blocksOf(send.input), ...attached] } } : outcome;
}

/** The model sees the command and its output at the next prompt, unless it is `hidden`. It waits for a running turn. */
function runShell(session: LiveSession, command: string, hidden: boolean): Promise<Outcome> {
  const { runtime } = session;
  return session.exclusive(async (signal) => {
    const roomTokens = Math.max(500, roomForResults(session.view, setupFor(runtime.profile())));
    const fixedArguments = { timeout: SHELL_TIMEOUT_SECONDS, unsandboxed: true };
    const how = { caller: "user", roomTokens, hidden, fixedArguments } as const;
    const run = (): Promise<{ failed: boolean }> => invokeShell(callEnvOf(runtime, signal), command, how);
    const { failed } = await (hidden ? runtime.processes.hiding(run) : run());
    return { failed };
  });
}
