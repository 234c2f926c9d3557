import { dirname, join, resolve } from "node:path";
import { runGit } from "../git.ts";
import { gitIgnoreMatcher, globalGitIgnore, type IgnoreMatcher } from "../ignore-file.ts";
import { below } from "../paths.ts";
import type { Places } from "../places.ts";
import { findRepository } from "../repository.ts";
import { readText } from "../text/text-file.ts";

/** One ignore file with its text, and the absolute path of the folder that its patterns start at. */
export type IgnoreRules = { file: string; base: string; text: string };

/** What only git itself can tell of a workspace. */
export type GitView = {
  globalIgnore: string;
  /** Files that git tracks although a pattern covers them, relative to the workspace. */
  tracked: string[];
};

export async function gitViewOf(places: Places): Promise<GitView> {
  async function ask(...args: string[]): Promise<string[]> {
    const result = await runGit(args, { folder: places.workspace, env: places.env, timeoutMs: 60_000 });
    return "output" in result ? result.output.split("\0").filter(Boolean) : [];
  }
  const [[configured], tracked] = await Promise.all([
    ask("config", "-z", "--path", "--get", "core.excludesFile"),
    ask("ls-files", "-z", "--cached", "--ignored", "--exclude-standard"),
  ]);
  return { globalIgnore: configured ? resolve(places.workspace, configured) : globalGitIgnore(places), tracked };
}

export function rulesIn(folder: string, file = join(folder, ".gitignore")): IgnoreRules {
  return { file, base: folder, text: readText(file) ?? "" };
}

/** The rules that hold in a repository's top folder before its own `.gitignore`. No outer repository's do. */
export function repositoryRules(root: string, globalIgnore: string): IgnoreRules[] {
  const repository = findRepository(root);
  const exclude = repository?.root === root ? [join(repository.commonFolder, "info", "exclude")] : [];
  return [globalIgnore, ...exclude].map((file) => rulesIn(root, file));
}

/** The rules that reach the workspace from above, weakest first. One that is itself ignored counts as a plain folder. */
export async function outerRules(workspace: string, globalIgnore: string): Promise<IgnoreRules[]> {
  const root = findRepository(workspace)?.root ?? workspace;
  const above: IgnoreRules[] = [];
  for (let folder = workspace; folder !== root; folder = dirname(folder)) above.unshift(rulesIn(dirname(folder)));
  const rules = [...repositoryRules(root, globalIgnore), ...above];
  const isIgnored = root !== workspace && (await ignoreTests()(rules))(workspace, true);
  return isIgnored ? repositoryRules(workspace, globalIgnore) : rules;
}

type IgnoreTest = (path: string, isFolder: boolean) => boolean;

/** Makes tests of absolute paths from lists of rules, compiling each text once. `warn` hears of a pattern that is not used. */
export function ignoreTests(warn?: (text: string) => void): (rules: readonly IgnoreRules[]) => Promise<IgnoreTest> {
  const compiled = new Map<string, IgnoreMatcher | undefined>();
  return async (rules) => {
    for (const { file, text } of rules) {
      const omit = (line: number, cause: string): void =>
        warn?.(`${file}:${line} is not applied to the history for /undo: ${cause}. Write it more simply.`);
      if (!compiled.has(text)) compiled.set(text, await gitIgnoreMatcher(text, omit));
    }
    return (path, isFolder) =>
      rules.reduce(
        (ignored, { base, text }) => compiled.get(text)?.(below(base, path) + (isFolder ? "/" : "")) ?? ignored,
        false,
      );
  };
}
