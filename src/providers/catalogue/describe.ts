import type { Model } from "../../model/model.ts";
import { grouped } from "../../text/strings.ts";
import { declaredIds, type ModelSettings, type ModelsFile, settingsOf } from "./models-file.ts";
import { traitsOf } from "./traits.ts";
import { findVendor } from "./vendors.ts";

export type Named = { provider: string; id: string };

const ASSUMED_WINDOW = 128_000;
const ASSUMED_OUTPUT = 16_384;

/** What `models.json` says of a model, over what the catalogue says. The catalogue is loaded only to fill a gap. */
export async function knownSettings(file: ModelsFile, { provider, id }: Named): Promise<ModelSettings> {
  const declared = settingsOf(file.providers.get(provider), id);
  const complete = declaredIds(file, provider).includes(id) && declared.contextWindow && declared.cost;
  if (complete || !findVendor(provider)) return declared;
  const listed = (await import("./table.ts")).tableSettings(provider, id);
  if (!listed) return declared;
  return { ...listed, ...declared, cost: { ...listed.cost, ...declared.cost } };
}

export function describeModel({ provider, id }: Named, settings: ModelSettings): Model {
  const contextWindow = settings.contextWindow ?? ASSUMED_WINDOW;
  const { input = 0, output = 0, cacheRead = 0, cacheWrite = 0 } = settings.cost ?? {};
  // Many servers count the output limit against the window, so it must leave room for the request.
  const maxOutputTokens = settings.maxTokens
    ? Math.min(settings.maxTokens, Math.ceil(contextWindow / 2))
    : Math.min(ASSUMED_OUTPUT, Math.ceil(contextWindow / 4));
  const prices = { input, output, cacheRead, cacheWrite };
  const images = settings.input?.includes("image");
  return { provider, id, contextWindow, maxOutputTokens, prices, images, ...traitsOf(id, settings.promptCache) };
}

/** What `describeModel` had to assume. */
export function assumptions({ provider, id }: Named, settings: ModelSettings): string[] {
  const warnings: string[] = [];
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
