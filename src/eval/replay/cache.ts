import { estimateTokens } from "../../context/tokens/estimate.ts";
import type { Message } from "../../model/messages.ts";
import type { Request } from "../../model/provider.ts";
import { memoize } from "../../text/memoize.ts";

/** Providers do not cache a shorter prefix. */
const SHORTEST_CACHED = 1024;

type Content = Pick<Request, "system" | "tools" | "messages">;

/** `setting` is whatever else a cache is tied to: the model and its thinking level. */
export type Moment = { at: number; setting: string };

/** Sizes are in estimated tokens. */
type PrefixCache = {
  lookUp(request: Content, moment: Moment): { total: number; cached: number };
  store(request: Content, moment: Moment): void;
};

/** Simulates a provider's prompt cache: the leading messages that equal the last request's count as cached. */
export function prefixCache(sizeOf: (message: Message) => number, lifetimeSeconds = Infinity): PrefixCache {
  const cachedSize = memoize(sizeOf);
  let prompt: { request: Content; tokens: number } | undefined;
  let last: (Moment & { request: Content }) | undefined;

  function promptSize(request: Content): number {
    if (!prompt || !samePrompt(prompt.request, request))
      prompt = { request, tokens: estimateTokens(request.system + JSON.stringify(request.tools)) };
    return prompt.tokens;
  }

  return {
    lookUp(request, { at, setting }) {
      const alive = last?.setting === setting && at - last.at <= lifetimeSeconds * 1000;
      let held = alive && last && samePrompt(last.request, request) ? last.request.messages : undefined;
      let total = promptSize(request);
      let cached = held ? total : 0;
      for (const [index, message] of request.messages.entries()) {
        total += cachedSize(message);
        if (same(held?.[index], message)) cached = total;
        else held = undefined;
      }
      return { total, cached: cached < SHORTEST_CACHED ? 0 : cached };
    },
    store(request, moment) {
      last = { ...moment, request };
    },
  };
}

function samePrompt(a: Content, b: Content): boolean {
  return a.system === b.system && same(a.tools, b.tools);
}

function same(a: unknown, b: unknown): boolean {
  return a === b || (a !== undefined && JSON.stringify(a) === JSON.stringify(b));
}
