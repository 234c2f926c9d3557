import { dirname } from "node:path";
import { SKILLS } from "../../context/wording.ts";
import { noticeDraft } from "../../log/entries.ts";
import { textOf } from "../../model/messages.ts";
import { UsageError } from "../../parse/parse.ts";
import { findCommand, type Template } from "../../sources/skills/commands.ts";
import { type Skill, skillNotice } from "../../sources/skills/skills.ts";
import { expandCommand, shellLinesOf } from "../../sources/skills/template.ts";
import { suggestion } from "../../text/suggest.ts";
import type { Extensions } from "../extensions/load.ts";
import { blocksOf } from "../prompt/input.ts";
import type { PromptRequest, SendOptions } from "../prompt/prepare.ts";
import { templateFiles } from "../prompt/template-files.ts";
import type { Runtime } from "../session/runtime.ts";
import type { Outcome, SlashCommand } from "./command.ts";
import { origin } from "./command.ts";
import { promptCommands } from "./mcp/prompts.ts";

export type CommandSources = Pick<Runtime, "places" | "log" | "resources" | "events">;

/** The commands that come from the user's files: extensions, templates, skills and MCP prompts, in that order. */
export async function userCommands(runtime: CommandSources): Promise<SlashCommand[]> {
  const { extensions, templates, sources } = runtime.resources;
  return [
    ...extensions.commands.map(extensionCommand),
    ...templateCommands(await templates()),
    ...sources.skills.filter(({ forUser }) => forUser).map(skillCommand),
    ...promptCommands(runtime.resources),
  ];
}

function expander(
  { places, log, resources, events }: CommandSources,
  template: Template,
  args: string,
): SendOptions["expand"] {
  const { id, ancestors = [] } = log.header;
  const facts = {
    workspace: places.workspace,
    sessionId: id,
    rootSessionId: ancestors[0] ?? id,
    parentSessionId: ancestors.at(-1),
  };
  return async (run) => {
    // An `@` in a command's output names no file, so the files are taken from a copy in which nothing runs.
    const files = templateFiles(await expandCommand(template, args, facts), template, { places, resources, events });
    const runShell = resources.trusted ? run : undefined;
    return [...blocksOf(await expandCommand(template, args, { ...facts, runShell, warn: events.warn })), ...files];
  };
}

function templateCommands(templates: Template[]): SlashCommand[] {
  function send(runtime: Runtime, template: Template, args: string): Outcome {
    const expand = expander(runtime, template, args);
    return promptOf(runtime, template, `/${template.name} ${args.trim()}`, { input: [], expand });
  }
  const byName: SlashCommand = {
    name: "cmd",
    hint: "NAME [args]",
    description: "Run a command template, even one that has a built-in command's name",
    onlyPrompts: true,
    run({ runtime }, line: string): Outcome {
      const [name = ""] = line.split(/\s/, 1);
      const template = findCommand(templates, name);
      if (template) return send(runtime, template, line.slice(name.length));
      const names = templates.map((known) => known.name);
      throw new UsageError(
        `There is no template "${name}".${suggestion(name, names) || ` There are: ${names.join(", ") || "none"}.`}`,
      );
    },
  };
  const each = templates.map((template): SlashCommand => {
    const { name, argumentHint: hint, description } = template;
    return { name, hint, description, onlyPrompts: true, run: ({ runtime }, args) => send(runtime, template, args) };
  });
  return [byName, ...each];
}

/** A skill's body and its arguments are separate entries. The body may outlive this prompt, and must not repeat it. */
function skillCommand(skill: Skill): SlashCommand {
  return {
    name: `skill:${skill.name}`,
    hint: skill.argumentHint,
    description: skill.description,
    onlyPrompts: true,
    run({ runtime }, args: string): Outcome {
      const notice = skillNotice(skill);
      // The output of its shell commands is true only now, so it goes with the arguments.
      const template = skill.runsShell ? shellLinesOf(textOf(notice.content)) : "";
      const lines: Template = {
        ...skill,
        template,
        dialect: "claude",
        inProject: skill.terms.scope === "folder",
        argumentNames: [],
        folder: dirname(skill.path),
      };
      const expand = template ? expander(runtime, lines, args) : undefined;
      const request = { input: SKILLS.use(skill.name, args), before: [noticeDraft(notice)], expand };
      return promptOf(runtime, skill, `/skill:${skill.name} ${args}`, request);
    },
  };
}

/** With `context: fork` a subagent gets the request, and the conversation only the typed line and the report. */
function promptOf(
  runtime: Runtime,
  { source, terms }: Skill | Template,
  typed: string,
  request: PromptRequest,
): Outcome {
  const from = origin(source, typed);
  const whole = { ...request, terms: [terms] };
  if (!terms.fork) return { send: { ...whole, before: [from, ...(request.before ?? [])] } };
  const [name = typed] = typed.split(" ", 1);
  const firstStep: SendOptions["firstStep"] = async (signal) =>
    (await import("../subagents/fork.ts")).runForked(runtime, name, whole, signal);
  return { send: { input: typed.trim(), before: [from], firstStep } };
}

function extensionCommand({ name, description, source, run }: Extensions["commands"][number]): SlashCommand {
  return {
    name,
    description,
    async run(session, args: string): Promise<Outcome> {
      const said = await session.exclusive(async (signal) => run(args, { signal }));
      if (typeof said !== "object") return { text: said };
      return { send: { input: said.prompt, before: [origin(source, `/${name} ${args}`)] } };
    },
  };
}
