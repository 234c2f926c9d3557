import { existsSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { realPath } from "./paths.ts";
import { readText } from "./text/text-file.ts";

export type Repository = {
  /** The top of this checkout. */
  root: string;
  /** Holds this checkout's `HEAD` and index. */
  gitFolder: string;
  /** Holds what all worktrees share, such as the configuration. */
  commonFolder: string;
  /** The same for every worktree of a repository: its first checkout, or the repository itself if it is bare. */
  mainRoot: string;
};

/** The git checkout around a folder, found without starting git. */
export function findRepository(folder: string): Repository | undefined {
  for (let root = folder; ; root = dirname(root)) {
    if (existsSync(join(root, ".git"))) return repositoryAt(root);
    if (dirname(root) === root) return undefined;
  }
}

function repositoryAt(root: string): Repository {
  const dotGit = join(root, ".git");
  const link = existsSync(join(dotGit, "HEAD")) ? undefined : firstLine(dotGit)?.replace(/^gitdir: /, "");
  const gitFolder = link ? resolve(root, link) : dotGit;
  const common = firstLine(join(gitFolder, "commondir"));
  const commonFolder = common ? resolve(gitFolder, common) : gitFolder;
  // Anyone can write a `.git` file, so a worktree counts as part of a repository only if the repository points back.
  const listed = common && firstLine(join(gitFolder, "gitdir"));
  const isWorktree = listed && realPath(resolve(gitFolder, listed)) === realPath(dotGit);
  const shared =
    isWorktree && realPath(dirname(dirname(gitFolder))) === realPath(commonFolder) ? realPath(commonFolder) : dotGit;
  return { root, gitFolder, commonFolder, mainRoot: basename(shared) === ".git" ? dirname(shared) : shared };
}

function firstLine(path: string): string | undefined {
  return readText(path, 8192)?.split("\n", 1)[0];
}
