import { join } from "node:path";
import { below } from "../../host/paths.ts";
import type { Places } from "../../host/places.ts";
import { findRepository } from "../../host/repository.ts";
import { readTextFile } from "../../host/text/text-file.ts";
import { type FolderEntry, foldersDownTo } from "../paths.ts";

/** Says whether an entry is ignored, or undefined if the file has no word on it. */
type Judge = (entry: FolderEntry) => boolean | undefined;

/** Drops the entries of a folder in the workspace that git's ignore files name, without starting git. */
export function gitIgnores(places: Places): (folder: string, entries: FolderEntry[]) => Promise<FolderEntry[]> {
  const repository = findRepository(places.workspace);
  const root = repository?.root ?? places.workspace;
  const configHome = places.env.XDG_CONFIG_HOME || join(places.userHome, ".config");
  const general = [
    join(configHome, "git", "ignore"),
    ...(repository ? [join(repository.commonFolder, "info", "exclude")] : []),
  ];
  const judges = new Map<string, Promise<Judge | undefined>>();

  function judgeOf(path: string, base: string): Promise<Judge | undefined> {
    const judge = judges.get(path) ?? readJudge(path, base);
    judges.set(path, judge);
    return judge;
  }

  return async (folder, entries) => {
    const weakestFirst = await Promise.all([
      ...general.map((path) => judgeOf(path, root)),
      ...foldersDownTo(folder, root).map((each) => judgeOf(join(each, ".gitignore"), each)),
    ]);
    return entries.filter((entry) => !weakestFirst.reduce((ignored, judge) => judge?.(entry) ?? ignored, false));
  };
}

async function readJudge(path: string, base: string): Promise<Judge | undefined> {
  const file = readTextFile(path, 64 * 1024);
  // The library makes regular expressions, whose time grows as a power of a pattern's number of stars.
  const patterns = (file && "text" in file ? file.text.split("\n") : []).filter(
    (line) => /^[^#]/.test(line) && line.split(/\*+/).length <= 5,
  );
  if (patterns.length === 0) return undefined;
  const { default: ignore } = await import("ignore");
  const rules = ignore({ allowRelativePaths: true, ignorecase: false }).add(patterns);
  return ({ path: entry, isFolder }) => {
    const { ignored, unignored } = rules.test(below(base, entry) + (isFolder ? "/" : ""));
    return ignored || (unignored ? false : undefined);
  };
}
