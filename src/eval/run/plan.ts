import { jsonDigest } from "../../host/digest.ts";
import { UsageError } from "../../parse/parse.ts";
import { grouped } from "../../text/strings.ts";
import type { EvalRun, Trial } from "../results/results.ts";
import type { Task } from "../suite/suite.ts";

/** `index` counts from 1. */
export type Shard = { index: number; count: number };

export type Job<V> = { id: Pick<Trial, "task" | "variant" | "repeat" | "inputs" | "server">; task: Task; variant: V };

const MOST_TRIALS = 100_000;

/**
 * A shard's trials, in the order to run them. A task's variants run together, so that they share a machine and a run
 * that stops early is still balanced. They take turns to go first, since the first finds the cache cold.
 */
export function planJobs<V extends EvalRun["variants"][number] & { baseUrl?: string }>(
  tasks: readonly Task[],
  variants: readonly V[],
  repeats: number,
  { index, count }: Shard = { index: 1, count: 1 },
): Job<V>[] {
  if (tasks.length * variants.length * repeats > MOST_TRIALS)
    throw new UsageError(`A run has at most ${grouped(MOST_TRIALS)} trials. Use fewer repeats, variants or tasks`);
  const jobs: Job<V>[] = [];
  for (let repeat = 1; repeat <= repeats; repeat++) {
    for (const [position, task] of tasks.entries()) {
      if (((repeat - 1) * tasks.length + position) % count !== index - 1) continue;
      const first = (position + repeat - 1) % variants.length;
      for (const variant of [...variants.slice(first), ...variants.slice(0, first)]) {
        const inputs = jsonDigest([{ ...task, file: undefined, solution: undefined }, variant.settings]).slice(0, 16);
        const server = jsonDigest(variant.baseUrl ?? "").slice(0, 16);
        jobs.push({ id: { task: task.name, variant: variant.name, repeat, inputs, server }, task, variant });
      }
    }
  }
  return jobs;
}
