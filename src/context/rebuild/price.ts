import { budget, type Setup } from "../budget.ts";
import { cacheIsCold } from "../cache/state.ts";
import { type Item, startsTurn } from "../items.ts";
import { estimatedTokens, type View } from "../view.ts";
import {
  BREAKER_FAILURES,
  type Cut,
  candidates,
  checkpointTokens,
  isMidRound,
  keptTokens,
  type Plan,
  USUAL_SUMMARY,
} from "./cut.ts";
import { foldSaving } from "./fold.ts";
import { rates, type Sizes, sizes } from "./policy.ts";

/** A rebuild between a call and the next reply loses a model's bound reasoning, so it must pay this many times over. */
const MID_ROUND_PENALTY = 3;
/** Even a fold that costs nothing is made only if it removes this share of the request. */
const LEAST_COLD_SAVING = 0.05;

/**
 * A rebuild loses the cache, so it waits until keeping the old items has cost as much as writing the rest again. That
 * cost is their "rent": their tokens, read from the cache by every request since they left the tail.
 */
export function costBasedPlan(view: View, setup: Setup, size: Sizes, now: number): Plan | undefined {
  const { fold, cut } = candidates(view, size);
  const total = estimatedTokens(view);
  const saving = savingOf(fold);
  if (cacheIsCold(view.tally, setup.model, now)) {
    // With a cold cache a fold costs nothing extra. A summary would read the whole context at the full price.
    return saving >= total * LEAST_COLD_SAVING ? { trigger: "cache-expired", fold } : undefined;
  }

  const rent = rentOf(view, fold, cut);
  const price = rates(view, setup);
  const penalty = setup.model.bindsReasoning && isMidRound(view) ? MID_ROUND_PENALTY : 1;
  const pays = (tokenRent: number, cost: number): boolean => tokenRent * price.read > cost * penalty;
  const rewrite = (tokens: number): number => tokens * (price.write - price.read);

  const afterFold = view.itemTokens - saving;
  const afterCut = keptTokens(view, cut) + checkpointTokens(view, size, cut);
  const summary = total * price.read + USUAL_SUMMARY * price.output;
  const cutHelps = view.tally.summaryFailures < BREAKER_FAILURES && afterCut < afterFold * 0.9;
  // A fold forgets less, so the summary has to be paid for by what only a checkpoint can remove.
  if (cutHelps && pays(rent.rest, summary) && pays(rent.fold + rent.rest, rewrite(afterCut) + summary))
    return { trigger: "price", fold, cut };
  const foldPays = saving >= total / 10 && pays(rent.fold, rewrite(afterFold - unchangedTokens(view)));
  return foldPays ? { trigger: "price", fold } : undefined;
}

/** A fold leaves the checkpoint before it as it is, and so in the cache. */
function unchangedTokens({ items: [first] }: View): number {
  return first?.kind === "checkpoint" ? first.tokens : 0;
}

function savingOf(fold: readonly Item[]): number {
  return fold.reduce((sum, item) => sum + foldSaving(item), 0);
}

/** The tokens that requests have read of what a fold would remove, and of the rest that a checkpoint would. */
function rentOf(view: View, fold: readonly Item[], cut: Cut): { fold: number; rest: number } {
  const rent = { fold: 0, rest: 0 };
  const folding = new Set(fold);
  const carried = new Set(cut.carried);
  let requests = 0;
  for (const item of view.items.slice(0, cut.start).reverse()) {
    if (item.kind === "reply") requests++;
    if (carried.has(item) || startsTurn(item) || item.kind === "checkpoint") continue;
    const foldable = folding.has(item) ? foldSaving(item) : 0;
    rent.fold += foldable * Math.min(requests, view.repliesSinceRebuild);
    rent.rest += (item.tokens - foldable) * Math.min(requests, view.repliesSinceCheckpoint);
  }
  return rent;
}

/**
 * What letting the cache expire would cost, in millionths of a dollar. The context is then folded for free, so the
 * nearer a fold was to paying anyway, the less is lost. Rent grows with the square of time, hence the square root.
 */
export function cacheWorth(view: View, setup: Setup): number {
  const size = sizes(view, setup);
  const price = rates(view, setup);
  const rewrite = (tokens: number): number => tokens * (price.write - price.read);
  const { fold, cut } = candidates(view, size);
  const total = estimatedTokens(view);
  const saving = savingOf(fold);
  const folds = setup.compaction.enabled !== false && total >= size.floor && saving >= total * LEAST_COLD_SAVING;
  if (!folds) return rewrite(view.tally.cache?.tokens ?? 0);
  const changed = view.itemTokens - saving - unchangedTokens(view);
  const progress = Math.min(1, Math.sqrt((rentOf(view, fold, cut).fold * price.read) / rewrite(changed)));
  return rewrite(total - saving - changed + changed * (1 - progress) ** 2) * budget(view, setup).scale;
}
