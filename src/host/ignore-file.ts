import { statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { pathFrom, realPath } from "./paths.ts";
import type { Places } from "./places.ts";
import { readWholeText } from "./text/text-file.ts";

/** Gives the name of the ignore file that hides an absolute path, or the one that it links to, if any does. */
export type Ignores = (path: string) => string | undefined;

/** Another agent's ignore file. */
export type IgnoreFile = { path: string; text: string };

export const OWN_IGNORE_FILE = ".weftignore";

/** What the `.weftignore` of each folder hides, and `others`. A `!` line in it takes a path back from those beside it. */
export async function readIgnores(folders: readonly string[], others: readonly IgnoreFile[] = []): Promise<Ignores> {
  const own = folders.flatMap(ownFileIn);
  const matchers = await Promise.all([
    ...own.map(({ path, text }) => ignoredBy(path, text)),
    ...others.map(({ path, text }) =>
      ignoredBy(path, `${text}\n${own.find((file) => dirname(file.path) === dirname(path))?.text ?? ""}`),
    ),
  ]);
  return (path) => {
    const spellings = matchers.length > 0 ? [...new Set([path, realPath(path)])] : [];
    return matchers.find(({ matches }) => spellings.some(matches))?.name;
  };
}

function ownFileIn(folder: string): IgnoreFile[] {
  const path = join(folder, OWN_IGNORE_FILE);
  // This throws for a file that cannot be read, since going on would show the model what the user meant to hide.
  const text = readWholeText(path);
  return text === undefined ? [] : [{ path, text }];
}

async function ignoredBy(source: string, text: string): Promise<{ name: string; matches(path: string): boolean }> {
  const { default: ignore } = await import("ignore");
  const rules = ignore({ allowRelativePaths: true }).add(text);
  const folder = dirname(source);

  function matches(path: string): boolean {
    const inside = pathFrom(folder, path);
    if (!inside) return false;
    if (rules.ignores(inside)) return true;
    return rules.ignores(`${inside}/`) && statSync(path, { throwIfNoEntry: false })?.isDirectory() === true;
  }
  return { name: basename(source), matches };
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
