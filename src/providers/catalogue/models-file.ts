import { join } from "node:path";
import * as z from "zod/mini";
import type { Places } from "../../host/places.ts";
import { readJsonFile } from "../../host/text/json-file.ts";
import { parse, UsageError } from "../../parse/parse.ts";

const tokens = z.optional(z.int().check(z.positive()));
const seconds = z.optional(z.number().check(z.positive()));
const price = z.optional(z.number().check(z.nonnegative()));
const prices = { input: price, output: price, cacheRead: price, cacheWrite: price };
const anything = z.optional(z.record(z.string(), z.unknown()));

// `api` is checked only when a model is chosen, so that a provider whose API weft lacks does not invalidate the file.
const connection = {
  api: z.optional(z.string()),
  baseUrl: z.optional(z.string()),
  headers: z.optional(z.record(z.string(), z.string())),
  compat: anything,
};

const modelSettings = z.object({
  ...connection,
  reasoning: z.optional(z.boolean()),
  thinkingLevelMap: z.optional(z.record(z.string(), z.nullable(z.string()))),
  input: z.optional(z.array(z.string())),
  contextWindow: tokens,
  maxTokens: tokens,
  cost: z.optional(
    z.object({ ...prices, tiers: z.optional(z.array(z.object({ ...prices, inputTokensAbove: z.number() }))) }),
  ),
  promptCache: z.optional(z.object({ short: seconds, long: seconds })),
  samplingParams: anything,
});

const providerSettings = z.object({
  ...connection,
  apiKey: z.optional(z.string()),
  authHeader: z.optional(z.boolean()),
  models: z.optional(z.array(z.extend(modelSettings, { id: z.string().check(z.minLength(1)) }))),
  modelOverrides: z.optional(z.record(z.string(), modelSettings)),
});

const modelsFile = z.object({ providers: z.optional(z.record(z.string(), providerSettings)) });

export type ModelSettings = z.infer<typeof modelSettings>;
type ProviderSettings = z.infer<typeof providerSettings>;

export type ModelsFile = {
  providers: ReadonlyMap<string, ProviderSettings>;
  /** `FILE:LINE` of a value. */
  locate(path: readonly (string | number)[]): Promise<string>;
};

export function modelsPath(places: Places): string {
  return join(places.weftHome, "models.json");
}

export async function readModelsFile(places: Places): Promise<ModelsFile> {
  const path = modelsPath(places);
  const file = await readJsonFile(path);
  if (!file) return { providers: new Map(), locate: async (): Promise<string> => path };
  const parsed = parse(modelsFile, file.value);
  if ("problems" in parsed) {
    const lines = parsed.problems
      .slice(0, 10)
      .map(async ({ path, message }) => `${await file.locate(path)}: ${message}`);
    throw new UsageError((await Promise.all(lines)).join("\n"));
  }
  const { providers } = parsed.value;
  if (!providers && JSON.stringify(file.value) !== "{}") {
    throw new UsageError(`${path}:1: providers is missing. The file's shape is {"providers": {"NAME": {...}}}`);
  }
  return { providers: new Map(Object.entries(providers ?? {})), locate: file.locate };
}

export function declaredIds(file: ModelsFile, provider: string): string[] {
  return file.providers.get(provider)?.models?.map((model) => model.id) ?? [];
}

/** One model's settings: its entry in `models`, with its entry in `modelOverrides` on top. */
export function settingsOf(provider: ProviderSettings | undefined, id: string): ModelSettings {
  const own = provider?.models?.find((model) => model.id === id);
  const override = provider?.modelOverrides?.[id];
  return { ...own, ...override, ...(own?.cost && { cost: { ...own.cost, ...override?.cost } }) };
}
