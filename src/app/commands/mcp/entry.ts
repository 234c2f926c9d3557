import type { McpServerConfig } from "../../../mcp/config.ts";
import { UsageError } from "../../../parse/parse.ts";

const USAGE =
  'Write /mcp add [--project] NAME URL [--header "Name: value"], or /mcp add [--project] [--env NAME=value] NAME COMMAND [ARGS]';

/** The words after `/mcp add`. From the command on, every word is the server's own, even one that looks like a flag. */
export function entryIn(typed: readonly string[]): { name: string; project: boolean; entry: McpServerConfig } {
  const rest = [...typed];
  const words: string[] = [];
  const env: Record<string, string> = {};
  const headers: Record<string, string> = {};
  let project = false;
  const isUrl = (): boolean => /^[a-z]+:\/\//i.test(words[1] ?? "");
  function setPair(record: Record<string, string>, flag: string, form: RegExp): void {
    const [, key, value] = form.exec(rest.shift() ?? "") ?? [];
    if (!key || value === undefined) throw new UsageError(`${flag} needs a name and a value. ${USAGE}`);
    record[key] = value;
  }
  for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
    if (!word.startsWith("-") || (words.length > 1 && !isUrl())) words.push(word);
    else if (word === "--project") project = true;
    else if (word === "--env" || word === "-e") setPair(env, word, /^(\w+)=(.*)$/s);
    else if (word === "--header" || word === "-H") setPair(headers, word, /^([\w-]+):\s*(.*)$/);
    else if (word !== "--") throw new UsageError(`/mcp add has no flag ${word.replace(/=.*/s, "=")}. ${USAGE}`);
  }

  const [name, target, ...args] = words;
  const [hasEnv, hasHeaders] = [env, headers].map((record) => Object.keys(record).length > 0);
  if (!name || !target || (isUrl() ? hasEnv || args.length > 0 : hasHeaders)) throw new UsageError(USAGE);
  if (!/^[\p{L}\p{N}_.-]+$/u.test(name))
    throw new UsageError(`A server's name has only letters, digits, _, . and -. ${USAGE}`);
  // Other agents read the project's file too, and need the type.
  const entry: McpServerConfig = isUrl()
    ? { type: "http", url: target, ...(hasHeaders && { headers }) }
    : { command: target, args, ...(hasEnv && { env }) };
  return { name, project, entry };
}
