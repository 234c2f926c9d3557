import { cpSync, lstatSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import picomatch from "picomatch";
import type { Task } from "../suite/suite.ts";
import { clearPath, filesUnder } from "./tree.ts";

const TESTS = [
  "**/{test,tests,spec,__tests__}/**",
  "**/{test,tests,check,conftest}.*",
  "**/{test_*,*_test.*,*_spec.*,*.test.*,*.spec.*}",
  "**/{vitest,jest}.config.*",
  "**/pytest.ini",
];

/** The files that say what a check such as `npm test` runs. */
const RUNNERS: [RegExp, string][] = [
  [/\b(npm|npx|pnpm|yarn|bun)\b/, "{package.json,.npmrc}"],
  [/\bmake\b/, "{Makefile,makefile,GNUmakefile}"],
  [/\b(pytest|tox)\b/, "{pyproject.toml,setup.cfg,tox.ini}"],
];

/** A line of the check that only runs a script. That script is part of the check, so it is protected too. */
const SCRIPT = /^(?:(?:bash|sh|node|python3?|ruby) (?:\.\/)?|\.\/)(\w[\w./-]*)$/gm;

function defaultGlobs(check: string): string[] {
  const scripts = [...check.matchAll(SCRIPT)].flatMap(([, path]) => path ?? []);
  return [...TESTS, ...scripts, ...RUNNERS.flatMap(([use, glob]) => (use.test(check) ? [glob] : []))];
}

/**
 * Backs up the files that the check depends on. The returned function restores them, removes any that were added among
 * them, and returns the paths that had changed.
 */
export function protect(task: Task, workspace: string, backup: string): () => string[] {
  const globs = (task.protect ?? defaultGlobs(task.check)).flatMap((glob) => [glob, `${glob.replace(/\/$/, "")}/**`]);
  const matches = picomatch(globs, { dot: true });
  const covered = (): string[] => filesUnder(workspace).filter((path) => matches(path));
  const saved = new Set(covered());
  const copy = (from: string, to: string, path: string): void =>
    cpSync(join(from, path), clearPath(to, path), { verbatimSymlinks: true });
  for (const path of saved) copy(workspace, backup, path);

  return () => {
    const now = new Set(covered());
    const added = [...now].filter((path) => !saved.has(path));
    const changed = [...saved].filter((path) => !now.has(path) || !isSame(join(workspace, path), join(backup, path)));
    for (const path of added) clearPath(workspace, path);
    for (const path of changed) copy(backup, workspace, path);
    return [...changed, ...added].sort();
  };
}

function isSame(path: string, original: string): boolean {
  const [now, before] = [lstatSync(path), lstatSync(original)];
  if (now.mode !== before.mode || now.size !== before.size) return false;
  if (now.isSymbolicLink()) return readlinkSync(path) === readlinkSync(original);
  return readFileSync(path).equals(readFileSync(original));
}
