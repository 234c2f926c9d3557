import type { Model } from "../model/model.ts";

/** The wire formats, under the names that pi's `models.json` gives them. */
export const APIS = [
  "openai-completions",
  "openai-responses",
  "anthropic-messages",
  "google-generative-ai",
  "ollama-chat",
] as const;
export type Api = (typeof APIS)[number];

/** A model, and how to reach it over HTTP. It holds a key, so it is never logged or shown. */
export type Endpoint = {
  model: Model;
  api: Api;
  /** What to speak if the server turns out not to have `api`. */
  fallbackApi?: Api;
  baseUrl: string;
  apiKey?: string;
  /** The header that takes the key, if it is not the format's usual one. */
  keyHeader?: string;
  /** What the user can do about these failures, where the usual advice does not fit. */
  remedies?: { noCredit?: string; badKey?: string };
  headers?: Record<string, string>;
  /** The model takes a thinking level. */
  reasoning: boolean;
  /** The kind of server, when it runs on the user's own machine. */
  server?: "llama.cpp" | "ollama" | "lm-studio" | "vllm";
  /** From `models.json`, in pi's words: these override the quirks that the provider and model would have. */
  compat?: Record<string, unknown>;
  samplingParams?: Record<string, unknown>;
  thinkingLevelMap?: Record<string, string | null>;
};

/** From the settings. A timeout of 0 means none. */
export type TransportOptions = {
  env: Readonly<Record<string, string | undefined>>;
  maxRetries?: number;
  baseDelayMs?: number;
  firstByteTimeoutMs?: number;
  idleTimeoutMs?: number;
};
