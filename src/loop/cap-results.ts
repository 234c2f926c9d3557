import { blockTokens } from "../context/items.ts";
import { middleOut } from "../context/rebuild/transcript.ts";
import { mostTokens } from "../context/tokens/estimate.ts";
import { PLACEHOLDER } from "../context/wording.ts";
import type { Blobs } from "../log/store.ts";
import { imagesOf, type ToolResultMessage, textContent, textOf } from "../model/messages.ts";

/** The tokens of a result's fence and role marker. */
const FRAME_TOKENS = 12;
const LEAST_TEXT_TOKENS = 40;

/** Fits results into `room` together. The small ones stay whole, the large ones share the rest, and nothing is lost. */
export async function capResults(
  results: readonly ToolResultMessage[],
  room: number,
  blobs: Blobs,
): Promise<ToolResultMessage[]> {
  const capped = [...results];
  // Most results are far from the limit, and then need no counting.
  if (results.every((result) => sizeBound(result) <= room / results.length)) return capped;
  const bySize = results
    .map((result, index) => ({
      result,
      index,
      tokens: result.content.reduce((sum, block) => sum + blockTokens(block), FRAME_TOKENS),
    }))
    .sort((a, b) => a.tokens - b.tokens);
  let left = room;
  for (const [rank, { result, index, tokens }] of bySize.entries()) {
    const share = left / (bySize.length - rank);
    if (tokens > share) capped[index] = await cut(result, share - FRAME_TOKENS, blobs);
    left -= Math.min(tokens, share);
  }
  return capped;
}

function sizeBound({ content }: ToolResultMessage): number {
  return content.reduce(
    (sum, block) => sum + (block.type === "text" ? mostTokens(block.text) : blockTokens(block)),
    FRAME_TOKENS,
  );
}

async function cut(result: ToolResultMessage, tokens: number, blobs: Blobs): Promise<ToolResultMessage> {
  const images = imagesOf(result.content);
  const textRoom = tokens - images.reduce((sum, image) => sum + blockTokens(image), 0);
  const text = textOf(result.content);
  const fullOutput = result.details?.fullOutput ?? (await blobs.put(Buffer.from(text)).catch(() => undefined));
  const gap = (length: number): string => PLACEHOLDER.resultCut(length, fullOutput ? result.toolCallId : undefined);
  const kept = middleOut(text, Math.max(LEAST_TEXT_TOKENS, textRoom < 0 ? tokens : textRoom), gap);
  const content =
    textRoom < 0 && images.length > 0
      ? textContent(`${kept}\n${PLACEHOLDER.imagesCut(images.length)}`)
      : [...textContent(kept), ...images];
  return { ...result, content, details: { ...result.details, fullOutput } };
}
