import { longWritePrice, writePrice } from "../../model/usage.ts";
import { budget, type Policy, type Setup } from "../budget.ts";
import type { View } from "../view.ts";

/**
 * A request smaller than `floor` is never rebuilt just to save money. In a window smaller than `roomy`, that, the tail's
 * `tokens` and the recent `files` shrink in proportion.
 */
const POLICY_SIZES = {
  balanced: { tokens: 8000, replies: 20, floor: 20_000, ledger: 1500, files: 2000, roomy: 50_000 },
  frugal: { tokens: 4000, replies: 10, floor: 10_000, ledger: 1000, files: 600, roomy: 50_000 },
  full: { tokens: 20_000, replies: 20, floor: Number.POSITIVE_INFINITY, ledger: 2000, files: 12_000, roomy: 100_000 },
} satisfies Record<Policy, object>;

const ANSWER_LIST_TOKENS = 500;

/** A tier is near at this share of its size, which leaves room for a summary to be asked for below it. */
const NEAR_TIER = 0.9;

/** The limits that a rebuild keeps to, all in estimated tokens. */
export type Sizes = {
  window: number;
  /** What the checkpoint and the history may take together. */
  room: number;
  floor: number;
  /** `maxHistoryTokens`. */
  threshold: number;
  /** With more history than this, requests are about to reach a dearer tier of prices. */
  nearTier: number;
  /** The tail stays whole until it has this many tokens, replies and turns, but takes no more than `most`. */
  tail: { tokens: number; replies: number; turns: number; most: number };
  /** For files read in this turn and not yet acted on. */
  workingSet: number;
  /** For the user's finished messages. */
  words: number;
  /** For the list of the model's earlier answers. */
  answers: number;
  ledger: number;
  files: number;
  skill: number;
  summary: number;
};

export function sizes(view: View, setup: Setup): Sizes {
  const { keepRecentTokens, keepRecentTurns, maxHistoryTokens, summaryMaxOutputTokens } = setup.compaction;
  const real = budget(view, setup);
  const window = real.window / real.scale;
  // A rebuild puts the pending prompt in force, and that may be larger than the current one.
  const fixed = Math.max(view.prompt?.tokens ?? 0, view.pendingPrompt?.tokens ?? 0);
  const room = real.limit / real.scale - fixed;
  const own = POLICY_SIZES[setup.compaction.policy ?? "balanced"];
  const shrink = Math.min(1, real.window / own.roomy) / real.scale;
  const tail =
    keepRecentTokens === undefined && keepRecentTurns === undefined
      ? { tokens: own.tokens * shrink, replies: own.replies, turns: 0 }
      : { tokens: (keepRecentTokens ?? 0) / real.scale, replies: 0, turns: keepRecentTurns ?? 0 };
  const tier = setup.model.prices.tiers?.find(
    ({ inputTokensAbove }) => inputTokensAbove > fixed * real.scale * 2 && inputTokensAbove < real.window,
  );
  return {
    window,
    room,
    floor: own.floor * shrink,
    threshold: (maxHistoryTokens ?? Number.POSITIVE_INFINITY) / real.scale,
    nearTier: ((tier?.inputTokensAbove ?? Number.POSITIVE_INFINITY) * NEAR_TIER) / real.scale - fixed,
    tail: { ...tail, most: room / 2 },
    workingSet: window / 2,
    words: window / 5,
    answers: Math.min(ANSWER_LIST_TOKENS, room / 20),
    ledger: Math.min(own.ledger, room / 12),
    files: own.files * shrink,
    skill: Math.min(12_000, room / 4),
    summary: Math.min(summaryMaxOutputTokens ?? 4000, room / 6),
  };
}

/** The prices to plan with. A free or local model still costs time, in about these ratios. */
export function rates({ tally }: View, { model: { prices } }: Setup): { write: number; read: number; output: number } {
  if (prices.input <= 0) return { write: 1, read: 0.1, output: 5 };
  const write = tally.cache?.seconds ? longWritePrice(prices) : writePrice(prices);
  return { write, read: prices.cacheRead || prices.input * 0.1, output: prices.output };
}
