import type { ThinkingLevel } from "../../model/model.ts";
import type { Endpoint } from "../endpoint.ts";

/** Where a model departs from its wire format. Those that pi also has keep the names of its `compat`. */
const DEFAULTS = {
  maxTokensField: "max_tokens",
  supportsMaxOutputTokens: true,
  supportsUsageInStreaming: true,
  supportsFinishReason: true,
  supportsStore: true,
  supportsEncryptedReasoning: true,
  supportsDeveloperRole: false,
  supportsReasoningEffort: true,
  /** Chat Completions takes tools only with `reasoning_effort: "none"`. */
  requiresNoReasoningWithTools: false,
  /** OpenAI gives summaries only to verified organisations. */
  supportsReasoningSummary: true,
  /** How Chat Completions is told to think: openai, openrouter, deepseek, zai, qwen or qwen-chat-template. */
  thinkingFormat: "openai",
  requiresReasoningContentOnAssistantMessages: false,
  /** What that field holds when there was no reasoning. Kimi takes an empty one for a missing one. */
  absentReasoning: "",
  /** Some servers refuse the very field in which they sent their reasoning. */
  takesReasoningBack: true,
  requiresThinkingAsText: false,
  requiresToolResultName: false,
  requiresAssistantAfterToolResult: false,
  /** Its chat template may insist that roles alternate. */
  requiresAlternatingRoles: false,
  /** Parameter names may hold only letters, digits, `_`, `.` and `-`. */
  requiresPlainParameterNames: false,
  /** A call that this model did not sign needs a placeholder signature. */
  requiresThoughtSignature: false,
  supportsCallIds: true,
  /** A call's id must be nine letters and digits. */
  requiresShortCallIds: false,
  /** The Responses namespace that all tools must be in, if any. */
  toolNamespace: "",
  /** Messages as Vertex has it: the model is in the path, and the version in the body. */
  namesModelInPath: false,
  /** Thinking goes back even though it came unsigned. */
  allowEmptySignature: false,
  /** `anthropic` where the server takes `cache_control`. */
  cacheControlFormat: "none",
  /** A cache marker may ask for an hour. A gateway may refuse that. */
  supportsLongCacheRetention: false,
  supportsPromptCacheKey: false,
  supportsExplicitPromptCacheMode: false,
  sendSessionAffinityHeaders: false,
  /** The header that then carries the session's id. */
  sessionHeader: "x-session-id",
  /** It thinks unasked, and writes its words between calls as thinking, which is blank unless it is asked for. */
  hidesThinking: false,
  /** Z.ai forgets the reasoning of earlier turns, and so misses its cache, unless it is told not to. */
  clearsThinking: false,
  /** Thinking is asked for by level, not by a number of tokens. */
  forceAdaptiveThinking: false,
  /** It can discard reasoning that is bound to another prefix, in place of refusing the request. */
  dropsStaleReasoning: false,
  /** Its `usage.cost` is the real charge. Other gateways put an estimate there, or 0 for a model they do not know. */
  reportsCharge: false,
  supportsPrefill: false,
  supportsOutputSchema: true,
  /** Elsewhere the schema's grammar would keep the model from calling a tool. */
  supportsOutputSchemaWithTools: false,
  maxTools: Number.POSITIVE_INFINITY,
  /** The thinking levels that it takes, separated by spaces. */
  thinkingLevels: "off low medium high",
};

export type Quirks = typeof DEFAULTS;

type Rule = { api?: Endpoint["api"]; provider?: RegExp; server?: RegExp; id?: RegExp; quirks: Partial<Quirks> };

function levels(...names: ThinkingLevel[]): Partial<Quirks> {
  return { thinkingLevels: names.join(" ") };
}

const CLAUDE_TO_4_5 = /claude-(3|\w+-4([-.][015])?([-@]\d{8}|-latest|:|$))/;
const GEMINI_FROM_3 = /gemini-([3-9]|\w+(-lite)?-latest)/;

/** Every rule that matches applies, and the later wins. */
const RULES: Rule[] = [
  { server: /./, quirks: { requiresAlternatingRoles: true, allowEmptySignature: true } },
  { server: /llama\.cpp|vllm/, quirks: { thinkingFormat: "qwen-chat-template" } },
  { server: /llama\.cpp/, api: "openai-completions", quirks: { supportsPrefill: true } },
  { api: "ollama-chat", id: /gpt-oss/, quirks: { forceAdaptiveThinking: true } },

  { api: "openai-responses", quirks: { supportsPromptCacheKey: true, dropsStaleReasoning: true } },
  {
    provider: /^(openai|azure|chatgpt$)/,
    quirks: {
      maxTokensField: "max_completion_tokens",
      supportsPromptCacheKey: true,
      supportsOutputSchemaWithTools: true,
    },
  },
  { provider: /^(openai|azure)/, api: "openai-completions", quirks: { maxTools: 128 } },
  { id: /(^|[/.])(o\d|gpt-oss)/, quirks: levels("low", "medium", "high") },
  { id: /gpt-5(-|$)/, quirks: levels("minimal", "low", "medium", "high") },
  { id: /gpt-5\.[2-5]/, quirks: levels("off", "low", "medium", "high", "xhigh") },
  { id: /gpt-5\.[6-9]/, quirks: levels("off", "low", "medium", "high", "xhigh", "max") },
  { id: /gpt-[6-9]/, quirks: levels("low", "medium", "high", "xhigh", "max") },
  {
    provider: /^(openai|azure|amazon-bedrock)$/,
    id: /gpt-(5\.[6-9]|[6-9])/,
    quirks: { supportsExplicitPromptCacheMode: true },
  },

  {
    api: "anthropic-messages",
    quirks: { requiresPlainParameterNames: true, supportsOutputSchema: false, cacheControlFormat: "anthropic" },
  },
  {
    id: /claude/,
    quirks: {
      requiresPlainParameterNames: true,
      forceAdaptiveThinking: true,
      supportsOutputSchema: true,
      supportsOutputSchemaWithTools: true,
      ...levels("off", "low", "medium", "high", "xhigh", "max"),
    },
  },
  { id: /claude-\w+-4[-.]6/, quirks: levels("off", "low", "medium", "high", "max") },
  { id: /claude-(fable|(opus|sonnet)-(5[-.][5-9]|[6-9]))/, quirks: levels("low", "medium", "high", "xhigh", "max") },
  { id: /claude-[a-z]+-([5-9]|latest)/, quirks: { hidesThinking: true } },
  { id: CLAUDE_TO_4_5, quirks: { forceAdaptiveThinking: false } },
  { id: CLAUDE_TO_4_5, api: "anthropic-messages", quirks: { supportsPrefill: true } },
  { provider: /^anthropic$/, api: "anthropic-messages", quirks: { dropsStaleReasoning: true } },
  {
    provider: /^(anthropic$|openrouter|amazon-bedrock$|google-vertex$|azure$)/,
    quirks: { supportsLongCacheRetention: true },
  },

  { id: /gemini/, quirks: { requiresPlainParameterNames: true } },
  { id: /gemini-[12]/, quirks: { supportsCallIds: false } },
  { id: /gemini-2\.5-pro/, quirks: levels("minimal", "low", "medium", "high") },
  {
    id: GEMINI_FROM_3,
    quirks: { forceAdaptiveThinking: true, supportsOutputSchemaWithTools: true, ...levels("low", "medium", "high") },
  },
  { id: GEMINI_FROM_3, api: "google-generative-ai", quirks: { requiresThoughtSignature: true } },
  { id: GEMINI_FROM_3, provider: /^(google|gemini)/, quirks: { requiresThoughtSignature: true } },

  { id: /deepseek/, quirks: { requiresReasoningContentOnAssistantMessages: true } },
  {
    provider: /^deepseek/,
    quirks: {
      thinkingFormat: "deepseek",
      requiresReasoningContentOnAssistantMessages: true,
      supportsOutputSchema: false,
      ...levels("off", "high", "max"),
    },
  },
  {
    provider: /^(kimi|moonshot)/,
    quirks: {
      requiresReasoningContentOnAssistantMessages: true,
      absentReasoning: " ",
      ...levels("low", "high", "max"),
    },
  },
  {
    provider: /^(kimi|moonshot)/,
    id: /k2/,
    quirks: { thinkingFormat: "deepseek", supportsReasoningEffort: false, ...levels("off", "high") },
  },
  {
    provider: /^(glm|zai|zhipu)/,
    quirks: {
      thinkingFormat: "zai",
      clearsThinking: true,
      supportsReasoningEffort: false,
      supportsOutputSchema: false,
    },
  },
  {
    id: /glm-5\.[2-9]/,
    provider: /^(glm|zai|zhipu)/,
    quirks: { supportsReasoningEffort: true, ...levels("off", "high", "max") },
  },
  { id: /glm-5\.[3-9]/, provider: /^(glm|zai|zhipu)/, quirks: levels("low", "high", "max") },
  { id: /kimi-k2\.7/, quirks: levels("high") },
  { provider: /^(qwen|dashscope|alibaba)/, quirks: { thinkingFormat: "qwen", supportsOutputSchema: false } },
  {
    provider: /^openrouter/,
    quirks: { thinkingFormat: "openrouter", reportsCharge: true, sendSessionAffinityHeaders: true },
  },
  { provider: /^openrouter/, id: /claude/, quirks: { cacheControlFormat: "anthropic" } },

  { provider: /^chatgpt$/, quirks: { supportsMaxOutputTokens: false, toolNamespace: "weft" } },
  { provider: /^google-vertex$/, quirks: { namesModelInPath: true } },
  { provider: /^mistral$/, quirks: { requiresShortCallIds: true, ...levels("off", "high") } },
  { provider: /^xai$/, quirks: levels("low", "medium", "high") },
  { provider: /^(together|nvidia|xiaomi|ant-ling)$/, quirks: { supportsReasoningEffort: false } },
  { provider: /^(xiaomi|ant-ling)$/, quirks: { thinkingFormat: "deepseek" } },
  { provider: /^xiaomi$/, quirks: { requiresReasoningContentOnAssistantMessages: true } },
  {
    provider: /^(fireworks$|baseten$|cloudflare-)/,
    quirks: { sendSessionAffinityHeaders: true, sessionHeader: "x-session-affinity" },
  },
  { provider: /^opencode/, quirks: { sendSessionAffinityHeaders: true, sessionHeader: "x-opencode-session" } },
];

export function quirksOf(endpoint: Endpoint): Quirks {
  const { provider, id } = endpoint.model;
  const matching = RULES.filter(
    (rule) =>
      (rule.api ?? endpoint.api) === endpoint.api &&
      (rule.provider?.test(provider.toLowerCase()) ?? true) &&
      (rule.server?.test(endpoint.server ?? "") ?? true) &&
      (rule.id?.test(id.toLowerCase()) ?? true),
  );
  const overrides = Object.entries(DEFAULTS).flatMap(([name, usual]) => {
    const given = endpoint.compat?.[name];
    return typeof given === typeof usual ? [[name, given]] : [];
  });
  return Object.assign({ ...DEFAULTS }, ...matching.map((rule) => rule.quirks), Object.fromEntries(overrides));
}
