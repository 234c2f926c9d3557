import type { Model } from "../model/model.ts";
import { UsageError } from "../parse/parse.ts";

/** The wire formats, under the names that pi's `models.json` gives them. */
export const APIS = [
  "openai-completions",
  "openai-responses",
  "anthropic-messages",
  "google-generative-ai",
  "ollama-chat",
] as const;
export type Api = (typeof APIS)[number];

/** The user must give a key or sign in. */
export class MissingCredentials extends UsageError {}

export type Outgoing = { url: URL; body: Buffer };

/**
 * Gives the headers that prove who sends a request. `rejected` says that the server did not take the last ones. If it
 * throws anything but `MissingCredentials`, a later try may succeed.
 */
export type Authorize = (request: Outgoing, rejected: boolean) => Promise<Record<string, string>>;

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
  /** Stands in for a key. */
  authorize?: Authorize;
  /** What the server calls the model, if not by its id. */
  deployment?: string;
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
