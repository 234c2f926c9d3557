import type { Dollars, Usage } from "../../model/usage.ts";

/** What money goes on. Every dollar has exactly one of these causes. */
export const CAUSES = ["reading", "writing", "expired", "output", "summaries", "refreshes"] as const;

export type SpendingCause = (typeof CAUSES)[number];

export type CostByCause = Record<SpendingCause, Dollars>;

export function noCosts(): CostByCause {
  return { reading: 0, writing: 0, expired: 0, output: 0, summaries: 0, refreshes: 0 };
}

/** Adds `factor` times `costs` to `sum`, and gives `sum`. */
export function addCosts(sum: CostByCause, costs: CostByCause, factor = 1): CostByCause {
  for (const cause of CAUSES) sum[cause] += costs[cause] * factor;
  return sum;
}

export function totalOf(costs: CostByCause): Dollars {
  return CAUSES.reduce((sum, cause) => sum + costs[cause], 0);
}

/** Splits the cost of an ordinary request. `expired` is how much more it cost because its cache had expired. */
export function replyCosts({ cost }: Usage, expired: Dollars): CostByCause {
  // Some providers bill a total that is not the sum of its parts.
  const known = cost.cacheRead + cost.output;
  const share = known > cost.total ? cost.total / known : 1;
  const [reading, output] = [cost.cacheRead * share, cost.output * share];
  const fresh = Math.max(0, cost.total - reading - output);
  const lost = Math.min(Math.max(0, expired), fresh);
  return { reading, writing: fresh - lost, expired: lost, output, summaries: 0, refreshes: 0 };
}
