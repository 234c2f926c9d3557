import { join } from "node:path";
import { gitIgnoreMatcher, globalGitIgnore } from "../../host/ignore-file.ts";
import { below, displayPath } from "../../host/paths.ts";
import type { Places } from "../../host/places.ts";
import { findRepository } from "../../host/repository.ts";
import { readTextFile } from "../../host/text/text-file.ts";
import { type FolderEntry, foldersDownTo } from "../paths.ts";

/** Whether one ignore file ignores an entry. Undefined if none of its patterns match. */
type Matcher = (entry: FolderEntry) => boolean | undefined;

const MOST_BYTES = 1024 * 1024;

/**
 * Drops the entries of a folder in the workspace that git's ignore files name, without starting git. `omit` hears of
 * each pattern that is not applied.
 */
export function gitIgnores(
  places: Places,
  omit: (reason: string) => void,
): (folder: string, entries: FolderEntry[]) => Promise<FolderEntry[]> {
  const repository = findRepository(places.workspace);
  const root = repository?.root ?? places.workspace;
  const general = [globalGitIgnore(places)];
  if (repository) general.push(join(repository.commonFolder, "info", "exclude"));
  const matchers = new Map<string, Promise<Matcher | undefined>>();

  function matcherOf(path: string, base: string): Promise<Matcher | undefined> {
    const matcher = matchers.get(path) ?? readMatcher(path, base, (reason) => omit(displayPath(path, places) + reason));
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

async function readMatcher(path: string, base: string, omit: (reason: string) => void): Promise<Matcher | undefined> {
  const file = readTextFile(path, MOST_BYTES);
  if (!file) return undefined;
  if ("problem" in file) return void omit(` is not applied: ${file.problem}`);
  if (file.cut) omit(" is applied only as far as 1 MB");
  const text = file.cut ? file.text.slice(0, file.text.lastIndexOf("\n") + 1) : file.text;
  const matches = await gitIgnoreMatcher(text, (line, cause) => omit(`:${line} is not applied: ${cause}`));
  return matches && (({ path: entry, isFolder }) => matches(below(base, entry) + (isFolder ? "/" : "")));
}
