import type { Words } from "../../log/facts.ts";
import { entryText } from "../entry-text.ts";
import { fence } from "../fence.ts";
import type { Item } from "../items.ts";
import { estimateTokens, headWithin, tailWithin } from "../tokens/estimate.ts";
import { PLACEHOLDER } from "../wording.ts";

/** A message longer than this counts as a paste, and is shortened before any message is left out. */
const PASTE_TOKENS = 400;
const FENCE_TOKENS = 8;

/** A prompt as a checkpoint stores it. An untrusted one stays marked, so that it is never shown as the user's. */
export function wordsOf(item: Item): Words {
  if (item.folded) return { id: item.id, text: PLACEHOLDER.promptDropped(item.id), shortened: true };
  const text = entryText(item.entry) ?? "";
  return item.kind === "untrusted" ? { id: item.id, text, untrusted: true } : { id: item.id, text };
}

export function wordsText(words: readonly Words[]): string {
  return words.map(({ text, untrusted }) => fence(untrusted ? "data" : "user", text)).join("\n");
}

function shorten(words: Words, tokens: number): Words {
  const start = headWithin(words.text, tokens * 0.6);
  const last = tailWithin(words.text, tokens * 0.25);
  // A template's prompt holds fenced output, which would pass for the user's words if its opening tag were cut away.
  const end = last.slice(Math.max(0, last.lastIndexOf("\n</data")));
  return { ...words, text: `${start}\n${PLACEHOLDER.promptCut(words.id)}\n${end}`, shortened: true };
}

/** The messages that fit in `tokens`. Long pastes shrink first, the oldest first; then the oldest messages leave. */
export function fitWords(all: readonly Words[], tokens: number): Words[] {
  const sized = all.map((words) => ({ words, cost: estimateTokens(words.text) + FENCE_TOKENS }));
  let over = sized.reduce((sum, { cost }) => sum + cost, 0) - tokens;
  const least = Math.min(PASTE_TOKENS, tokens - 40);
  for (const entry of sized) {
    if (over <= 0 || least <= 0) break;
    if (entry.cost <= least + 40) continue;
    entry.words = shorten(entry.words, Math.max(least, entry.cost - over - 40));
    const cost = estimateTokens(entry.words.text) + FENCE_TOKENS;
    over -= entry.cost - cost;
    entry.cost = cost;
  }
  return sized.flatMap(({ words, cost }) => {
    if (over <= 0) return [words];
    over -= cost;
    return [];
  });
}
