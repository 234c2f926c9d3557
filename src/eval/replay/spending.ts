import type { FoundSession } from "../../app/archive/every-session.ts";
import { type Entry, replyOf } from "../../log/entries.ts";
import type { Dollars, Usage } from "../../model/usage.ts";
import { purposeOf } from "../../report/bill.ts";
import { usageOf } from "../../report/past.ts";
import { localDay } from "../../text/strings.ts";
import { addCosts, type CostByCause, noCosts, replyCosts, totalOf } from "./causes.ts";
import { policySaving, type ReplayBasis, simulatorOf } from "./replay.ts";

/** What a session spent on one day with one model. `day` is local, as in `2026-03-01`, or empty if it is not known. */
export type SpendingLine = { day: string; model: string; costs: CostByCause };

/** A session's part in the sum over all sessions: every branch and subagent, less what another session has had. */
export type Spending = {
  lines: SpendingLine[];
  /** The sum of `lines`. */
  costs: CostByCause;
  /** The models whose requests add nothing to the costs, since they have no known price. */
  unpriced: string[];
};

export function spendingOf({ branch, abandoned, repeated }: FoundSession, basis: ReplayBasis): Spending {
  const lines = new Map<string, SpendingLine>();
  const unpriced = new Set<string>();
  const costs = noCosts();
  let model = "";
  for (const entry of [...branch, ...abandoned]) {
    // A summary, or a subagent's work in a tool's result, names no model. It is put down to the one in use.
    model = (entry.type === "usage" ? entry : replyOf(entry))?.model ?? model;
    const usage = usageOf(entry);
    if (!usage || repeated.has(entry)) continue;
    if (usage.cost.total === 0) {
      if (usage.totalTokens > 0) unpriced.add(model);
      continue;
    }
    const day = dayOf(entry);
    const line = lines.get(`${day} ${model}`) ?? { day, model, costs: noCosts() };
    lines.set(`${day} ${model}`, line);
    const spent = costsOf(entry, usage, basis);
    addCosts(line.costs, spent);
    addCosts(costs, spent);
  }
  return { lines: [...lines.values()], costs, unpriced: [...unpriced] };
}

function causeApart(entry: Entry): "summaries" | "refreshes" | undefined {
  const purpose = purposeOf(entry);
  return purpose === "refresh" ? "refreshes" : purpose === "summary" ? "summaries" : undefined;
}

function costsOf(entry: Entry, usage: Usage, { misses }: ReplayBasis): CostByCause {
  const cause = causeApart(entry);
  if (cause) return { ...noCosts(), [cause]: usage.cost.total };
  const miss = misses.get(replyOf(entry));
  return replyCosts(usage, miss?.kind === "expired" ? miss.cost : 0);
}

function dayOf({ timestamp }: Entry): string {
  const date = new Date(timestamp);
  return date.getTime() > 0 ? localDay(date) : "";
}

/** What the same work would have cost under the default policy. It adds up to `costs` less `saved`. */
export async function costsWithWeft(
  { repeated }: FoundSession,
  basis: ReplayBasis,
  { costs }: Spending,
): Promise<{ costs: CostByCause; saved: Dollars }> {
  const [all, own] = [noCosts(), noCosts()];
  for (const entry of basis.recording.branch) {
    const usage = usageOf(entry);
    if (!usage || !(replyOf(entry) ?? causeApart(entry))) continue;
    const spent = costsOf(entry, usage, basis);
    addCosts(all, spent);
    if (!repeated.has(entry)) addCosts(own, spent);
  }
  const whole = totalOf(own) > 0 ? (await policySaving(basis, "balanced")).saved : undefined;
  if (whole === undefined) return { costs, saved: 0 };
  // A fork has the saving of its own replies only. They come last and would save the most, so this understates it.
  const ownShare = totalOf(own) / totalOf(all);
  const saved = ownShare * whole;
  const simulated = addCosts(noCosts(), (await simulatorOf(basis)("balanced")).causes, ownShare);
  // What is not claimed as saved, and is not in the simulation, are the provider's own misses: input written again.
  const target = totalOf(own) - saved;
  simulated.writing += Math.max(0, target - totalOf(simulated));
  const untouched = addCosts({ ...costs }, own, -1);
  return { costs: addCosts(untouched, simulated, target / (totalOf(simulated) || 1)), saved };
}
