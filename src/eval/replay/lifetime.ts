import { lastUsedAt } from "../../context/cache/state.ts";
import type { CacheState } from "../../log/facts.ts";
import { type AssistantMessage, authorOf } from "../../model/messages.ts";
import { modelName } from "../../model/model.ts";
import { promptTokens } from "../../model/usage.ts";

/** A recorded reply, with what the request before had left in the cache. */
export type CacheUse = { cache: CacheState; reply: AssistantMessage };

/**
 * The cache's lifetime as a recording shows it, in seconds. Providers often keep a cache for longer than the `listed`
 * time, though not always. So this is the lifetime that gets the most tokens right, over the pauses that outlasted it.
 */
export function shownLifetime(uses: readonly CacheUse[], listed: number): number {
  const pauses = uses
    .filter(({ cache, reply }) => !cache.change && !cache.seconds && cache.model === modelName(authorOf(reply)))
    .map(({ cache, reply: { timestamp, usage } }) => {
      const missed = Math.min(cache.tokens, promptTokens(usage)) - usage.cacheRead;
      return { seconds: (timestamp - lastUsedAt(cache)) / 1000, kept: usage.cacheRead - missed };
    })
    .filter(({ seconds }) => seconds > listed)
    .sort((a, b) => a.seconds - b.seconds);
  let best = { seconds: listed, kept: 0 };
  let kept = 0;
  for (const pause of pauses) {
    kept += pause.kept;
    if (kept > best.kept) best = { seconds: Math.ceil(pause.seconds), kept };
  }
  return best.seconds;
}

const BLOCK_SIZES = [1024, 512, 256, 128, 64];
/** Fewer reads than this could all be multiples of a size by chance. */
const LEAST_READS = 4;

/** Some providers serve a cache only in whole blocks, and bill the rest anew. This is their size, or else 1. */
export function shownBlock(uses: readonly CacheUse[]): number {
  const reads = [...new Set(uses.flatMap(({ reply }) => reply.usage.cacheRead || []))];
  return BLOCK_SIZES.find((size) => reads.length >= LEAST_READS && reads.every((read) => read % size === 0)) ?? 1;
}
