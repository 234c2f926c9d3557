import { randomUUID } from "node:crypto";
import { fence } from "../../context/fence.ts";
import { type Draft, factDraft, noticeDraft } from "../../log/entries.ts";
import { textOf } from "../../model/messages.ts";
import { UsageError } from "../../parse/parse.ts";
import { findCommand, loadCommands, type Template } from "../../sources/skills/commands.ts";
import { skillNotice } from "../../sources/skills/skills.ts";
import { expandCommand } from "../../sources/skills/template.ts";
import { suggestion } from "../../text/suggest.ts";
import type { LiveSession } from "../session/session.ts";
import type { Outcome, SlashCommand } from "./command.ts";

// The commands that come from the user's files. Each ends in an ordinary turn.

function origin(source: string, typed: string): Draft {
  return factDraft({ kind: "template", source, typed: typed.trim() });
}

/** They are read when first wanted, since most runs use none. */
export function templatesOf(session: LiveSession): Promise<Template[]> {
  const { places, resources } = session;
  resources.templates ??= loadCommands(places, { trusted: resources.trusted, warn: (text) => session.warn(text) });
  return resources.templates;
}

export async function templateCommands(session: LiveSession): Promise<SlashCommand[]> {
  const templates = await templatesOf(session);
  const byName: SlashCommand = {
    name: "cmd",
    hint: "NAME [args]",
    description: "Run a command template, even one that has a built-in command's name",
    run(_: LiveSession, line: string): Promise<Outcome> {
      const [name = ""] = line.split(/\s/, 1);
      const template = findCommand(templates, name);
      if (template) return expand(session, template, line.slice(name.length));
      const names = templates.map((known) => known.name);
      throw new UsageError(
        `There is no template "${name}".${suggestion(name, names) || ` There are: ${names.join(", ") || "none"}.`}`,
      );
    },
  };
  const each = templates.map(
    (template): SlashCommand => ({
      name: template.name,
      hint: template.argumentHint,
      description: template.description,
      run: (_, args) => expand(session, template, args),
    }),
  );
  return [byName, ...each];
}

function expand(session: LiveSession, template: Template, args: string): Promise<Outcome> {
  const { id, ancestors = [] } = session.log.header;
  return session.exclusive(async (signal) => {
    const input = await expandCommand(template, args, {
      workspace: session.places.workspace,
      sessionId: id,
      rootSessionId: ancestors[0] ?? id,
      parentSessionId: ancestors.at(-1),
      runShell: session.resources.trusted ? (command) => guardedShell(session, command, signal) : undefined,
      warn: (text) => session.warn(text),
    });
    return { send: { input, before: [origin(template.source, `/${template.name} ${args.trim()}`)] } };
  });
}

const SHELL_TOKENS = 4000;

/** A template's command is judged and confined as the model's own would be, and its output is data. */
async function guardedShell(session: LiveSession, command: string, signal: AbortSignal): Promise<string> {
  const call = { type: "toolCall", id: randomUUID(), name: "bash", arguments: { command } } as const;
  const bash = session.tools().find(({ name }) => name === call.name);
  const parsed = await bash?.parse(call.arguments);
  if (!bash || !parsed || "problems" in parsed)
    throw new UsageError(`The template's command cannot be run: ${command}`);
  const decision = { callId: call.id, ...(await session.safety.guard(call, bash.describe(parsed.value), signal)) };
  session.journal.append(factDraft({ kind: "decision", decision }));
  if (decision.verdict === "refused")
    throw new UsageError(`The template's command "${command}" was not run. ${decision.reason}`);
  const context = {
    callId: call.id,
    signal,
    tally: session.view.tally,
    roomTokens: SHELL_TOKENS,
    blobs: session.log.blobs,
    onOutput(): void {},
  };
  const { content } = await bash.run(parsed.value, context);
  return fence("data", session.admission.admit(typeof content === "string" ? content : textOf(content), command));
}

/** A skill's body and its arguments are separate entries, so that a body which outlives its request repeats no order. */
export function skillCommands({ resources }: LiveSession): SlashCommand[] {
  const offered = resources.sources.skills.filter(({ forUser }) => forUser);
  return offered.map((skill) => ({
    name: `skill:${skill.name}`,
    hint: skill.argumentHint,
    description: skill.description,
    run(_: LiveSession, args: string): Outcome {
      const before = [origin(skill.source, `/skill:${skill.name} ${args}`), noticeDraft(skillNotice(skill))];
      return { send: { input: `Use the skill ${skill.name}${args ? `: ${args}` : "."}`, before } };
    },
  }));
}

export function extensionCommands(session: LiveSession): SlashCommand[] {
  return session.resources.extensions.commands.map(({ name, description, source, run }) => ({
    name,
    description,
    async run(_: LiveSession, args: string): Promise<Outcome> {
      const said = await session.exclusive(async (signal) => run(args, { signal }));
      if (typeof said !== "object") return { text: said };
      return { send: { input: said.prompt, before: [origin(source, `/${name} ${args}`)] } };
    },
  }));
}
