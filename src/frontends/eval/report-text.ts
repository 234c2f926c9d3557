import type { Comparison } from "../../eval/results/gate.ts";
import { type Estimate, METRICS, type Metric, valueText } from "../../eval/results/metrics.ts";
import { type EvalReport, trialsByTask } from "../../eval/results/report.ts";
import type { Trial } from "../../eval/results/results.ts";
import { counted } from "../../text/strings.ts";
import { table } from "../../text/table.ts";

export const MISSING = "missing";
export const LEGEND = `In brackets: the 95% interval, where there is enough data. "${MISSING}": the logs hold nothing to compute it from.`;

export function reportText(report: EvalReport, comparisons: readonly Comparison[]): string {
  const names = report.variants.map(({ name }) => name);
  const byTask = names.map((name) => trialsByTask(report, name));
  const tasks = report.tasks
    .filter((task) => byTask.some((trials) => trials.has(task)))
    .map((task) => [`  ${task}`, ...byTask.map((trials) => passesText(trials.get(task) ?? []))]);
  const metrics = METRICS.flatMap((metric, index) => [
    ...(metric.group === METRICS[index - 1]?.group ? [] : [[], [metric.group, ...(index === 0 ? names : [])]]),
    [`  ${metric.label}`, ...names.map((name) => estimateText(metric, report.metrics[name]?.[metric.id]))],
  ]);
  const against = comparisons.map(comparisonText).join("\n");
  return [headline(report), table([["Tasks", ...names], ...tasks, ...metrics]), LEGEND, against]
    .filter(Boolean)
    .join("\n\n");
}

export function headline({ suite, tasks, variants, repeats, missingTrials }: EvalReport): string {
  const models = [...new Set(variants.map(({ settings }) => settings.model))].join(", ");
  const plan = [counted(tasks.length, "task"), counted(variants.length, "variant"), counted(repeats, "repeat")];
  const lacking = missingTrials > 0 ? ` No result for ${counted(missingTrials, "trial")}.` : "";
  return `${suite}: ${plan.join(", ")}, on ${models}.${lacking}`;
}

/** `passed`, `failed (time-limit)`, or `2 of 3` for repeats. */
export function passesText(trials: readonly Trial[]): string {
  const [first, second] = trials;
  if (!first) return MISSING;
  if (second) return `${trials.filter(({ passed }) => passed).length} of ${trials.length}`;
  const short = first.stops.findLast((reason) => reason !== "answered");
  return `${first.passed ? "passed" : "failed"}${short ? ` (${short})` : ""}`;
}

export function intervalText(metric: Metric, { interval }: Estimate): string {
  return interval ? `[${interval.map((bound) => valueText(metric, bound)).join(", ")}]` : "";
}

function estimateText(metric: Metric, estimate: Estimate | null | undefined): string {
  return estimate ? `${valueText(metric, estimate.value)} ${intervalText(metric, estimate)}` : MISSING;
}

export function comparisonText(comparison: Comparison): string {
  const { variant, metric: id, tasks, before, after, worse, chance, verdict } = comparison;
  const metric = METRICS.find((known) => known.id === id);
  if (!metric || before === null || after === null) {
    const why =
      tasks === 0
        ? "the baseline has none of this variant's tasks"
        : `it is missing from ${before === null ? "the baseline" : "this run"}`;
    return `Cannot judge ${id} of ${variant}: ${why}.`;
  }
  const change = `${id} of ${variant} went from ${valueText(metric, before)} to ${valueText(metric, after)} on ${counted(tasks, "task")}`;
  const detail = worse.length > 0 ? ` (p = ${chance.toPrecision(2)}). Worse: ${worse.join(", ")}` : "";
  return `${verdict === "held" ? "No regression" : "Regression"}: ${change}${detail}.`;
}
