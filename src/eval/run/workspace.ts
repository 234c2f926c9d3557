import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { cp, rmdir } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, dirname, isAbsolute, join, relative } from "node:path";
import { createSafety } from "../../app/safety/safety.ts";
import { withoutKeys } from "../../app/safety/text-filter.ts";
import { placesOf } from "../../app/settings/places.ts";
import { isInside, realPath } from "../../host/paths.ts";
import type { Places } from "../../host/places.ts";
import { findRepository } from "../../host/repository.ts";
import { CREDENTIALS } from "../../permissions/paths.ts";
import type { Permissions } from "../../permissions/policy.ts";
import { sourceOf, type Task } from "../suite/suite.ts";
import { protect } from "./protect.ts";
import { runScript, type ScriptResult } from "./shell.ts";
import { emptyFolder, writeFiles } from "./tree.ts";

export type WorkspaceOptions = {
  /** The user's own. */
  places: Places;
  /** A scratch folder, whose content is replaced. */
  folder: string;
  /** Paths that no tool may read, beside the task's file and the user's credentials. */
  hidden: readonly string[];
  sandbox: boolean;
  signal: AbortSignal;
  onNotice(text: string): void;
};

/** `restored` are the protected files that had been changed. */
type CheckResult = ScriptResult & { restored: string[] };

/** A task's repository in a scratch copy, with a scratch home. */
type TrialWorkspace = { places: Places; check(answer: string): Promise<CheckResult> };

/** These point at the user's own files or repository, so a trial does not get them. */
const USER_VARIABLES = /^(WEFT_HOME|PI_CODING_AGENT_DIR|XDG_\w+_HOME|GIT_\w+|BASH_ENV|ENV)$/;
/** Version managers find their toolchains through the home folder, unless they are told. */
const TOOLCHAINS = { RUSTUP_HOME: ".rustup", PYENV_ROOT: ".pyenv", ASDF_DATA_DIR: ".asdf", VOLTA_HOME: ".volta" };
const GIT_CONFIG = "[user]\nname = weft\nemail = weft@localhost\n[init]\ndefaultBranch = main\n";
const CHECK_SECONDS = 300;

/** Gives `work` a temporary folder, and removes it afterwards. */
export async function withScratch<T>({ env }: Places, work: (folder: string) => Promise<T>): Promise<T> {
  const scratch = realpathSync(mkdtempSync(join(env.TMPDIR || tmpdir(), "weft-eval-")));
  try {
    return await work(scratch);
  } finally {
    // A failure to clean up is ignored, so that the run's report is not lost.
    await emptyFolder(scratch)
      .then(() => rmdir(scratch))
      .catch(() => {});
  }
}

/** It throws if the repository cannot be copied or the task's setup fails. */
export async function openWorkspace(task: Task, options: WorkspaceOptions): Promise<TrialWorkspace> {
  const { folder, signal, sandbox, onNotice } = options;
  const [workspace, home] = [join(folder, "repo"), join(folder, "home")];
  await emptyFolder(folder);
  for (const path of [workspace, join(home, ".weft")]) mkdirSync(path, { recursive: true });
  const deny = [task.file, ...options.hidden, ...credentialsOf(options.places)].map((path) => `read(${path})`);
  writeFiles(home, { ".gitconfig": GIT_CONFIG, ".weft/settings.json": JSON.stringify({ permissions: { deny } }) });
  const places = placesOf({ workspace, env: scratchEnvironment(options.places, home) });

  async function runOrThrow(what: string, script: string, env = places.env): Promise<void> {
    const { ok, output } = await runScript(script, { workspace, env }, { signal });
    if (!ok) throw new Error(`${what} failed${output ? `: ${output}` : ""}`);
  }

  const source = sourceOf(task);
  // The task's file holds its solution and may lie inside the repository, so it is left out of the copy.
  const taskFile = realPath(task.file);
  if (source && isAbsolute(source) && !task.commit) {
    await cp(realPath(source), workspace, {
      recursive: true,
      verbatimSymlinks: true,
      filter: (path) => basename(path) !== ".git" && path !== taskFile && !options.hidden.includes(path),
    });
  } else if (source) {
    // The history is removed, since a later commit may hold the solution. Cloning uses the user's own git login.
    const script = `git clone -q --no-checkout -- "$SOURCE" .; git checkout -q --detach "$COMMIT" --; rm -rf .git`;
    const own = Object.entries(options.places.env).filter(([name]) => !/^GIT_(DIR|WORK_TREE|INDEX_FILE)$/.test(name));
    const env = { ...Object.fromEntries(own), SOURCE: source, COMMIT: task.commit ?? "HEAD" };
    await runOrThrow(`Copying ${source}`, script, env);
    const root = findRepository(dirname(taskFile))?.root;
    const copy = root && realPath(join(workspace, relative(root, taskFile)));
    if (copy && isInside(workspace, copy)) rmSync(copy, { force: true });
  }
  writeFiles(workspace, task.files);
  await runOrThrow("git init", "git init -q");
  if (task.setup) await runOrThrow("The task's setup", task.setup);
  await runOrThrow("The first commit", "git add -A; git commit -q --no-verify --allow-empty -m Start");
  const restore = protect(task, workspace, join(folder, "protected"));

  async function check(answer: string): Promise<CheckResult> {
    const restored = restore();
    writeFiles(workspace, task.checkFiles);
    const ANSWER = join(folder, "answer.txt");
    writeFileSync(ANSWER, answer);
    // The check runs code that the model wrote, so it is confined as the model's own commands were.
    const policy: Permissions = {
      approval: "never",
      readOnly: false,
      sandbox,
      allowOutsideWorkspace: false,
      rules: { allow: [], ask: [], deny },
      allowedHosts: [],
      writablePaths: [],
    };
    const safety = createSafety({
      places,
      policy: () => policy,
      approve: () => undefined,
      readable: () => [],
      onNotice,
    });
    try {
      const how = { signal, wrap: safety.wrap, seconds: Math.max(CHECK_SECONDS, task.timeout ?? 0) };
      return { ...(await runScript(task.check, { workspace, env: { ...places.env, ANSWER } }, how)), restored };
    } finally {
      await safety.close();
    }
  }
  return { places, check };
}

/** The user's real credentials need deny rules, since the built-in guard now looks in the scratch home. */
function credentialsOf({ userHome, weftHome, piHome }: Places): string[] {
  return [...CREDENTIALS.map((name) => join(userHome, name)), weftHome, piHome];
}

function scratchEnvironment(user: Places, home: string): Places["env"] {
  const kept = Object.entries(withoutKeys(user).env).filter(([name]) => !USER_VARIABLES.test(name));
  const toolchains = Object.entries(TOOLCHAINS).map(([name, folder]) => [name, join(user.userHome, folder)]);
  const env = Object.fromEntries([...toolchains, ...kept]);
  return { ...env, HOME: home, USERPROFILE: home, PYTHONDONTWRITEBYTECODE: "1" };
}
