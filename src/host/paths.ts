import { existsSync, readdirSync, readlinkSync, realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { orUndefined } from "../parse/or-undefined.ts";
import type { Places } from "./places.ts";
import { errorCode } from "./text/text-file.ts";

/** Whether `path` is `folder` or lies under it. Both are absolute and normalised. */
export function isInside(folder: string, path: string): boolean {
  // On Windows an editor says `c:` where the system says `C:`.
  const [top, whole] = sep === "/" ? [folder, path] : [folder.toLowerCase(), path.toLowerCase()];
  return whole === top || whole.startsWith(withSeparator(top));
}

/** The relative path from `folder` to a `path` inside it, with forward slashes. */
export function below(folder: string, path: string): string {
  return slashed(path.slice(withSeparator(folder).length));
}

/** As `below`, for any path. Undefined if it leads out of the folder. */
export function pathFrom(folder: string, path: string): string | undefined {
  const [top, whole] = [resolve(folder), resolve(folder, path)];
  return isInside(top, whole) ? below(top, whole) : undefined;
}

/** Relative inside the workspace, absolute outside it. */
export function shownPath(path: string, { workspace }: Pick<Places, "workspace">): string {
  return (pathFrom(workspace, path) ?? path) || ".";
}

export function expandHome(path: string, userHome: string): string {
  return path.replace(/^~(?=$|[\\/])/, () => userHome);
}

/** The path that a terminal means when a file is dragged in: it writes it in quotes, with backslashes or as a URL. */
export function pathInWord(word: string): string {
  // On Windows a backslash separates folders.
  const quoting = sep === "/" ? /'([^']*)'|"([^"]*)"|\\(.)/g : /'([^']*)'|"([^"]*)"/g;
  const path = word.replace(quoting, (_, single, double, escaped) => single ?? double ?? escaped);
  return (path.startsWith("file://") && orUndefined(() => fileURLToPath(path))) || path;
}

export function abbreviateHome(path: string, userHome: string): string {
  return isInside(userHome, path) ? `~/${below(userHome, path)}` : path;
}

/** A path as the user and the model see it: from the workspace, else from `~`, else whole. */
export function displayPath(path: string, places: Pick<Places, "workspace" | "userHome">): string {
  return isInside(places.workspace, path) ? shownPath(path, places) : abbreviateHome(path, places.userHome);
}

export function slashed(path: string): string {
  return sep === "/" ? path : path.replaceAll(sep, "/");
}

/** For appending a name in hot loops, where `join` is many times slower. */
export function withSeparator(folder: string): string {
  return folder.endsWith(sep) ? folder : folder + sep;
}

/** The folder that weft is installed in, whether this file runs from `src/` or from the bundle. */
export function packageRoot(): string {
  let folder = dirname(fileURLToPath(import.meta.url));
  while (!existsSync(join(folder, "package.json")) && dirname(folder) !== folder) folder = dirname(folder);
  return folder;
}

/** The names in a folder. Empty if there is no such folder. */
export function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch (error) {
    if (errorCode(error) === "ENOENT" || errorCode(error) === "ENOTDIR") return [];
    throw error;
  }
}

/** Linux's own limit on the symbolic links in one path. */
const MAX_LINKS = 40;
const MAX_PATH_LENGTH = 4096;

/** Where an absolute path leads, even if the file is yet to be made or is reached through a dangling link. */
export function realPath(path: string, budget = { links: MAX_LINKS }): string {
  if (path.length > MAX_PATH_LENGTH) return join(path);
  try {
    return realpathSync.native(path);
  } catch {
    if (dirname(path) === path) return path;
  }
  const folder = realPath(dirname(path), budget);
  const joined = join(folder, basename(path));
  try {
    const target = readlinkSync(joined);
    if (budget.links-- <= 0) return joined;
    // `resolve` would collapse `link/..` to the link's folder, where the system goes to the target's parent.
    return realPath(isAbsolute(target) ? target : folder + sep + target, budget);
  } catch {
    return joined;
  }
}
