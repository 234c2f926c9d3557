import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { abbreviateHome, expandHome, pathFrom, realPath, shownPath } from "../../src/host/paths.ts";
import { scratch } from "../support/scratch.ts";

test.each([
  ["/repo/a/b.ts", "a/b.ts"],
  ["/repo", ""],
  ["/repo/..hidden", "..hidden"],
  ["/repo/a/../../x", undefined],
  ["/reposhop/x", undefined],
])("%s from /repo is %s", (path, expected) => {
  expect(pathFrom("/repo/", path)).toBe(expected);
  expect(shownPath(path, { workspace: "/repo" })).toBe(expected === "" ? "." : (expected ?? path));
});

test("only a tilde that stands alone at the start is the home folder", () => {
  expect(["~", "~/a", "~a", "a/~"].map((path) => expandHome(path, "/h$&"))).toEqual(["/h$&", "/h$&/a", "~a", "a/~"]);
  expect(["/home/a", "/homes/a"].map((path) => abbreviateHome(path, "/home"))).toEqual(["~/a", "/homes/a"]);
});

test("a path has a real form though it dangles, loops or lies under a file", () => {
  const root = scratch({ file: "" });
  symlinkSync("later/x", join(root, "dangling"));
  symlinkSync("loop", join(root, "loop"));
  const real = ["dangling", "loop", "file/x"].map((name) => realPath(join(root, name)));
  expect(real).toEqual(["later/x", "loop", "file/x"].map((name) => join(root, name)));
});
