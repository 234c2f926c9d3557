import { execFile } from "node:child_process";
import { existsSync, lstatSync, mkdirSync, readdirSync, rmdirSync, rmSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import { isInside, realPath } from "../paths.ts";
import { findRepository } from "../repository.ts";
import { isRunning } from "../sessions/lock.ts";
import { readText } from "../text/text-file.ts";

const GIT_SETTINGS = ["hooks", "config", "config.worktree", "commondir", "gitdir"];

function textOf(path: string): string | undefined {
  return readText(path, 65_536)?.trim();
}

/** The folders that `git commit` writes to, even if the workspace is a linked worktree, a submodule or a subfolder. */
export function gitFolders(workspace: string): string[] {
  const repository = findRepository(workspace);
  if (!repository) return [];
  const { root, mainRoot } = repository;
  if (lstatSync(join(root, ".git")).isDirectory()) return [join(root, ".git")];
  // A sandboxed command can write a `.git` file that names any folder. So the folder counts only if it is outside the
  // checkout and points back to it.
  const folder = realPath(repository.gitFolder);
  if (isInside(root, folder)) return [];
  const common = realPath(repository.commonFolder);
  if (mainRoot !== root) return dirname(folder) === join(common, "worktrees") ? [common] : [];
  const worktree = /^\s*worktree = (.+)$/m.exec(textOf(join(folder, "config")) ?? "")?.[1];
  return worktree && resolve(folder, worktree) === root ? [folder] : [];
}

/** The files that decide what git runs. */
export function gitSettings(workspace: string): string[] {
  const repository = findRepository(workspace);
  if (!repository) return [];
  const dotGit = join(repository.root, ".git");
  const folders = [...new Set([repository.gitFolder, repository.commonFolder])];
  const settings = folders.flatMap((folder) => GIT_SETTINGS.map((name) => join(folder, name)));
  return repository.gitFolder === dotGit ? settings : [dotGit, ...settings];
}

/** A copy of `.npmrc` without its secrets, so that installs still go to the user's registry. */
export function copyWithoutSecrets(npmrc: string, copy: string): void {
  const secret = /^[^=]*(_auth|password|token|key|otp)|:\/\/[^/]*@/i;
  const lines = (textOf(npmrc) ?? "").split("\n").filter((line) => !secret.test(line));
  writeFileSync(copy, lines.join("\n"));
}

/** `mark` is the name of this command's file in the folder. */
export type Placeholder = { folder: string; mark: string; release(): void };

const IGNORE_HOLDS = "/.gitignore\n/held-by-*";

/**
 * Linux can only protect a path that exists, so a workspace with no `.weft` gets a git-ignored one while commands run.
 * Each command puts a marker file in it, and the last to end, in any weft process, removes the folder.
 */
export function holdSettingsFolder(workspace: string): Placeholder | undefined {
  const folder = join(workspace, ".weft");
  const ignore = join(folder, ".gitignore");
  const mark = join(folder, `held-by-${process.pid}-${Math.random().toString(36).slice(2)}`);
  try {
    // `git clone URL .` and project generators need an empty folder to stay empty.
    if (existsSync(folder) ? textOf(ignore) !== IGNORE_HOLDS : readdirSync(workspace).length === 0) return undefined;
    mkdirSync(folder, { recursive: true });
    if (!existsSync(ignore)) writeFileSync(ignore, IGNORE_HOLDS, { flag: "wx" });
    writeFileSync(mark, "", { flag: "wx" });
  } catch {
    // If weft cannot write there, neither can its commands, so nothing needs protecting.
  }
  function release(): void {
    try {
      rmSync(mark, { force: true });
      const marks = readdirSync(folder).filter((name) => name.startsWith("held-by-"));
      if (marks.some((name) => isRunning(Number(name.split("-")[2])))) return;
      for (const name of [...marks, ".gitignore"]) rmSync(join(folder, name), { force: true });
      rmdirSync(folder);
    } catch {
      // The user has put settings there since, or has removed it.
    }
  }
  return { folder, mark: basename(mark), release };
}

export async function removeFolder(folder: string): Promise<void> {
  await rm(folder, { recursive: true, force: true }).catch(async () => {
    // Some tools, such as Go, leave folders that even their owner cannot write.
    await promisify(execFile)("/bin/chmod", ["-R", "u+rwX", folder]);
    await rm(folder, { recursive: true, force: true });
  });
}
