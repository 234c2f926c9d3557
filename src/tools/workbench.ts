import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { Files } from "../host/files.ts";
import { expandHome, shownPath } from "../host/paths.ts";
import type { Places } from "../host/places.ts";
import type { Processes } from "../host/processes.ts";
import type { ShellWrapper } from "../host/shell-wrapper.ts";

/** What the working tools act on. */
export type Workbench = {
  places: Places;
  files: Files;
  processes: Processes;
  wrap: ShellWrapper;
  /** Whether `.weftignore` hides an absolute path. */
  ignores(path: string): boolean;
  /** Tells which files under a folder the permissions keep out of a search. The guard sees only the folder. */
  withheldIn?(folder: string): (path: string) => boolean;
};

/** The absolute form of a path that a model wrote, perhaps with `~`, or with the `@` of the user's mention. */
export function absolutePath(path: string, places: Places): string {
  const literal = resolve(places.workspace, expandHome(path, places.userHome));
  if (!path.startsWith("@") || existsSync(literal)) return literal;
  const mentioned = absolutePath(path.slice(1), places);
  return existsSync(mentioned) ? mentioned : literal;
}

export function refuseIgnored(path: string, { ignores, places }: Workbench): void {
  if (ignores(path)) throw new Error(`The user's .weftignore hides ${shownPath(path, places)}. Work without it`);
}
