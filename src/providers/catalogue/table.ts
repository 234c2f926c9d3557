import type { ModelSettings } from "./models-file.ts";
import table from "./table.json" with { type: "json" };

/** By provider and id: the window, the output limit, the four prices, and 1 or 0 for images and for reasoning. */
const ROWS: Record<string, Record<string, number[]>> = table.models;

export function tableIds(provider: string): string[] {
  return Object.keys(ROWS[provider] ?? {});
}

/** A dated release that the table lacks takes the figures of its undated name. */
export function tableSettings(provider: string, id: string): ModelSettings | undefined {
  const names = [id, id.replace(/-(\d{8}|\d{4}-\d\d-\d\d|latest)$/, "")];
  const row = names.map((name) => ROWS[provider]?.[name]).find(Array.isArray);
  if (!row) return undefined;
  const [contextWindow, maxTokens, input, output, cacheRead, cacheWrite, images, reasoning] = row;
  return {
    contextWindow,
    maxTokens: maxTokens || undefined,
    cost: { input, output, cacheRead, cacheWrite },
    input: images ? ["text", "image"] : ["text"],
    reasoning: reasoning === 1,
  };
}
