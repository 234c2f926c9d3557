import { join } from "node:path";
import { below, isInside } from "../host/paths.ts";
import type { Places } from "../host/places.ts";

/** The agents whose files the setting `otherAgents` turns off, by its keys. */
export type FileOwner = "claudeCode" | "codex" | "cursor" | "copilot" | "gemini";

/** A plugin of Claude Code's that is in force. Its `skills`, `commands` and `agents` are folders or files. */
export type PluginFiles = {
  name: string;
  variables: Record<string, string> & { CLAUDE_PLUGIN_ROOT: string };
  skills: string[];
  commands: string[];
  agents: string[];
};

/** What the settings and the environment say about other agents' files. */
export type OtherFiles = {
  /** `false` leaves out all of an agent's files. `true` loads its instructions even where others are present. */
  switches?: Partial<Record<FileOwner, boolean>>;
  /** The agents' folders that the environment may have moved. */
  homes?: Partial<Record<FileOwner, string>>;
  plugins?: readonly PluginFiles[];
};

const OWNERS: { agent: FileOwner; home: string; inProject: RegExp }[] = [
  { agent: "claudeCode", home: ".claude", inProject: /(^|\/)(\.claude(\/|$)|claude(\.local)?\.md$)/i },
  { agent: "codex", home: ".codex", inProject: /(^|\/)\.codex(\/|$)/ },
  { agent: "cursor", home: ".cursor", inProject: /(^|\/)\.cursor(\/|rules$|$)/i },
  { agent: "copilot", home: ".copilot", inProject: /(^|\/)\.github(\/|$)/ },
  { agent: "gemini", home: ".gemini", inProject: /(^|\/)(\.gemini(\/|$)|gemini\.md$)/i },
];

type Surroundings = { places: Places; others: OtherFiles };

/** The folder in which an agent keeps the user's own files. */
export function homeOf({ places, others }: Surroundings, wanted: FileOwner): string {
  return others.homes?.[wanted] ?? join(places.userHome, OWNERS.find(({ agent }) => agent === wanted)?.home ?? "");
}

/** The agent that a file belongs to. `top` is the project's folder, or undefined for a file of the user's own. */
export function ownerOf(where: Surroundings, path: string, top: string | undefined): FileOwner | undefined {
  return OWNERS.find(({ agent, inProject }) =>
    top === undefined ? isInside(homeOf(where, agent), path) : inProject.test(below(top, path)),
  )?.agent;
}

/** Fills in a plugin's `${CLAUDE_PLUGIN_ROOT}` and its like. */
export function withPluginPaths(text: string, plugin: PluginFiles | undefined): string {
  return text.replace(/\$\{(CLAUDE_PLUGIN_\w+)\}/g, (written, name: string) => plugin?.variables[name] ?? written);
}

/** Fills in `${CLAUDE_SKILL_DIR}`. */
export function withSkillFolder(text: string, folder: string): string {
  return text.replace(/\$\{(?:CLAUDE_)?SKILL_DIR\}/g, () => folder);
}
