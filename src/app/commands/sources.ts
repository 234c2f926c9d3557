import { UsageError } from "../../parse/parse.ts";
import { counted, oneLine } from "../../text/strings.ts";
import { table } from "../../text/table.ts";
import type { LiveSession } from "../session/session.ts";
import type { Outcome, SlashCommand } from "./command.ts";

export const SOURCE_COMMANDS: SlashCommand[] = [
  { name: "skills", hint: "[words]", description: "List the skills; /skill:NAME uses one", run: skills },
  { name: "memory", hint: "[forget NAME]", description: "List the memories, or forget one", run: memory },
  { name: "remember", hint: "[--user] TEXT", description: "Save a memory, for this project or for all", run: remember },
  { name: "mcp", description: "Show the state of each MCP server", run: servers },
];

function skills({ runtime }: LiveSession, args: string): Outcome {
  const words = args.toLowerCase().split(/\s+/);
  const rows = runtime.resources.sources.skills
    .filter(({ name, description }) => words.every((word) => `${name} ${description}`.toLowerCase().includes(word)))
    .map(({ name, description, source, forUser }) => [
      forUser ? `/skill:${name}` : name,
      oneLine(description, 70),
      source,
    ]);
  return {
    text: table(rows) || (args ? "No skill matches." : "There are no skills. Put one in .weft/skills/NAME/SKILL.md."),
  };
}

async function memory({ runtime }: LiveSession, args: string): Promise<Outcome> {
  const [, name] = /^forget\s+(.+)/.exec(args) ?? [];
  if (name) return { text: `Forgot ${(await runtime.memory.forget(name)).source}.` };
  if (args) throw new UsageError("/memory takes nothing, or forget and a name. /remember saves one");
  const rows = (await runtime.memory.list()).map(({ name, scope, owner, text }) => [
    name,
    owner ?? scope,
    oneLine(text, 80),
  ]);
  const { project, user } = runtime.memory.folders;
  return {
    text: `${table(rows) || "There are no memories."}\n\nTo edit them:\n${table([
      ["project", project],
      ["user", user],
    ])}`,
  };
}

async function remember({ runtime }: LiveSession, args: string): Promise<Outcome> {
  const text = args.replace(/^--user(\s+|$)/, "");
  if (!text) throw new UsageError("Say what to remember: /remember TEXT");
  const { path } = await runtime.memory.save(runtime.filter.redact(text), text === args ? "project" : "user");
  return { text: `Saved in ${path}.` };
}

async function servers({ runtime }: LiveSession): Promise<Outcome> {
  const { mcp, mcpConfig } = runtime.resources;
  await mcp?.ready(2000);
  const rows = (mcp?.status() ?? []).map(({ name, state, transport, tools, source, detail }) => [
    name,
    state,
    transport,
    counted(tools, "tool"),
    source,
    detail,
  ]);
  const none =
    mcpConfig.untrusted.length > 0
      ? "No MCP server is running, since this folder is not trusted. /trust starts the project's."
      : "No MCP server is set up. Add one to mcp.json in the weft home, or to the project's .mcp.json.";
  return { text: table(rows) || none };
}
