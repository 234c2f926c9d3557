import { messageIn } from "../../log/entries.ts";
import type { RebuildTrigger } from "../../log/facts.ts";
import { budget, type Setup } from "../budget.ts";
import { cacheIsCold } from "../cache/state.ts";
import { carriedTokens, type Item, startsTurn, tokensOf } from "../items.ts";
import { estimatedTokens, type View } from "../view.ts";
import { foldItems, foldSaving } from "./fold.ts";
import { rates, type Sizes, sizes } from "./policy.ts";
import { historyStart, protectedItems, tailStart } from "./working-set.ts";

/** Where a checkpoint cuts: the items from `start` on stay, and so do `carried`. */
export type Cut = { start: number; carried: Item[]; folded: Item[] };

/** A plan with a `cut` is a checkpoint. Its `fold` is the fallback if the summary fails and the window is not full. */
export type Plan = { trigger: RebuildTrigger; fold: Item[]; cut?: Cut };

export const BREAKER_FAILURES = 3;

/** The usual tokens of a summary together with the checkpoint's headings. */
const USUAL_SUMMARY = 1200;
/** A rebuild between a call and the next reply loses a model's bound reasoning, so it must pay this many times over. */
const MID_ROUND_PENALTY = 3;
/** Even a fold that costs nothing is made only if it removes this share of the request. */
const LEAST_COLD_SAVING = 0.05;

/** The rebuild that is due before the next request, if one is. */
export function dueRebuild(view: View, setup: Setup, now: number): Plan | undefined {
  if (setup.compaction.enabled === false) return undefined;
  const size = sizes(view, setup);
  if (view.itemTokens > size.room) return forcedPlan(view, size, "window");
  if (view.repliesSinceRebuild === 0) return undefined;
  if (view.itemTokens > size.threshold) return thresholdPlan(view, size, size.threshold, "threshold");
  if (estimatedTokens(view) < size.floor) return undefined;
  // Past a tier the whole of every request costs at least double, so staying below it pays within a few steps.
  const belowTier = view.itemTokens > size.nearTier ? thresholdPlan(view, size, size.nearTier, "price") : undefined;
  return belowTier ?? costBasedPlan(view, setup, size, now);
}

/** What `/compact` does. If the whole history is recent it is still summarised, since the user asked for that. */
export function manualPlan(view: View, setup: Setup): Plan | undefined {
  const size = sizes(view, setup);
  const first = historyStart(view);
  if (first === view.items.length) return undefined;
  if (view.itemTokens > size.room) return forcedPlan(view, size, "manual", true);
  const { fold, cut } = candidates(view, size);
  const keepsByChoice =
    setup.compaction.keepRecentTurns !== undefined || setup.compaction.keepRecentTokens !== undefined;
  if (cut.start > first || keepsByChoice) return { trigger: "manual", fold, cut };
  const carried = [...protectedItems(view, size)];
  return { trigger: "manual", fold, cut: { ...cut, start: view.items.length, carried } };
}

function candidates(view: View, size: Sizes): { fold: Item[]; cut: Cut } {
  const start = tailStart(view, size.tail);
  const kept = protectedItems(view, size);
  const old = view.items.slice(0, start);
  // The call that wrote the notes is not folded, because until a checkpoint it holds their only copy.
  const notes = view.items.findLast(({ entry }) => messageIn(entry, "toolResult")?.details?.notes !== undefined);
  return {
    fold: old.filter((item) => !kept.has(item) && item !== notes && foldSaving(item) > 0),
    cut: { start, carried: old.filter((item) => kept.has(item)), folded: [] },
  };
}

function tokensAfterFold(items: readonly Item[], fold: readonly Item[]): number {
  return tokensOf(foldItems(items, new Set(fold.map((item) => item.id))));
}

/** The tokens of the items that stay after a cut. */
export function keptTokens(view: View, cut: Cut): number {
  const carried = cut.carried.reduce((sum, item) => sum + carriedTokens(item), 0);
  return carried + tokensAfterFold(view.items.slice(cut.start), cut.folded);
}

/** About the size of the checkpoint itself: the last one, or a first one's parts, and the user's words since. */
function checkpointTokens(view: View, size: Sizes, cut: Cut): number {
  const words = tokensOf(view.items.slice(0, cut.start).filter(startsTurn));
  const [first] = view.items;
  const base =
    first?.kind === "checkpoint" ? first.tokens : Math.min(USUAL_SUMMARY, size.summary) + size.ledger / 2 + size.files;
  return base + Math.min(words, size.words + size.room / 2);
}

/**
 * A rebuild loses the cache, so it waits until keeping the old items has cost as much as writing the rest again. That
 * cost is their "rent": their tokens, read from the cache by every request since they left the tail.
 */
function costBasedPlan(view: View, setup: Setup, size: Sizes, now: number): Plan | undefined {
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
  if (cutHelps && pays(rent.fold + rent.rest, rewrite(afterCut) + summary)) return { trigger: "price", fold, cut };
  return saving >= total / 10 && pays(rent.fold, rewrite(afterFold)) ? { trigger: "price", fold } : undefined;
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
  const history = rewrite(view.itemTokens - saving);
  const progress = Math.min(1, Math.sqrt((rentOf(view, fold, cut).fold * price.read) / history));
  return (rewrite(total - view.itemTokens) + history * (1 - progress) ** 2) * budget(view, setup).scale;
}

/** Whether the model has made calls and not yet replied to their results. */
export function isMidRound(view: View): boolean {
  const last = view.items.findLast((item) => item.kind === "result" || item.kind === "reply" || startsTurn(item));
  return last?.kind === "result";
}

/** Rebuilds to stay within `room`, unless that gains little: too low a threshold would cause one at every step. */
function thresholdPlan(view: View, size: Sizes, room: number, trigger: RebuildTrigger): Plan | undefined {
  const scaled = { ...size, tail: { ...size.tail, most: room / 2 }, files: Math.min(size.files, room / 10) };
  const { fold, cut } = candidates(view, scaled);
  const afterFold = tokensAfterFold(view.items, fold);
  if (afterFold <= room * 0.6) return { trigger, fold };
  const afterCut = keptTokens(view, cut) + checkpointTokens(view, scaled, cut);
  if (Math.min(afterCut, afterFold) > view.itemTokens * 0.8) return undefined;
  return afterCut < afterFold ? { trigger, fold, cut } : { trigger, fold };
}

/** Shares of the usual tail and working set to keep. Each pair is tried in turn, until enough room is left. */
const SHRINK_STEPS = [
  [1, 1],
  [0.5, 1],
  [0.25, 1],
  [0.25, 0.5],
  [0, 0.25],
  [0, 0],
] as const;

function forcedPlan(view: View, size: Sizes, trigger: RebuildTrigger, mustCut = false): Plan {
  let plan = candidates(view, size);
  for (const [tailShare, setShare] of SHRINK_STEPS) {
    const tail = { ...size.tail, most: size.tail.most * tailShare };
    const kept = { workingSet: size.workingSet * setShare, skill: size.skill * Math.ceil(setShare) };
    plan = candidates(view, { ...size, ...kept, tail });
    const afterFold = mustCut ? Number.POSITIVE_INFINITY : tokensAfterFold(view.items, plan.fold);
    const afterCut = keptTokens(view, plan.cut) + checkpointTokens(view, size, plan.cut);
    if (afterFold <= size.room * 0.5 || afterFold <= Math.min(size.room * 0.75, afterCut * 1.15))
      return { trigger, fold: plan.fold };
    if (afterCut <= size.room * 0.75) return { trigger, ...plan };
  }

  // Even the newest reply and its results are large. They stay whole if they fit, else as stubs, else not at all.
  const { fold, cut } = plan;
  const isPinned = (item: Item): boolean => view.tally.pins.includes(item.id);
  const newest = view.items.slice(cut.start);
  const active = tokensOf(view.items.slice(0, cut.start).filter((item) => view.tally.active.includes(item.id)));
  const space = size.room * 0.8 - Math.min(active, size.room / 2);
  if (!mustCut && tokensAfterFold(view.items, fold) <= size.room && keptTokens(view, cut) > space)
    return { trigger, fold };
  const bare = { ...cut, carried: cut.carried.filter(isPinned) };
  const stubbed = { ...bare, folded: newest.filter((item) => !isPinned(item) && foldSaving(item) > 0) };
  const nothingKept = { start: view.items.length, carried: view.items.filter(isPinned), folded: [] };
  return {
    trigger,
    fold,
    cut: [cut, bare, stubbed].find((option) => keptTokens(view, option) <= space) ?? nothingKept,
  };
}
