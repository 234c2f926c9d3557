import { SHORTEST_CACHED } from "../../context/cache/warming.ts";
import { estimateTokens } from "../../context/tokens/estimate.ts";
import type { Message } from "../../model/messages.ts";
import type { Request } from "../../model/provider.ts";
import { memoize } from "../../text/memoize.ts";

export type CachedContent = Pick<Request, "system" | "tools" | "messages" | "cacheSeconds">;

/** `setting` is whatever else a cache is tied to: the model and its thinking level. */
export type Moment = { at: number; setting: string };

/** Sizes are in estimated tokens. */
type PrefixCache = {
  /** `expired` would have been cached, but for a pause. */
  lookUp(request: CachedContent, moment: Moment): { total: number; cached: number; expired: number };
  store(request: CachedContent, moment: Moment): void;
  /** Starts the lifetime of what is stored again, unless it has already ended. */
  renew(at: number): void;
};

/** Simulates a provider's prompt cache: the leading messages that equal the last request's count as cached. */
export function prefixCache(sizeOf: (message: Message) => number, lifetimeSeconds = Infinity): PrefixCache {
  const cachedSize = memoize(sizeOf);
  let prompt: { request: CachedContent; tokens: number } | undefined;
  let last: (Moment & { request: CachedContent }) | undefined;

  function promptSize(request: CachedContent): number {
    if (!prompt || !samePrompt(prompt.request, request))
      prompt = { request, tokens: estimateTokens(request.system + JSON.stringify(request.tools)) };
    return prompt.tokens;
  }

  function isAlive(at: number): boolean {
    return last !== undefined && at - last.at <= Math.max(last.request.cacheSeconds ?? 0, lifetimeSeconds) * 1000;
  }

  return {
    lookUp(request, { at, setting }) {
      // A request for the long lifetime has to write again what was stored for the short one.
      const longEnough = (last?.request.cacheSeconds ?? 0) >= (request.cacheSeconds ?? 0);
      const fits = last?.setting === setting && (longEnough || !isAlive(at));
      let held = fits && last && samePrompt(last.request, request) ? last.request.messages : undefined;
      let total = promptSize(request);
      let cached = held ? total : 0;
      for (const [index, message] of request.messages.entries()) {
        total += cachedSize(message);
        if (same(held?.[index], message)) cached = total;
        else held = undefined;
      }
      if (cached < SHORTEST_CACHED) cached = 0;
      return isAlive(at) ? { total, cached, expired: 0 } : { total, cached: 0, expired: cached };
    },
    store(request, moment) {
      last = { ...moment, request };
    },
    renew(at) {
      if (last && isAlive(at)) last.at = at;
    },
  };
}

function samePrompt(a: CachedContent, b: CachedContent): boolean {
  return a.system === b.system && same(a.tools, b.tools);
}

function same(a: unknown, b: unknown): boolean {
  return a === b || (a !== undefined && JSON.stringify(a) === JSON.stringify(b));
}
