import { join } from "node:path";
import { gitIgnoreMatcher, globalGitIgnore } from "../../host/ignore-file.ts";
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
  const general = [globalGitIgnore(places)];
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
  const matches = await gitIgnoreMatcher(textOrEmpty(path, 64 * 1024));
  return matches && (({ path: entry, isFolder }) => matches(below(base, entry) + (isFolder ? "/" : "")));
}
