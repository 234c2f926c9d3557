import type { Setup } from "../context/budget.ts";
import { startsTurn } from "../context/items.ts";
import type { View } from "../context/view.ts";
import type { Stop } from "../log/facts.ts";
import type { ToolCall } from "../model/messages.ts";
import { nextRebuild, whyTooLarge } from "./fit.ts";
import type { Limits } from "./turn.ts";

export type Step =
  { step: "call-model" } | { step: "run-tools"; calls: ToolCall[] } | { step: "fit" } | { step: "stop"; stop: Stop };

const IDENTICAL_CALLS = 10;
/** Catches a longer loop, such as reading the same files again after each checkpoint. */
const CALLS_WITH_NOTHING_NEW = 40;

/** Chooses the session's next step. */
export function next(view: View, setup: Setup, limits: Limits, now: number): Step {
  if (view.openCalls.length > 0) return { step: "run-tools", calls: view.openCalls };
  const stop = endOfTurn(view) ?? limitReached(view, setup, limits);
  if (stop) return { step: "stop", stop };
  return { step: nextRebuild(view, setup, now) || whyTooLarge(view, setup) ? "fit" : "call-model" };
}

/** The model owes a reply only after a prompt, a tool's result or a `continue` notice. Other notices start no turn. */
function endOfTurn({ items, tally }: View): Stop | undefined {
  const last = items.findLast((item) => startsTurn(item) || ["reply", "result", "continue"].includes(item.kind));
  // A checkpoint may have replaced every item of an unfinished turn.
  if (!last) return tally.active.length > 0 ? undefined : { reason: "answered" };
  if (last.message.role !== "assistant") return undefined;
  const { stopReason } = last.message;
  return { reason: stopReason === "length" ? "output-limit" : stopReason === "aborted" ? "cancelled" : "answered" };
}

function limitReached({ tally }: View, { model }: Setup, { maxSteps, maxCost, since }: Limits): Stop | undefined {
  const { tool, same, stale } = tally.repeats;
  if (same >= IDENTICAL_CALLS) return { reason: "repeating", tool, times: same };
  if (stale >= CALLS_WITH_NOTHING_NEW) return { reason: "repeating", tool, times: stale };
  const steps = tally.replies - since.replies;
  if (maxSteps !== undefined && steps >= maxSteps) return { reason: "step-limit", steps };
  const spent = tally.usage.cost.total - since.cost;
  if (maxCost === undefined || spent < maxCost) return undefined;
  return { reason: "cost-limit", spent, ...(model.planUsageUrl && { notional: true }) };
}
