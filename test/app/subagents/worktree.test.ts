import { existsSync, readdirSync, readFileSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createWorktree } from "../../../src/app/subagents/worktree.ts";
import { placesWith } from "../../mcp/support.ts";
import { commitAll } from "../../support/repository.ts";
import { put } from "../../support/scratch.ts";

const { signal } = new AbortController();
const project = (files) =>
  placesWith(Object.fromEntries(Object.entries(files).map(([name, text]) => [`project/${name}`, text])), process.env);

test("a worktree starts as the checkout is now, and its patch holds only the child's changes, byte for byte", async () => {
  const places = project({ "a.txt": "1\n", "gone.txt": "x", "was/folder": "x", ".gitignore": "*.log\n" });
  const mine = (name) => join(places.workspace, name);
  const git = commitAll(places.workspace);
  git("config", "diff.noprefix", "true");
  put(mine("a.txt"), "1\r\n2\r\n");
  put(mine("新 staged.txt"), "new");
  git("add", "新 staged.txt");
  put(mine("deep/untracked.txt"), "u");
  put(mine("ignored.log"), "i");
  rmSync(mine("gone.txt"));
  rmSync(mine("was"), { recursive: true });
  put(mine("was"), "a file");
  symlinkSync("a.txt", mine("link"));
  const status = git("status", "--porcelain");

  const worktree = await createWorktree(places, signal);
  const patch = join(places.weftHome, "patches/a.patch");
  const its = (name) => join(worktree.workspace, name);
  const names = (folder) => readdirSync(folder).sort();
  expect(names(worktree.workspace)).toEqual(names(places.workspace).filter((name) => name !== "ignored.log"));
  expect([readFileSync(its("was"), "utf8"), readlinkSync(its("link"))]).toEqual(["a file", "a.txt"]);
  expect(await worktree.savePatch(patch)).toBeUndefined();

  const changes = { "a.txt": Buffer.from("1\r\n2\r\n\xd6\xd0\r\n", "latin1"), "b.bin": Buffer.from([0, 255, 1]) };
  for (const [name, bytes] of Object.entries(changes)) put(its(name), bytes);
  rmSync(its("deep/untracked.txt"));
  const summary = await worktree.savePatch(patch);
  await worktree.remove();
  expect(summary).toContain("3 files changed");
  expect(git("status", "--porcelain")).toBe(status);
  expect(git("worktree", "list").trim().split("\n")).toHaveLength(1);

  git("apply", patch);
  for (const [name, bytes] of Object.entries(changes)) expect(readFileSync(mine(name))).toEqual(bytes);
  expect(existsSync(mine("deep/untracked.txt"))).toBe(false);
});

test("a workspace below the repository's root is the same folder of the worktree", async () => {
  const places = project({ "app/a.txt": "1" });
  commitAll(places.workspace);
  const worktree = await createWorktree({ ...places, workspace: join(places.workspace, "app") }, signal);
  expect(readdirSync(worktree.workspace)).toEqual(["a.txt"]);
});

test("without a repository the error says what to do", async () => {
  await expect(createWorktree(project({}), signal)).rejects.toThrow("needs a git repository with a commit");
});
