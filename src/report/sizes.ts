import { type Item, thinkingTokens } from "../context/items.ts";
import type { Prompt } from "../context/prompt.ts";
import type { View } from "../context/view.ts";
import type { Entry } from "../log/entries.ts";
import { promptTokens } from "../model/usage.ts";
import { apportion, type BlockSize, type Fitting, fittedSizes, sum } from "./apportion.ts";
import { type RequestBlock, requestBlocks, sameBlock, sharedBlocks } from "./difference.ts";
import {
  type Calibration,
  calibration,
  type PastRequest,
  pastRequests,
  requestSize,
  type ViewWatcher,
  withUnsavedPrompt,
} from "./past.ts";

// A provider reports the size of each request and of each reply, but not of a tool's result or a message. Those are
// sized once, from how much the request that first held them grew, and by the estimate where that tells nothing.

/** A block with its size in the model's tokens. Every request that holds the block has the same object. */
export type SizedBlock = RequestBlock & BlockSize;

/** `blocks` is valid only until the next request is read. Its first `keeps` are those of the request before. */
export type SizedRequest = PastRequest & { blocks: readonly SizedBlock[]; keeps: number; fitting: Fitting };

/** Growth is believed if it is within this factor of the estimate, or within this many tokens of it. */
const BELIEVED = { factor: 2, tokens: 100 };
/** A reply's estimate includes its framing, which the provider does not count as output. */
const FRAMING_TOKENS = 8;
/** The start of a session is enough to tell how its model counts, and a second pass over all of it would be slow. */
const CALIBRATED_ENTRIES = 1500;

/** The requests of a whole branch, with their blocks. One that only adds to the last takes time for what it adds. */
export function* sizedRequests(branch: readonly Entry[], watch?: ViewWatcher): Generator<SizedRequest, undefined> {
  const fit = calibration(Array.from(pastRequests(branch.slice(0, CALIBRATED_ENTRIES)), requestSize));
  const seen = new Map<string, SizedBlock[]>();
  const blocks: SizedBlock[] = [];
  const held: BlockSize = { tokens: 0, reasoning: 0 };
  const count = (some: readonly BlockSize[], sign: 1 | -1): void => {
    held.tokens += sign * sum(some.map(({ tokens }) => tokens));
    held.reasoning += sign * sum(some.map(({ reasoning }) => reasoning));
  };
  let fitting: Fitting = { total: 0, unlogged: 0, uncounted: 0, scale: 1 };
  let last: Mark | undefined;

  for (const request of pastRequests(branch, watch)) {
    const { view, reply } = request;
    const { keeps, adds } = changeSince(last, blocks, request, fit);
    count(blocks.splice(keeps), -1);
    const fresh: SizedBlock[] = [];
    for (const block of adds) {
      const versions = seen.get(block.key) ?? [];
      const known = versions.find((version) => sameBlock(version, block));
      const sized = known ?? { ...block, tokens: 0, reasoning: 0 };
      if (!known) {
        seen.set(block.key, [...versions, sized]);
        fresh.push(sized);
      }
      blocks.push(sized);
    }
    const reported = promptTokens(reply.usage);
    // The fresh blocks have no size yet, so this counts those that were sent before.
    count(blocks.slice(keeps), 1);
    measure(fresh, reported > 0 ? reported - sizeWith(held, fitting) : undefined, fit.scale);
    count(fresh, 1);
    fitting =
      reported > 0
        ? fittingOf(held, reported, !view.prompt)
        : { ...fitting, total: Math.round(sizeWith(held, fitting)) };
    last = { prompt: view.prompt, items: view.items, length: view.items.length };
    yield { ...request, blocks, keeps, fitting };
  }
}

/** A request's blocks, each with its share of the request's size as its part's `tokens`. */
export function fittedBlocks({ blocks, fitting }: SizedRequest): RequestBlock[] {
  const sizes = fittedSizes(blocks, fitting);
  const answered = blocks.findLastIndex(({ content }) => typeof content !== "string" && content.role !== "user");
  return blocks.map(({ part, ...block }, index) => {
    // A block has the layer that it was first sent in, but input becomes history once it has been answered.
    const layer = part.layer === "input" && index < answered ? "history" : part.layer;
    return { ...block, part: { ...part, layer, tokens: sizes[index] ?? 0 } };
  });
}

/** What a view held at a request. `advance` appends to the same `items`, and makes a new array for any other change. */
type Mark = { prompt: Prompt | undefined; items: readonly Item[]; length: number };

function changeSince(
  last: Mark | undefined,
  before: readonly RequestBlock[],
  request: PastRequest,
  fit: Calibration,
): { keeps: number; adds: RequestBlock[] } {
  const { prompt, items } = request.view;
  // A reply ends the batch of calls before it, so nothing that follows one can change the order of earlier blocks.
  if (last && last.prompt === prompt && last.items === items && items[last.length]?.kind === "reply") {
    const added: View = { ...request.view, prompt: undefined, items: items.slice(last.length) };
    return { keeps: before.length, adds: requestBlocks(added) };
  }
  const all = requestBlocks(withUnsavedPrompt(request, fit));
  const keeps = sharedBlocks(before, all);
  return { keeps, adds: all.slice(keeps) };
}

function sizeWith({ tokens, reasoning }: BlockSize, { unlogged, uncounted, scale }: Fitting): number {
  return (tokens - reasoning * uncounted + unlogged) * scale;
}

/** An agent that saves no prompt may send other text that it does not save, which explains a larger request. */
function fittingOf({ tokens, reasoning }: BlockSize, total: number, hasUnlogged: boolean): Fitting {
  const unlogged = hasUnlogged ? Math.max(0, total - tokens) : 0;
  const uncounted = reasoning > 0 ? Math.min(1, Math.max(0, tokens - total) / reasoning) : 0;
  return { total, unlogged, uncounted, scale: total / (tokens - reasoning * uncounted + unlogged || 1) };
}

/** Gives new blocks their sizes. `growth` is what the provider's count leaves for them, if there is a count. */
function measure(fresh: readonly SizedBlock[], growth: number | undefined, scale: number): void {
  const others = fresh.filter((block) => !sizeReply(block, scale));
  const estimates = others.map(({ part }) => part.tokens * scale);
  const expected = sum(estimates);
  const rest = (growth ?? Number.NaN) - sum(fresh.map(({ tokens }) => tokens));
  // Some providers count a reply's reasoning in the next request, and some do not.
  const [measured = expected] = [rest, rest + sum(fresh.map(({ reasoning }) => reasoning))]
    .filter((size) => size >= others.length && isBelieved(size, expected))
    .sort((a, b) => Math.abs(a - expected) - Math.abs(b - expected));
  const sizes = apportion(Math.round(measured), estimates);
  for (const [index, block] of others.entries()) block.tokens = sizes[index] ?? 0;
}

function isBelieved(size: number, estimate: number): boolean {
  const ratio = size / estimate;
  return Math.abs(size - estimate) <= BELIEVED.tokens || (ratio <= BELIEVED.factor && ratio >= 1 / BELIEVED.factor);
}

/** Sizes the block if it is a reply. A whole one has the size that was reported for it, and no part of one has more. */
function sizeReply(block: SizedBlock, scale: number): boolean {
  const { content, part, form } = block;
  if (typeof content === "string" || content.role !== "assistant") return false;
  const said = Math.round((part.tokens - thinkingTokens(content)) * scale);
  const estimate = Math.round(part.tokens * scale);
  // Claude Code sometimes saves the count from the start of the stream, which is a few tokens whatever follows.
  const { output } = content.usage;
  const isCounted = output > 0 && output * BELIEVED.factor >= said - FRAMING_TOKENS;
  block.tokens = !isCounted ? estimate : form === "whole" ? output : Math.min(estimate, output);
  block.reasoning = Math.max(0, block.tokens - said);
  return true;
}
