import { head, tail } from "../model/text.ts";

/** About what `o200k_base` would count. */
export function estimateTokens(text: string): number {
  return Math.ceil(text.length / 3.5);
}

/** The longest start of `text` that fits in `tokens`. */
export function headWithin(text: string, tokens: number): string {
  return within(text, tokens, head);
}

/** The longest end of `text` that fits in `tokens`. */
export function tailWithin(text: string, tokens: number): string {
  return within(text, tokens, tail);
}

function within(text: string, tokens: number, cut: typeof head): string {
  let kept = text;
  for (let size = estimateTokens(kept); size > tokens && kept; size = estimateTokens(kept)) {
    kept = cut(kept, kept.length * Math.min(0.98, tokens / size));
  }
  return kept;
}
