import type { Pause } from "../../log/facts.ts";
import { type Model, modelName, type ThinkingLevel } from "../../model/model.ts";
import { longWritePrice, writePrice } from "../../model/usage.ts";
import type { Setup } from "../budget.ts";
import { sizes } from "../rebuild/policy.ts";
import { cacheWorth } from "../rebuild/price.ts";
import type { View } from "../view.ts";
import { cacheIsCold, lastUsedAt } from "./state.ts";

// A cache expires after a few idle minutes. It can be refreshed, written with a long lifetime, or let go, and these
// rules choose by price. The agent, the replay and the library's engine all follow them. Costs are in millionths of a
// dollar: tokens times the price of a million.

/** The output limit of a refresh. It is the lowest that every provider takes. */
export const REFRESH_OUTPUT_TOKENS = 16;
/** Providers do not cache a shorter prefix. */
export const SHORTEST_CACHED = 1024;
/** A refresh is sent this long before the cache expires, so that it arrives in time. */
const MARGIN_SECONDS = 15;
/** The pauses, in minutes, that are assumed beside a user's own: most end soon, and some never do. */
const USUAL_PAUSES = [6, 8, 11, 16, 25, 45, 120, Number.POSITIVE_INFINITY];
/** When rebuilds are made by choice, a lost cache mostly brings the next one forward, and costs about this share. */
const COST_OF_EARLY_REBUILD = 0.3;

/** What is waited for. `earlier` are the user's pauses in other sessions. */
export type Wait = { for: "work" } | { for: "user"; earlier?: readonly Pause[] };

function hasPricedCache({ prices, cacheSeconds }: Model): boolean {
  return cacheSeconds !== undefined && prices.cacheRead > 0 && prices.cacheRead < prices.input;
}

function canRefresh(model: Model, thinking: ThinkingLevel | undefined): boolean {
  return model.refreshable === "always" || (model.refreshable === "without-thinking" && (thinking ?? "off") === "off");
}

export function refreshPrice({ prices }: Model, tokens: number): number {
  return tokens * prices.cacheRead + REFRESH_OUTPUT_TOKENS * prices.output;
}

function refreshInterval(lifetimeSeconds: number): number {
  return lifetimeSeconds - Math.min(MARGIN_SECONDS, lifetimeSeconds / 4);
}

/** When the next refresh would have to be sent, if the cache can be refreshed at all. It is cheap to ask. */
export function refreshDueAt({ tally }: View, { model, warming = "off" }: Setup): number | undefined {
  const { cache, thinking, replies } = tally;
  if (warming === "off" || !hasPricedCache(model) || !canRefresh(model, thinking)) return undefined;
  if (!cache || cache.change || cache.model !== modelName(model) || cache.tokens < SHORTEST_CACHED) return undefined;
  // Many servers report only what they read from the cache, so the first reply cannot show whether there is one.
  if (!cache.reported && replies > 1) return undefined;
  return lastUsedAt(cache) + refreshInterval(cache.seconds ?? model.cacheSeconds ?? 0) * 1000;
}

/** Whether the refresh that is due pays. The refreshes of one wait never cost more than the miss that they prevent. */
export function refreshPays(view: View, setup: Setup, wait: Wait): boolean {
  const { model, warming } = setup;
  const { cache, pauses = [] } = view.tally;
  if (!cache || (wait.for === "user" && warming !== "idle")) return false;
  const { times = 0, cost: spent = 0 } = cache.refreshed ?? {};
  const price = refreshPrice(model, cache.tokens);
  const worth = cacheWorth(view, setup);
  const affordable = Math.floor((worth - spent * 1e6) / price);
  if (wait.for === "work") return affordable > 0;

  // Of the pauses that last this long, would some number of further refreshes have saved more than it cost?
  const lifetime = cache.seconds ?? model.cacheSeconds ?? 0;
  const interval = refreshInterval(lifetime);
  const known = [...(wait.earlier ?? []), ...pauses].map(({ seconds }) => seconds);
  const remaining = [...USUAL_PAUSES.map((minutes) => minutes * 60), ...known]
    .map((seconds) => seconds - (times + 1) * interval)
    .filter((seconds) => seconds > 0);
  const savingBy = (refreshes: number): number =>
    remaining.reduce((sum, seconds) => {
      const needed = Math.ceil(seconds / interval);
      return sum + (needed <= refreshes ? worth - needed * price : -refreshes * price);
    }, 0);
  return remaining.some((seconds) => {
    const refreshes = Math.ceil(seconds / interval);
    return refreshes <= affordable && savingBy(refreshes) > 0;
  });
}

/**
 * The long lifetime, if the next request should ask for it: over the session's recent pauses it would have saved more
 * than its dearer writes, and enough to pay for the change. It then stays until the cache has to be written again.
 */
export function longLifetime(view: View, setup: Setup, now: number): number | undefined {
  const { model, warming = "off" } = setup;
  const { prices, cacheSeconds: short = 0, longCacheSeconds: long } = model;
  const { cache, pauses = [], thinking } = view.tally;
  if (warming === "off" || !long || !cache || !hasPricedCache(model)) return undefined;
  const isWarm = !cache.change && !cacheIsCold(view.tally, model, now);
  if (isWarm && cache.seconds) return long;
  if (pauses.length === 0) return undefined;

  const { floor } = sizes(view, setup);
  const premium = longWritePrice(prices) - writePrice(prices);
  const refreshes = warming === "idle" && canRefresh(model, thinking);
  const saving = pauses.reduce((sum, { seconds, tokens, written }) => {
    const miss = tokens * (writePrice(prices) - prices.cacheRead) * (tokens > floor ? COST_OF_EARLY_REBUILD : 1);
    const refreshing = Math.floor(seconds / refreshInterval(short)) * refreshPrice(model, tokens);
    const saved = seconds > short && seconds < long ? Math.min(miss, refreshes ? refreshing : miss) : 0;
    return sum + saved - written * premium;
  }, 0);
  // What was cached for the short time is written again, in place of being read.
  const change = cache.tokens * (isWarm ? longWritePrice(prices) - prices.cacheRead : premium);
  return saving > change ? long : undefined;
}
