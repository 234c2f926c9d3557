import type { ExecFileException } from "node:child_process";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { within } from "./async.ts";
import type { Places } from "./places.ts";
import { findRepository, type Repository } from "./repository.ts";
import { readTextFile } from "./text/text-file.ts";

type GitOptions = {
  folder: string;
  env: Places["env"];
  timeoutMs?: number;
  signal?: AbortSignal;
};

/** `problem` is a clause such as `git is not installed`. */
type GitResult = { output: string } | { problem: string };

const TIME_LIMIT_MS = 5000;
const OUTPUT_LIMIT = 64 * 1024 * 1024;

const OVERRIDES = [
  "core.fsmonitor=",
  "core.hooksPath=/dev/null",
  "core.quotePath=false",
  "color.ui=false",
  "color.status=false",
  "color.diff=false",
  "commit.gpgSign=false",
  "gc.auto=0",
  "log.showSignature=false",
  "maintenance.auto=false",
  "safe.bareRepository=explicit",
  "status.relativePaths=true",
  "submodule.recurse=false",
];

/** A submodule has a configuration of its own, so git is kept from working inside one. */
const DIFF_FLAGS = ["--no-ext-diff", "--no-textconv", "--ignore-submodules=dirty", "--submodule=short"];
const SAFE_FLAGS: Record<string, string[]> = {
  status: ["--ignore-submodules=dirty"],
  diff: DIFF_FLAGS,
  log: DIFF_FLAGS,
  show: DIFF_FLAGS,
};

/** Set when weft runs from a git hook. They would point git at another repository than `folder`'s. */
const REDIRECTING_VARIABLES = /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|PREFIX|CONFIG)$/;

/**
 * Runs a local git command, with every program that the repository's configuration names turned off: a folder unpacked
 * from an archive brings its own `.git/config`, which cannot be trusted. It never rejects.
 */
export async function runGit(args: readonly string[], options: GitOptions): Promise<GitResult> {
  const repository = findRepository(options.folder);
  if (!repository) return { problem: `${options.folder} is not in a git repository` };
  const deadline = Date.now() + (options.timeoutMs ?? TIME_LIMIT_MS);
  const overrides = [...OVERRIDES];
  if (mayNamePrograms(repository)) {
    const listKeys = ["config", "--list", "--show-scope", "--name-only", "-z"];
    const listed = await launch(listKeys, repository, options, deadline);
    if ("problem" in listed) return listed;
    const drivers = repositoryDrivers(listed.output);
    if (drivers.some((driver) => driver.includes("="))) {
      return { problem: "the repository configures a program that cannot be turned off" };
    }
    overrides.push(...drivers.flatMap(disablingSettings));
  }
  const [command = "", ...rest] = args;
  const settings = overrides.flatMap((override) => ["-c", override]);
  return launch([...settings, command, ...(SAFE_FLAGS[command] ?? []), ...rest], repository, options, deadline);
}

/** Most configurations have no filter, hook or include. Checking the text saves running `git config` at each start. */
function mayNamePrograms({ gitFolder, commonFolder }: Repository): boolean {
  return [join(commonFolder, "config"), join(gitFolder, "config.worktree")].some((path) => {
    const file = readTextFile(path);
    return file && ("problem" in file || file.cut || /\[\s*(filter|hook|include)/i.test(file.text));
  });
}

/** The repository's `filter.NAME` and `hook.NAME` sections, from a list of scopes and keys. Global ones are trusted. */
function repositoryDrivers(list: string): string[] {
  const fields = list.split("\0");
  const keys = fields.filter((_, index) => index % 2 === 1 && /^(local|worktree)$/.test(fields[index - 1] ?? ""));
  return [...new Set(keys.flatMap((key) => /^((?:filter|hook)\..*)\.[^.]+$/s.exec(key)?.[1] ?? []))];
}

function disablingSettings(driver: string): string[] {
  const settings = driver.startsWith("hook.") ? ["enabled=false"] : ["clean=", "smudge=", "process=", "required=false"];
  return settings.map((setting) => `${driver}.${setting}`);
}

async function launch(args: string[], { root }: Repository, options: GitOptions, deadline: number): Promise<GitResult> {
  const { execFile } = process.getBuiltinModule("node:child_process");
  const { folder, signal } = options;
  const inherited = Object.entries(options.env).filter(([name]) => !REDIRECTING_VARIABLES.test(name));
  const env = {
    ...Object.fromEntries(inherited),
    // A partial clone would fetch missing objects, through whatever transport its configuration names.
    GIT_ALLOW_PROTOCOL: "none",
    GIT_NO_LAZY_FETCH: "1",
    GIT_CEILING_DIRECTORIES: dirname(root),
    GIT_EDITOR: ":",
    GIT_TERMINAL_PROMPT: "0",
    LC_ALL: "C",
  };
  // Started in the repository, Windows or a PATH with "." in it could run a `git` that the repository brought.
  const settings = { cwd: dirname(process.execPath), env, maxBuffer: OUTPUT_LIMIT, signal, windowsHide: true };
  const running = promisify(execFile)("git", ["-C", folder, "--no-pager", "--no-optional-locks", ...args], settings);
  running.child.stdin?.end();
  let result: GitResult = { problem: "git took too long" };
  const finished = running.then(
    ({ stdout }) => (result = { output: stdout }),
    (error) => (result = { problem: problemOf(error) }),
  );
  await within(Math.max(1, deadline - Date.now()), finished);
  running.child.kill("SIGKILL");
  for (const stream of running.child.stdio) stream?.destroy();
  return result;
}

export function problemOf({ code = null, message, stderr = "" }: ExecFileException): string {
  if (code === "ENOENT") return "git is not installed";
  if (code === "ERR_CHILD_PROCESS_STDIO_MAXBUFFER") return "git printed more than 64 MB";
  if (typeof code === "string") return `git failed: ${message}`;
  return `git failed: ${/^(?:fatal|error): (.*)/m.exec(stderr)?.[1] ?? `exit status ${code}`}`;
}
