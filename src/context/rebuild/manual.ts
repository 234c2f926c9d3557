import type { Setup } from "../budget.ts";
import { messageTokens, noticeMessage } from "../items.ts";
import type { View } from "../view.ts";
import { type CheckpointInputs, composeCheckpoint } from "./checkpoint.ts";
import { type Cut, candidates, keptTokens, type Plan } from "./cut.ts";
import { forcedPlan } from "./plan.ts";
import { type Sizes, sizes } from "./policy.ts";
import { historyStart, protectedItems } from "./working-set.ts";

/** The user asked for room, so the usual tail stays only if the cut before it frees this share of the history. */
const USEFUL_SHARE = 0.25;
/** A smaller gain leaves no room for a summary. */
const LEAST_GAIN = 300;

type Surroundings = Pick<CheckpointInputs, "processes" | "workspace">;

/** The checkpoint to make on demand, and whether it is sure to make the context smaller. Undefined with no history. */
export function manualPlan(view: View, setup: Setup, inputs: Surroundings): (Plan & { helps: boolean }) | undefined {
  const size = sizes(view, setup);
  if (historyStart(view) === view.items.length) return undefined;
  if (view.itemTokens > size.room) return { ...forcedPlan(view, size, "manual", true), helps: true };

  const { fold, cut: usual } = candidates(view, size);
  const { keepRecentTurns, keepRecentTokens } = setup.compaction;
  const keepsByChoice = keepRecentTurns !== undefined || keepRecentTokens !== undefined;
  const isEnough = keepsByChoice || gainOf(view, size, usual, inputs) >= view.itemTokens * USEFUL_SHARE;
  const cut = isEnough ? usual : { ...usual, start: view.items.length, carried: [...protectedItems(view, size)] };
  const gain = gainOf(view, size, cut, inputs);
  if (gain < LEAST_GAIN) return { trigger: "manual", fold, cut, helps: false };
  // The parts that are not yet known must leave some of the gain.
  const limits = { summary: Math.min(size.summary, gain / 2), files: Math.min(size.files, gain / 4) };
  return { trigger: "manual", fold, cut, limits, helps: true };
}

/** The tokens that a cut would free, before a summary and the recent files are added. */
function gainOf(view: View, size: Sizes, cut: Cut, inputs: Surroundings): number {
  const { summary } = composeCheckpoint(view, size, cut, { ...inputs, summary: "", files: [] });
  return view.itemTokens - keptTokens(view, cut) - messageTokens(noticeMessage(summary));
}
