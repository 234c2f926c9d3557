import { SUBAGENT } from "../../context/wording.ts";
import type { CommandHook } from "../../foreign/settings/command-hook.ts";
import { readHooks } from "../../foreign/settings/hooks.ts";
import type { Reading } from "../../foreign/settings/setup.ts";
import { weftTools } from "../../foreign/settings/tool-names.ts";
import { noticeDraft } from "../../log/entries.ts";
import { UsageError } from "../../parse/parse.ts";
import { ruleForTool } from "../../permissions/rules.ts";
import { isForked, type NamedAgent } from "../../sources/agents.ts";
import { findCommand } from "../../sources/skills/commands.ts";
import { skillNotice } from "../../sources/skills/skills.ts";
import type { FileTerms } from "../../sources/terms.ts";
import { printable } from "../../text/printable.ts";
import { firstFew, messageOf } from "../../text/strings.ts";
import { suggestion } from "../../text/suggest.ts";
import type { SendOptions } from "../prompt/prepare.ts";
import { consents } from "../safety/consent.ts";
import type { Runtime } from "../session/runtime.ts";
import { rulesOf } from "../terms/adopt.ts";
import { GENERAL, READER, type SubagentProfile } from "./subagent.ts";

/** A subagent, and what its prompt comes with. */
export type Assignment = { kind: SubagentProfile; inWorktree?: boolean } & Pick<SendOptions, "before" | "terms">;

/** The agents that Claude Code has built in, and that its users' files name. */
const READS_ONLY = /^(explore|plan)$/i;

/** The agent of this name, or the one that runs the forked skill of this name. An unknown name is a `UsageError`. */
export async function assignmentFor(parent: Runtime, name: string, signal: AbortSignal): Promise<Assignment> {
  const { agents, skills } = parent.resources.sources;
  const skill = findCommand(agents, name) ? undefined : findCommand(skills.filter(isForked), name);
  if (!skill) return agentNamed(parent, name, signal);
  return forkAssignment(parent, { terms: [skill.terms], before: [noticeDraft(skillNotice(skill))] }, signal);
}

/** For a skill or a command with `context: fork`, whose own terms come last and so win. */
export async function forkAssignment(
  parent: Runtime,
  { terms = [], before = [] }: Pick<SendOptions, "before" | "terms">,
  signal: AbortSignal,
): Promise<Assignment> {
  const base = await agentNamed(parent, terms[0]?.fork?.agent ?? GENERAL.name, signal);
  const inWorktree = base.inWorktree || terms.some((each) => each.inWorktree);
  return { ...base, inWorktree, terms: [...(base.terms ?? []), ...terms], before: [...(base.before ?? []), ...before] };
}

async function agentNamed(parent: Runtime, name: string, signal: AbortSignal): Promise<Assignment> {
  const { agents, skills } = parent.resources.sources;
  const agent = findCommand(agents, name);
  if (!agent) {
    if (name.toLowerCase() === GENERAL.name) return { kind: GENERAL };
    if (READS_ONLY.test(name)) return { kind: { ...READER, name } };
    const names = [...agents, ...skills.filter(isForked)].map((each) => each.name);
    const known = names.length > 0 ? ` There are: ${firstFew(names, 20)}.` : " There are none, so name no agent.";
    throw new UsageError(`There is no agent ${name}.${suggestion(name, names) || known}`);
  }
  const before = agent.skills.flatMap((wanted) => {
    const skill = findCommand(skills, wanted);
    if (!skill) parent.events.warn(`${agent.source}: there is no skill ${wanted}`);
    return skill ? noticeDraft(skillNotice(skill)) : [];
  });
  const kind: SubagentProfile = {
    ...GENERAL,
    name: agent.name,
    systemPrompt: agent.prompt || undefined,
    role: SUBAGENT.named,
    writes: !agent.readOnly,
    offers: toolFilter(agent),
    confined: confinedTools(parent, agent),
    maxSteps: agent.maxSteps,
    hooks: await hooksOf(parent, agent, signal),
  };
  return { kind, inWorktree: agent.terms.inWorktree, before, terms: [agent.terms] };
}

/** A rule in `tools` offers its tool. One in `disallowedTools` leaves the tool, and is a deny rule of the `terms`. */
function toolFilter({ tools, terms }: NamedAgent): (name: string) => boolean {
  const covers = (written: string[], tool: string): boolean => {
    const names = written.flatMap((each) => weftTools(each) ?? each.toLowerCase());
    return (
      ruleForTool(
        names.map((name) => ({ name, text: name })),
        tool,
      ) !== undefined
    );
  };
  const listed = tools?.map((each) => each.replace(/\(.*/s, ""));
  const needs = (tool: string): boolean => tool === "recall" || (tool === "mcp" && /\bmcp__/i.test(String(listed)));
  return (tool) => (!listed || needs(tool) || covers(listed, tool)) && !covers(terms.disallowed, tool);
}

/** The tools that `tools` names only with a pattern, as in `Bash(git *)`, each with the rules of what it may do. */
function confinedTools(parent: Runtime, { tools = [], source }: NamedAgent): Record<string, string[]> {
  const whole = tools.flatMap((each) => weftTools(each) ?? each.toLowerCase());
  const confined: Record<string, string[]> = {};
  for (const written of tools.filter((each) => each.includes("("))) {
    const name = written.slice(0, written.indexOf("("));
    // A rule about writing a path is spelled with Edit, whichever tool does it.
    const found = rulesOf(parent, written.replace(/^(Write|MultiEdit)\(/i, "Edit("), false);
    if ("problem" in found) parent.events.warn(printable(`${source}: ${written} allows nothing: ${found.problem}`));
    for (const tool of (weftTools(name) ?? [name.toLowerCase()]).filter((each) => !whole.includes(each)))
      confined[tool] = [...(confined[tool] ?? []), ...("rules" in found ? found.rules : [])];
  }
  return confined;
}

/** The hooks in an agent's front matter hold while it runs, and its Stop is a SubagentStop. */
async function hooksOf(
  parent: Runtime,
  { header, terms, source }: NamedAgent,
  signal: AbortSignal,
): Promise<CommandHook[]> {
  if (header === undefined) return [];
  const { places, events, resources } = parent;
  const { path, scope }: FileTerms = terms;
  const { default: yaml } = await import("yaml");
  let value: unknown;
  try {
    value = yaml.parse(/^hooks\s*:.*(\n([\s#].*)?$)*/im.exec(header)?.[0] ?? "", { logLevel: "error" });
  } catch (error) {
    throw new UsageError(`${source}: its hooks are not valid YAML, so it does not run: ${messageOf(error)}`);
  }
  const reading: Reading = { places, folders: [], accepts: () => true, parts: [], warnings: [] };
  const file = { value, path, folder: places.workspace, locate: async () => path, off: resources.others.hooksOff };
  const hooks = await readHooks(reading, file);
  for (const warning of reading.warnings) events.warn(warning);
  const items = hooks.map(({ event, command }) => `${event}: ${command}`);
  if (items.length === 0 || !(await consents(parent, { file: path, scope, kind: "hooks", items }, signal))) return [];
  return hooks.map((hook) => (hook.event === "Stop" ? { ...hook, event: "SubagentStop", matcher: undefined } : hook));
}
