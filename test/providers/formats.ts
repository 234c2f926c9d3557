import { startAnthropicServer } from "../support/servers/anthropic.ts";
import { startChatServer } from "../support/servers/chat.ts";
import { startGeminiServer } from "../support/servers/gemini.ts";
import { startOllamaServer } from "../support/servers/ollama.ts";
import { startResponsesServer } from "../support/servers/responses.ts";
import type { Setup } from "./calling.ts";

export type Format = { name: string; start: typeof startChatServer; setup: Setup };

export const CHAT: Format = {
  name: "Chat Completions",
  start: startChatServer,
  setup: { api: "openai-completions", model: { provider: "deepseek", id: "deepseek-flash" } },
};

export const ANTHROPIC: Format = {
  name: "Anthropic",
  start: startAnthropicServer,
  setup: {
    api: "anthropic-messages",
    model: { provider: "anthropic", id: "claude-opus-5-5", bindsReasoning: true, cacheSeconds: 300 },
  },
};

export const RESPONSES: Format = {
  name: "Responses",
  start: startResponsesServer,
  setup: {
    api: "openai-responses",
    model: { provider: "openai", id: "gpt-6.2-sol", bindsReasoning: true, cacheSeconds: 1800 },
  },
};

export const GEMINI: Format = {
  name: "Gemini",
  start: startGeminiServer,
  setup: { api: "google-generative-ai", model: { provider: "google", id: "gemini-3.8-flash" } },
};

export const OLLAMA: Format = {
  name: "Ollama",
  start: startOllamaServer,
  setup: { api: "ollama-chat", server: "ollama", model: { provider: "ollama", id: "qwen3:8b" } },
};

export const FORMATS = [CHAT, ANTHROPIC, RESPONSES, GEMINI, OLLAMA];
