import type { RebuildTrigger } from "../../log/facts.ts";
import type { Setup } from "../budget.ts";
import { type Item, tokensOf } from "../items.ts";
import { estimatedTokens, type View } from "../view.ts";
import { candidates, checkpointTokens, keptTokens, type Plan, tokensAfterFold } from "./cut.ts";
import { foldSaving } from "./fold.ts";
import { type Sizes, sizes } from "./policy.ts";
import { costBasedPlan } from "./price.ts";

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

/** The gentlest rebuild that makes room in a full window. */
export function forcedPlan(view: View, size: Sizes, trigger: RebuildTrigger, mustCut = false): Plan {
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
