import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { claudeHome, claudeStateFile, codexHome, managedClaudeFolder } from "../../foreign/homes.ts";
import type { CommandHook } from "../../foreign/settings/command-hook.ts";
import { readIgnoreFiles } from "../../foreign/settings/ignore-files.ts";
import type { OtherSetup, Reading } from "../../foreign/settings/setup.ts";
import { listUnused, warnOfUnused } from "../../foreign/settings/setup.ts";
import { listUnread } from "../../foreign/settings/unread.ts";
import type { Places } from "../../host/places.ts";
import { errorCode } from "../../host/text/text-file.ts";
import { fieldAt } from "../../parse/fields.ts";
import { parseRule } from "../../permissions/rules.ts";
import type { OtherFiles } from "../../sources/owners.ts";
import type { Settings } from "./schema.ts";
import type { LoadedSettings } from "./settings.ts";

/** Reads other agents' settings. Their readers are loaded only where such files are present. */
export async function readOtherAgents(reading: Reading, { otherAgents = {} }: Settings): Promise<OtherSetup> {
  const { places, folders } = reading;
  const setup: OtherSetup = {
    rules: [],
    folders: [],
    env: {},
    keys: [],
    servers: [],
    serversOff: new Map(),
    ignoreFiles: readIgnoreFiles(reading, otherAgents),
    plugins: [],
    hooks: [],
  };
  const codex = [...new Set([codexHome(places), ...folders.map((folder) => join(folder, ".codex"))])].filter(
    existsSync,
  );
  if (otherAgents.codex === false) for (const path of codex) listUnused(reading, path, "otherAgents.codex is false");
  else if (codex.length > 0) await (await import("../../foreign/settings/codex.ts")).readCodex(reading, setup);

  const managedFolder = managedClaudeFolder();
  const claude = [
    ...new Set([
      claudeHome(places),
      claudeStateFile(places),
      managedFolder,
      ...folders.map((folder) => join(folder, ".claude")),
    ]),
  ].filter(existsSync);
  if (claude.length > 0)
    setup.keys = (await import("../../foreign/settings/claude-files.ts")).claudeKeys(reading, managedFolder);
  if (otherAgents.claudeCode === false)
    for (const path of claude) listUnused(reading, path, "otherAgents.claudeCode is false");
  else if (claude.length > 0) {
    const { readClaudeCode } = await import("../../foreign/settings/claude-code.ts");
    await readClaudeCode(reading, setup, { managedFolder, check: ruleProblem });
    await (await import("../../foreign/settings/servers.ts")).readClaudeServers(reading, setup);
  }
  listUnread(reading, otherAgents);
  for (const { variables } of setup.plugins) makeDataFolder(reading, variables.CLAUDE_PLUGIN_DATA);
  return setup;
}

/** A plugin's scripts expect this folder to be there. */
function makeDataFolder(reading: Reading, path: string): void {
  try {
    mkdirSync(path, { recursive: true, mode: 0o700 });
  } catch (error) {
    warnOfUnused(reading, path, `a plugin's data folder cannot be made (${errorCode(error)})`);
  }
}

/** What the readers of instructions, skills and commands need to know of other agents. */
export function otherFiles(
  places: Places,
  { settings, others }: { settings: Settings; others: OtherSetup },
): OtherFiles {
  const homes = { claudeCode: claudeHome(places), codex: codexHome(places) };
  return { switches: settings.otherAgents, homes, plugins: others.plugins };
}

function ruleProblem(text: string): string | undefined {
  const rule = parseRule(text);
  return "problem" in rule ? `it ${rule.problem}` : undefined;
}

/** weft's settings with what other agents' add. A rule that weft's own allow is not asked about, but a deny holds. */
export function withOtherAgents(settings: Settings, { rules, folders }: OtherSetup): Settings {
  if (rules.length + folders.length === 0) return settings;
  const { permissions: { allow = [], ask = [], deny = [] } = {}, sandbox } = settings;
  const meaning = (text: string): string => JSON.stringify({ ...parseRule(text), text: "" });
  const allowed = new Set(allow.map(meaning));
  const added = (wanted: string): string[] => rules.flatMap(({ verdict, text }) => (verdict === wanted ? text : []));
  return {
    ...settings,
    permissions: {
      allow: [...allow, ...added("allow")],
      ask: [...ask, ...added("ask").filter((text) => !allowed.has(meaning(text)))],
      deny: [...deny, ...added("deny")],
    },
    sandbox: { ...sandbox, writablePaths: [...(sandbox?.writablePaths ?? []), ...folders] },
  };
}

/** The `hooks` of weft's own settings. They need no yes, since a project's are read only once it is trusted. */
export async function readOwnHooks(reading: Reading, used: LoadedSettings["used"]): Promise<CommandHook[]> {
  const hooks: CommandHook[] = [];
  for (const { path, folder, file } of used.filter(({ file, isPi }) => !isPi && fieldAt(file.value, "hooks"))) {
    const { readHooks } = await import("../../foreign/settings/hooks.ts");
    hooks.push(...(await readHooks(reading, { ...file, path, folder })));
  }
  return hooks;
}
