import { join } from "node:path";
import { below } from "../../host/paths.ts";
import type { Places } from "../../host/places.ts";
import { findRepository } from "../../host/repository.ts";
import { type FolderEntry, foldersDownTo, textOrEmpty } from "../paths.ts";

/** Whether one ignore file ignores an entry. Undefined if none of its patterns match. */
type Matcher = (entry: FolderEntry) => boolean | undefined;

/** Drops the entries of a folder in the workspace that git's ignore files name, without starting git. */
export function gitIgnores(places: Places): (folder: string, entries: FolderEntry[]) => Promise<FolderEntry[]> {
  const repository = findRepository(places.workspace);
  const root = repository?.root ?? places.workspace;
  const configHome = places.env.XDG_CONFIG_HOME || join(places.userHome, ".config");
  const general = [join(configHome, "git", "ignore")];
  if (repository) general.push(join(repository.commonFolder, "info", "exclude"));
  const matchers = new Map<string, Promise<Matcher | undefined>>();

  function matcherOf(path: string, base: string): Promise<Matcher | undefined> {
    const matcher = matchers.get(path) ?? readMatcher(path, base);
    matchers.set(path, matcher);
    return matcher;
  }

  return async (folder, entries) => {
    const weakestFirst = await Promise.all([
      ...general.map((path) => matcherOf(path, root)),
      ...foldersDownTo(folder, root).map((each) => matcherOf(join(each, ".gitignore"), each)),
    ]);
    return entries.filter((entry) => !weakestFirst.reduce((ignored, matcher) => matcher?.(entry) ?? ignored, false));
  };
}

async function readMatcher(path: string, base: string): Promise<Matcher | undefined> {
  const lines = textOrEmpty(path, 64 * 1024).split("\n");
  // The library makes regular expressions, whose time grows as a power of a pattern's number of stars.
  const patterns = lines.filter((line) => /^[^#]/.test(line) && line.split(/\*+/).length <= 5);
  if (patterns.length === 0) return undefined;
  const { default: ignore } = await import("ignore");
  const rules = ignore({ allowRelativePaths: true, ignorecase: false }).add(patterns);
  return ({ path: entry, isFolder }) => {
    const { ignored, unignored } = rules.test(below(base, entry) + (isFolder ? "/" : ""));
    return ignored || (unignored ? false : undefined);
  };
}
