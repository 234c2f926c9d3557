import type { Failure, Request } from "../../model/provider.ts";
import { counted } from "../../text/strings.ts";
import type { TransportOptions } from "../endpoint.ts";
import type { Diagnosis } from "./failures.ts";

const MAX_RETRIES = 6;
const BASE_DELAY_MS = 500;
const MAX_BACKOFF_MS = 30_000;
const MAX_WAIT_MS = 300_000;
/** The work can go on without a summary or a refresh of the cache, so neither is worth a long wait. */
const BRIEF_WAIT_MS = 2000;

export type RetryState = { retries: number; waitedMs: number };

/** How long to wait before the next attempt, or the failure to give up with. */
export function nextTry(
  diagnosis: Diagnosis,
  state: RetryState,
  purpose: Request["purpose"],
  options: TransportOptions,
): { delayMs: number; reason: string } | { failure: Failure } {
  const { retry, failure } = diagnosis;
  if (!retry) return { failure };
  const backoff = Math.min((options.baseDelayMs ?? BASE_DELAY_MS) * 2 ** state.retries, MAX_BACKOFF_MS);
  const delayMs = Math.ceil(retry.afterMs ?? backoff * (0.75 + Math.random() / 4));
  if (delayMs > MAX_WAIT_MS) {
    const wait = counted(Math.ceil(delayMs / 60_000), "minute");
    return { failure: { ...failure, message: `${failure.message} The server asks for a wait of ${wait}.` } };
  }
  const maxRetries = Math.min(options.maxRetries ?? MAX_RETRIES, retry.maxRetries ?? Number.POSITIVE_INFINITY);
  if (state.retries >= maxRetries || (purpose !== "turn" && state.waitedMs + delayMs > BRIEF_WAIT_MS))
    return { failure };
  return { delayMs, reason: retry.reason };
}

/** Ends early, without an error, on cancellation. */
export async function pause(ms: number, signal: AbortSignal): Promise<void> {
  const { setTimeout } = process.getBuiltinModule("node:timers/promises");
  await setTimeout(ms, undefined, { signal }).catch(() => {});
}
