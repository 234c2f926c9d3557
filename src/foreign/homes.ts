import { join, resolve } from "node:path";
import { expandHome } from "../host/paths.ts";
import type { Places } from "../host/places.ts";

/** Claude Code's folder: `~/.claude`, or `$CLAUDE_CONFIG_DIR`. */
export function claudeHome({ env, userHome }: Places): string {
  return resolve(expandHome(env.CLAUDE_CONFIG_DIR || join(userHome, ".claude"), userHome));
}

/** Codex's folder: `~/.codex`, or `$CODEX_HOME`. */
export function codexHome({ env, userHome }: Places): string {
  return resolve(expandHome(env.CODEX_HOME || join(userHome, ".codex"), userHome));
}

/** Where an administrator puts Claude Code's managed settings. */
export function managedClaudeFolder(): string {
  if (process.platform === "win32") return "C:\\Program Files\\ClaudeCode";
  return process.platform === "darwin" ? "/Library/Application Support/ClaudeCode" : "/etc/claude-code";
}

/** The file in which Claude Code keeps its state, and the MCP servers that `claude mcp add` saves. */
export function claudeStateFile(places: Places): string {
  return join(places.env.CLAUDE_CONFIG_DIR ? claudeHome(places) : places.userHome, ".claude.json");
}
