import { join } from "node:path";
import { expect, test } from "vitest";
import { findShell, fromShellPath } from "../../../src/host/process/shell.ts";
import { scratch } from "../../support/scratch.ts";

test("the bash on the PATH comes before the system's", () => {
  const root = scratch({ "brew/bash": "" });
  expect(findShell({ PATH: join(root, "brew") }, "darwin")).toBe(join(root, "brew", "bash"));
});

test("on Windows it is Git's bash and never WSL's, or an error that says what to install", () => {
  const root = scratch({ "System32/bash.exe": "", "Git/cmd/git.exe": "", "Git/bin/bash.exe": "" });
  const bash = join(root, "Git", "bin", "bash.exe");
  expect(findShell({ Path: join(root, "Git", "cmd") }, "win32")).toBe(bash);
  expect(findShell({ Path: join(root, "System32"), ProgramFiles: root }, "win32")).toBe(bash);
  expect(() => findShell({ Path: join(root, "System32") }, "win32")).toThrow("Install Git for Windows");
});

test("a path as Git's bash prints it names a drive, on Windows only", () => {
  expect(["/c/a/b", "/d", "/cd/a"].map((path) => fromShellPath(path, "win32"))).toEqual(["C:/a/b", "D:/", "/cd/a"]);
  expect(fromShellPath("/c/a", "linux")).toBe("/c/a");
});
