import type { Places } from "../../host/places.ts";
import type { Tally } from "../../log/facts.ts";
import { type Model, modelName } from "../../model/model.ts";
import type { Provider } from "../../model/provider.ts";
import { NO_PRICES } from "../../model/usage.ts";
import { UsageError } from "../../parse/parse.ts";
import { type ChooseOptions, chooseModel, lookUpModel } from "../../providers/catalogue/choose.ts";
import { findVendor } from "../../providers/catalogue/vendors.ts";
import type { HostOptions } from "../settings/options.ts";
import type { Settings } from "../settings/schema.ts";

/** If there is no `provider`, `missing` says why, and `model` is assumed so that the context can still be shown. */
export type ModelChoice = { model: Model; warnings: string[]; keys: string[] } & (
  | { provider: Provider; owned: boolean }
  | { provider?: undefined; missing: string }
);

/** Stands in where no model is known, so that the context can still be shown. */
export const ASSUMED_MODEL: Model = {
  provider: "none",
  id: "assumed",
  contextWindow: 128_000,
  maxOutputTokens: 16_384,
  prices: NO_PRICES,
};

/** The options that say which model to use. */
export type ModelSelector = Pick<HostOptions, "model" | "baseUrl" | "local" | "contextWindow" | "offline">;

/** The model that was asked for; else the one that the session last used; else the settings' default; else any. */
export async function selectModel(
  places: Places,
  settings: Settings,
  selector: ModelSelector,
  last?: Tally["model"],
): Promise<ModelChoice> {
  const { model: asked, baseUrl, local, contextWindow } = selector;
  if (typeof asked === "object") {
    const model = contextWindow ? { ...asked.model, contextWindow } : asked.model;
    const provider: Provider = { model, complete: (request, options) => asked.complete(request, options) };
    return { model, provider, owned: false, warnings: [], keys: [] };
  }
  const preferred = [settings.defaultProvider, settings.defaultModel].filter(Boolean).join("/") || undefined;
  if (selector.offline) {
    const known = await lookUpModel(places, asked ?? (last && modelName(last)) ?? preferred).catch(() => undefined);
    const model = { ...(known ?? ASSUMED_MODEL), ...(contextWindow ? { contextWindow } : {}) };
    // A server of the user's own is taken to be text-only, unless the log has already seen what this model takes.
    if (known && !findVendor(known.provider) && !(last && modelName(last) === modelName(known))) model.images ??= false;
    const warnings =
      asked && !known && !contextWindow ? [`Nothing is known of ${asked} offline, so its window is assumed.`] : [];
    return { model, missing: "This session was opened only to look at.", warnings, keys: [] };
  }

  const { enabled, ...retry } = settings.retry ?? {};
  const transport = enabled === false ? { ...retry, maxRetries: 0 } : retry;
  const options: ChooseOptions = { places, baseUrl, local, contextWindow, transport };
  if (asked || baseUrl || local) return connect({ ...options, name: asked });
  if (!last) return connect({ ...options, name: preferred });
  try {
    return await connect({ ...options, name: modelName(last) });
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    const other = await connect({ ...options, name: preferred });
    const warning = `This session last used ${modelName(last)}, which is not available. Going on with ${modelName(other.model)}.`;
    return other.provider ? { ...other, warnings: [warning, ...other.warnings] } : { ...other, missing: error.message };
  }
}

async function connect(options: ChooseOptions): Promise<ModelChoice> {
  const choice = await chooseModel(options);
  if ("provider" in choice) return { ...choice, model: choice.provider.model, owned: true };
  const model = { ...ASSUMED_MODEL, contextWindow: options.contextWindow ?? ASSUMED_MODEL.contextWindow };
  return { model, missing: choice.none, warnings: [], keys: [] };
}

export async function closeModel(choice: ModelChoice | undefined): Promise<void> {
  if (choice?.provider && choice.owned) await choice.provider.close?.();
}

/** Selects another model by name. If it has the current provider, `--base-url` applies to it too. */
export function selectorFor(name: string, { baseUrl }: ModelSelector, current: Model): ModelSelector {
  return { model: name, baseUrl: name.startsWith(`${current.provider}/`) ? baseUrl : undefined };
}
