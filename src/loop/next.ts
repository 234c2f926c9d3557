import { budget, type Setup } from "../context/budget.ts";
import { startsTurn } from "../context/items.ts";
import { dueRebuild, type Plan } from "../context/rebuild/plan.ts";
import type { View } from "../context/view.ts";
import type { Stop } from "../log/facts.ts";
import type { ToolCall } from "../model/messages.ts";
import type { Dollars } from "../model/usage.ts";
import { whyTooLarge } from "../report/explain.ts";

export type Step =
  | { step: "call-model" }
  | { step: "run-tools"; calls: ToolCall[] }
  | { step: "rebuild"; plan: Plan }
  | { step: "stop"; stop: Stop };

/** `since` is what the session had used when these limits began to count. */
export type Limits = { maxSteps?: number; maxCost?: Dollars; since: { replies: number; cost: Dollars } };

const IDENTICAL_CALLS = 10;
/** A longer circle, such as reading the same files again after each checkpoint. */
const CALLS_WITH_NOTHING_NEW = 40;
const REBUILDS_WITHOUT_GAIN = 2;
/** A conversation needs at least this much room beside the fixed prompt. */
const LEAST_ROOM = 500;

/** What the session does now. */
export function next(view: View, setup: Setup, limits: Limits, now: number): Step {
  if (view.openCalls.length > 0) return { step: "run-tools", calls: view.openCalls };
  const stop = endOfTurn(view) ?? limitReached(view, limits);
  return stop ? { step: "stop", stop } : beforeRequest(view, setup, now);
}

/** Makes sure that the request fits, and that it is no larger than pays. */
export function beforeRequest(view: View, setup: Setup, now: number): Exclude<Step, { step: "run-tools" }> {
  const { used, limit, history } = budget(view, setup);
  const canRebuild = used - history + LEAST_ROOM <= limit && view.tally.rebuildsInRow < REBUILDS_WITHOUT_GAIN;
  const plan = canRebuild ? dueRebuild(view, setup, now) : undefined;
  if (plan) return { step: "rebuild", plan };
  if (used <= limit) return { step: "call-model" };
  return { step: "stop", stop: { reason: "too-large", message: whyTooLarge(view, setup) } };
}

/** Only a request, a result or weft's word to go on calls for a reply. Nothing else reopens a finished turn. */
function endOfTurn({ items, tally }: View): Stop | undefined {
  const last = items.findLast((item) => startsTurn(item) || ["reply", "result", "continue"].includes(item.kind));
  // A checkpoint may have taken all of a turn that stopped short.
  if (!last) return tally.active.length > 0 ? undefined : { reason: "answered" };
  if (last.message.role !== "assistant") return undefined;
  const { stopReason } = last.message;
  return { reason: stopReason === "length" ? "output-limit" : stopReason === "aborted" ? "cancelled" : "answered" };
}

function limitReached({ tally }: View, { maxSteps, maxCost, since }: Limits): Stop | undefined {
  const { tool, same, stale } = tally.repeats;
  if (same >= IDENTICAL_CALLS) return { reason: "repeating", tool, times: same };
  if (stale >= CALLS_WITH_NOTHING_NEW) return { reason: "repeating", tool, times: stale };
  const steps = tally.replies - since.replies;
  if (maxSteps !== undefined && steps >= maxSteps) return { reason: "step-limit", steps };
  const spent = tally.usage.cost.total - since.cost;
  return maxCost !== undefined && spent >= maxCost ? { reason: "cost-limit", spent } : undefined;
}
