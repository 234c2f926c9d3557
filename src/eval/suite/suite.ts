import { existsSync, readdirSync, statSync } from "node:fs";
import { basename, dirname, extname, isAbsolute, join, resolve } from "node:path";
import * as z from "zod/mini";
import { BUILT_IN_TOOLS } from "../../app/session/profile.ts";
import { packageRoot } from "../../host/paths.ts";
import { UsageError } from "../../parse/parse.ts";
import { grouped } from "../../text/strings.ts";
import { suggestion } from "../../text/suggest.ts";
import { readYamlFile } from "./yaml-file.ts";

export const BUILT_IN_SUITE = "builtin";

const MOST_TASKS = 10_000;

const text = z.string().check(z.minLength(1));
const files = z.optional(z.record(z.string(), z.string()));
/** YAML reads an unquoted 8080 as a number. */
const literal = z.pipe(z.union([text, z.number()]), z.transform(String));
const toolNames = z.optional(z.array(text));

const taskFile = z.strictObject({
  repository: z.optional(text),
  commit: z.optional(text),
  files,
  setup: z.optional(text),
  prompts: z.array(text).check(z.minLength(1)),
  check: text,
  checkFiles: files,
  protect: z.optional(z.array(text)),
  solution: z.optional(text),
  tools: z.optional(z.strictObject({ expected: toolNames, forbidden: toolNames })),
  facts: z.optional(z.array(literal)),
  fields: z.optional(z.array(text)),
  window: z.optional(z.int().check(z.gte(2048))),
  timeout: z.optional(z.number().check(z.positive(), z.lte(86_400))),
});

export type TaskFile = z.infer<typeof taskFile>;

/** `name` is the file's name without its extension, and `file` is its absolute path. */
export type Task = TaskFile & { name: string; file: string };

export type Suite = { name: string; tasks: Task[] };

/** `where` is a folder of task files, one task file, or the name of the built-in suite. */
export function readSuite(where: string, from: string): Suite {
  const named = resolve(from, where);
  const isBuiltIn = where === BUILT_IN_SUITE && !existsSync(named);
  const path = isBuiltIn ? join(packageRoot(), "evals") : named;
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats)
    throw new UsageError(`There is no suite at ${path}. Name a folder of tasks, a task, or ${BUILT_IN_SUITE}`);
  if (!stats.isDirectory()) return { name: stem(path), tasks: [readTask(path)] };
  const names = readdirSync(path).filter((name) => /^[^._].*\.ya?ml$/i.test(name));
  if (names.length === 0) throw new UsageError(`${path} holds no .yaml file. Start one with weft eval add SESSION`);
  if (names.length > MOST_TASKS) throw new UsageError(`${path} holds over ${grouped(MOST_TASKS)} tasks. Split it`);
  const tasks = new Map<string, Task>();
  for (const name of names.sort()) {
    if (tasks.has(stem(name))) throw new UsageError(`${path} holds two tasks named ${stem(name)}. Rename one`);
    tasks.set(stem(name), readTask(join(path, name)));
  }
  return { name: isBuiltIn ? BUILT_IN_SUITE : basename(path), tasks: [...tasks.values()] };
}

function stem(path: string): string {
  return basename(path, extname(path));
}

function readTask(file: string): Task {
  const task = readYamlFile(file, taskFile, [...Object.keys(taskFile.shape), "expected", "forbidden"]);
  const fault = faultIn(task, file);
  if (fault) throw new UsageError(`${file}: ${fault}`);
  return { ...task, name: stem(file), file };
}

function faultIn(task: TaskFile, file: string): string | undefined {
  const outside = Object.keys({ ...task.files, ...task.checkFiles }).find(
    (path) => isAbsolute(path) || path.split(/[\\/]/).some((part) => /^(|\.\.|\.git)$/i.test(part)),
  );
  if (outside !== undefined) return `"${outside}" must be the path of a file inside the repository`;
  const { expected = [], forbidden = [] } = task.tools ?? {};
  const tool = [...expected, ...forbidden].flatMap(choicesIn).find((name) => !BUILT_IN_TOOLS.includes(name));
  if (tool !== undefined) return `there is no tool "${tool}".${suggestion(tool, BUILT_IN_TOOLS)}`;
  if (task.commit && !task.repository) return "commit needs a repository to take it from";
  const source = sourceOf({ ...task, file });
  if (source && isAbsolute(source) && !statSync(source, { throwIfNoEntry: false })?.isDirectory())
    return `the repository ${source} is not a folder. Its path starts from the task's own folder`;
  return undefined;
}

/** The absolute folder or the git address that a task's repository is copied from. */
export function sourceOf({ repository, file }: Pick<Task, "repository" | "file">): string | undefined {
  if (!repository) return undefined;
  return /^([a-z+]+:\/\/|[\w.-]+@[\w.-]+:)/.test(repository) ? repository : resolve(dirname(file), repository);
}

/** The tools that `edit|write` stands for. `edit` covers `apply_patch`, which some models are offered in its place. */
export function choicesIn(tools: string): string[] {
  return tools.split("|").flatMap((name) => (name.trim() === "edit" ? ["edit", "apply_patch"] : [name.trim()]));
}
