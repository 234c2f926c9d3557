import type { Share } from "./results.ts";

/** A 95% confidence interval. */
export type Interval = [low: number, high: number];

const Z = 1.96;
const RESAMPLES = 2000;

export function total(shares: readonly Share[]): Share {
  return shares.reduce<Share>(([parts, wholes], [part, whole]) => [parts + part, wholes + whole], [0, 0]);
}

/** Wilson's score interval, which is valid at 0% and 100% too. */
export function wilson(rate: number, count: number): Interval {
  const centre = rate + (Z * Z) / (2 * count);
  const spread = Z * Math.sqrt((rate * (1 - rate)) / count + (Z * Z) / (4 * count * count));
  const scale = 1 + (Z * Z) / count;
  return [rate === 0 ? 0 : (centre - spread) / scale, rate === 1 ? 1 : (centre + spread) / scale];
}

/**
 * A bootstrap interval for the ratio of the sums. It resamples whole tasks, since a task's trials are correlated and
 * would give too narrow an interval. It is seeded, so a run always gives the same report.
 */
export function bootstrap(tasks: readonly Share[]): Interval | undefined {
  if (tasks.filter(([, whole]) => whole > 0).length < 2) return undefined;
  let state = 1;
  const draw = (): Share => {
    state = (state * 48_271) % 2_147_483_647;
    return tasks[Math.floor((state / 2_147_483_647) * tasks.length)] ?? [0, 0];
  };
  const ratios = Array.from({ length: RESAMPLES }, () => total(tasks.map(draw)))
    .flatMap(([part, whole]) => (whole > 0 ? [part / whole] : []))
    .sort((a, b) => a - b);
  const [low, high] = [quantile(ratios, 0.025), quantile(ratios, 0.975)];
  // If all tasks agree the interval has no width, which would claim a certainty that the data does not give.
  return low < high ? [low, high] : undefined;
}

/** By nearest rank, so it is a value that was seen. */
export function quantile(sorted: readonly number[], share: number): number {
  return sorted[Math.max(0, Math.ceil(share * sorted.length) - 1)] ?? Number.NaN;
}

/** The two samples that bracket a quantile. Undefined when there are too few for any to. */
export function quantileInterval(sorted: readonly number[], share: number): Interval | undefined {
  const rank = share * sorted.length;
  const spread = Z * Math.sqrt(rank * (1 - share));
  const [low, high] = [sorted[Math.round(rank - spread) - 1], sorted[Math.round(rank + spread)]];
  return low === undefined || high === undefined ? undefined : [low, high];
}

/**
 * The one-sided p-value of `after` having this few successes, by Fisher's exact test stratified by task. With one trial
 * on each side, it is the sign test.
 */
export function exactPValue(tasks: readonly { before: Share; after: Share }[]): number {
  let chances = [1];
  let seen = 0;
  for (const { before, after } of tasks) {
    const [successes, trials] = total([before, after]);
    if (successes === 0 || successes === trials) continue;
    seen += after[0];
    const next = new Array<number>(chances.length + after[1]).fill(0);
    for (let dealt = 0; dealt <= after[1]; dealt++) {
      const chance = Math.exp(
        logChoose(successes, dealt) + logChoose(trials - successes, after[1] - dealt) - logChoose(trials, after[1]),
      );
      for (const [sum, earlier] of chances.entries()) next[sum + dealt] = (next[sum + dealt] ?? 0) + earlier * chance;
    }
    chances = next;
  }
  const lowerTail = chances.slice(0, seen + 1).reduce((sum, chance) => sum + chance, 0);
  return Math.min(1, lowerTail);
}

function logChoose(from: number, count: number): number {
  if (count > from) return Number.NEGATIVE_INFINITY;
  let sum = 0;
  for (let step = 0; step < count; step++) sum += Math.log((from - step) / (step + 1));
  return sum;
}
