import type { Words } from "../../log/facts.ts";
import { entryText } from "../entry-text.ts";
import { fence } from "../fence.ts";
import type { Item } from "../items.ts";
import { estimateTokens, headWithin, tailWithin } from "../tokens/estimate.ts";
import { PLACEHOLDER } from "../wording.ts";

/** A message longer than this counts as a paste, and is shortened before any message is left out. */
const PASTE_TOKENS = 400;
/** What is left of an old paste: enough for the words that the user put before and after it. */
const STUB_TOKENS = 60;
/** The note that says where a message was shortened, with its fence. */
const NOTE_TOKENS = 40;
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

/**
 * The messages that fit in `tokens`. An order is usually short and holds for long, while a paste is soon stale. So
 * pastes shrink, then become stubs, then leave, each time the oldest first, before any short message is touched.
 */
export function fitWords(all: readonly Words[], tokens: number): Words[] {
  const costOf = (words: Words): number => estimateTokens(words.text) + FENCE_TOKENS;
  const kept = new Set(all.map((words) => ({ words, cost: costOf(words) })));
  let over = [...kept].reduce((sum, { cost }) => sum + cost, 0) - tokens;

  function shrink(least: number, applies: (words: Words) => boolean): void {
    for (const entry of kept) {
      if (over <= 0 || least <= 0) return;
      if (entry.cost <= least + NOTE_TOKENS || !applies(entry.words)) continue;
      entry.words = shorten(entry.words, Math.max(least, entry.cost - over - NOTE_TOKENS));
      over -= entry.cost - costOf(entry.words);
      entry.cost = costOf(entry.words);
    }
  }

  function drop(applies: (words: Words) => boolean): void {
    for (const entry of kept) if (over > 0 && applies(entry.words) && kept.delete(entry)) over -= entry.cost;
  }

  const isPaste = ({ shortened }: Words): boolean => shortened === true;
  shrink(Math.min(PASTE_TOKENS, tokens - NOTE_TOKENS), () => true);
  shrink(STUB_TOKENS, isPaste);
  drop(isPaste);
  drop(() => true);
  return [...kept].map(({ words }) => words);
}
