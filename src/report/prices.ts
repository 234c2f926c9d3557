import { type Entry, replyOf } from "../log/entries.ts";
import { authorOf } from "../model/messages.ts";
import { type Model, modelName } from "../model/model.ts";
import { NO_PRICES, type Prices, type TokenCounts, type Usage, writePrice } from "../model/usage.ts";
import { totalOf } from "./bill.ts";

/** A model as a branch was billed for it: at the prices that its replies show, or else at the `listed` ones. */
export function billedModel(
  branch: readonly Entry[],
  name: string,
  listed: Model | undefined,
): Pick<Model, "prices" | "cacheSeconds"> {
  const replies = branch.flatMap((entry) => replyOf(entry) ?? []);
  const usage = totalOf(replies.filter((reply) => modelName(authorOf(reply)) === name && reply.usage.cost.total > 0));
  const prices = usage.cost.total > 0 ? impliedPrices(usage, listed?.prices) : (listed?.prices ?? NO_PRICES);
  return { prices, cacheSeconds: listed?.cacheSeconds };
}

/**
 * The prices that a bill implies. If that was worked out from `listed` prices, they stand for the kinds
 * of token that it lacks. Otherwise a bill with no cache reads prices them as plain input.
 */
export function impliedPrices(usage: Usage, listed = NO_PRICES): Prices {
  const paid = (kind: Exclude<keyof TokenCounts, "cacheWrite1h">): number =>
    usage[kind] > 0 ? Number(((1e6 * usage.cost[kind]) / usage[kind]).toPrecision(4)) : listed[kind];
  const input = paid("input") || paid("cacheWrite");
  const cacheRead = paid("cacheRead") || input;
  // Writes for an hour cost twice the input price, and would make the usual ones look dearer.
  const { cacheWrite1h: long = 0 } = usage;
  const short = usage.cacheWrite - long;
  const cacheWrite = short > 0 ? Number(((1e6 * usage.cost.cacheWrite - 2 * input * long) / short).toPrecision(4)) : 0;
  const prices = {
    input,
    output: paid("output"),
    cacheRead,
    cacheWrite: long > 0 && !short ? input * 1.25 : cacheWrite,
  };
  return { ...prices, cacheWrite: writePrice(prices) };
}
