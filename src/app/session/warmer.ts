import { cacheIsCold, REMEMBERED_PAUSES } from "../../context/cache/state.ts";
import { REFRESH_OUTPUT_TOKENS, refreshDueAt, refreshPays, type Wait } from "../../context/cache/warming.ts";
import { view } from "../../context/view.ts";
import type { Pause } from "../../log/facts.ts";
import type { SessionStore } from "../../log/store.ts";
import { refresh } from "../../loop/call-model.ts";
import { setupOf, type Turn } from "../../loop/turn.ts";
import type { Request } from "../../model/provider.ts";
import { priceUsage } from "../../model/usage.ts";
import { orUndefined } from "../../parse/or-undefined.ts";
import { messageOf } from "../../text/strings.ts";
import type { Profile } from "./profile.ts";

/** The timer that refreshes the prompt cache while weft waits. `context/cache/warming.ts` says when that pays. */
export type Warmer = {
  /** Keeps the cache of this request warm, in place of the last one's. With no request, it only stops. */
  keep(turn: Turn, request: Request | undefined): void;
  /** The turn has ended, so the wait is now for the user. */
  rest(): void;
  close(): Promise<void>;
};

type WarmerParts = { store: SessionStore; sessionId: string; profile(): Profile };

const SESSIONS_CONSULTED = 5;

export function createWarmer({ store, sessionId, profile }: WarmerParts): Warmer {
  const closing = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  let kept: Request | undefined;
  let working = false;
  let earlier: Pause[] | undefined;
  let refreshing: Promise<void> | undefined;

  function schedule(turn: Turn, request: Request): void {
    const due = refreshDueAt(turn.journal.view, setupOf(turn));
    if (due === undefined || request !== kept || closing.signal.aborted) return;
    const start = (): void => {
      refreshing = refreshIfItPays(turn, request).catch((error) => warnOfFailure(turn, messageOf(error)));
    };
    // The timer never keeps a process alive.
    timer = setTimeout(start, Math.max(0, due - turn.now())).unref();
  }

  async function refreshIfItPays(turn: Turn, request: Request): Promise<void> {
    const { view: current } = turn.journal;
    const { model: choice, warming } = profile();
    const setup = { ...setupOf(turn), warming };
    // The user may have switched model while idle, and a machine's sleep may have outlasted the cache.
    if (!working && choice.provider !== turn.provider) return;
    if (refreshDueAt(current, setup) === undefined || cacheIsCold(current.tally, setup.model, turn.now())) return;
    if (!working && warming === "idle") earlier ??= earlierPauses(store, sessionId);
    const wait: Wait = working ? { for: "work" } : { for: "user", earlier };
    if (!refreshPays(current, setup, wait) || !withinCostLimit(turn)) return;
    const failure = await refresh({ ...turn, signal: closing.signal }, request);
    if (!failure) schedule(turn, request);
    else if (!closing.signal.aborted) warnOfFailure(turn, failure);
  }

  return {
    keep(turn: Turn, request: Request | undefined): void {
      clearTimeout(timer);
      [kept, working] = [request, true];
      if (request) schedule(turn, request);
    },
    rest(): void {
      working = false;
    },
    async close(): Promise<void> {
      clearTimeout(timer);
      closing.abort();
      await refreshing;
    },
  };
}

/** A refresh counts towards the cost limit of the prompt before it. */
function withinCostLimit({ journal, provider, limits }: Turn): boolean {
  const { maxCost = Number.POSITIVE_INFINITY, since } = limits();
  const { usage, cache } = journal.view.tally;
  const counts = { input: 0, output: REFRESH_OUTPUT_TOKENS, cacheRead: cache?.tokens ?? 0, cacheWrite: 0 };
  return usage.cost.total - since.cost + priceUsage(counts, provider.model.prices).cost.total < maxCost;
}

function warnOfFailure(turn: Turn, why: string): void {
  const text = `The prompt cache could not be kept warm: ${why.replace(/\.$/, "")}. To stop trying, set cacheWarming to off.`;
  turn.warn(text, "a failed refresh");
}

/** The user's latest pauses in other sessions. One that cannot be read only goes uncounted. */
function earlierPauses(store: SessionStore, sessionId: string): Pause[] {
  const others = store.list().filter(({ id }) => id !== sessionId);
  const pausesIn = (ref: string): Pause[] | undefined => {
    const log = store.peek(ref);
    try {
      return view(log.recent()).tally.pauses?.toReversed();
    } finally {
      log.close();
    }
  };
  return others
    .slice(0, SESSIONS_CONSULTED)
    .flatMap(({ file, id }) => orUndefined(() => pausesIn(file ?? id)) ?? [])
    .slice(0, REMEMBERED_PAUSES);
}
