import type { Model } from "../../model/model.ts";
import type { Endpoint } from "../endpoint.ts";
import type { Quirks } from "./quirks.ts";

/** The model, with only those ways of keeping its cache alive that work at this endpoint. */
export function withUsableCache({ model, api, server, reasoning, samplingParams }: Endpoint, quirks: Quirks): Model {
  const takesMarkers = quirks.cacheControlFormat === "anthropic";
  const setsOutput = Object.keys(samplingParams ?? {}).some((name) => /^max_.*tokens$|^thinking$/.test(name));
  const thinksByBudget = (takesMarkers || api === "anthropic-messages") && reasoning && !quirks.forceAdaptiveThinking;
  const canBeShort = !server && quirks.supportsMaxOutputTokens && !setsOutput;
  return {
    ...model,
    longCacheSeconds: takesMarkers && !server && quirks.supportsLongCacheRetention ? model.longCacheSeconds : undefined,
    refreshable: canBeShort ? model.refreshable && (thinksByBudget ? "without-thinking" : "always") : undefined,
  };
}
