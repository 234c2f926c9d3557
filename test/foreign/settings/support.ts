import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { submit } from "../../../src/app/commands/submit.ts";
import { textOf } from "../../../src/model/messages.ts";
import { calls, startAgent } from "../../support/agent.ts";
import { put, scratch } from "../../support/scratch.ts";

export const json = (value) => JSON.stringify(value, undefined, 2);

/** An agent in `from`, a folder of a project that holds `files`. A path that starts with `~/` is in the home folder. */
export async function setUp(files, { from = ".", ...options } = {}) {
  const [home, root] = [scratch(), scratch({ ".git/HEAD": "ref: refs/heads/main\n" })];
  const at = (path) => (path.startsWith("~/") ? join(home, path.slice(2)) : join(root, path));
  const all = typeof files === "function" ? files(at) : files;
  for (const [path, content] of Object.entries(all))
    put(at(path), typeof content === "string" || content instanceof Uint8Array ? content : json(content));
  mkdirSync(at(from), { recursive: true });
  const env = { PATH: process.env.PATH, HOME: home, WEFT_LOCAL_SERVERS: "", ...options.env };
  const agent = await startAgent({}, { ...options, workspace: at(from), env });

  /** Has the model make one call, and gives what it got back, without its fence. */
  async function call(name, args, session = agent.session) {
    agent.script(calls(name, args));
    await session.send("Go");
    return textOf(agent.last().messages.findLast(({ role }) => role === "toolResult").content).replace(
      /^<\w+>\n|\n<\/\w+>$/g,
      "",
    );
  }
  const warnings = () => agent.events.flatMap((event) => (event.type === "notice" ? event.text : []));
  const parts = async (session = agent.session) =>
    Object.fromEntries(
      (await session.context()).parts.map(({ source, status, reason }) => [source, `${status}: ${reason}`]),
    );
  return { ...agent, at, call, warnings, parts };
}

/** Types a command that gives a prompt, and returns all the text of the request that it made. */
export async function typed({ session, last }, line) {
  const { send } = await submit(session, line, { commands: true });
  await session.send(send.input, send);
  return last()
    .messages.map(({ content }) => textOf(content))
    .join("\n");
}
