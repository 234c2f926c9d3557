import { join } from "node:path";
import { runGit } from "../../host/git.ts";
import type { Ignores } from "../../host/ignore-file.ts";
import type { Places } from "../../host/places.ts";
import { findRepository } from "../../host/repository.ts";
import { statOf, textOrEmpty } from "../paths.ts";

export type GitFacts = {
  branch?: string;
  /** The lines of `git status --short`, or why it was not run or failed. */
  changes: string[] | { problem: string };
  commits: string[];
};

/** About 20,000 files. A status looks at every one, and would hold up the start. */
const LARGE_INDEX_BYTES = 2 * 1024 * 1024;

/** Undefined outside a repository, where no process is started. */
export async function gitFacts(
  { workspace, env }: Places,
  ignores: Ignores,
  timeoutMs: number,
): Promise<GitFacts | undefined> {
  const repository = findRepository(workspace);
  if (!repository) return undefined;
  const options = { folder: workspace, env, timeoutMs };
  const isLarge = (statOf(join(repository.gitFolder, "index"))?.size ?? 0) > LARGE_INDEX_BYTES;
  const [status, log] = await Promise.all([
    isLarge
      ? { problem: "the repository is large" }
      : runGit(["status", "--short", "--no-branch", "--no-renames", "--untracked-files=normal", "--", "."], options),
    runGit(["log", "-5", "--format=%h %s", "--encoding=UTF-8"], options),
  ]);
  return {
    branch: branchIn(repository.gitFolder),
    changes:
      "output" in status ? linesOf(status.output).filter((line) => !ignores(join(workspace, pathIn(line)))) : status,
    commits: "output" in log ? linesOf(log.output) : [],
  };
}

function branchIn(gitFolder: string): string | undefined {
  const head = textOrEmpty(join(gitFolder, "HEAD"), 1024).trim();
  if (/^[\da-f]{40,}$/.test(head)) return "detached HEAD";
  // A repository in git's reftable format has the placeholder branch `.invalid` here.
  return /^ref: refs\/heads\/([^.].*)/.exec(head)?.[1];
}

function linesOf(output: string): string[] {
  return output.split("\n").filter(Boolean);
}

function pathIn(statusLine: string): string {
  return statusLine.slice(3).replace(/^"|"$/g, "");
}
