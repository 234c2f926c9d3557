import { chmodSync, readdirSync, readFileSync, watch } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { diskFiles } from "../../src/host/files.ts";
import { scratch } from "../support/scratch.ts";

test("in a repository, a file's draft is made in git's own folder and does not stay there", async () => {
  const root = scratch({ ".git/HEAD": "", "src/a.ts": "old" });
  const made: string[] = [];
  const watcher = watch(join(root, ".git"), (_, name) => made.push(name ?? ""));
  onTestFinished(() => watcher.close());
  await expect
    .poll(() => diskFiles.write(join(root, "src/a.ts"), Buffer.from("new")).then(() => made.join()), {
      timeout: 20_000,
    })
    .toContain(".weft-");
  expect([readFileSync(join(root, "src/a.ts"), "utf8"), readdirSync(join(root, ".git"))]).toEqual(["new", ["HEAD"]]);
});

test("a file is still written when git's folder is read-only or gone", async () => {
  const [locked, gone] = [scratch({ ".git/HEAD": "" }), scratch({ ".git": "gitdir: nowhere" })];
  chmodSync(join(locked, ".git"), 0o500);
  onTestFinished(() => chmodSync(join(locked, ".git"), 0o700));
  for (const root of [locked, gone]) {
    await diskFiles.write(join(root, "a.ts"), Buffer.from("new"));
    expect([readFileSync(join(root, "a.ts"), "utf8"), readdirSync(root).sort()]).toEqual(["new", [".git", "a.ts"]]);
  }
});
