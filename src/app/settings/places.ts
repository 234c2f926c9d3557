import { realpathSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { packageRoot } from "../../host/paths.ts";
import type { Places } from "../../host/places.ts";
import { UsageError } from "../../parse/parse.ts";
import { homesOf } from "./homes.ts";
import type { AgentOptions } from "./options.ts";

/** The one place that falls back on the process's own folder and environment. */
export function placesOf({ workspace = ".", env = process.env }: Pick<AgentOptions, "workspace" | "env">): Places {
  const folder = resolve(workspace);
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) {
    throw new UsageError(`The workspace ${folder} is not a folder. Name one that exists`);
  }
  return { workspace: realpathSync.native(folder), ...homesOf(env), env: { ...env } };
}

export function docsFolder(): string {
  return join(packageRoot(), "docs");
}

/** Where the patches of a session's subagents are kept. */
export function patchFolder({ weftHome }: Places, sessionId: string): string {
  return join(weftHome, "patches", sessionId);
}
