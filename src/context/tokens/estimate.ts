import { head, tail } from "../../text/strings.ts";
import { sumCosts } from "./character-kinds.ts";
import { CELLS, costOf } from "./token-costs.ts";

const CODES = new TextEncoder().encode(CELLS);
const COSTS = new Float32Array(CODES).map(costOf);
const DEAREST_CELL = Math.fround(costOf(CODES.toSorted().at(-1) ?? 0));

/** About what `o200k_base` would count. */
export function estimateTokens(text: string): number {
  return Math.ceil(sumCosts(text, COSTS));
}

/** A bound on `estimateTokens` that reads nothing of the text. A character is charged for at most two cells. */
export function mostTokens(text: string): number {
  return Math.ceil(text.length * 2 * DEAREST_CELL);
}

/** The longest start of `text` that fits in `tokens`. */
export function headWithin(text: string, tokens: number): string {
  return within(text, tokens, head);
}

/** The longest end of `text` that fits in `tokens`. */
export function tailWithin(text: string, tokens: number): string {
  return within(text, tokens, tail);
}

/** An exponential search and then a binary one, so that the time depends on what is kept and not on all of `text`. */
function within(text: string, tokens: number, cut: typeof head): string {
  const fits = (length: number): boolean => estimateTokens(cut(text, length)) <= tokens;
  let fitting = 0;
  let tooLong = Math.max(1, Math.ceil(tokens * 4));
  for (; fits(tooLong); tooLong *= 2) {
    if (tooLong >= text.length) return text;
    fitting = tooLong;
  }
  while (tooLong - fitting > 1) {
    const middle = Math.floor((fitting + tooLong) / 2);
    if (fits(middle)) fitting = middle;
    else tooLong = middle;
  }
  return cut(text, fitting);
}
