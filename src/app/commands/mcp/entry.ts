import type { McpServerConfig } from "../../../mcp/config.ts";
import { UsageError } from "../../../parse/parse.ts";
import { alternatives } from "../../../text/suggest.ts";

const USAGE =
  'Write /mcp add [--project] NAME URL [--header "Name: value"], or /mcp add [--project] [--env NAME=value] NAME COMMAND [ARGS]';

/** The words after `/mcp add`. From the command on, every word is the server's own, even one that looks like a flag. */
export function entryIn(typed: readonly string[]): { name: string; project: boolean; entry: McpServerConfig } {
  const rest = [...typed];
  const words: string[] = [];
  const env: Record<string, string> = {};
  const headers: Record<string, string> = {};
  let project = false;
  let type: "http" | "sse" = "http";
  const isUrl = (): boolean => /^[a-z]+:\/\//i.test(words[1] ?? "");
  function setPair(record: Record<string, string>, flag: string, form: RegExp): void {
    const [, key, value] = form.exec(rest.shift() ?? "") ?? [];
    if (!key || value === undefined) throw new UsageError(`${flag} needs a name and a value. ${USAGE}`);
    record[key] = value;
  }
  function choice(flag: string, values: string[]): string {
    const value = rest.shift() ?? "";
    if (!values.includes(value)) throw new UsageError(`${flag} must be ${alternatives(values)}`);
    return value;
  }
  for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
    if (!word.startsWith("-") || (words.length > 1 && !isUrl())) words.push(word);
    else if (word === "--project") project = true;
    else if (word === "--env" || word === "-e") setPair(env, word, /^(\w+)=(.*)$/s);
    else if (word === "--header" || word === "-H") setPair(headers, word, /^([\w-]+):\s*(.*)$/);
    // Servers' own instructions are written for other agents, with these flags.
    else if (word === "--scope" || word === "-s") project = choice(word, ["user", "project"]) === "project";
    else if (word === "--transport" || word === "-t")
      type = choice(word, ["stdio", "http", "sse"]) === "sse" ? "sse" : "http";
    else if (word !== "--" && word !== "--url")
      throw new UsageError(`/mcp add has no flag ${word.replace(/=.*/s, "=")}. ${USAGE}`);
  }

  const [name, target, ...args] = words;
  const [hasEnv, hasHeaders] = [env, headers].map((record) => Object.keys(record).length > 0);
  if (!name || !target || (isUrl() ? hasEnv || args.length > 0 : hasHeaders)) throw new UsageError(USAGE);
  if (!/^[\p{L}\p{N}_.-]+$/u.test(name))
    throw new UsageError(`A server's name has only letters, digits, _, . and -. ${USAGE}`);
  // Other agents read the project's file too, and need the type.
  const entry: McpServerConfig = isUrl()
    ? { type, url: target, ...(hasHeaders && { headers }) }
    : { command: target, args, ...(hasEnv && { env }) };
  return { name, project, entry };
}
