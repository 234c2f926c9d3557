export type Dollars = number;

/** Dollars per million tokens. */
export type Prices = {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
  /** From the smallest up. A prompt over a tier's size has the whole request priced at that tier. */
  tiers?: (Omit<Prices, "tiers"> & { inputTokensAbove: number })[];
};

/** `input` counts only what was neither read from the cache nor written to it. `output` includes reasoning. */
export type TokenCounts = {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
  /** The part of `cacheWrite` that was written for an hour, which costs more. */
  cacheWrite1h?: number;
};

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

/** Every provider that sells a one-hour cache charges twice the input price for writing to it. */
export function longWritePrice(prices: Prices): number {
  return Math.max(writePrice(prices), 2 * prices.input);
}

/** The prices for a prompt of this size. */
function pricesAt(prices: Prices, tokens: number): Prices {
  return prices.tiers?.findLast(({ inputTokensAbove }) => tokens > inputTokensAbove) ?? prices;
}

/** Prices one request. */
export function priceUsage(counts: TokenCounts, listed: Prices): Usage {
  const prices = pricesAt(listed, promptTokens(counts));
  const input = (counts.input * prices.input) / 1e6;
  const output = (counts.output * prices.output) / 1e6;
  const cacheRead = (counts.cacheRead * prices.cacheRead) / 1e6;
  const long = Math.min(counts.cacheWrite1h ?? 0, counts.cacheWrite);
  const cacheWrite = ((counts.cacheWrite - long) * writePrice(prices) + long * longWritePrice(prices)) / 1e6;
  const cost = { input, output, cacheRead, cacheWrite, total: input + output + cacheRead + cacheWrite };
  return { ...counts, totalTokens: promptTokens(counts) + counts.output, cost };
}

/** Scales the parts of a cost to the total that was really charged. With no prices, all of it counts as input. */
export function withTotal(usage: Usage, total: Dollars): Usage {
  const { cost } = usage;
  const share = (part: Dollars): Dollars => (cost.total > 0 ? (part / cost.total) * total : 0);
  const [output, cacheRead, cacheWrite] = [share(cost.output), share(cost.cacheRead), share(cost.cacheWrite)];
  return {
    ...usage,
    cost: { input: cost.total > 0 ? share(cost.input) : total, output, cacheRead, cacheWrite, total },
  };
}

export function addUsage(a: Usage, b: Usage): Usage {
  return combine(a, b, 1);
}

/** What was used between two readings of a running total. */
export function usageSince(before: Usage, after: Usage): Usage {
  return combine(after, before, -1);
}

/** It is written without spreads, which would take a twentieth of a replay's time. */
function combine(a: Usage, b: Usage, sign: 1 | -1): Usage {
  const sum: Usage = {
    input: a.input + sign * b.input,
    output: a.output + sign * b.output,
    cacheRead: a.cacheRead + sign * b.cacheRead,
    cacheWrite: a.cacheWrite + sign * b.cacheWrite,
    totalTokens: a.totalTokens + sign * b.totalTokens,
    cost: {
      input: a.cost.input + sign * b.cost.input,
      output: a.cost.output + sign * b.cost.output,
      cacheRead: a.cost.cacheRead + sign * b.cost.cacheRead,
      cacheWrite: a.cost.cacheWrite + sign * b.cost.cacheWrite,
      total: a.cost.total + sign * b.cost.total,
    },
  };
  const cacheWrite1h = (a.cacheWrite1h ?? 0) + sign * (b.cacheWrite1h ?? 0);
  if (cacheWrite1h > 0) sum.cacheWrite1h = cacheWrite1h;
  return sum;
}
