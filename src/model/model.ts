import type { Prices } from "./usage.ts";

export const THINKING_LEVELS = ["off", "minimal", "low", "medium", "high", "xhigh", "max"] as const;
export type ThinkingLevel = (typeof THINKING_LEVELS)[number];

/** What the engine needs to know of a model. Addresses, keys and wire quirks stay inside its `Provider`. */
export type Model = {
  provider: string;
  id: string;
  contextWindow: number;
  maxOutputTokens: number;
  /** All zero when unknown or free. */
  prices: Prices;
  /** It is paid for by a plan, whose limits are shown at this address. Its dollars are what the API would charge. */
  planUsageUrl?: string;
  /** How long an unused prompt cache lasts. Absent when it has no known end. */
  cacheSeconds?: number;
  /** The longer lifetime that a request can ask for, which makes its cache writes cost twice the input price. */
  longCacheSeconds?: number;
  /** Whether it takes `warm` requests. A thinking budget must be under the output limit, which rules those out. */
  refreshable?: "always" | "without-thinking";
  /** It may think though no level is chosen, and that counts against the output limit. */
  thinks?: boolean;
  /** The provider accepts its earlier reasoning only if everything before that reasoning is unchanged. */
  bindsReasoning?: boolean;
  /** It was trained on `apply_patch`, which is then offered in place of `edit`. */
  prefersPatch?: boolean;
  /** When false, each image is sent as a short note. */
  images?: boolean;
};

/** The name that `--model` takes. */
export function modelName(model: Pick<Model, "provider" | "id">): string {
  return `${model.provider}/${model.id}`;
}
