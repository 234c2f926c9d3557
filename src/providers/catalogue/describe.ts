import type { Model } from "../../model/model.ts";
import type { Prices } from "../../model/usage.ts";
import { grouped } from "../../text/strings.ts";
import { declaredIds, type ModelSettings, type ModelsFile, settingsOf } from "./models-file.ts";
import { traitsOf } from "./traits.ts";
import { findVendor } from "./vendors.ts";

export type Named = { provider: string; id: string };

const ASSUMED_WINDOW = 128_000;
const ASSUMED_OUTPUT = 16_384;

/** `borrowedFrom` names the model whose figures stand in for those of one that the catalogue lacks. */
type KnownSettings = ModelSettings & { borrowedFrom?: string };

/** What `models.json` says of a model, over what the catalogue says. The catalogue is loaded only to fill a gap. */
export async function knownSettings(file: ModelsFile, { provider, id }: Named): Promise<KnownSettings> {
  const declared = settingsOf(file.providers.get(provider), id);
  const complete = declaredIds(file, provider).includes(id) && declared.contextWindow && declared.cost;
  if (complete || !findVendor(provider)) return declared;
  const listed = (await import("./table/table.ts")).tableSettings(provider, id, Date.now());
  if (!listed) return declared;
  // The listed tiers, and the note on a borrowed price, would not fit the user's own price.
  const own = declared.cost?.input !== undefined;
  const cost = { ...listed.cost, ...(own && { tiers: undefined }), ...declared.cost };
  return { ...listed, ...declared, cost, ...(own && { borrowedFrom: undefined }) };
}

export function describeModel({ provider, id }: Named, settings: ModelSettings): Model {
  const contextWindow = settings.contextWindow ?? ASSUMED_WINDOW;
  const { input = 0, output = 0, cacheRead = 0, cacheWrite = 0, tiers = [] } = settings.cost ?? {};
  // Many servers count the output limit against the window, so it must leave room for the request.
  const maxOutputTokens = settings.maxTokens
    ? Math.min(settings.maxTokens, Math.ceil(contextWindow / 2))
    : Math.min(ASSUMED_OUTPUT, Math.ceil(contextWindow / 4));
  const prices: Prices = { input, output, cacheRead, cacheWrite };
  if (tiers.length > 0)
    prices.tiers = tiers
      .map((tier) => ({ ...prices, ...tier }))
      .sort((a, b) => a.inputTokensAbove - b.inputTokensAbove);
  const planUsageUrl = findVendor(provider)?.usageUrl;
  const images = settings.input?.includes("image");
  return {
    provider,
    id,
    contextWindow,
    maxOutputTokens,
    prices,
    planUsageUrl,
    images,
    ...traitsOf(id, settings.promptCache),
  };
}

/** What `describeModel` had to assume. */
export function assumptions({ provider, id }: Named, settings: KnownSettings): string[] {
  const warnings: string[] = [];
  if (settings.borrowedFrom) {
    warnings.push(
      `${provider}/${id} is not in the catalogue, so the prices and window of ${settings.borrowedFrom} are assumed. Give its own in models.json.`,
    );
  }
  if (!settings.contextWindow) {
    warnings.push(
      `The window of ${provider}/${id} is not known, so ${grouped(ASSUMED_WINDOW)} tokens are assumed. ` +
        "Give --context-window, or contextWindow in models.json.",
    );
  }
  if (findVendor(provider) && !settings.cost) {
    warnings.push(
      `The prices of ${provider}/${id} are not known, so it counts as free, even for --max-cost. Give its cost in models.json.`,
    );
  }
  return warnings;
}
