import { type Entry, refreshTime, replyOf } from "../../log/entries.ts";
import { NO_USAGE } from "../../model/usage.ts";
import { counted, grouped, oneLine } from "../../text/strings.ts";
import { sum } from "../apportion.ts";
import { billOf, totalOf } from "../bill.ts";
import { usageOf } from "../past.ts";
import type { PageData, PageFinding, PageRequest } from "./types.ts";
import { inputPrice, promptSize } from "./uses.ts";

/** Advice that names weft's commands is given only if `savesPrompt`, since only then did weft run the session. */
type Evidence = Pick<PageData, "bill" | "rows" | "steps" | "uses"> & {
  savesPrompt: boolean;
  branch: readonly Entry[];
  abandoned: readonly Entry[];
};

type Share = Pick<PageFinding, "cost" | "tokens">;

const MOST_SHOWN = 4;
/** A finding is left out below this share of the bill. */
const LEAST_SHARE = 0.02;
/**
 * All in tokens: a request that is enough for most work, an item and a fixed prompt that could have been smaller.
 * Another agent's prompt gets more room, since its user cannot change the larger part of it.
 */
const AMPLE = { request: 60_000, item: 4000, prompt: 6000, othersPrompt: 20_000 };
const MOST_ITEMS = 2;
const MUCH_DELEGATED = 0.25;

/** What cost most and could have been avoided, by cost or, with no prices, by tokens. Findings may overlap. */
export function findingsOf(evidence: Evidence): PageFinding[] {
  const weight = (share: Share): number => shareOfBill(evidence.bill, share);
  return [misses, uncached, longContext, largeItems, heavyPrompt, delegated, idleRefreshes, thrownAway]
    .flatMap((look) => look(evidence))
    .filter((finding) => weight(finding) >= LEAST_SHARE)
    .sort((a, b) => weight(b) - weight(a))
    .slice(0, MOST_SHOWN);
}

function shareOfBill(bill: PageData["bill"], { cost, tokens }: Share): number {
  return bill.cost > 0 ? cost / bill.cost : tokens / sum(bill.tokens);
}

/** Adds up what each request has to answer for, and leads to the one with the most. */
function over(
  steps: readonly PageRequest[],
  shareOf: (step: PageRequest, index: number) => Share | undefined,
  words: (count: number) => Pick<PageFinding, "text" | "advice">,
): PageFinding[] {
  const shares = steps
    .flatMap((step, index) => {
      const share = shareOf(step, index);
      return share && share.tokens > 0 ? { cost: share.cost, tokens: share.tokens, request: index + 1 } : [];
    })
    .sort((a, b) => b.cost - a.cost || b.tokens - a.tokens);
  const [cost, tokens] = [sum(shares.map(({ cost }) => cost)), sum(shares.map(({ tokens }) => tokens))];
  return shares[0] ? [{ ...words(shares.length), cost, tokens, request: shares[0].request }] : [];
}

function misses({ steps, savesPrompt }: Evidence): PageFinding[] {
  const ofKind =
    (kind: string, cause?: string) =>
    (step: PageRequest): Share | undefined => {
      const { miss } = step;
      return miss?.kind === kind && !miss.byRebuild && (cause ?? miss.cause) === miss.cause ? miss : undefined;
    };
  const changes = new Set(steps.flatMap(({ miss }) => (miss?.kind === "changed" ? miss.cause : [])));
  return [
    ...over(steps, ofKind("expired"), (count) => ({
      text: `The cache was gone after ${counted(count, "pause")}, so the context was paid for again.`,
      advice: savesPrompt
        ? "Run /compact before a long break. For shorter ones leave weft open, with cacheWarming on idle."
        : "Compact before a long break, or go on in weft, which keeps the cache warm through shorter ones.",
    })),
    ...over(steps, ofKind("unknown"), (count) => ({
      text: `${counted(count, "request")} missed the cache, for no cause that the log shows.`,
      advice: savesPrompt
        ? "If a gateway spreads requests over several providers, pin one. Otherwise ask the provider."
        : "This agent saves no prompt, so see whether it changes its prompt or tools between turns or on a restart.",
    })),
    ...[...changes].flatMap((cause) =>
      over(steps, ofKind("changed", cause), (count) => ({
        text: `The cache was lost ${["once", "twice"][count - 1] ?? `${grouped(count)} times`} because ${cause}.`,
        advice: "Make such a change at the start of a session or just after a compaction, while the context is small.",
      })),
    ),
  ];
}

function uncached({ bill, steps }: Evidence): PageFinding[] {
  const [read = 0, written = 0] = bill.tokens;
  if (read + written > 0) return [];
  const repeated = (step: PageRequest, index: number): Share => {
    const before = steps[index - 1]?.fitting.total ?? 0;
    const tokens = sum(step.tokens) > 0 && before <= step.fitting.total ? before : 0;
    return { tokens, cost: tokens * inputPrice(step) };
  };
  // A free model's server may well have a cache that it does not report.
  return bill.cost === 0
    ? []
    : over(steps, repeated, (count) => ({
        text: `No cache was reported, so ${counted(count, "request")} paid in full for what had been sent before.`,
        advice: "Use a provider or a model with prompt caching.",
      }));
}

/** Only what the cache served is counted, since the misses have findings of their own. */
function longContext({ steps, savesPrompt }: Evidence): PageFinding[] {
  const beyond = ({ tokens: [read = 0], costs: [paid = 0] }: PageRequest): Share => ({
    tokens: read - AMPLE.request,
    cost: (paid * (read - AMPLE.request)) / read,
  });
  return over(steps, beyond, (count) => ({
    text: `The context was over ${grouped(AMPLE.request)} tokens in ${counted(count, "request")}, and each paid to read the excess again.`,
    advice: savesPrompt
      ? "Start each new task with /new, or use --policy frugal."
      : "Start a new session for each task, or compact sooner. weft replay shows what weft would have cost.",
  }));
}

function largeItems({ rows, uses, savesPrompt }: Evidence): PageFinding[] {
  const drop = savesPrompt ? ", and /drop it once it has served" : "";
  const findings = uses.flatMap(({ row, times, sent, cost }): PageFinding[] => {
    const item = rows[row];
    if (!item || item.tokens < AMPLE.item || times < 3 || item.kind === "reply" || item.kind === "checkpoint")
      return [];
    const again = (times - 1) / times;
    const text = `“${oneLine(item.label, item.kind === "result" ? 100 : 60)}”, about ${grouped(item.tokens)} tokens, was sent ${grouped(times - 1)} more times after the first.`;
    const advice =
      item.kind === "result"
        ? `Ask for only the part that is needed${drop}.`
        : `Put long text in a file that the model can search${drop}.`;
    return [{ text, advice, cost: cost * again, tokens: Math.round(sent * again), row }];
  });
  return findings.slice(0, MOST_ITEMS);
}

function heavyPrompt({ steps, savesPrompt }: Evidence): PageFinding[] {
  const ample = savesPrompt ? AMPLE.prompt : AMPLE.othersPrompt;
  const excess = (step: PageRequest): Share => {
    const tokens = promptSize(step) - ample;
    return { tokens, cost: tokens * inputPrice(step) };
  };
  const what = savesPrompt ? "The prompt and tools" : "The prompt, tools and other text that this agent does not save";
  return over(steps, excess, (count) => ({
    text: `${what} took more than ${grouped(ample)} tokens in ${counted(count, "request")}, and each paid for the excess.`,
    advice: savesPrompt
      ? "weft context --check names the largest parts. Shorten those, or turn off the tools that you do not use."
      : "Turn off the MCP servers and plugins that you do not use, and shorten your instruction files.",
  }));
}

/** Subagents' work is not waste, but the other findings cannot see into it. */
function delegated({ bill, branch }: Evidence): PageFinding[] {
  const { totalTokens: tokens, cost } = totalOf(billOf(branch).filter(({ purpose }) => purpose === "subagent"));
  if (shareOfBill(bill, { cost: cost.total, tokens }) < MUCH_DELEGATED) return [];
  const text = "Much of the bill is the work of subagents, whose requests are not among those below.";
  return [
    { text, advice: "Give them narrower tasks, or name a cheaper model in an agent's file.", cost: cost.total, tokens },
  ];
}

/** A refresh was in vain if no request followed it, or if the next one found the cache expired. */
function idleRefreshes({ branch, steps }: Evidence): PageFinding[] {
  const wasted: Entry[] = [];
  let request = 0;
  for (const entry of branch) {
    if (replyOf(entry)) request++;
    const next = steps[request];
    if (refreshTime(entry) !== undefined && (!next || next.miss?.kind === "expired")) wasted.push(entry);
  }
  const { totalTokens: tokens, cost } = totalOf(wasted.map((entry) => ({ usage: usageOf(entry) ?? NO_USAGE })));
  const text = `${counted(wasted.length, "refresh", "refreshes")} kept the cache warm for a request that did not come in time.`;
  return [
    { text, advice: "Leave weft when you are done, or set cacheWarming to streaming.", cost: cost.total, tokens },
  ];
}

function thrownAway({ branch, abandoned }: Evidence): PageFinding[] {
  const discarded = billOf(branch).filter(({ purpose }) => purpose === "discarded");
  const { totalTokens: tokens, cost } = totalOf([...discarded, ...billOf(abandoned)]);
  const text = "Some replies were paid for and then left behind, by a retry or by going back in the conversation.";
  return [{ text, advice: "For a large change, agree on a plan before the work starts.", cost: cost.total, tokens }];
}
