import type { Tally } from "../log/facts.ts";
import { type AssistantMessage, authorOf } from "../model/messages.ts";
import { type Model, modelName } from "../model/model.ts";
import { type Dollars, promptTokens, writePrice } from "../model/usage.ts";

export type CacheMiss = { tokens: number; cost: Dollars; cause: string };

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

  const idleSeconds = (reply.timestamp - cache.at) / 1000;
  const name = modelName(authorOf(reply));
  let cause = cache.change ?? "the provider dropped it";
  if (cache.model !== name) cause = `the model was switched from ${cache.model}`;
  else if (idleSeconds > (model.cacheSeconds ?? Number.POSITIVE_INFINITY)) {
    cause = `the cache expired after ${Math.round(idleSeconds / 60)} idle minutes`;
  }
  const price = reply.usage.cacheWrite > 0 ? writePrice(model.prices) : model.prices.input;
  return { tokens, cost: (tokens * (price - model.prices.cacheRead)) / 1e6, cause };
}
