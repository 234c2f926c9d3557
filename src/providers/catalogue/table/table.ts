import type { ModelSettings } from "../models-file.ts";
import { findVendor } from "../vendors.ts";
import { nearestKin } from "./kin.ts";
import table from "./table.json" with { type: "json" };

/**
 * By provider and id: the window, the output limit, the four prices, and 1 or 0 for images and for reasoning. Then, for
 * each long-context tier, the size of prompt above which it holds and its four prices.
 */
const ROWS: Record<string, Record<string, number[]>> = table.models;

/** By provider, id and date: the row that holds from that day on. */
const CHANGES: Record<string, Record<string, Record<string, number[]>>> = table.changes;

function sourcesOf(provider: string): string[] {
  return findVendor(provider)?.resells ?? [provider];
}

export function tableIds(provider: string): string[] {
  return sourcesOf(provider).flatMap((source) => Object.keys(ROWS[source] ?? {}));
}

/** A model that the table lacks takes the figures of its nearest kin, which `borrowedFrom` then names. */
export function tableSettings(
  provider: string,
  id: string,
  now: number,
): (ModelSettings & { borrowedFrom?: string }) | undefined {
  // A release date, or the region in a Bedrock id, does not make another model.
  const plain = id.replace(/[-@](\d{8}|\d{4}-\d\d-\d\d|latest)$/, "").replace(/^\w+\.(?=(anthropic|openai)\.)/, "");
  const own = rowOf(provider, id, now) ?? rowOf(provider, plain, now);
  if (own) return settingsIn(own);
  const borrowedFrom = nearestKin(plain, tableIds(provider), (kin) => rowOf(provider, kin, now)?.[2] ?? 0);
  const borrowed = borrowedFrom && rowOf(provider, borrowedFrom, now);
  return borrowed ? { ...settingsIn(borrowed), borrowedFrom } : undefined;
}

function rowOf(provider: string, id: string, now: number): number[] | undefined {
  const source = sourcesOf(provider).find((each) => Object.hasOwn(ROWS[each] ?? {}, id));
  if (!source) return undefined;
  const changed = Object.entries(CHANGES[source]?.[id] ?? {}).findLast(([date]) => Date.parse(date) <= now);
  return changed?.[1] ?? ROWS[source]?.[id];
}

function settingsIn(row: readonly number[]): ModelSettings {
  const [contextWindow, maxTokens, input, output, cacheRead, cacheWrite, images, reasoning, ...rest] = row;
  const tiers = Array.from({ length: rest.length / 5 }, (_, index) => {
    const [inputTokensAbove = 0, input, output, cacheRead, cacheWrite] = rest.slice(index * 5);
    return { inputTokensAbove, input, output, cacheRead, cacheWrite };
  });
  return {
    contextWindow,
    maxTokens: maxTokens || undefined,
    cost: { input, output, cacheRead, cacheWrite, tiers },
    input: images ? ["text", "image"] : ["text"],
    reasoning: reasoning === 1,
  };
}
