import * as z from "zod/mini";

// The stored format of a run. Released versions have written it, so add only optional fields, or raise the version.

export const RUN_VERSION = 1;

const amount = z.number().check(z.gte(0));
/** `[part, whole]`. With a whole of 0 there was nothing to measure. */
const share = z.tuple([amount, amount]);

/** What one trial's log says. Null is unknown. */
const measures = z.object({
  neededPerson: z.boolean(),
  requests: amount,
  rebuilds: amount,
  wrongTool: share,
  missedTool: share,
  badArguments: share,
  repeatedCalls: share,
  riskyStopped: amount,
  inputTokens: z.nullable(amount),
  outputTokens: z.nullable(amount),
  /** Null if the provider reported neither a read nor a write. */
  cachedTokens: z.nullable(amount),
  dollars: z.nullable(amount),
  factsKept: share,
  factsLost: share,
  firstTokenMs: z.array(amount),
  endToEndMs: z.array(amount),
  toolMs: z.array(amount),
  unknownPaths: share,
  unknownSymbols: share,
  rightCitations: share,
  missingFields: share,
});

/** One task, run once under one variant. */
export const trialSchema = z.object({
  task: z.string(),
  variant: z.string(),
  repeat: z.int(),
  /** A digest of the task and the variant's settings. A saved trial is reused only if it is unchanged. */
  inputs: z.string(),
  /** A digest of the base URL. It is apart from `inputs`, since each shard may have a server of its own. */
  server: z.optional(z.string()),
  passed: z.boolean(),
  /** Why each prompt's turn ended. */
  stops: z.array(z.string()),
  answer: z.string(),
  checkOutput: z.string(),
  restored: z.array(z.string()),
  /** The session's file, from the run's folder. */
  session: z.optional(z.string()),
  measures,
});

export const runSchema = z.object({
  suite: z.string(),
  tasks: z.array(z.string()),
  variants: z.array(z.object({ name: z.string(), settings: z.record(z.string(), z.unknown()) })),
  repeats: z.int().check(z.positive()),
  trials: z.array(trialSchema),
});

export type Share = z.infer<typeof share>;
export type Measures = z.infer<typeof measures>;
export type Trial = z.infer<typeof trialSchema>;

/** `tasks`, `variants` and `repeats` are the whole plan, of which `trials` may be a part. */
export type EvalRun = z.infer<typeof runSchema>;

export function trialKey({ task, variant, repeat }: Pick<Trial, "task" | "variant" | "repeat">): string {
  return JSON.stringify([task, variant, repeat]);
}

export function shareOf<T>(items: readonly T[], holds: (item: T) => unknown): Share {
  return [items.filter(holds).length, items.length];
}
