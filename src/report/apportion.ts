// The arithmetic of sizes. The page's script uses it too, so that the page and the terminal give the same numbers.

/** A block's size when it was first sent. `reasoning` is the part of it that a provider may later stop counting. */
export type BlockSize = { tokens: number; reasoning: number };

/**
 * How the sizes of a request's blocks are made to add up to its `total`. `unlogged` tokens are added to the first
 * block, and the share `uncounted` of all reasoning is taken off. What still differs is spread evenly, by `scale`.
 */
export type Fitting = { total: number; unlogged: number; uncounted: number; scale: number };

export function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

/** Whole numbers in the proportions of `weights` that add up to `total`. */
export function apportion(total: number, weights: readonly number[]): number[] {
  const factor = total / (sum(weights) || 1);
  let reached = 0;
  return weights.map((weight) => {
    const start = Math.round(reached * factor);
    reached += weight;
    return Math.round(reached * factor) - start;
  });
}

/** The size of each block of one request. */
export function fittedSizes(blocks: readonly BlockSize[], { total, unlogged, uncounted }: Fitting): number[] {
  const weights = blocks.map(({ tokens, reasoning }, at) => tokens - reasoning * uncounted + (at === 0 ? unlogged : 0));
  return apportion(total, weights);
}
