import { existsSync } from "node:fs";
import { join } from "node:path";
import { namesIn } from "../../host/paths.ts";
import { readText } from "../../host/text/text-file.ts";
import { orUndefined } from "../../parse/or-undefined.ts";
import { claudeHome, codexHome } from "../homes.ts";
import { listUnused, type Reading, warnOfUnused } from "./setup.ts";

/** A file that weft does not read. It is a guard if its text matches `guard`. */
type Unread = { name: string; remedy: string; guard?: RegExp };

const COMMANDS = "Put its prompts in .weft/commands/, as Markdown";
const SERVERS = "Pass it with --mcp-config, or copy it to .mcp.json";
const AGENTS = "Put its agents in .weft/agents/";
const RULES = "Write what it forbids in permissions.deny, in weft's settings";
const HOOKS: Unread = { name: "hooks.json", remedy: "Write its hooks in weft's settings", guard: /"(command|bash)"/ };

/** By each agent's key in `otherAgents`: its folder in a project, and what that folder may hold. */
const AGENT_FILES: Record<string, { holder: string; files: Unread[] }> = {
  claudeCode: {
    holder: ".claude",
    files: [{ name: "output-styles", remedy: "Put a style's text in .weft/APPEND_SYSTEM.md" }],
  },
  codex: {
    holder: ".codex",
    files: [
      HOOKS,
      { name: "prompts", remedy: COMMANDS },
      { name: "agents", remedy: AGENTS },
      { name: "rules", remedy: RULES, guard: /["'](forbidden|prompt)["']/ },
    ],
  },
  cursor: {
    holder: ".cursor",
    files: [
      HOOKS,
      { name: "commands", remedy: COMMANDS },
      { name: "agents", remedy: AGENTS },
      { name: "mcp.json", remedy: SERVERS },
      { name: "cli.json", remedy: RULES, guard: /"deny"\s*:\s*\[\s*"/ },
    ],
  },
  copilot: {
    holder: ".github",
    files: [
      { ...HOOKS, name: "hooks" },
      { name: "prompts", remedy: COMMANDS },
      { name: "agents", remedy: AGENTS },
    ],
  },
  gemini: {
    holder: ".gemini",
    files: [
      { name: "commands", remedy: COMMANDS },
      { name: "policies", remedy: RULES, guard: /["'](deny|ask_user)["']/ },
      {
        name: "settings.json",
        remedy: "Only context.fileName is used. Write its guards in weft's settings, and its servers in .mcp.json",
        guard: /"(excludeTools|exclude|BeforeTool)"\s*:\s*\[\s*[^\s\]]/,
      },
    ],
  },
};

const MOST_READ = 256 * 1024;

/** Lists other agents' files that weft does not read, and warns of each guard among them. */
export function listUnread(reading: Reading, switches: Record<string, boolean | undefined>): void {
  const { places, folders } = reading;
  const movedHomes: Record<string, string> = { claudeCode: claudeHome(places), codex: codexHome(places) };
  for (const [agent, { holder, files }] of Object.entries(AGENT_FILES)) {
    function list(path: string, remedy: string, guards: boolean): void {
      if (switches[agent] === false) listUnused(reading, path, `otherAgents.${agent} is false`);
      else if (guards)
        warnOfUnused(
          reading,
          path,
          `this guard is not in force. ${remedy}. To hear no more of it, set otherAgents.${agent} to false`,
        );
      else listUnused(reading, path, `weft does not take it over. ${remedy}`);
    }
    const home = movedHomes[agent] ?? join(places.userHome, `.${agent}`);
    for (const folder of [...new Set([home, ...folders.map((each) => join(each, holder))])].filter(existsSync)) {
      for (const { name, remedy, guard } of files) {
        const path = join(folder, name);
        if (existsSync(path)) list(path, remedy, guard !== undefined && textsAt(path).some((text) => guard.test(text)));
      }
    }
  }
}

/** The text of a file, or of each file in a folder. */
function textsAt(path: string): string[] {
  const inside = (orUndefined(() => namesIn(path)) ?? []).map((name) => join(path, name));
  return [path, ...inside].flatMap((each) => readText(each, MOST_READ) ?? []);
}
