import { readlinkSync, realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join, sep } from "node:path";

/** As many as Linux follows before it gives up. */
const MAX_LINKS = 40;
const MAX_PATH_LENGTH = 4096;

/** Where an absolute path leads, even if the file is yet to be made or is reached through a dangling link. */
export function realPathOf(path: string, budget = { links: MAX_LINKS }): string {
  if (path.length > MAX_PATH_LENGTH) return join(path);
  try {
    return realpathSync.native(path);
  } catch {
    if (dirname(path) === path) return path;
  }
  const folder = realPathOf(dirname(path), budget);
  const joined = join(folder, basename(path));
  try {
    const target = readlinkSync(joined);
    if (budget.links-- <= 0) return joined;
    // Not `resolve`, which would take `link/..` for the folder that holds the link.
    return realPathOf(isAbsolute(target) ? target : folder + sep + target, budget);
  } catch {
    return joined;
  }
}
