import { existsSync } from "node:fs";
import { join } from "node:path";
import { claudeHome, managedClaudeFolder } from "../../foreign/homes.ts";
import type { OtherSetup, Reading } from "../../foreign/settings/setup.ts";
import { listUnused } from "../../foreign/settings/setup.ts";
import { parseRule } from "../../permissions/rules.ts";
import type { Settings } from "./schema.ts";

/** Reads other agents' settings. Their readers are loaded only where such files are present. */
export async function readOtherAgents(reading: Reading, { otherAgents = {} }: Settings): Promise<OtherSetup> {
  const { places, folders } = reading;
  const setup: OtherSetup = { rules: [], folders: [], env: {} };
  const managedFolder = managedClaudeFolder();
  const claude = [
    ...new Set([claudeHome(places), managedFolder, ...folders.map((folder) => join(folder, ".claude"))]),
  ].filter(existsSync);
  if (otherAgents.claudeCode === false)
    for (const path of claude) listUnused(reading, path, "otherAgents.claudeCode is false");
  else if (claude.length > 0) {
    const { readClaudeCode } = await import("../../foreign/settings/claude-code.ts");
    await readClaudeCode(reading, setup, { managedFolder, check: ruleProblem });
  }
  return setup;
}

export function ruleProblem(text: string): string | undefined {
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
