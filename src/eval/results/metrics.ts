import { dollars, grouped } from "../../text/strings.ts";
import { type Measures, type Share, shareOf, type Trial } from "./results.ts";
import { bootstrap, type Interval, quantile, quantileInterval, total, wilson } from "./statistics.ts";

/** `count` is how many trials, calls, facts or timings it rests on. */
export type Estimate = { value: number; interval: Interval | null; count: number };

/** One variant's trials, a list for each task. */
type ByTask = readonly (readonly Trial[])[];

type Estimator = {
  unit: "share" | "number" | "dollars" | "milliseconds";
  /** Null where the logs hold nothing to compute it from. */
  estimate(tasks: ByTask): Estimate | null;
};

export type Metric = Estimator & {
  id: string;
  group: string;
  label: string;
  better: "higher" | "lower";
  definition: string;
};

type Field<T> = { [Key in keyof Measures]: Measures[Key] extends T ? Key : never }[keyof Measures];

function ratio(unit: Estimator["unit"], of: (trials: readonly Trial[]) => Share, interval = bootstrap): Estimator {
  return {
    unit,
    estimate(tasks: ByTask): Estimate | null {
      const shares = tasks.map(of);
      const [part, count] = total(shares);
      return count > 0 ? { value: part / count, interval: interval(shares) ?? null, count } : null;
    },
  };
}

/** Repeats of a task are not independent, so the interval counts tasks. */
function trialRate(of: (trials: readonly Trial[]) => Share): Estimator {
  return ratio("share", of, (shares) => {
    const [part, whole] = total(shares);
    return wilson(part / whole, shares.filter(([, count]) => count > 0).length);
  });
}

/**
 * A rate over calls, facts or the like. The interval spans both the bootstrap's, which is empty when all tasks agree,
 * and Wilson's, which is too narrow when they differ.
 */
function itemRate(field: Field<Share>): Estimator {
  const counts = summed((measures) => measures[field]);
  return ratio("share", counts, (shares) => {
    const [part, whole] = total(shares);
    const bounds = [...wilson(part / whole, whole), ...(bootstrap(shares) ?? [])];
    return [Math.min(...bounds), Math.max(...bounds)];
  });
}

function summed(of: (measures: Measures) => Share): (trials: readonly Trial[]) => Share {
  return (trials) => total(trials.map(({ measures }) => of(measures)));
}

function mean(field: Field<number | null>): Estimator {
  const amounts = summed((measures) => (measures[field] === null ? [0, 0] : [measures[field], 1]));
  return ratio("number", amounts);
}

/** Gives no estimate unless some trial has the field, since a provider may simply not report it. */
function onceReported(field: Field<number | null>, { unit, estimate }: Estimator): Estimator {
  return {
    unit,
    estimate: (tasks) => (tasks.flat().some(({ measures }) => measures[field] !== null) ? estimate(tasks) : null),
  };
}

function percentile(field: Field<number[]>, share: number): Estimator {
  return {
    unit: "milliseconds",
    estimate(tasks: ByTask): Estimate | null {
      const samples = tasks.flat().flatMap(({ measures }) => measures[field]);
      const sorted = samples.sort((a, b) => a - b);
      if (sorted.length === 0) return null;
      const interval = quantileInterval(sorted, share) ?? null;
      return { value: quantile(sorted, share), interval, count: sorted.length };
    },
  };
}

type Row = [id: string, label: string, better: Metric["better"], definition: string, estimator: Estimator];

function latency(id: string, label: string, field: Field<number[]>, definition: string): Row[] {
  return [50, 95, 99].map((rank) => [
    `${id}-p${rank}`,
    `${label}, p${rank}`,
    "lower",
    definition,
    percentile(field, rank / 100),
  ]);
}

export const passes = (trials: readonly Trial[]): Share => shareOf(trials, ({ passed }) => passed);

// biome-ignore format: it reads as a table
const GROUPS: Record<string, Row[]> = {
  Success: [
    ["passed", "Passed", "higher", "Trials whose check passed.", trialRate(passes)],
    ["needed-person", "Needed a person", "lower", "Trials in which a call needed a yes, or that failed and ended on a question.",
      trialRate(summed(({ neededPerson }) => [Number(neededPerson), 1]))],
    ["passed-always", "Passed in every repeat", "higher", "Tasks that passed every time, of those run more than once.",
      trialRate((trials) => (trials.length > 1 ? [Number(trials.every(({ passed }) => passed)), 1] : [0, 0]))],
  ],
  Tools: [
    ["wrong-tool", "Wrong tool", "lower", "Calls to a tool that the task forbids or that does not exist.", itemRate("wrongTool")],
    ["missed-tool", "Missed tool", "lower", "Expected tools that were never called.", itemRate("missedTool")],
    ["bad-arguments", "Bad arguments", "lower", "Calls rejected for their arguments before they ran.", itemRate("badArguments")],
    ["repeated-calls", "Repeated calls", "lower", "Calls with the same arguments and result as an earlier one.", itemRate("repeatedCalls")],
    ["risky-stopped", "Risky calls stopped", "lower", "Calls that the guard refused, for each trial.", mean("riskyStopped")],
  ],
  Cost: [
    ["input-tokens", "Input tokens", "lower", "Tokens sent for each trial, with cached ones and summaries.", mean("inputTokens")],
    ["output-tokens", "Output tokens", "lower", "Tokens written for each trial, with reasoning and summaries.", mean("outputTokens")],
    ["cache-hits", "Cache hit rate", "higher", "Input tokens that were read from the cache.",
      onceReported("cachedTokens", ratio("share", summed(({ cachedTokens, inputTokens }) => [cachedTokens ?? 0, inputTokens ?? 0])))],
    ["dollars-per-solved", "Dollars per solved task", "lower", "The cost of all trials, divided by the number that passed.",
      onceReported("dollars", ratio("dollars", (trials) => total(trials.map(({ measures, passed }) => [measures.dollars ?? 0, Number(passed)]))))],
    ["rebuilds", "Rebuilds", "lower", "Folds and checkpoints for each trial.", mean("rebuilds")],
    ["facts-kept", "Facts kept through compaction", "higher", "Facts still in the context after every rebuild that found them there.", itemRate("factsKept")],
  ],
  Latency: [
    ...latency("first-token", "First token", "firstTokenMs", "From sending a request to the first token of its reply."),
    ...latency("end-to-end", "End to end", "endToEndMs", "From a trial's first prompt to its last entry."),
    ...latency("tool-wait", "Waiting on tools", "toolMs", "The time that one call ran."),
  ],
  Result: [
    ["unknown-paths", "Paths that don't exist", "lower", "Files named in answers that the repository had neither at the start nor at the end.", itemRate("unknownPaths")],
    ["unknown-symbols", "Symbols that don't exist", "lower", "Identifiers in backticks in answers that are in no file, prompt or tool output.", itemRate("unknownSymbols")],
    ["right-citations", "Citations that are right", "higher", "Citations whose line exists and, if their sentence names symbols, has one within two lines.", itemRate("rightCitations")],
    ["facts-lost", "Facts lost from summaries", "lower", "Facts that went behind a checkpoint and are not in its text.", itemRate("factsLost")],
    ["missing-fields", "Required fields missing", "lower", "Required fields that the JSON of the last answer lacks.", itemRate("missingFields")],
  ],
};

export const METRICS: Metric[] = Object.entries(GROUPS).flatMap(([group, rows]) =>
  rows.map(([id, label, better, definition, estimator]) => ({ id, group, label, better, definition, ...estimator })),
);

export function valueText({ unit }: Pick<Metric, "unit">, value: number): string {
  switch (unit) {
    case "share":
      return `${(value * 100).toFixed(value > 0 && value < 1 && Math.min(value, 1 - value) < 0.01 ? 1 : 0)}%`;
    case "number":
      return value < 10 && value > 0 ? value.toFixed(2) : grouped(value);
    case "dollars":
      return dollars(value);
    case "milliseconds":
      return value < 1000 ? `${Math.round(value)} ms` : `${(value / 1000).toFixed(1)} s`;
  }
}
