import { UsageError } from "../../parse/parse.ts";
import { findCommand } from "../../sources/skills/commands.ts";
import { suggestion } from "../../text/suggest.ts";
import { table } from "../../text/table.ts";
import type { LiveSession } from "../session/session.ts";
import type { Outcome, SlashCommand } from "./command.ts";
import { COMPACTION_COMMANDS } from "./context/compaction.ts";
import { EXPORT } from "./context/export.ts";
import { ITEM_COMMANDS } from "./context/items.ts";
import { CHANGE_COMMANDS } from "./history/changes.ts";
import { AGENTS_COMMAND } from "./history/subagents.ts";
import { TREE_COMMANDS } from "./history/tree.ts";
import { UNDO_COMMANDS } from "./history/undo.ts";
import { MODEL_COMMANDS } from "./model.ts";
import { PLAN_COMMAND } from "./plan.ts";
import { RELOAD_COMMANDS } from "./reload.ts";
import { SESSION_COMMANDS } from "./session.ts";
import { SOURCE_COMMANDS } from "./sources.ts";
import { type CommandSources, userCommands } from "./templates.ts";
import { WORKSPACE_COMMANDS } from "./workspace.ts";

/** How long a server's prompt waits for the server's first listing. */
const MCP_WAIT_MS = 30_000;

const help = (own: readonly SlashCommand[]): SlashCommand => ({
  name: "help",
  description: "List the commands",
  async run({ runtime }: LiveSession): Promise<Outcome> {
    const rows = (await listCommands(runtime, own)).filter(({ name }) => !name.startsWith("skill:"));
    return { text: table(rows.map(({ name, hint = "", description }) => [`/${name} ${hint}`.trim(), description])) };
  },
});

/** `own` are the commands that only one front end has. */
const builtIns = (own: readonly SlashCommand[]): SlashCommand[] => [
  ...COMPACTION_COMMANDS,
  ...ITEM_COMMANDS,
  ...SESSION_COMMANDS,
  EXPORT,
  ...MODEL_COMMANDS,
  PLAN_COMMAND,
  ...UNDO_COMMANDS,
  ...CHANGE_COMMANDS,
  ...TREE_COMMANDS,
  ...SOURCE_COMMANDS,
  AGENTS_COMMAND,
  ...RELOAD_COMMANDS,
  ...WORKSPACE_COMMANDS,
  ...own,
  help(own),
  ...aliases([...SESSION_COMMANDS, ...TREE_COMMANDS]),
];

/** By a command's name: what Claude Code calls it. */
const ALIASES: Record<string, string> = { new: "clear", session: "cost", tree: "rewind" };

function aliases(commands: SlashCommand[]): SlashCommand[] {
  return commands.flatMap((command) => {
    const name = ALIASES[command.name];
    return name ? { ...command, name, description: `The same as /${command.name}` } : [];
  });
}

/**
 * The built-in names that win over a user's own. The list is closed: any other built-in command gives way to a user's
 * extension command, template or skill of its name, so that an update of weft never takes a command from its user.
 */
const RESERVED = new Set(
  `approval checkpoint clone compact compacts context copy drop exit export fork help hotkeys mcp memory model name new
  notes pin processes quit reload remember resume session skills theme thinking tree trust undo`.split(/\s+/),
);

/** Every command of a session. If names clash, a reserved one wins, then an extension's, a template and a skill. */
export async function listCommands(
  runtime: CommandSources,
  own: readonly SlashCommand[] = [],
): Promise<SlashCommand[]> {
  const users = await userCommands(runtime);
  const offered = builtIns(own).filter(({ name }) => RESERVED.has(name) || !findCommand(users, name));
  const byName = new Map<string, SlashCommand>();
  for (const command of [...offered, ...users])
    if (!byName.has(command.name.toLowerCase())) byName.set(command.name.toLowerCase(), command);
  return [...byName.values()];
}

/** An unknown name is a `UsageError`, so that it never reaches the model. */
export async function commandNamed(
  runtime: CommandSources,
  name: string,
  own: readonly SlashCommand[],
): Promise<SlashCommand> {
  const reserved = builtIns(own).find((command) => command.name === name.toLowerCase() && RESERVED.has(command.name));
  if (reserved) return reserved;
  if (/^mcp__/i.test(name)) await runtime.resources.mcp?.ready(MCP_WAIT_MS);
  const all = await listCommands(runtime, own);
  const command = findCommand(all, name);
  if (command) return command;
  const names = all.map((known) => `/${known.name}`);
  throw new UsageError(`There is no command /${name}.${suggestion(`/${name}`, names) || " /help lists them."}`);
}
