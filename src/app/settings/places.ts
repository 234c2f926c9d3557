import { existsSync, realpathSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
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

/** The folder that weft is installed in, whether this file runs from `src/` or from the bundle. */
export function packageRoot(): string {
  let folder = dirname(fileURLToPath(import.meta.url));
  while (!existsSync(join(folder, "package.json")) && dirname(folder) !== folder) folder = dirname(folder);
  return folder;
}

export function docsFolder(): string {
  return join(packageRoot(), "docs");
}

export function fetchWorkerFile(): string {
  return join(packageRoot(), "dist", "fetch-worker.cjs");
}

/** Where the patches of a session's subagents are kept. */
export function patchFolder({ weftHome }: Places, sessionId: string): string {
  return join(weftHome, "patches", sessionId);
}
