import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { Files } from "../host/files.ts";
import type { Ignores } from "../host/ignore-file.ts";
import { spelledOnDisk } from "../host/look-alike-path.ts";
import { expandHome, shownPath } from "../host/paths.ts";
import type { Places } from "../host/places.ts";
import type { Processes } from "../host/process/processes.ts";
import { fromShellPath } from "../host/process/shell.ts";
import type { ShellWrapper } from "../host/process/shell-wrapper.ts";

/** What the file and shell tools need from the machine. */
export type ToolHost = {
  places: Places;
  files: Files;
  processes: Processes;
  wrap: ShellWrapper;
  ignores: Ignores;
  /** Tells which files under a folder the permissions hide from a search. The guard itself checks only the folder. */
  withheldIn?(folder: string): (path: string) => boolean;
};

/**
 * The absolute form of a path that a model wrote: perhaps with `~`, with the `@` of the user's mention, with spaces
 * escaped for a shell, or with characters that only look like the name's own.
 */
export function absolutePath(path: string, places: Places): string {
  const resolved = (name: string): string =>
    spelledOnDisk(resolve(places.workspace, expandHome(fromShellPath(name), places.userHome)));
  const literal = resolved(path);
  const bare = path.replace(/^@/, "").replaceAll("\\ ", " ");
  return bare === path ? literal : ([literal, resolved(bare)].find(existsSync) ?? literal);
}

/** The folder may have been moved or deleted in mid-session. Writing there would make an empty one in its place. */
export function requireWorkspace({ places: { workspace } }: ToolHost): void {
  if (existsSync(workspace)) return;
  throw new Error(
    `The workspace ${workspace} is gone: it was moved, renamed or deleted. Stop, and tell the user to put it back or start weft in its new place`,
  );
}

export function refuseIgnored(path: string, { ignores, places }: ToolHost): void {
  const file = ignores(path);
  if (file) throw new Error(`The user's ${file} hides ${shownPath(path, places)}. Work without it`);
}
