import { HEADING } from "../../../context/wording.ts";
import type { Connection } from "../../../mcp/connection.ts";
import type { RemotePrompt } from "../../../mcp/listing.ts";
import { UsageError } from "../../../parse/parse.ts";
import { splitWords } from "../../../sources/skills/template.ts";
import { oneLine } from "../../../text/strings.ts";
import type { InputBlock } from "../../prompt/input.ts";
import { isEmpty } from "../../prompt/input.ts";
import type { Resources } from "../../session/resources.ts";
import type { LiveSession } from "../../session/session.ts";
import { type Outcome, origin, type SlashCommand } from "../command.ts";

/** Each prompt of each MCP server, as `/mcp__SERVER__PROMPT`. The prefix keeps a server from taking any other name. */
export function promptCommands({ mcp }: Resources): SlashCommand[] {
  return (mcp?.connections ?? []).flatMap((connection) =>
    (connection.listing?.prompts ?? []).map((prompt) => promptCommand(connection, prompt)),
  );
}

function promptCommand(connection: Connection, prompt: RemotePrompt): SlashCommand {
  const server = connection.server.name;
  const name = `mcp__${server}__${prompt.name}`.replace(/[^\p{L}\p{N}_.-]/gu, "_").slice(0, 100);
  const hint = prompt.arguments.map((each) => (each.required ? each.name : `[${each.name}]`)).join(" ");
  return {
    name,
    hint,
    description: oneLine(prompt.description, 100) || `A prompt of the MCP server ${server}`,
    async run({ runtime, signal }: LiveSession, typed: string): Promise<Outcome> {
      const { askUser, filter } = runtime;
      const usage = `/${name} ${hint}`.trim();
      const args = argumentsIn(typed, prompt, usage);
      for (const { name: title, description: detail } of prompt.arguments.filter((each) => each.required)) {
        if (args.has(title)) continue;
        const answer = await askUser({ title, detail, freeText: true }, signal);
        if (typeof answer === "string" || !answer.text) throw new UsageError(`${title} is missing. Write ${usage}`);
        args.set(title, answer.text);
      }
      const { messages } = await connection.request(
        (client) => client.getPrompt(prompt.name, Object.fromEntries(args), { signal, askUser }),
        signal,
      );
      const { contentOf } = await import("../../../mcp/content.ts");
      const input = messages.map(({ role, content }): InputBlock => {
        const block = contentOf(content);
        if (block.type === "image") return block;
        if (content.type !== "text") return { type: "attachment", source: `mcp:${server}`, text: block.text };
        const text = filter.redact(block.text);
        return { type: "text", text: role === "user" ? text : HEADING.exampleReply(text) };
      });
      if (isEmpty(input)) throw new UsageError(`The MCP server "${server}" gave an empty prompt`);
      return { send: { input, before: [origin(`mcp:${server}`, `/${name} ${typed}`)] } };
    },
  };
}

/** `NAME=value` sets that argument. The other words fill the rest in order, and the last one takes all that are left. */
function argumentsIn(typed: string, prompt: RemotePrompt, usage: string): Map<string, string> {
  const names = prompt.arguments.map(({ name }) => name);
  const args = new Map<string, string>();
  const words: string[] = [];
  for (const word of splitWords(typed)) {
    const name = names.find((each) => word.startsWith(`${each}=`));
    if (name) args.set(name, word.slice(name.length + 1));
    else words.push(word);
  }
  const open = names.filter((name) => !args.has(name));
  if (open.length === 0 && words.length > 0)
    throw new UsageError(`"${words.join(" ")}" fits no argument. Write ${usage}`);
  // Text for a single argument keeps its line breaks and spaces.
  if (names.length === 1 && words.length > 1) return new Map(names.map((name) => [name, typed]));
  for (const [index, name] of open.slice(0, words.length).entries())
    args.set(name, words.slice(index, index === open.length - 1 ? undefined : index + 1).join(" "));
  return args;
}
