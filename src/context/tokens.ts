import { head } from "../model/text.ts";

/** About what `o200k_base` would count. */
export function estimateTokens(text: string): number {
  return Math.ceil(text.length / 3.5);
}

/** The longest start of `text` that fits in `tokens`. */
export function headWithin(text: string, tokens: number): string {
  let kept = text;
  for (let size = estimateTokens(kept); size > tokens && kept; size = estimateTokens(kept)) {
    kept = head(kept, kept.length * Math.min(0.98, tokens / size));
  }
  return kept;
}
