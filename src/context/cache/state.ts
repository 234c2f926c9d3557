import type { CacheState, Pause, Tally } from "../../log/facts.ts";
import { type Model, modelName } from "../../model/model.ts";
import type { Usage } from "../../model/usage.ts";

// What the log tells of the provider's prompt cache, and of the pauses in which it may expire.

/** No cache is known to expire sooner, so a shorter wait is not recorded as a pause. */
const SHORTEST_PAUSE_SECONDS = 120;
export const REMEMBERED_PAUSES = 24;

/** When the cache was last read or written. Its lifetime counts from then. */
export function lastUsedAt(cache: CacheState): number {
  return cache.refreshed?.at ?? cache.at;
}

export function expiresAt(cache: CacheState, model: Pick<Model, "cacheSeconds">): number {
  return lastUsedAt(cache) + (cache.seconds ?? model.cacheSeconds ?? Number.POSITIVE_INFINITY) * 1000;
}

export function cacheIsCold({ cache }: Tally, model: Model, now: number): boolean {
  return cache !== undefined && (cache.model !== modelName(model) || now > expiresAt(cache, model));
}

/** Notes why the next request will miss the cache. The first cause is the one that counts. */
export function breakCache(tally: Tally, change: string): void {
  if (tally.cache) tally.cache.change ??= change;
}

/** A request has been answered, and `next` is what it left in the cache. */
export function countRequest(tally: Tally, next: CacheState): void {
  const { cache, pauses } = tally;
  const pause = pauses?.at(-1);
  if (pause) pause.written += Math.max(0, next.tokens - (cache && !cache.change ? cache.tokens : 0));
  tally.cache = next;
}

export function countRefresh({ cache }: Tally, at: number, usage: Usage): void {
  // A refresh may end after the next request has, and then says nothing new.
  if (!cache || at < cache.at) return;
  const { times = 0, cost = 0 } = cache.refreshed ?? {};
  cache.refreshed = { at, times: times + 1, cost: cost + usage.cost.total };
}

/** The user has sent a prompt at this time. */
export function countPause(tally: Tally, at: number): void {
  const { cache, active, pauses = [] } = tally;
  if (!cache || active.length > 0) return;
  const pause: Pause = { seconds: Math.round((at - cache.at) / 1000), tokens: cache.tokens, written: 0 };
  if (pause.seconds >= SHORTEST_PAUSE_SECONDS) tally.pauses = [...pauses, pause].slice(-REMEMBERED_PAUSES);
}
