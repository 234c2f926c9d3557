import type { Tally } from "../log/facts.ts";
import { type AssistantMessage, authorOf, callsOf, type ToolResultMessage } from "../model/messages.ts";
import { modelName } from "../model/model.ts";
import { addUsage, NO_USAGE, promptTokens } from "../model/usage.ts";
import { memoize } from "../text/memoize.ts";
import { countPause, countRequest } from "./cache/state.ts";
import { messageText } from "./entry-text.ts";
import { digest } from "./fence.ts";
import type { Item } from "./items.ts";
import { noteResult } from "./rebuild/ledger.ts";

/** If reported tokens over estimated ones fall outside this range, the server is taken to have miscounted. */
export const PLAUSIBLE_SCALE = { least: 0.55, most: 4 };

const REMEMBERED_CALLS = 64;

export function emptyTally(): Tally {
  return {
    usage: NO_USAGE,
    replies: 0,
    prompts: 0,
    scales: {},
    windows: {},
    ledger: { files: [], listed: [], commands: [], failures: [] },
    notes: "",
    pins: [],
    summaryFailures: 0,
    rebuildsInRow: 0,
    active: [],
    repeats: noRepeats(),
  };
}

function noRepeats(): Tally["repeats"] {
  return { seen: [], tool: "", same: 0, stale: 0 };
}

/** A deep copy through JSON, so that it equals what a resumed session would read. */
export function copyTally(tally: Tally): Tally {
  return JSON.parse(JSON.stringify(tally));
}

export function countPrompt(tally: Tally, { id, entry }: Item): void {
  countPause(tally, entry.type === "message" ? entry.message.timestamp : Date.parse(entry.timestamp));
  tally.prompts++;
  tally.active.push(id);
  tally.answered = tally.sentBack = tally.rulesSent = undefined;
  tally.rebuildsInRow = 0;
  tally.repeats = noRepeats();
}

/** A notice has asked for more work, so the prompt that seemed to be answered is open again. */
export function countSendBack(tally: Tally, source: string): void {
  tally.sentBack = { ...tally.sentBack, [source]: (tally.sentBack?.[source] ?? 0) + 1 };
  if (tally.active.length === 0) tally.active = [...(tally.answered ?? [])];
}

/** `estimate` is the size of the request that the reply answers, if that request is known. */
export function countReply(tally: Tally, reply: AssistantMessage, estimate: number | undefined): void {
  tally.usage = addUsage(tally.usage, reply.usage);
  if (reply.stopReason === "error") return;
  tally.replies++;
  tally.rebuildsInRow = 0;
  tally.model = authorOf(reply);
  if (reply.stopReason === "aborted" || (reply.stopReason !== "length" && callsOf(reply).length === 0))
    [tally.answered, tally.active] = [tally.active, []];

  const model = modelName(tally.model);
  const tokens = promptTokens(reply.usage);
  // A reply that was cancelled before the provider counted tokens says nothing about the cache.
  if (tokens === 0 && reply.stopReason === "aborted") return;
  if (estimate) calibrate(tally, model, tokens / estimate);
  const reported =
    reply.usage.cacheRead + reply.usage.cacheWrite > 0 || (tally.cache?.model === model && tally.cache.reported);
  const { timestamp: at, cacheSeconds: seconds } = reply;
  countRequest(tally, { tokens, at, model, reported, ...(seconds && { seconds }) });
}

export function calibrate(tally: Tally, model: string, scale: number): void {
  if (scale >= PLAUSIBLE_SCALE.least && scale <= PLAUSIBLE_SCALE.most) tally.scales[model] = scale;
}

const resultDigest = memoize((result: ToolResultMessage): string => digest(messageText(result)));

export function countResult(tally: Tally, item: Item, result: ToolResultMessage): void {
  if (result.usage) tally.usage = addUsage(tally.usage, result.usage);
  tally.notes = result.details?.notes ?? tally.notes;
  noteResult(tally.ledger, item, result);

  const { seen, same, stale } = tally.repeats;
  const key = digest(`${result.toolName}\n${JSON.stringify(item.call?.arguments)}\n${resultDigest(result)}`);
  tally.repeats = {
    seen: [...seen.slice(1 - REMEMBERED_CALLS), key],
    tool: result.toolName,
    same: seen.at(-1) === key ? same + 1 : 1,
    stale: seen.includes(key) ? stale + 1 : 0,
  };
}
