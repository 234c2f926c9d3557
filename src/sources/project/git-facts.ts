import { join } from "node:path";
import { runGit } from "../../host/git.ts";
import type { Places } from "../../host/places.ts";
import { findRepository } from "../../host/repository.ts";
import { readTextFile } from "../../host/text/text-file.ts";
import { statOf } from "../paths.ts";

export type GitFacts = {
  branch?: string;
  /** The lines of a short status, or why there are none to be had. */
  changes: string[] | { problem: string };
  commits: string[];
};

/** About 20,000 files. A status looks at every one, and would hold up the start. */
const LARGE_INDEX_BYTES = 2 * 1024 * 1024;

/** Undefined outside a repository, where no process is started. */
export async function gitFacts(
  { workspace, env }: Places,
  ignores: (path: string) => boolean,
  graceMs: number,
): Promise<GitFacts | undefined> {
  const repository = findRepository(workspace);
  if (!repository) return undefined;
  const options = { folder: workspace, env, timeoutMs: graceMs };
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
  const file = readTextFile(join(gitFolder, "HEAD"), 1024);
  const head = file && "text" in file ? file.text.trim() : "";
  if (/^[\da-f]{40,}$/.test(head)) return "detached HEAD";
  // A repository that keeps its references in tables has `.invalid` here.
  return /^ref: refs\/heads\/([^.].*)/.exec(head)?.[1];
}

function linesOf(output: string): string[] {
  return output.split("\n").filter(Boolean);
}

function pathIn(statusLine: string): string {
  return statusLine.slice(3).replace(/^"|"$/g, "");
}
