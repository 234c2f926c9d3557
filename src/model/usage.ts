export type Dollars = number;

/** Dollars per million tokens. */
export type Prices = { input: number; output: number; cacheRead: number; cacheWrite: number };

/** `input` counts only what was neither read from the cache nor written to it. `output` includes reasoning. */
export type TokenCounts = { input: number; output: number; cacheRead: number; cacheWrite: number };

export type Usage = TokenCounts & {
  totalTokens: number;
  cost: { input: Dollars; output: Dollars; cacheRead: Dollars; cacheWrite: Dollars; total: Dollars };
};

export const NO_PRICES: Prices = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };

export const NO_USAGE: Usage = priceUsage({ input: 0, output: 0, cacheRead: 0, cacheWrite: 0 }, NO_PRICES);

/** The size of the request, however it was billed. */
export function promptTokens(counts: TokenCounts): number {
  return counts.input + counts.cacheRead + counts.cacheWrite;
}

/** Most providers list a write price of 0, which means no premium over input. */
export function writePrice(prices: Prices): number {
  return Math.max(prices.cacheWrite, prices.input);
}

export function priceUsage(counts: TokenCounts, prices: Prices): Usage {
  const input = (counts.input * prices.input) / 1e6;
  const output = (counts.output * prices.output) / 1e6;
  const cacheRead = (counts.cacheRead * prices.cacheRead) / 1e6;
  const cacheWrite = (counts.cacheWrite * writePrice(prices)) / 1e6;
  const cost = { input, output, cacheRead, cacheWrite, total: input + output + cacheRead + cacheWrite };
  return { ...counts, totalTokens: promptTokens(counts) + counts.output, cost };
}

export function addUsage(a: Usage, b: Usage): Usage {
  return {
    ...addCounts(a, b),
    totalTokens: a.totalTokens + b.totalTokens,
    cost: { ...addCounts(a.cost, b.cost), total: a.cost.total + b.cost.total },
  };
}

function addCounts(a: TokenCounts, b: TokenCounts): TokenCounts {
  return {
    input: a.input + b.input,
    output: a.output + b.output,
    cacheRead: a.cacheRead + b.cacheRead,
    cacheWrite: a.cacheWrite + b.cacheWrite,
  };
}
