import { UsageError } from "../../parse/parse.ts";
import { oneLine } from "../../text/strings.ts";
import { table } from "../../text/table.ts";
import type { LiveSession } from "../session/session.ts";
import type { Outcome, SlashCommand } from "./command.ts";

export const SOURCE_COMMANDS: SlashCommand[] = [
  { name: "skills", hint: "[words]", description: "List the skills; /skill:NAME uses one", run: skills },
  { name: "memory", hint: "[forget NAME]", description: "List the memories, or forget one", run: memory },
  { name: "remember", hint: "[--user] TEXT", description: "Save a memory, for this project or for all", run: remember },
  {
    name: "mcp",
    hint: "[add|remove|login|logout]",
    description: "Show the MCP servers, change them, or sign in to one",
    run: async (session, args) => (await import("./mcp/manage.ts")).manageServers(session, args),
  },
];

function skills({ runtime }: LiveSession, args: string): Outcome {
  const words = args.toLowerCase().split(/\s+/);
  const rows = runtime.resources.sources.skills
    .filter(({ name, description }) => words.every((word) => `${name} ${description}`.toLowerCase().includes(word)))
    .map((skill) => [
      skill.forUser ? `/skill:${skill.name}` : skill.name,
      oneLine(skill.description, 70),
      skill.source,
    ]);
  const none = args ? "No skill matches." : "There are no skills. Put one in .weft/skills/NAME/SKILL.md.";
  return { text: table(rows) || none };
}

async function memory({ runtime }: LiveSession, args: string): Promise<Outcome> {
  const [, name] = /^forget\s+(.+)/.exec(args) ?? [];
  if (name) return { text: `Forgot ${(await runtime.memory.forget(name)).source}.` };
  if (args) throw new UsageError("/memory takes nothing, or forget and a name. /remember saves one");
  const memories = await runtime.memory.list();
  const rows = memories.map(({ name, scope, owner, text }) => [name, owner ?? scope, oneLine(text, 80)]);
  const { project, user } = runtime.memory.folders;
  const folders = table(Object.entries({ project, user }));
  return { text: `${table(rows) || "There are no memories."}\n\nTo edit them:\n${folders}` };
}

async function remember({ runtime }: LiveSession, args: string): Promise<Outcome> {
  const text = args.replace(/^--user(\s+|$)/, "");
  if (!text) throw new UsageError("Say what to remember: /remember TEXT");
  const { path } = await runtime.memory.save(runtime.filter.redact(text), text === args ? "project" : "user");
  return { text: `Saved in ${path}.` };
}
