import type { Api } from "../endpoint.ts";

/** A provider that needs nothing but a key. */
type Vendor = {
  id: string;
  aliases: string[];
  api: Api;
  baseUrl: string;
  /** The environment variable that points the vendor's own clients at a gateway. */
  baseUrlVariable?: string;
  keyVariables: [string, ...string[]];
  defaultModel: string;
};

/** In the order in which they are chosen when several have a key. */
export const VENDORS: readonly Vendor[] = [
  {
    id: "anthropic",
    aliases: ["claude"],
    api: "anthropic-messages",
    baseUrl: "https://api.anthropic.com",
    baseUrlVariable: "ANTHROPIC_BASE_URL",
    keyVariables: ["ANTHROPIC_API_KEY"],
    defaultModel: "claude-sonnet-5-5",
  },
  {
    id: "openai",
    aliases: [],
    api: "openai-responses",
    baseUrl: "https://api.openai.com/v1",
    baseUrlVariable: "OPENAI_BASE_URL",
    keyVariables: ["OPENAI_API_KEY"],
    defaultModel: "gpt-6.2-sol",
  },
  {
    id: "google",
    aliases: ["gemini"],
    api: "google-generative-ai",
    baseUrl: "https://generativelanguage.googleapis.com/v1beta",
    keyVariables: ["GEMINI_API_KEY", "GOOGLE_API_KEY"],
    defaultModel: "gemini-3.8-flash",
  },
  {
    id: "deepseek",
    aliases: [],
    api: "openai-completions",
    baseUrl: "https://api.deepseek.com",
    keyVariables: ["DEEPSEEK_API_KEY"],
    defaultModel: "deepseek-v4-pro",
  },
  {
    id: "openrouter",
    aliases: [],
    api: "openai-completions",
    baseUrl: "https://openrouter.ai/api/v1",
    keyVariables: ["OPENROUTER_API_KEY"],
    defaultModel: "anthropic/claude-sonnet-5.5",
  },
  {
    id: "dashscope",
    aliases: ["qwen"],
    api: "openai-completions",
    baseUrl: "https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
    baseUrlVariable: "DASHSCOPE_BASE_URL",
    keyVariables: ["DASHSCOPE_API_KEY"],
    defaultModel: "qwen3.7-plus",
  },
  {
    id: "moonshotai",
    aliases: ["kimi", "moonshot"],
    api: "openai-completions",
    baseUrl: "https://api.moonshot.ai/v1",
    baseUrlVariable: "MOONSHOT_BASE_URL",
    keyVariables: ["MOONSHOT_API_KEY"],
    defaultModel: "kimi-k2.7-code",
  },
  {
    id: "zai",
    aliases: ["glm"],
    api: "openai-completions",
    baseUrl: "https://api.z.ai/api/paas/v4",
    baseUrlVariable: "ZAI_BASE_URL",
    keyVariables: ["ZAI_API_KEY"],
    defaultModel: "glm-5.3",
  },
];

export function findVendor(name: string): Vendor | undefined {
  const lower = name.toLowerCase();
  return VENDORS.find((vendor) => vendor.id === lower || vendor.aliases.includes(lower));
}

/** The provider of a model behind `--base-url`, when the server is of no kind that we know. */
export const CUSTOM = "custom";

/** The provider id of the embedded model. */
export const LOCAL = "local";

export const SERVER_KINDS = ["llama.cpp", "ollama", "lm-studio", "vllm"] as const;
export type ServerKind = (typeof SERVER_KINDS)[number];

/** The environment variable that holds each server's key, if it needs one. */
export const SERVER_KEY_VARIABLES: Readonly<Record<string, string>> = {
  [CUSTOM]: "WEFT_API_KEY",
  "llama.cpp": "LLAMA_API_KEY",
  "lm-studio": "LM_API_TOKEN",
  vllm: "VLLM_API_KEY",
};
