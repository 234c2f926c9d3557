import { UsageError } from "../../parse/parse.ts";
import { suggestion } from "../../text/suggest.ts";
import { METRICS, type Metric, passes } from "./metrics.ts";
import { trialsByTask } from "./report.ts";
import type { EvalRun, Share, Trial } from "./results.ts";
import { exactPValue } from "./statistics.ts";

/** With a `tolerance`, the metric may worsen by that share. With none, by as much as chance explains. */
type Gate = { metric: Metric; tolerance?: number };

/** One metric of one variant against the baseline, over the tasks that both ran. A null value is missing. */
export type Comparison = {
  variant: string;
  metric: string;
  tasks: number;
  before: number | null;
  after: number | null;
  /** The tasks that got worse. */
  worse: string[];
  /** The p-value: how often chance alone would give a result this bad. */
  chance: number;
  /** A gate that cannot be judged does not pass. */
  verdict: "held" | "regressed" | "unknown";
};

const SIGNIFICANCE = 0.05;
const ROUNDING = 1e-9;

/** `passed`, or `input-tokens=10%`. */
export function parseGate(text: string): Gate {
  const [, id = text, percent] = /^([\w-]+)=(\d+(?:\.\d+)?)%?$/.exec(text) ?? [];
  const metric = METRICS.find((known) => known.id === id);
  if (metric) return { metric, tolerance: percent === undefined ? undefined : Number(percent) / 100 };
  const ids = METRICS.map((known) => known.id);
  throw new UsageError(
    `--gate takes METRIC or METRIC=N%, not "${text}".${suggestion(id, ids) || ` The metrics are ${ids.join(", ")}`}`,
  );
}

/** Compares each variant with the baseline's variant of the same name, or with its only one. */
export function compareRuns(baseline: EvalRun, run: EvalRun, gates: readonly Gate[]): Comparison[] {
  const [only, second] = baseline.variants;
  return run.variants.flatMap(({ name }) => {
    const earlier = trialsByTask(baseline, only && !second ? only.name : name);
    const pairs = [...trialsByTask(run, name)].flatMap(([task, after]) => {
      const before = earlier.get(task);
      return before ? [{ task, before, after }] : [];
    });
    return gates.map((gate) => ({ variant: name, ...compare(pairs, gate) }));
  });
}

type Pair = { task: string; before: Trial[]; after: Trial[] };

function compare(pairs: readonly Pair[], { metric, tolerance }: Gate): Omit<Comparison, "variant"> {
  const value = (side: "before" | "after", among = pairs): number | null =>
    metric.estimate(among.map((pair) => pair[side]))?.value ?? null;
  const worsening = (from: number | null, to: number | null): number =>
    from === null || to === null ? 0 : metric.better === "higher" ? from - to : to - from;
  const changes = pairs.map((pair) => ({ ...pair, by: worsening(value("before", [pair]), value("after", [pair])) }));
  const chance = exactPValue(
    changes.map(({ before, after, by }): { before: Share; after: Share } =>
      metric.id === "passed"
        ? { before: passes(before), after: passes(after) }
        : { before: [Number(by > 0), 1], after: [Number(by < 0), 1] },
    ),
  );
  const [before, after] = [value("before"), value("after")];
  const allowed = (tolerance ?? 0) * (metric.unit === "share" ? 1 : (before ?? 0));
  const regressed =
    worsening(before, after) > allowed + ROUNDING && (tolerance !== undefined || chance < SIGNIFICANCE - ROUNDING);
  return {
    metric: metric.id,
    tasks: pairs.length,
    before,
    after,
    worse: changes.filter(({ by }) => by > 0).map(({ task }) => task),
    chance,
    verdict: before === null || after === null ? "unknown" : regressed ? "regressed" : "held",
  };
}
