import type { SimpleCommand } from "./shell/analyse.ts";
import { byProgram, type CommandPattern, matchesPattern } from "./shell/patterns.ts";
import { normalised, textsOf } from "./shell/wrappers.ts";

// What a command's words show that it needs of the sandbox.

/** They need credentials, a Unix socket, privileges, or git's config. */
export const needsOutside = anyPartLike([
  "git push|send-email",
  "git lfs|subtree push",
  "git branch -u|--set-upstream-to|--unset-upstream",
  "git commit|merge -S|--gpg-sign",
  "git tag -s|--sign",
  "gh|glab pr|mr|issue|release|repo|gist|secret|workflow|run|auth|api !--help",
  "ssh|scp|sftp !-V",
  "docker|podman|docker-compose !--version|--help",
  "npm|pnpm|yarn|cargo publish !--dry-run",
  "twine upload",
  "sudo|doas",
]);

export const looksAtProcesses = anyPartLike(["ps|pgrep|pidof|pkill|killall|kill|lsof|fuser|top"]);

const runsBuildTool = anyPartLike([
  "npm|npx|pnpm|yarn|bun|deno|tsc|jest|tox|nox|uv|poetry|coverage|mypy|cargo|go|mvn|mvnw|gradle|gradlew|make|just|dotnet",
]);

/** Tests and builds write caches and output in the workspace as they go. */
export function testsOrBuilds(parts: SimpleCommand[]): boolean {
  const runsTests = (part: SimpleCommand): boolean => {
    const [program = "", script = ""] = textsOf(normalised(part.words));
    return /.test|test./.test(program) || (/^((ba)?sh|node|python[\d.]*)$/.test(program) && script.includes("test"));
  };
  return runsBuildTool(parts) || parts.some(runsTests);
}

const makesRepository = anyPartLike([
  "git clone|init",
  "gh repo clone",
  "npm|pnpm|yarn|bun create|init",
  "cargo|uv|poetry|dotnet|rails|ng new|init",
  "degit|cookiecutter",
]);

/** The folders in which a command may be about to make a repository: any operand of a part that makes one. */
export function repositoryNames(parts: SimpleCommand[]): string[] {
  return parts
    .filter((part) => makesRepository([part]) || /^create-/.test(normalised(part.words)[0]?.text ?? ""))
    .flatMap(({ words }) => [".", ...textsOf(words.slice(1).filter(({ kind }) => kind === "literal"))])
    .flatMap((word) => [word, word.replace(/(\.git)?\/?$/, "").replace(/.*[/:]/, "")])
    .filter((name) => name && !name.startsWith("-"));
}

function anyPartLike(list: CommandPattern[]): (parts: SimpleCommand[]) => boolean {
  const patterns = byProgram(list.map((pattern): [CommandPattern, true] => [pattern, true]));
  return (parts) =>
    parts.some(({ words }) => {
      const [name, ...args] = normalised(words);
      return patterns.get(name?.text ?? "")?.some(([terms]) => matchesPattern(terms, args, true));
    });
}
