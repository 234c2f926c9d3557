import { messageIn } from "../../log/entries.ts";
import type { RebuildTrigger } from "../../log/facts.ts";
import { carriedTokens, type Item, startsTurn, tokensOf } from "../items.ts";
import type { View } from "../view.ts";
import { foldItems, foldSaving } from "./fold.ts";
import type { Sizes } from "./policy.ts";
import { protectedItems, tailStart } from "./working-set.ts";

// What a fold and a checkpoint would each remove from a view, and how much they would leave.

/** Where a checkpoint cuts: the items from `start` on stay, and so do `carried`. */
export type Cut = { start: number; carried: Item[]; folded: Item[] };

/** A plan with a `cut` is a checkpoint. Its `fold` is the fallback if the summary fails and the window is not full. */
export type Plan = {
  trigger: RebuildTrigger;
  fold: Item[];
  cut?: Cut;
  /** Limits on the checkpoint's parts, if they are lower than the policy's. */
  limits?: Pick<Sizes, "summary" | "files">;
};

export const BREAKER_FAILURES = 3;

/** The usual tokens of a summary together with the checkpoint's headings. */
export const USUAL_SUMMARY = 1200;

export function candidates(view: View, size: Sizes): { fold: Item[]; cut: Cut } {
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

export function tokensAfterFold(items: readonly Item[], fold: readonly Item[]): number {
  return tokensOf(foldItems(items, new Set(fold.map((item) => item.id))));
}

/** The tokens of the items that stay after a cut. */
export function keptTokens(view: View, cut: Cut): number {
  const carried = cut.carried.reduce((sum, item) => sum + carriedTokens(item), 0);
  return carried + tokensAfterFold(view.items.slice(cut.start), cut.folded);
}

/** About the size of the checkpoint itself: the last one, or a first one's parts, and the user's words since. */
export function checkpointTokens(view: View, size: Sizes, cut: Cut): number {
  const words = tokensOf(view.items.slice(0, cut.start).filter(startsTurn));
  const [first] = view.items;
  const base =
    first?.kind === "checkpoint" ? first.tokens : Math.min(USUAL_SUMMARY, size.summary) + size.ledger / 2 + size.files;
  return base + Math.min(words, size.words + size.room / 2);
}

/** Whether the model has made calls and not yet replied to their results. */
export function isMidRound(view: View): boolean {
  const last = view.items.findLast((item) => item.kind === "result" || item.kind === "reply" || startsTurn(item));
  return last?.kind === "result";
}
