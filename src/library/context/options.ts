import * as z from "zod/mini";
import type { CompactionOptions } from "../../context/budget.ts";
import { COMPACTION_KEYS } from "../../context/compaction-schema.ts";
import type { Prices } from "../../model/usage.ts";
import { aFunction, checkOptions } from "../../parse/check-options.ts";

/** `openai` is Chat Completions, and `anthropic` is Messages. */
export type Format = "openai" | "anthropic";

export type ContextOptions<F extends Format = Format> = {
  format: F;
  /** The model's context window, in tokens. */
  window: number;
  /** Dollars per million tokens. Without them, a cache read is taken to cost a tenth of input. */
  prices?: Partial<Prices>;
  /** How long an unused prompt cache lasts. Once it has expired a fold is free, so one is made. */
  cacheSeconds?: number;
  /** The longer lifetime that a request can ask for, at twice the input price for each token written. */
  longCacheSeconds?: number;
  compaction?: Omit<CompactionOptions, "enabled">;
  /** Sends `prompt` to any model, and returns its answer. If it fails, a checkpoint is made without a summary. */
  summarise(prompt: string, options: { maxTokens: number; signal: AbortSignal }): Promise<string | null | undefined>;
};

/** What goes into a request beside the messages. It is only counted. */
export type PrepareOptions = { system?: string | readonly object[]; tools?: readonly object[]; signal?: AbortSignal };

export function checkContextOptions(options: unknown): void {
  const { enabled: _, ...compaction } = COMPACTION_KEYS;
  const price = z.number().check(z.minimum(0));
  const prices = z.strictObject({ input: price, output: price, cacheRead: price, cacheWrite: price });
  const shape: Record<keyof ContextOptions, z.ZodMiniType> = {
    format: z.enum(["openai", "anthropic"]),
    window: z.int().check(z.minimum(1000)),
    prices: z.optional(z.partial(prices)),
    cacheSeconds: z.optional(z.number().check(z.positive())),
    longCacheSeconds: z.optional(z.number().check(z.positive())),
    compaction: z.optional(z.partial(z.strictObject(compaction))),
    summarise: aFunction(),
  };
  checkOptions("createContext", shape, options);
}

export function checkPrepareOptions(options: unknown): void {
  const objects = z.array(z.looseObject({}));
  const shape: Record<keyof PrepareOptions, z.ZodMiniType> = {
    system: z.optional(z.union([z.string(), objects], "must be a string or a list of blocks")),
    tools: z.optional(objects),
    signal: z.optional(z.custom((value) => value instanceof AbortSignal, "must be an AbortSignal")),
  };
  checkOptions("prepare", shape, options);
}
