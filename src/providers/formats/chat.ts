import {
  type AssistantMessage,
  type Content,
  callsOf,
  type Message,
  type ToolCall,
  textContent,
  textOf,
} from "../../model/messages.ts";
import type { Request } from "../../model/provider.ts";
import { asRecord, asString, type Fields, fromJson } from "../../parse/fields.ts";
import type { Quirks } from "../adapt/quirks.ts";
import { isStrict } from "../adapt/schemas.ts";
import { type Thinking, thinkingOf } from "../adapt/thinking.ts";
import type { Endpoint } from "../endpoint.ts";
import { THINK_CLOSING, THINK_OPENING } from "../inline-thinking.ts";
import { arrangeMessages } from "./arrangement.ts";
import { breakpoints, cacheMarker } from "./breakpoints.ts";
import { chatReader, REASONING_FIELDS } from "./chat-reply.ts";
import { arrayJson, encodedOnce, type Json, objectJson, toJson } from "./encoding.ts";
import { basePath, dataUrl, keyHeaders, PLACEHOLDER_SIGNATURE, toolsEncoder, type Wire } from "./wire.ts";

/** OpenAI's Chat Completions, and the many servers that follow it. */
export function chatCompletions(endpoint: Endpoint, quirks: Quirks): Wire {
  const path = `${basePath(endpoint, /\/chat\/completions$/)}/chat/completions`;
  const messageJson = encodedOnce((message: Message) => toJson(wireMessage(message, quirks)));
  const toolsJson = toolsEncoder((tool) => ({ type: "function", function: tool }));

  function messagesJson(request: Request): Json {
    const messages = arrangeMessages(request.messages, quirks);
    const marks = quirks.cacheControlFormat === "anthropic" ? breakpoints({ ...request, messages }) : undefined;
    const marker = cacheMarker(request);
    const out = messages.map((message, index) =>
      marks?.messages.includes(index) ? toJson(wireMessage(message, quirks, marker)) : messageJson(message),
    );
    if (request.system) {
      const role = quirks.supportsDeveloperRole && endpoint.reasoning ? "developer" : "system";
      const content = wireContent(textContent(request.system), quirks, marks?.system ? marker : undefined);
      out.unshift(toJson({ role, content }));
    }
    if (request.prefill) out.push(toJson({ role: "assistant", content: request.prefill }));
    return arrayJson(out);
  }

  return {
    framing: "events",
    reader: (draft) => chatReader(draft, quirks),
    encode: (request) => ({
      path,
      headers: keyHeaders(endpoint),
      body: objectJson(settings(request, endpoint, quirks), {
        tools: toolsJson(request),
        messages: messagesJson(request),
      }),
    }),
  };
}

function settings(request: Request, endpoint: Endpoint, quirks: Quirks): Fields {
  const thinking = thinkingOf(request, endpoint, quirks);
  const schema = request.outputSchema;
  const routed = quirks.thinkingFormat === "openrouter";
  return {
    model: endpoint.deployment ?? endpoint.model.id,
    stream: true,
    stream_options: quirks.supportsUsageInStreaming ? { include_usage: true } : undefined,
    [quirks.maxTokensField]: quirks.supportsMaxOutputTokens ? request.maxOutputTokens : undefined,
    prompt_cache_key: quirks.supportsPromptCacheKey ? request.cacheKey.slice(0, 64) : undefined,
    response_format: schema && {
      type: "json_schema",
      json_schema: { name: "answer", schema, strict: isStrict(schema) },
    },
    // OpenRouter would otherwise cut the middle out of a long prompt, or pick a host that ignores the schema.
    plugins: routed ? [{ id: "context-compression", enabled: false }] : undefined,
    provider:
      routed && schema
        ? { require_parameters: true, ...asRecord(endpoint.compat?.openRouterRouting) }
        : endpoint.compat?.openRouterRouting,
    ...(thinking && thinkingSettings(thinking, quirks)),
    ...(quirks.clearsThinking && thinking?.on !== false && { thinking: { type: "enabled", clear_thinking: false } }),
    ...(quirks.requiresNoReasoningWithTools && request.tools.length > 0 && { reasoning_effort: "none" }),
    ...endpoint.samplingParams,
  };
}

function thinkingSettings({ on, effort }: Thinking, quirks: Quirks): Fields {
  const reasoning_effort = quirks.supportsReasoningEffort ? effort : undefined;
  switch (quirks.thinkingFormat) {
    case "openrouter":
      return { reasoning: { effort } };
    case "deepseek":
    case "zai":
      return on ? { thinking: { type: "enabled" }, reasoning_effort } : { thinking: { type: "disabled" } };
    case "qwen":
      return { enable_thinking: on };
    case "chat-template":
    case "qwen-chat-template":
      return { chat_template_kwargs: { enable_thinking: on, reasoning_effort: on ? reasoning_effort : undefined } };
    default:
      return { reasoning_effort };
  }
}

function wireMessage(message: Message, quirks: Quirks, marker?: Fields): Fields {
  if (message.role === "assistant") return wireReply(message, quirks);
  if (message.role === "user") return { role: "user", content: wireContent(message.content, quirks, marker) };
  return {
    role: "tool",
    tool_call_id: message.toolCallId,
    name: quirks.requiresToolResultName ? message.toolName : undefined,
    content: wireContent(message.content, quirks, marker),
  };
}

/** A plain string wherever possible, since some chat templates accept nothing else. */
function wireContent(content: Content, quirks: Quirks, marker: Fields | undefined): string | Fields[] {
  const text = content.flatMap((block) => (block.type === "text" ? [block.text] : []));
  if (text.length === content.length && quirks.cacheControlFormat !== "anthropic") return text.join("\n\n");
  return content.map((block, index) => ({
    ...(block.type === "text"
      ? { type: "text", text: block.text }
      : { type: "image_url", image_url: { url: dataUrl(block) } }),
    cache_control: index === content.length - 1 ? marker : undefined,
  }));
}

function wireReply(message: AssistantMessage, quirks: Quirks): Fields {
  const calls = callsOf(message).map((call, index) => wireCall(call, quirks.requiresThoughtSignature && index === 0));
  return {
    role: "assistant",
    content: textOf(message.content),
    ...(quirks.takesReasoningBack && reasoningFields(message, quirks)),
    tool_calls: calls.length ? calls : undefined,
  };
}

/** Reasoning is sent back in the field or tag in which the server sent it. */
function reasoningFields(message: AssistantMessage, quirks: Quirks): Fields {
  const thoughts = message.content.filter((block) => block.type === "thinking");
  const signature = thoughts[0]?.thinkingSignature ?? "";
  const text = thoughts.map((block) => block.thinking).join("\n");
  const required = quirks.requiresReasoningContentOnAssistantMessages;
  const least = required ? { reasoning_content: quirks.absentReasoning } : {};
  if (signature === THINK_OPENING) {
    return { ...least, content: `${THINK_OPENING}${text}${THINK_CLOSING}\n\n${textOf(message.content)}` };
  }
  const saved = REASONING_FIELDS.includes(signature) ? { field: signature } : fromJson(signature);
  // pi wraps the details, or the field's name, in an object.
  const details = asRecord(saved).details ?? saved;
  if (Array.isArray(details)) return { ...least, reasoning_details: details };
  const field = required ? "reasoning_content" : asString(asRecord(saved).field);
  return text ? { [REASONING_FIELDS.includes(field) ? field : "reasoning_content"]: text } : least;
}

function wireCall(call: ToolCall, needsSignature: boolean): Fields {
  const signature = call.thoughtSignature ?? (needsSignature ? PLACEHOLDER_SIGNATURE : undefined);
  return {
    id: call.id,
    type: "function",
    function: { name: call.name, arguments: toJson(call.arguments) },
    extra_content: signature && { google: { thought_signature: signature } },
  };
}
