import { existsSync } from "node:fs";
import { isAbsolute, join, relative, resolve, sep } from "node:path";
import type { Files } from "../host/files.ts";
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
  if (/^~(?:$|[\\/])/.test(path)) return join(places.userHome, path.slice(1));
  const literal = resolve(places.workspace, path);
  if (!path.startsWith("@") || existsSync(literal)) return literal;
  const mentioned = absolutePath(path.slice(1), places);
  return existsSync(mentioned) ? mentioned : literal;
}

/** Relative inside the workspace, absolute outside it. */
export function shownPath(path: string, places: Places): string {
  const inside = relative(places.workspace, path);
  if (inside === ".." || inside.startsWith(`..${sep}`) || isAbsolute(inside)) return path;
  return inside.split(sep).join("/") || ".";
}

export function refuseIgnored(path: string, { ignores, places }: Workbench): void {
  if (ignores(path)) throw new Error(`The user's .weftignore hides ${shownPath(path, places)}. Work without it`);
}
