import type { Part, Prompt } from "../context/prompt.ts";
import { PLAUSIBLE_SCALE } from "../context/tally.ts";
import { advance, estimatedTokens, type View, view } from "../context/view.ts";
import { AGENT_NAMES, type Entry, replyOf } from "../log/entries.ts";
import type { AssistantMessage } from "../model/messages.ts";
import { promptTokens, type Usage } from "../model/usage.ts";

/** A request that was answered. `view` is the state that it was made from, and is valid only until the next is read. */
export type PastRequest = { number: number; index: number; view: View; reply: AssistantMessage };

/** Is shown each entry of a branch with the view before it, and last the view after them all. */
export type ViewWatcher = (view: View, next: Entry | undefined) => void;

/** How a session's reported sizes relate to the estimate: `reported = scale * (estimate + unsavedPrompt)`. */
export type Calibration = { scale: number; unsavedPrompt: number };

export type RequestSize = { reported: number; estimated: number; checkpoint: View["checkpoint"]; hasPrompt: boolean };

/** What an entry was billed, if anything. */
export function usageOf(entry: Entry): Usage | undefined {
  const holder = entry.type === "message" ? entry.message : entry;
  return "usage" in holder ? holder.usage : undefined;
}

/** The requests of a whole branch, numbered from 1, in one pass. */
export function* pastRequests(branch: readonly Entry[], watch?: ViewWatcher): Generator<PastRequest, undefined> {
  let current = view([]);
  let number = 0;
  for (const [index, entry] of branch.entries()) {
    watch?.(current, entry);
    const reply = replyOf(entry);
    if (reply) yield { number: ++number, index, view: current, reply };
    advance(current, entry);
    if (entry.type === "compaction" && !entry.details) current = afterOthersCompaction(branch, index, current);
  }
  watch?.(current, undefined);
}

/** Another agent may keep from an entry that has no item, so the view is computed again from the entries. */
function afterOthersCompaction(branch: readonly Entry[], index: number, advanced: View): View {
  const fresh = view(branch.slice(0, index + 1));
  // If no reply was kept, only the view from before knows what the cache held.
  fresh.tally.cache ??= advanced.tally.cache;
  return fresh;
}

export function requestSize({ view: before, reply }: PastRequest): RequestSize {
  const { checkpoint, prompt } = before;
  return {
    reported: promptTokens(reply.usage),
    estimated: estimatedTokens(before),
    checkpoint,
    hasPrompt: prompt !== undefined,
  };
}

/**
 * Other agents save no prompt, so its size is inferred from the gap between the first request's reported and estimated
 * tokens. The growth of later requests gives the scale, which explains the rest of that gap.
 */
export function calibration(sizes: readonly RequestSize[]): Calibration {
  let first: RequestSize | undefined;
  let start: RequestSize | undefined;
  const sum = { reported: 0, estimated: 0 };
  for (const size of sizes) {
    if (size.reported === 0) continue;
    if (!size.hasPrompt) first ??= size;
    // After a compaction an agent may add text that it does not save, such as recent files. That is not growth.
    if (!start || start.checkpoint !== size.checkpoint) start = size;
    const origin = size.hasPrompt ? undefined : start;
    sum.reported += size.reported - (origin?.reported ?? 0);
    sum.estimated += size.estimated - (origin?.estimated ?? 0);
  }
  const scale = plausible(sum.reported / sum.estimated) ?? 1;
  return { scale, unsavedPrompt: first ? Math.max(0, Math.round(first.reported / scale - first.estimated)) : 0 };
}

function plausible(scale: number): number | undefined {
  return scale >= PLAUSIBLE_SCALE.least && scale <= PLAUSIBLE_SCALE.most ? scale : undefined;
}

/** A past request's view, with a part that stands for the prompt if that was not saved. */
export function withUnsavedPrompt({ view: before, reply }: PastRequest, fit: Calibration): View {
  return before.prompt ? before : { ...before, prompt: unsavedPrompt(fit.unsavedPrompt, recorderOf(reply)) };
}

/** The agent that made a request whose prompt was not saved. A converted reply has its agent as its `api`. */
export function recorderOf({ api }: AssistantMessage): string {
  return api === "claude-code" || api === "codex" ? AGENT_NAMES[api] : AGENT_NAMES.pi;
}

function unsavedPrompt(gap: number, agent: string): Prompt {
  // A part of no size would count as left out, and later requests may have a gap though the first had none.
  const tokens = Math.max(1, gap);
  const reason = `${agent} does not save it: this is the gap between the reported usage and the estimate`;
  const part: Part = { layer: "role", source: `${agent}'s prompt and tools`, tokens, status: "included", reason };
  return { id: "", saved: { tools: [], parts: [] }, system: "", tools: [], parts: [part], tokens };
}
