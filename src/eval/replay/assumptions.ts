import { listedModel } from "../../app/archive/list-prices.ts";
import type { Places } from "../../host/places.ts";
import { type Model, modelName } from "../../model/model.ts";
import type { Prices } from "../../model/usage.ts";
import { UsageError } from "../../parse/parse.ts";
import { lookUpModel } from "../../providers/catalogue/choose.ts";
import { impliedPrices } from "../../report/prices.ts";
import { shownBlock, shownLifetime } from "./lifetime.ts";
import type { Recording } from "./recording.ts";

export type ReplayOptions = {
  /** Whose prices, window and cache lifetime to take. By default those of the recording. */
  model?: string;
  prices?: Prices;
  contextWindow?: number;
  /** False lets the cache outlast every pause. */
  idle?: boolean;
  /** False leaves the replies' reasoning out. */
  thinking?: boolean;
  /** False uses weft's token estimates as they are, without scaling them to the recorded usage. */
  calibrate?: boolean;
};

/** What every simulated run of one recording shares. */
export type Assumptions = {
  model: Model;
  /** The cache's lifetime by the catalogue. The model's is longer if the recording shows that. */
  listedSeconds: number;
  /** The cache serves whole blocks of this many tokens. */
  cacheBlock: number;
  pricesFrom: "given" | "model" | "recording" | "assumed";
  thinking: boolean;
  /** The model's tokens for each estimated one. */
  scale: number;
  calibrated: boolean;
  /** The size of a prompt that the recording does not hold, in estimated tokens. */
  unsavedPrompt: number;
  summaryTokens: number;
};

const SUMMARY_TOKENS = 1200;
const USUAL_PRICES: Prices = { input: 1, output: 5, cacheRead: 0.1, cacheWrite: 1.25 };
const USUAL_WINDOW = 200_000;
const USUAL_CACHE_SECONDS = 300;

export async function assume(places: Places, recording: Recording, options: ReplayOptions): Promise<Assumptions> {
  const { idle = true, thinking = true, calibrate = true } = options;
  const name = options.model ?? recording.model;
  const [vendor = "", ...rest] = name?.split("/") ?? [];
  const known = await (options.model
    ? lookUpModel(places, options.model)
    : listedModel(places, vendor, rest.join("/")));
  if (options.model && !known)
    throw new UsageError(`Nothing is known of ${options.model}. See weft models, or give --prices in its place`);
  const sources = [
    ["given", options.prices],
    ["recording", options.model ? undefined : impliedPrices(recording.usage, recording.header.agent && known?.prices)],
    ["model", known?.prices],
  ] as const;
  const [pricesFrom, prices = USUAL_PRICES] = sources.find(([, found]) => found && found.input > 0) ?? ["assumed"];
  // A session that outgrew its model's listed window had a larger one.
  const peak = options.model ? 0 : recording.sizes.reduce((most, size) => Math.max(most, size), 0);
  const contextWindow = options.contextWindow ?? Math.max(known?.contextWindow ?? USUAL_WINDOW, peak);
  const [provider = "", ...id] = (known ? modelName(known) : (name ?? "")).split("/");
  const listedSeconds = known?.cacheSeconds ?? USUAL_CACHE_SECONDS;
  const cacheSeconds = options.model ? listedSeconds : shownLifetime(recording.cacheUses, listedSeconds);
  return {
    model: {
      provider,
      id: id.join("/"),
      maxOutputTokens: 16_384,
      ...known,
      // The replay refreshes only where weft would. A subscription's API refuses a refresh's small output limit.
      refreshable: known ? (known.planUsageUrl ? undefined : known.refreshable) : "always",
      contextWindow,
      // A model that lists no price for a cache read has no discount.
      prices: pricesFrom === "model" ? { ...prices, cacheRead: prices.cacheRead || prices.input } : prices,
      cacheSeconds: idle ? cacheSeconds : undefined,
    },
    listedSeconds,
    cacheBlock: options.model ? 1 : shownBlock(recording.cacheUses),
    pricesFrom,
    thinking,
    scale: calibrate ? recording.calibration.scale : 1,
    calibrated: calibrate,
    unsavedPrompt: recording.calibration.unsavedPrompt,
    summaryTokens: SUMMARY_TOKENS,
  };
}
