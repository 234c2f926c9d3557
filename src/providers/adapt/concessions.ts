import type { Request, ToolSchema } from "../../model/provider.ts";
import { grouped } from "../../text/strings.ts";
import type { Diagnosis } from "../http/failures.ts";
import { affordableOutputIn, outputLimitIn, overflowIn } from "../http/overflow.ts";
import { portableToolName } from "./names.ts";
import type { Quirks } from "./quirks.ts";
import type { Refused } from "./request.ts";

/** With less room than this for a reply, it is the input that must shrink. */
const LEAST_OUTPUT = 1024;

const BAD_REASONING =
  /bound to a different conversation|invalid \W?signature|without its required|invalid_encrypted_content|corrupted thought signature/i;
const OLD_LIMIT_FIELD = /use \W?max_completion_tokens/i;
const BAD_ROLE_ORDER = /role 'user' after role 'tool'|roles must alternate/i;
const BAD_OUTPUT_SCHEMA = /response_format|json_?schema|(text|output_config)\.format|handle the requested parameters/i;
const BAD_TOOL_SCHEMA = /tools\.function\.parameters|schema conversion failed|failed to parse grammar/i;
const BAD_THINKING_LEVEL =
  /(reasoning|output_config)[_.]effort|output_config\W+extra inputs|effort parameter|thinking.?(level|budget|type)|support thinking|adaptive thinking|reasoning is mandatory|only works in thinking/i;
const BAD_SUMMARY = new RegExp(
  `reasoning.summar(y|ies)|thinking[.\\w]*\\.display|${unknownField("reasoning|summary|display").source}`,
  "i",
);
const BAD_LIMIT_FIELD = unknownField("max_output_tokens|max_completion_tokens");
const BAD_CACHE_OPTION = /prompt_cache_(options|breakpoint)/;
const BAD_INCLUDE = new RegExp(`encrypted.content\\W+(is )?not supported|${unknownField("include").source}`, "i");

/** Matches the usual ways in which a server says that it does not know a field. */
function unknownField(names: string): RegExp {
  const before = "(unknown|unsupported|unrecognized|unexpected|not support)[a-z ]{0,30}[^a-z]{1,8}";
  const after = "[^a-z]{1,12}(msg\\W+)?(is )?(not supported|unsupported|not allowed|extra inputs)";
  return new RegExp(`${before}(${names})(?![\\w.])|(?<![\\w.])(${names})${after}`, "i");
}

/** `request` as it was asked for, and as it was `sent`. */
type Exchange = { request: Request; sent: Request; diagnosis: Diagnosis };

export type Adjustment = { request: Request; warning?: string };

/**
 * If the server refused something that the request can do without, gives the request to send next, and notes in
 * `quirks` or `refused` what holds for later ones. Each concession removes something, so the retries must end.
 */
export function concede(exchange: Exchange, quirks: Quirks, refused: Refused): Adjustment | undefined {
  const { request, sent, diagnosis } = exchange;
  const { rawError, failure } = diagnosis;
  if (failure.kind === "overflow") return withLessOutput(exchange);
  if (failure.kind === "no-credit") return withinBalance(exchange, refused);
  if (failure.kind !== "invalid") return undefined;

  const limit = outputLimitIn(rawError);
  if (limit && limit < sent.maxOutputTokens) {
    refused.outputAbove = limit;
    return { request };
  }
  // The tools come first in a prompt, so without one of them all earlier reasoning is behind another prefix.
  const withoutTools = { request: { ...request, staleMessages: request.messages.length } };
  const tool = blamedTool(rawError, request, sent);
  if (tool) {
    refused.tools.set(tool, "the server refused its schema");
    return withoutTools;
  }
  // If the error names no tool, all MCP tools are left out, since the `mcp` tool can still call them.
  const suspects = request.tools.filter((each) => each.name.startsWith("mcp__") && !refused.tools.has(each));
  if (suspects.length > 0 && BAD_TOOL_SCHEMA.test(rawError)) {
    for (const suspect of suspects) refused.tools.set(suspect, "the server refused a schema, and did not say whose");
    return withoutTools;
  }
  const lastReply = request.messages.findLast((message) => message.role === "assistant");
  if (lastReply && !refused.reasoning.has(lastReply) && BAD_REASONING.test(rawError)) {
    refused.reasoning.add(lastReply);
    return { request, warning: "The model's earlier reasoning was refused, so it is left out." };
  }
  if (!quirks.requiresNoReasoningWithTools && /function tools with reasoning_effort/i.test(rawError)) {
    quirks.requiresNoReasoningWithTools = true;
    const warning =
      "Over Chat Completions this model cannot both think and call tools, so it does not think. Use the openai-responses API for it.";
    return { request, warning };
  }
  if (sent.thinking && BAD_THINKING_LEVEL.test(rawError)) {
    refused.thinkingLevel = true;
    return { request, warning: `The model refused the thinking level ${sent.thinking}, so its default is used.` };
  }
  if (sent.cacheSeconds && /\bttl\b|cache_control/.test(rawError)) {
    quirks.supportsLongCacheRetention = false;
    return { request, warning: "The server refused to keep its prompt cache for an hour, so the usual time is used." };
  }
  const quirk = revealedQuirk(rawError, sent, quirks);
  Object.assign(quirks, quirk);
  if (quirk) return { request };
  if (!quirks.hidesThinking || !(BAD_THINKING_LEVEL.test(rawError) || unknownField("thinking").test(rawError)))
    return undefined;
  quirks.hidesThinking = false;
  return { request, warning: "The server cannot show the model's thinking, so it may be silent between calls." };
}

/** The limit is not remembered, since the balance changes with every request and may be topped up. */
function withinBalance({ request, sent, diagnosis }: Exchange, refused: Refused): Adjustment | undefined {
  const limit = affordableOutputIn(diagnosis.rawError) ?? 0;
  if (limit < LEAST_OUTPUT || limit >= sent.maxOutputTokens) return undefined;
  const warning = refused.lowBalance ? undefined : `The balance covers replies of only ${grouped(limit)} tokens.`;
  refused.lowBalance = true;
  return { request: { ...request, maxOutputTokens: limit }, warning };
}

/** Some servers count the input plus the output that is allowed, and then the input need not shrink. */
function withLessOutput({ request, sent, diagnosis }: Exchange): Adjustment | undefined {
  const { window, inputTokens, atLeast } = overflowIn(diagnosis.rawError) ?? {};
  if (!window || !inputTokens || inputTokens >= window) return undefined;
  const room = atLeast ? Math.floor(sent.maxOutputTokens / 2) : window - inputTokens;
  return room >= LEAST_OUTPUT && room < sent.maxOutputTokens
    ? { request: { ...request, maxOutputTokens: room } }
    : undefined;
}

/** The quirk that an error reveals. One that is already set, or that this request did not depend on, is passed over. */
function revealedQuirk(rawError: string, sent: Request, quirks: Quirks): Partial<Quirks> | undefined {
  const dropsStale = quirks.dropsStaleReasoning && sent.staleMessages;
  const signs: [applies: unknown, error: RegExp, quirk: Partial<Quirks>][] = [
    [quirks.maxTokensField === "max_tokens", OLD_LIMIT_FIELD, { maxTokensField: "max_completion_tokens" }],
    [quirks.supportsReasoningSummary, BAD_SUMMARY, { supportsReasoningSummary: false }],
    [quirks.supportsMaxOutputTokens, BAD_LIMIT_FIELD, { supportsMaxOutputTokens: false }],
    [quirks.supportsPromptCacheKey, /prompt_cache_key/, { supportsPromptCacheKey: false }],
    [quirks.supportsExplicitPromptCacheMode, BAD_CACHE_OPTION, { supportsExplicitPromptCacheMode: false }],
    [quirks.cacheControlFormat !== "none", /cache_control/, { cacheControlFormat: "none" }],
    [quirks.supportsEncryptedReasoning, BAD_INCLUDE, { supportsEncryptedReasoning: false }],
    [quirks.supportsStore, unknownField("store"), { supportsStore: false }],
    [quirks.clearsThinking, /clear_thinking/, { clearsThinking: false }],
    [quirks.supportsCallIds, /unknown name \W+id\W/i, { supportsCallIds: false }],
    [quirks.supportsUsageInStreaming, /stream_options/, { supportsUsageInStreaming: false }],
    [dropsStale, /block_binding|thinking-binding|invalid beta flag/, { dropsStaleReasoning: false }],
    [dropsStale, BAD_REASONING, { dropsStaleReasoning: false }],
    [!quirks.requiresAlternatingRoles, /roles must alternate/i, { requiresAlternatingRoles: true }],
    [!quirks.requiresAssistantAfterToolResult, BAD_ROLE_ORDER, { requiresAssistantAfterToolResult: true }],
    [quirks.takesReasoningBack, /reasoning(_content)?\W+ is unsupported/, { takesReasoningBack: false }],
    [sent.prefill, /prefill|ending with a model turn/i, { supportsPrefill: false }],
    [sent.outputSchema, BAD_OUTPUT_SCHEMA, { supportsOutputSchema: false }],
  ];
  return signs.find(([applies, error]) => applies && error.test(rawError))?.[2];
}

/** The tool whose schema an error points to, by name or by position. */
function blamedTool(rawError: string, request: Request, sent: Request): ToolSchema | undefined {
  if (!/schema|parameters/i.test(rawError)) return undefined;
  const position = /function_?declarations\[(\d+)/i.exec(rawError) ?? /\btools[.[](\d+)/.exec(rawError);
  const name = /for function '([\w-]+)'/.exec(rawError)?.[1] ?? sent.tools[Number(position?.[1])]?.name;
  if (!sent.tools.some((tool) => tool.name === name)) return undefined;
  return request.tools.find((tool) => portableToolName(tool.name) === name);
}
