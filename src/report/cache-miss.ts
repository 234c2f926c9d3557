import { expiresAt } from "../context/cache/state.ts";
import type { Tally } from "../log/facts.ts";
import { type AssistantMessage, authorOf } from "../model/messages.ts";
import { type Model, modelName } from "../model/model.ts";
import { type Dollars, longWritePrice, promptTokens, writePrice } from "../model/usage.ts";

/** `kind` sorts the causes: weft or the user `changed` the request, or the provider `dropped` a cache that was alive. */
export type CacheMiss = { tokens: number; cost: Dollars; cause: string; kind: "expired" | "changed" | "dropped" };

/** Caches work in blocks and ignore short prompts, so a shortfall under this is no miss. */
const NOISE_TOKENS = 1100;

/** Why `reply` read less from the cache than the request before had put there. `cache` is from before the reply. */
export function cacheMiss(
  cache: Tally["cache"],
  reply: AssistantMessage,
  model: Pick<Model, "prices" | "cacheSeconds">,
): CacheMiss | undefined {
  // If a server has never reported cached tokens, a count of zero says nothing.
  if (!cache?.reported) return undefined;
  const tokens = Math.min(cache.tokens, promptTokens(reply.usage)) - reply.usage.cacheRead;
  if (tokens < NOISE_TOKENS) return undefined;

  const { prices } = model;
  const write = reply.usage.cacheWrite1h ? longWritePrice(prices) : writePrice(prices);
  const cost = (tokens * ((reply.usage.cacheWrite > 0 ? write : prices.input) - prices.cacheRead)) / 1e6;
  if (cache.model !== modelName(authorOf(reply)))
    return { tokens, cost, kind: "changed", cause: `the model was switched from ${cache.model}` };
  if (reply.timestamp > expiresAt(cache, model)) {
    const minutes = Math.round((reply.timestamp - cache.at) / 60_000);
    return { tokens, cost, kind: "expired", cause: `the cache expired after ${minutes} idle minutes` };
  }
  return { tokens, cost, kind: cache.change ? "changed" : "dropped", cause: cache.change ?? "the provider dropped it" };
}
