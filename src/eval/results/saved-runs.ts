import { statSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { readTextFile } from "../../host/text/text-file.ts";
import { fromJson } from "../../parse/fields.ts";
import { isRecord, parse, UsageError } from "../../parse/parse.ts";
import { type EvalRun, RUN_VERSION, runSchema, type Trial, trialKey } from "./results.ts";

/** In a run's folder. */
export const REPORT_FILE = "report.json";

const MOST_MEGABYTES = 400;

/** `where` is a run's folder, or a file that `--json` printed. */
export function readRun(where: string): EvalRun {
  const path = statSync(where, { throwIfNoEntry: false })?.isDirectory() ? join(where, REPORT_FILE) : where;
  const refuse = (why: string): UsageError => new UsageError(`${path}: ${why}`);
  const notARun = "Name a run's folder, or what weft eval --json printed";
  const file = readTextFile(path, MOST_MEGABYTES * 1024 * 1024);
  if (!file) throw refuse(`there is no such file. ${notARun}`);
  if ("problem" in file) throw refuse(file.problem);
  if (file.cut) throw refuse(`it is over ${MOST_MEGABYTES} MB`);
  const value = fromJson(file.text);
  if (value === undefined) throw refuse(`it is not valid JSON. ${notARun}`);
  if (isRecord(value) && Number(value.version) > RUN_VERSION) throw refuse("a later weft wrote it. Upgrade weft");
  const parsed = parse(runSchema, value);
  if ("problems" in parsed) throw refuse(`${parsed.problems[0]?.message}. ${notARun}`);
  return parsed.value;
}

/** Joins shards or runs of one suite. It throws if a task or variant of the same name differs between them. */
export function mergeRuns(runs: readonly EvalRun[]): EvalRun {
  const suites = [...new Set(runs.map(({ suite }) => suite))];
  if (suites.length > 1) throw new UsageError(`These are runs of different suites: ${suites.join(", ")}`);
  const variants = new Map<string, EvalRun["variants"][number]>();
  for (const variant of runs.flatMap((run) => run.variants)) {
    if (!isDeepStrictEqual(variants.get(variant.name) ?? variant, variant))
      throw new UsageError(
        `The variant ${variant.name} has different settings in these runs. To compare them, use --baseline`,
      );
    variants.set(variant.name, variant);
  }
  const trials = new Map<string, Trial>();
  const inputs = new Map<string, string>();
  for (const trial of runs.flatMap((run) => run.trials)) {
    const pair = trialKey({ ...trial, repeat: 0 });
    if ((inputs.get(pair) ?? trial.inputs) !== trial.inputs)
      throw new UsageError(`The task ${trial.task} changed between these runs. Run every shard on the same suite`);
    if (!isDeepStrictEqual(trials.get(trialKey(trial)) ?? trial, trial))
      throw new UsageError(`${trial.task} (${trial.variant}) was run in two of these. To compare them, use --baseline`);
    inputs.set(pair, trial.inputs);
    trials.set(trialKey(trial), trial);
  }
  return {
    suite: suites.join(""),
    tasks: [...new Set(runs.flatMap(({ tasks }) => tasks))].sort(),
    variants: [...variants.values()],
    repeats: Math.max(...runs.map(({ repeats }) => repeats)),
    trials: [...trials.values()],
  };
}
