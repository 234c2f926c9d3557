import { type Model, modelName } from "../model/model.ts";
import { estimatedTokens, type View } from "./view.ts";

export const POLICIES = ["balanced", "frugal", "full"] as const;
export type Policy = (typeof POLICIES)[number];

export type CompactionOptions = {
  /** When false, the context is rebuilt only on demand. */
  enabled?: boolean;
  policy?: Policy;
  /** Kept free for the reply: 16,384, or a fifth of a small window. */
  reserveTokens?: number;
  /** The newest tokens that stay whole. Setting this or `keepRecentTurns` overrides the policy's default. */
  keepRecentTokens?: number;
  /** The user's newest turns that stay whole. */
  keepRecentTurns?: number;
  /** Rebuild whenever the history is larger than this. */
  maxHistoryTokens?: number;
  summaryMaxOutputTokens?: number;
};

/** When the prompt cache may be kept alive: never, while a turn runs, or between prompts too. The names are pi's. */
export const CACHE_WARMING = ["off", "streaming", "idle"] as const;
export type CacheWarming = (typeof CACHE_WARMING)[number];

/** All that the engine needs to know beside the view. */
export type Setup = { model: Model; compaction: CompactionOptions; warming?: CacheWarming };

/** How the window is shared out, in the model's own tokens. */
export type Budget = {
  window: number;
  tools: number;
  prompt: number;
  history: number;
  /** The three above together: the size of the next request. */
  used: number;
  reservedForReply: number;
  reservedForResults: number;
  free: number;
  /** The size of the largest request that may be sent. */
  limit: number;
  /** The model's tokens for each estimated one. */
  scale: number;
};

const RESULTS_SHARE = 0.3;

export function budget(view: View, { model, compaction }: Setup): Budget {
  const name = modelName(model);
  const window = view.tally.windows[`${name}@${model.contextWindow}`] ?? model.contextWindow;
  const scale = view.tally.scales[name] ?? 1;
  const toolTokens = view.prompt?.parts.reduce((sum, part) => sum + (part.layer === "tools" ? part.tokens : 0), 0) ?? 0;
  const tools = Math.round(toolTokens * scale);
  const history = Math.round(view.itemTokens * scale);
  const used = Math.round(estimatedTokens(view) * scale);
  const { reserveTokens } = compaction;
  const reservedForReply = Math.floor(
    reserveTokens !== undefined && reserveTokens <= window * 0.9 ? reserveTokens : Math.min(16_384, window / 5),
  );
  const limit = window - reservedForReply;
  const left = Math.max(0, limit - used);
  const reservedForResults = Math.floor(Math.min(left, window * RESULTS_SHARE));
  const prompt = Math.max(0, used - tools - history);
  const free = left - reservedForResults;
  return { window, tools, prompt, history, used, reservedForReply, reservedForResults, free, limit, scale };
}

/** The estimated tokens that one batch of results may take: what is left now, or what a rebuild would make room for. */
export function roomForResults(view: View, setup: Setup): number {
  const { window, limit, used, history, scale } = budget(view, setup);
  const afterRebuild =
    setup.compaction.enabled === false ? 0 : Math.min(window * RESULTS_SHARE, (limit - used + history) * 0.4);
  return Math.floor(Math.min(window / 2, Math.max(limit - used, afterRebuild)) / scale);
}
