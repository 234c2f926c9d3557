import { dirname, join } from "node:path";
import { findRepository, type Repository } from "./repository.ts";
import { errorCode, readTextFile } from "./text/text-file.ts";

export type GitOptions = {
  folder: string;
  env: Readonly<Record<string, string | undefined>>;
  /** By default, 5 seconds. */
  timeoutMs?: number;
  signal?: AbortSignal;
};

/** `problem` is a clause such as `git is not installed`. */
export type GitResult = { output: string } | { problem: string };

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
 * Runs a local git command, `args[0]`, without any program that the repository's configuration names: a folder that
 * was unpacked from an archive brings its own `.git/config`. It never rejects.
 */
export async function runGit(args: readonly string[], options: GitOptions): Promise<GitResult> {
  const repository = findRepository(options.folder);
  if (!repository) return { problem: `${options.folder} is not in a git repository` };
  const deadline = Date.now() + (options.timeoutMs ?? TIME_LIMIT_MS);
  const overrides = [...OVERRIDES];
  if (mayNamePrograms(repository)) {
    const listed = await launch(
      ["config", "--list", "--show-scope", "--name-only", "-z"],
      repository,
      options,
      deadline,
    );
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

/** Most configurations plainly name no driver, which saves a process at every start. */
function mayNamePrograms({ gitFolder, commonFolder }: Repository): boolean {
  return [join(commonFolder, "config"), join(gitFolder, "config.worktree")].some((path) => {
    const file = readTextFile(path);
    return file && ("problem" in file || file.cut || /\[\s*(filter|hook|include)/i.test(file.text));
  });
}

/** `filter.NAME` and `hook.NAME`, from a list in which scopes and keys alternate. The user's own stay on. */
function repositoryDrivers(list: string): string[] {
  const fields = list.split("\0");
  const keys = fields.filter((_, index) => index % 2 === 1 && /^(local|worktree)$/.test(fields[index - 1] ?? ""));
  return [...new Set(keys.flatMap((key) => /^((?:filter|hook)\..*)\.[^.]+$/s.exec(key)?.[1] ?? []))];
}

function disablingSettings(driver: string): string[] {
  const settings = driver.startsWith("hook.") ? ["enabled=false"] : ["clean=", "smudge=", "process=", "required=false"];
  return settings.map((setting) => `${driver}.${setting}`);
}

function launch(args: string[], repository: Repository, options: GitOptions, deadline: number): Promise<GitResult> {
  const { spawn } = process.getBuiltinModule("node:child_process");
  const inherited = Object.entries(options.env).filter(([name]) => !REDIRECTING_VARIABLES.test(name));
  const child = spawn("git", ["-C", options.folder, "--no-pager", "--no-optional-locks", ...args], {
    // Windows, and a PATH with "." in it, would otherwise find a `git` that the repository brought.
    cwd: dirname(process.execPath),
    env: {
      ...Object.fromEntries(inherited),
      // A partial clone fetches missing objects, through whatever transport it configures.
      GIT_ALLOW_PROTOCOL: "none",
      GIT_NO_LAZY_FETCH: "1",
      GIT_CEILING_DIRECTORIES: dirname(repository.root),
      GIT_EDITOR: ":",
      GIT_TERMINAL_PROMPT: "0",
      LC_ALL: "C",
    },
    stdio: ["ignore", "pipe", "pipe"],
    signal: options.signal,
    windowsHide: true,
  });
  return new Promise((resolve) => {
    const output: Buffer[] = [];
    let bytes = 0;
    let complaint = "";
    // After a busy spell timers fire before waiting input is read, so that gets one more turn.
    const timer = setTimeout(
      () => setImmediate(finish, { problem: "git took too long" }),
      Math.max(1, deadline - Date.now()),
    );

    function finish(result: GitResult): void {
      clearTimeout(timer);
      child.kill("SIGKILL");
      child.stdout?.destroy();
      child.stderr?.destroy();
      resolve(result);
    }

    child.on("error", (error) => {
      finish({ problem: errorCode(error) === "ENOENT" ? "git is not installed" : `git failed: ${error.message}` });
    });
    child.stdout?.on("data", (chunk: Buffer) => {
      bytes += chunk.length;
      if (bytes > OUTPUT_LIMIT) finish({ problem: "git printed more than 64 MB" });
      else output.push(chunk);
    });
    child.stderr?.on("data", (chunk: Buffer) => {
      if (complaint.length < 2000) complaint += chunk.toString();
    });
    child.on("close", (code) => {
      if (code === 0) return finish({ output: Buffer.concat(output).toString() });
      const cause = /^(?:fatal|error): (.*)/m.exec(complaint)?.[1] ?? `exit status ${code}`;
      finish({ problem: `git failed: ${cause}` });
    });
  });
}
