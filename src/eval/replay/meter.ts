import { argumentText } from "../../context/calls.ts";
import { messageTokens } from "../../context/items.ts";
import { estimateTokens } from "../../context/tokens/estimate.ts";
import { type Entry, refreshTime } from "../../log/entries.ts";
import type { SavedPrompt } from "../../log/facts.ts";
import { type AssistantMessage, type Message, syntheticReply } from "../../model/messages.ts";
import type { Provider } from "../../model/provider.ts";
import { addUsage, NO_USAGE, priceUsage, promptTokens, type TokenCounts, type Usage } from "../../model/usage.ts";
import type { Assumptions } from "./assumptions.ts";
import { type CachedContent, type Moment, prefixCache } from "./cache.ts";
import { addCosts, type CostByCause, noCosts, replyCosts } from "./causes.ts";

/** The simulated provider of a replay. It keeps the cache and the bill, and writes placeholder summaries. */
type Meter = {
  readonly provider: Provider;
  readonly usage: Usage;
  /** The size of each request of the conversation. */
  readonly sizes: readonly number[];
  /** What the simulated requests cost. It leaves out what `add` was given. */
  readonly causes: CostByCause;
  now(): number;
  /** Advances the clock, model and thinking level to those of a recorded entry. */
  follow(entry: Entry): void;
  /** Sets the clock, which otherwise moves with the recorded replies. */
  waitUntil(at: number): void;
  /** Bills a request, and returns the recorded reply with the simulated model's name and usage. */
  answer(request: CachedContent, reply: AssistantMessage): AssistantMessage;
  /** Bills what no policy changes, such as a subagent's work. */
  add(counts: TokenCounts): void;
};

export function openMeter(assumptions: Assumptions): Meter {
  const { model, scale, calibrated, thinking, summaryTokens, cacheBlock } = assumptions;
  const sizeOf = calibrated ? messageTokens : plainTokens;
  const cache = prefixCache(sizeOf, model.cacheSeconds);
  const sizes: number[] = [];
  const recorded = { at: 0, model: "", thinking: "" };
  const causes = noCosts();
  let usage = NO_USAGE;

  const moment = (): Moment => ({ at: recorded.at, setting: `${recorded.model} ${recorded.thinking}` });

  function bill({ input, output, cacheRead, cacheWrite, cacheWrite1h }: TokenCounts): Usage {
    const priced = priceUsage({ input, output, cacheRead, cacheWrite, cacheWrite1h }, model.prices);
    usage = addUsage(usage, priced);
    return priced;
  }

  function measure(request: CachedContent): { cached: number; fresh: number; expired: number } {
    const found = cache.lookUp(request, moment());
    const held = Math.round(found.cached * scale);
    const lastBlock = held % cacheBlock;
    const fresh = Math.round((found.total - found.cached) * scale) + lastBlock;
    return { cached: held - lastBlock, fresh, expired: found.expired * scale };
  }

  return {
    get usage(): Usage {
      return usage;
    },
    sizes,
    causes,
    now: () => recorded.at,
    add: bill,
    waitUntil(at) {
      recorded.at = at;
    },
    follow(entry) {
      const refreshedAt = refreshTime(entry);
      if (refreshedAt !== undefined) cache.renew(refreshedAt);
      if (entry.type === "thinking_level_change" && thinking) recorded.thinking = entry.thinkingLevel;
      if (entry.type !== "message" || entry.message.role !== "assistant") return;
      recorded.at = entry.message.timestamp;
      recorded.model = entry.message.model;
    },
    answer(request, reply) {
      const { cacheSeconds } = request;
      const own = { ...reply, provider: model.provider, model: model.id, cacheSeconds };
      // One that failed or was cancelled before the provider counted it was not billed.
      const unfinished = reply.stopReason === "error" || reply.stopReason === "aborted";
      if (unfinished && promptTokens(reply.usage) === 0) return own;
      const measured = measure(request);
      // A first request may find its start in the cache already, from other sessions with the same prompt.
      const shared = sizes.length === 0 ? Math.min(measured.fresh, reply.usage.cacheRead) : 0;
      const [cached, fresh] = [measured.cached + shared, measured.fresh - shared];
      cache.store(request, moment());
      sizes.push(cached + fresh);
      const output = (calibrated && thinking && reply.usage.output) || Math.round(sizeOf(reply) * scale);
      const cacheWrite1h = cacheSeconds && fresh;
      const spent = bill({ input: 0, cacheRead: cached, cacheWrite: fresh, cacheWrite1h, output });
      const premium = spent.cost.cacheWrite / (fresh || 1) - model.prices.cacheRead / 1e6;
      addCosts(causes, replyCosts(spent, measured.expired * premium));
      return { ...own, usage: spent };
    },
    provider: {
      model,
      async complete(request) {
        const { cached, fresh } = measure(request);
        const output = Math.min(summaryTokens, request.maxOutputTokens);
        if (request.purpose === "warm") cache.renew(recorded.at);
        const text = `## Goal\nFinish the task.\n\n## Critical context\n${filler(output / scale)}`;
        const spent = bill({ input: fresh, cacheRead: cached, cacheWrite: 0, output });
        causes[request.purpose === "warm" ? "refreshes" : "summaries"] += spent.cost.total;
        return { message: syntheticReply([{ type: "text", text }], { usage: spent, timestamp: recorded.at }) };
      },
    },
  };
}

/** The usual estimate counts a call's arguments as JSON. Without calibration, only their text is counted. */
function plainTokens(message: Message): number {
  if (message.role !== "assistant") return messageTokens(message);
  const content = message.content.map((block) =>
    block.type === "toolCall" ? { type: "text" as const, text: `${block.name} ${argumentText(block)}` } : block,
  );
  return messageTokens({ ...message, content });
}

/** Takes the place of a prompt of which only the size is known. */
export function standInPrompt(tokens: number): SavedPrompt {
  const reason = "stands in for a prompt that was not saved";
  return { tools: [], parts: [{ layer: "role", source: "replay", text: filler(tokens), status: "included", reason }] };
}

const FILLER_LINE = "- This line only takes up room.\n";
const TOKENS_PER_LINE = estimateTokens(FILLER_LINE.repeat(1000)) / 1000;

function filler(tokens: number): string {
  const lines = tokens / TOKENS_PER_LINE;
  return FILLER_LINE.repeat(Math.ceil(lines)).slice(0, lines * FILLER_LINE.length);
}
