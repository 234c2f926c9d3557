import { expiresAt } from "../context/cache/state.ts";
import type { Tally } from "../log/facts.ts";
import { type AssistantMessage, authorOf } from "../model/messages.ts";
import { type Model, modelName } from "../model/model.ts";
import { type Dollars, longWritePrice, promptTokens, writePrice } from "../model/usage.ts";
import { counted } from "../text/strings.ts";

/** `kind` sorts the causes. The cache `expired`, or the agent or the user `changed` the request, or it is `unknown`. */
export type CacheMiss = { tokens: number; cost: Dollars; cause: string; kind: "expired" | "changed" | "unknown" };

/** No provider documents a shorter lifetime. */
const SHORTEST_LIFETIME_SECONDS = 300;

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
  const paid = reply.usage.cacheWrite > 0 ? write : prices.input;
  const cost = (tokens * Math.max(0, paid - prices.cacheRead)) / 1e6;
  const miss = (kind: CacheMiss["kind"], cause: string): CacheMiss => ({ tokens, cost, kind, cause });
  const idle = counted(Math.round((reply.timestamp - cache.at) / 60_000), "idle minute");
  if (cache.model !== modelName(authorOf(reply))) return miss("changed", `the model was switched from ${cache.model}`);
  if (reply.timestamp > expiresAt(cache, model)) return miss("expired", `the cache expired after ${idle}`);
  if (cache.change) return miss("changed", cache.change);
  if (reply.timestamp > expiresAt(cache, { cacheSeconds: model.cacheSeconds ?? SHORTEST_LIFETIME_SECONDS }))
    return miss("expired", `the cache probably expired after ${idle}, though its lifetime is not known`);
  return miss("unknown", "the log shows no cause");
}
