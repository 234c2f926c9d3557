import { realpathSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { expandHome, packageRoot, pathInWord } from "../../host/paths.ts";
import type { Places } from "../../host/places.ts";
import { UsageError } from "../../parse/parse.ts";
import { statOf } from "../../sources/paths.ts";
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

/** The real path of a folder that the user opens beside the workspace. */
export function folderToAdd(path: string, { workspace, userHome }: Places): string {
  const spellings = [path, pathInWord(path)].map((name) => resolve(workspace, expandHome(name, userHome)));
  const folder = path ? spellings.find((each) => statOf(each)?.isDirectory()) : undefined;
  if (!folder) throw new UsageError(`There is no folder "${path}" to add. Name one that exists`);
  return realpathSync.native(folder);
}

/** Where the lines that the user has typed are kept. */
export function promptHistoryFolder({ weftHome }: Places): string {
  return join(weftHome, "prompt-history");
}
