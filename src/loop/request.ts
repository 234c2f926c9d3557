import { budget } from "../context/budget.ts";
import { longLifetime } from "../context/cache/warming.ts";
import { renderContent } from "../context/render.ts";
import type { Request } from "../model/provider.ts";
import { type RebuildEnv, setupOf } from "./turn.ts";

/** The share of the estimate that is kept free in case it is low, since some servers count input and output together. */
const ESTIMATE_MARGIN = 0.05;
const LEAST_OUTPUT = 256;

/** The next request of the conversation, and its size in the model's tokens. */
export function nextRequest(env: RebuildEnv): { request: Request; tokens: number } {
  const { journal, provider, cacheKey } = env;
  const { view } = journal;
  const content = renderContent(view);
  const setup = setupOf(env);
  const { used, window } = budget(view, setup);
  const space = Math.max(LEAST_OUTPUT, Math.floor(window - used * (1 + ESTIMATE_MARGIN)));
  const maxOutputTokens = Math.min(provider.model.maxOutputTokens, space);
  const request: Request = { ...content, maxOutputTokens, thinking: view.tally.thinking, purpose: "turn", cacheKey };
  const cacheSeconds = longLifetime(view, setup, env.now());
  return { request: cacheSeconds ? { ...request, cacheSeconds } : request, tokens: used };
}
