import { execFileSync } from "node:child_process";

/** For a shell command that commits. */
export const GIT = "git -c user.name=Test -c user.email=test@example.com";

/** Makes `folder` a repository with all its files committed, and returns what runs git in it. */
export function commitAll(folder) {
  const identity = ["-c", "user.name=Tester", "-c", "user.email=test@example.com"];
  const git = (...args) =>
    execFileSync("git", [...identity, ...args], { cwd: folder, stdio: "pipe", encoding: "utf8" });
  git("init");
  git("add", ".");
  git("commit", "-m", "Start");
  return git;
}
