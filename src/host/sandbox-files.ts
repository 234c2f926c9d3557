import { existsSync, mkdirSync, readdirSync, rmdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { realPathOf } from "./real-path.ts";
import { errorCode, readTextFile } from "./text-file.ts";

/** A repository's folders, which a commit writes to, and the files in them that decide what git runs. */
export type GitFiles = { folders: string[]; guarded: string[] };

const GIT_SETTINGS = ["hooks", "config", "config.worktree", "commondir", "gitdir"];

function textOf(path: string): string | undefined {
  const file = readTextFile(path, 65_536);
  return file && "text" in file ? file.text.trim() : undefined;
}

/** Finds the repository around the workspace, be it a linked worktree or a submodule. */
export function gitFiles(workspace: string): GitFiles {
  let root = workspace;
  while (!existsSync(join(root, ".git")) && dirname(root) !== root) root = dirname(root);
  const dotGit = join(root, ".git");
  const stats = statSync(dotGit, { throwIfNoEntry: false });
  if (!stats) return { folders: [], guarded: [] };
  const folders = stats.isDirectory() ? [dotGit] : linkedFolders(root);
  const guarded = folders.flatMap((folder) => GIT_SETTINGS.map((name) => join(folder, name)));
  return { folders, guarded: stats.isDirectory() ? guarded : [dotGit, ...guarded] };
}

/** A command can write a `.git` file that names any folder, so that folder must point back. */
function linkedFolders(root: string): string[] {
  const dotGit = join(root, ".git");
  const folder = realPathOf(resolve(root, textOf(dotGit)?.replace(/^gitdir: /, "") ?? "."));
  const leadsTo = (named: string | undefined, path: string): boolean =>
    named !== undefined && realPathOf(resolve(folder, named)) === path;
  const common = dirname(dirname(folder));
  if (leadsTo(textOf(join(folder, "gitdir")), dotGit) && leadsTo(textOf(join(folder, "commondir")), common)) {
    return folder === join(common, "worktrees", folder.slice(dirname(folder).length)) ? [common, folder] : [];
  }
  return leadsTo(/^\s*worktree = (.+)$/m.exec(textOf(join(folder, "config")) ?? "")?.[1], root) ? [folder] : [];
}

/** A copy of `.npmrc` without its secrets, so that installs still go to the user's registry. */
export function copyWithoutSecrets(npmrc: string, copy: string): void {
  const lines = (textOf(npmrc) ?? "").split("\n");
  writeFileSync(
    copy,
    lines.filter((line) => !/^[^=]*(_auth|password|token|key|otp)|:\/\/[^/]*@/i.test(line)).join("\n"),
  );
}

const IGNORE_HOLDS = "/.gitignore\n/held-by-*";

/**
 * Linux can only protect a path that exists, so a workspace with no `.weft` gets one while commands run. Git does not
 * see it. Each command leaves its mark in it, and the last to end, of any process, removes it.
 */
export function holdSettingsFolder(workspace: string): () => void {
  const folder = join(workspace, ".weft");
  const ignore = join(folder, ".gitignore");
  const mark = join(folder, `held-by-${process.pid}-${Math.random().toString(36).slice(2)}`);
  try {
    // `git clone URL .` and project generators need an empty folder to stay empty.
    if (existsSync(folder) ? textOf(ignore) !== IGNORE_HOLDS : readdirSync(workspace).length === 0) return () => {};
    mkdirSync(folder, { recursive: true });
    if (!existsSync(ignore)) writeFileSync(ignore, IGNORE_HOLDS, { flag: "wx" });
    writeFileSync(mark, "", { flag: "wx" });
  } catch {
    // Where weft cannot write, neither can its commands.
  }
  return () => {
    try {
      rmSync(mark, { force: true });
      const marks = readdirSync(folder).filter((name) => name.startsWith("held-by-"));
      if (marks.some((name) => isAlive(Number(name.split("-")[2])))) return;
      for (const name of [...marks, ".gitignore"]) rmSync(join(folder, name), { force: true });
      rmdirSync(folder);
    } catch {
      // The user has put settings there since, or has removed it.
    }
  };
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return errorCode(error) === "EPERM";
  }
}
