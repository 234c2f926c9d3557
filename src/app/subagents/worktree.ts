import { randomUUID } from "node:crypto";
import { cpSync, lstatSync, mkdirSync, realpathSync, rmSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { runGit } from "../../host/git.ts";
import type { Places } from "../../host/places.ts";
import { findRepository } from "../../host/repository.ts";

/** A copy of the checkout as it is now, for a child to change. */
export type Worktree = {
  name: string;
  /** The folder in it that stands for the parent's workspace. */
  workspace: string;
  /** Saves what has changed since the copy was made, and lists the files. Undefined if nothing has. */
  savePatch(path: string): Promise<string | undefined>;
  remove(): Promise<void>;
};

const GIT_TIMEOUT_MS = 120_000;

export async function createWorktree(places: Places, signal: AbortSignal): Promise<Worktree> {
  async function git(folder: string, args: string[], signal?: AbortSignal): Promise<string> {
    const result = await runGit(args, { folder, env: places.env, timeoutMs: GIT_TIMEOUT_MS, signal });
    if ("problem" in result) throw new Error(result.problem);
    return result.output;
  }

  const source = findRepository(places.workspace)?.root;
  if (!source || !(await git(source, ["rev-parse", "--verify", "HEAD"]).catch(() => ""))) {
    throw new Error("A subagent that writes needs a git repository with a commit. Make the change yourself");
  }
  const folder = join(places.weftHome, "worktrees");
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const name = randomUUID().slice(0, 8);
  const root = join(realpathSync.native(folder), name);

  const remove = async (): Promise<void> => {
    // With its folder gone, git forgets a worktree whatever state it was left in.
    rmSync(root, { recursive: true, force: true, maxRetries: 3 });
    await git(source, ["worktree", "remove", "--force", "--force", root]).catch(() => "");
  };

  const snapshot = async (): Promise<string> => {
    await git(root, ["add", "--all"]);
    return (await git(root, ["write-tree"])).trim();
  };

  try {
    await git(source, ["worktree", "add", "--detach", root, "HEAD"], signal);
    const status = await git(source, ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"], signal);
    copyChanges(status, source, root);
    const base = await snapshot();
    const workspace = join(root, relative(source, places.workspace));
    mkdirSync(workspace, { recursive: true });

    const savePatch: Worktree["savePatch"] = async (path) => {
      const tree = await snapshot();
      if (tree === base) return undefined;
      mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
      // Git writes the file itself, so that bytes in any encoding stay as they are. Plumbing ignores `diff.*` settings.
      await git(root, ["diff-tree", "-r", "--patch", "--binary", `--output=${path}`, base, tree]);
      return (await git(root, ["diff-tree", "-r", "--stat=100,80,30", base, tree])).trimEnd();
    };
    return { name, workspace, savePatch, remove };
  } catch (error) {
    await remove();
    throw error;
  }
}

/** Brings over what is not committed. Removals go first, since a file may have become a folder or a link. */
function copyChanges(status: string, from: string, to: string): void {
  const paths = status
    .split("\0")
    .flatMap((entry) => entry.slice(3) || [])
    .sort();
  for (const path of paths) rmSync(join(to, path), { recursive: true, force: true });
  for (const path of paths) {
    if (isPlain(from, path)) cpSync(join(from, path), join(to, path), { verbatimSymlinks: true });
  }
}

/** A file or a link, with only real folders above it. A folder that git lists is another repository. */
function isPlain(root: string, path: string): boolean {
  const above = dirname(join(root, path));
  try {
    return !lstatSync(join(root, path)).isDirectory() && realpathSync.native(above) === above;
  } catch {
    return false; // It was deleted.
  }
}
