import { entryText } from "../entry-text.ts";
import { fence } from "../fence.ts";
import type { Item } from "../items.ts";
import { estimateTokens, headWithin, tailWithin } from "../tokens/estimate.ts";
import { PLACEHOLDER } from "../wording.ts";

/** `text` within `tokens`, with its middle left out. `gap` gives the note that replaces that many characters. */
export function middleOut(text: string, tokens: number, gap: (characters: number) => string): string {
  if (estimateTokens(text) <= tokens) return text;
  const room = Math.max(0, tokens - estimateTokens(gap(text.length)) - 2);
  const start = headWithin(text, room * 0.7);
  const end = tailWithin(text.slice(start.length), room * 0.3);
  return `${start}\n${gap(text.length - start.length - end.length)}\n${end}`;
}

/** The conversation as plain text for a summariser, one string an item, with every kind of block capped. */
export function transcript(items: readonly Item[], blockTokens: number): string[] {
  return items.flatMap((item) => {
    if (item.kind === "checkpoint" || item.kind === "continue" || item.kind === "change") return [];
    const cap = item.kind === "prompt" ? blockTokens * 2 : blockTokens;
    const text = middleOut(entryText(item.entry) ?? "", cap, () => PLACEHOLDER.transcriptCut);
    if (item.kind === "prompt") return [fence("user", text)];
    return [item.kind === "reply" ? fence("agent", text) : `${item.label}\n${fence("data", text)}`];
  });
}

/** Consecutive runs of `texts`, each within `tokens`. */
export function pieces(texts: readonly string[], tokens: number): string[][] {
  const runs: string[][] = [];
  let left = 0;
  for (const text of texts) {
    const cost = estimateTokens(text) + 1;
    if (cost > left) {
      runs.push([]);
      left = tokens;
    }
    runs.at(-1)?.push(text);
    left -= cost;
  }
  return runs;
}
