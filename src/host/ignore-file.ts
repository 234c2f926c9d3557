import { statSync } from "node:fs";
import { join } from "node:path";
import { UsageError } from "../parse/parse.ts";
import { pathFrom, realPath } from "./paths.ts";
import type { Places } from "./places.ts";
import { readTextFile } from "./text/text-file.ts";

/** Says whether the `.weftignore` of one of the folders hides an absolute path, or the one that it links to. */
export async function weftIgnore(...folders: string[]): Promise<(path: string) => boolean> {
  const files = await Promise.all(folders.map(ignoredIn));
  return (path) => files.some((ignores) => ignores(path));
}

async function ignoredIn(folder: string): Promise<(path: string) => boolean> {
  const source = join(folder, ".weftignore");
  const file = readTextFile(source);
  if (!file) return () => false;
  // Carrying on without the rules would show the model what the user meant to hide.
  if ("problem" in file) throw new UsageError(`${source}: ${file.problem}. Correct it or remove it`);
  if (file.cut) throw new UsageError(`${source}: it is over 8 MB. Make it smaller`);
  const { default: ignore } = await import("ignore");
  const rules = ignore({ allowRelativePaths: true }).add(file.text);

  function matches(path: string): boolean {
    const inside = pathFrom(folder, path);
    if (!inside) return false;
    if (rules.ignores(inside)) return true;
    return rules.ignores(`${inside}/`) && statSync(path, { throwIfNoEntry: false })?.isDirectory() === true;
  }
  return (path) => matches(path) || matches(realPath(path));
}

/** Whether one ignore file ignores a relative path, which for a folder ends in `/`. Undefined if no pattern matches. */
export type IgnoreMatcher = (path: string) => boolean | undefined;

/** The time to match a pattern grows as a power of its number of `**`. Single stars cost little. */
const MOST_GLOBSTARS = 4;

/** The matcher for the text of one of git's ignore files, if it has a pattern. `omit` hears of each that is not used. */
export async function gitIgnoreMatcher(
  text: string,
  omit?: (line: number, cause: string) => void,
): Promise<IgnoreMatcher | undefined> {
  const patterns = text.split("\n").filter((line, index) => {
    if (!/^[^#]/.test(line)) return false;
    const fits = line.split("**/").length <= MOST_GLOBSTARS + 1;
    if (!fits) omit?.(index + 1, `it has **/ more than ${MOST_GLOBSTARS} times`);
    return fits;
  });
  if (patterns.length === 0) return undefined;
  const { default: ignore } = await import("ignore");
  const rules = ignore({ allowRelativePaths: true, ignorecase: false }).add(patterns);
  return (path) => {
    const { ignored, unignored } = rules.test(path);
    return ignored || (unignored ? false : undefined);
  };
}

/** The user's own ignore file, unless `core.excludesFile` names another. */
export function globalGitIgnore({ env, userHome }: Places): string {
  return join(env.XDG_CONFIG_HOME || join(userHome, ".config"), "git", "ignore");
}
