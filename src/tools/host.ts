import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { Files } from "../host/files.ts";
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
  /** Whether `.weftignore` hides an absolute path. */
  ignores(path: string): boolean;
  /** Tells which files under a folder the permissions hide from a search. The guard itself checks only the folder. */
  withheldIn?(folder: string): (path: string) => boolean;
};

/** The absolute form of a path that a model wrote, perhaps with `~`, or with the `@` of the user's mention. */
export function absolutePath(path: string, places: Places): string {
  const resolved = (name: string): string =>
    resolve(places.workspace, expandHome(fromShellPath(name), places.userHome));
  const literal = resolved(path);
  const bare = path.replace(/^@/, "");
  // macOS names a screenshot with a narrow space before AM or PM, which a model writes as a plain one.
  const spellings = new Set([path, bare, bare.replace(/(?<=\d) (?=[AP]M\.\w+$)/, "\u202f")]);
  return spellings.size > 1 ? ([...spellings].map(resolved).find(existsSync) ?? literal) : literal;
}

export function refuseIgnored(path: string, { ignores, places }: ToolHost): void {
  if (ignores(path)) throw new Error(`The user's .weftignore hides ${shownPath(path, places)}. Work without it`);
}
