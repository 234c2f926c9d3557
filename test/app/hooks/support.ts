import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { startAgent } from "../../support/agent.ts";

export const on = (command: string, matcher?: string, more = {}) => ({
  matcher,
  hooks: [{ type: "command", command, ...more }],
});

/** A hook that keeps its input. */
export const LOG = "cat >> seen.jsonl";
export const say = (json: unknown) => `echo '${JSON.stringify(json)}'`;
export const specific = (fields: object) => say({ hookSpecificOutput: fields });

export async function withHooks(
  hooks: object,
  files: Record<string, string> = {},
  options: Parameters<typeof startAgent>[1] = {},
) {
  const settings = { ".claude/settings.json": JSON.stringify({ hooks }, null, 2) };
  const agent = await startAgent({ ...settings, ...files }, { trust: true, history: false, ...options });
  const has = (name: string) => existsSync(join(agent.workspace, name));
  const text = (name: string) => (has(name) ? readFileSync(join(agent.workspace, name), "utf8") : "");
  return {
    ...agent,
    has,
    text,
    seen: () =>
      text("seen.jsonl")
        .split("\n")
        .flatMap((line) => (line ? JSON.parse(line) : [])),
    warnings: () => agent.events.flatMap((event) => (event.type === "notice" ? event.text : [])).join("\n"),
  };
}
