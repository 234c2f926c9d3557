import { type Estimate, METRICS } from "./metrics.ts";
import { type EvalRun, RUN_VERSION, type Trial } from "./results.ts";

/** A run with its metrics: what `--json` prints, and what a baseline or a merge reads back. */
export type EvalReport = EvalRun & {
  version: typeof RUN_VERSION;
  /** Trials of the plan that have no result. */
  missingTrials: number;
  /** By variant, then by metric. */
  metrics: Record<string, Record<string, Estimate | null>>;
};

/** The same trials give the same report, in whatever order and on however many machines they ran. */
export function reportOf(run: EvalRun): EvalReport {
  const { suite, tasks, variants, repeats } = run;
  const byVariant = variants.map(({ name }) => ({ name, byTask: [...trialsByTask(run, name).values()] }));
  const estimates = (byTask: Trial[][]): Record<string, Estimate | null> =>
    Object.fromEntries(METRICS.map(({ id, estimate }) => [id, estimate(byTask)]));
  const metrics = Object.fromEntries(byVariant.map(({ name, byTask }) => [name, estimates(byTask)]));
  const trials = byVariant.flatMap(({ byTask }) => byTask.flat());
  const missingTrials = tasks.length * variants.length * repeats - trials.length;
  return { version: RUN_VERSION, suite, tasks, variants, repeats, missingTrials, metrics, trials };
}

/** A variant's trials, in the plan's order. A task that has none is left out. */
export function trialsByTask({ tasks, trials }: EvalRun, variant: string): Map<string, Trial[]> {
  const groups = new Map(tasks.map((task): [string, Trial[]] => [task, []]));
  for (const trial of trials.toSorted((a, b) => a.repeat - b.repeat))
    if (trial.variant === variant) groups.get(trial.task)?.push(trial);
  return new Map([...groups].filter(([, { length }]) => length > 0));
}
