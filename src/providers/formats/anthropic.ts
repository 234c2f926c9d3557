import type { AssistantMessage, Content, Message, ThinkingBlock } from "../../model/messages.ts";
import type { Request } from "../../model/provider.ts";
import { asCount, asRecord, asString, type Fields } from "../../parse/fields.ts";
import type { Quirks } from "../adapt/quirks.ts";
import { isStrict } from "../adapt/schemas.ts";
import { thinkingOf } from "../adapt/thinking.ts";
import { addText, chargeIn, type PartialCall, type PartialReply, wholeCall } from "../draft.ts";
import type { Endpoint } from "../endpoint.ts";
import { turnsJson } from "./arrangement.ts";
import { breakpoints, cacheMarker } from "./breakpoints.ts";
import { encodedOnce, itemsJson, type Json, objectJson, toJson } from "./encoding.ts";
import { basePath, keyHeaders, toolsEncoder, type Wire } from "./wire.ts";

const VERTEX_VERSION = "vertex-2023-10-16";
const MIN_BUDGET = 1024;
const BINDING_BETA = "thinking-binding-controls-2026-08-01";

export function anthropicMessages(endpoint: Endpoint, quirks: Quirks): Wire {
  const route = quirks.namesModelInPath ? `models/${endpoint.model.id}:streamRawPredict` : "v1/messages";
  const path = `${basePath(endpoint, /\/v1(\/messages)?$/)}/${route}`;
  const blocksJson = encodedOnce((message: Message) => itemsJson(blocksOf(message, quirks)));
  const toolsJson = toolsEncoder(({ name, description, parameters }) => ({
    name,
    description,
    input_schema: parameters,
  }));

  function body(request: Request): Json {
    const marks = quirks.cacheControlFormat === "anthropic" ? breakpoints(request) : undefined;
    const marker = cacheMarker(request);
    const pieces = request.messages.map((message, index) => {
      if (message.role === "assistant") return { kind: "assistant", json: blocksJson(message) };
      const marked = marks?.messages.includes(index);
      return { kind: "user", json: marked ? markedJson(blocksOf(message, quirks), marker) : blocksJson(message) };
    });
    if (request.prefill) pieces.push({ kind: "assistant", json: toJson({ type: "text", text: request.prefill }) });
    const system = { type: "text", text: request.system, cache_control: marks?.system ? marker : undefined };
    return objectJson(settings(request, endpoint, quirks), {
      tools: toolsJson(request),
      system: request.system.trim() ? toJson([system]) : undefined,
      messages: turnsJson(pieces, (role) => `{"role":"${role}","content":`),
    });
  }

  return {
    framing: "events",
    reader,
    encode: (request) => ({
      path,
      headers: {
        ...(quirks.namesModelInPath ? {} : { "anthropic-version": "2023-06-01" }),
        ...keyHeaders(endpoint, "x-api-key"),
        ...(request.staleMessages ? { "anthropic-beta": BINDING_BETA } : {}),
      },
      body: body(request),
    }),
  };
}

function markedJson(blocks: readonly Fields[], marker: Fields): string {
  return itemsJson(blocks.with(-1, { ...blocks.at(-1), cache_control: marker }));
}

function settings(request: Request, endpoint: Endpoint, quirks: Quirks): Fields {
  const { id, maxOutputTokens: most } = endpoint.model;
  const asked = thinkingOf(request, endpoint, quirks);
  const schema = request.outputSchema;
  const format = schema && isStrict(schema) ? { type: "json_schema", schema } : undefined;
  const effort = asked?.on && quirks.forceAdaptiveThinking ? asked.effort : undefined;
  const block_binding = request.staleMessages ? { prefix_mismatch_behavior: "drop_block" } : undefined;
  // Changing the thinking budget would lose the cache, so an output limit too small for it is raised instead.
  const budget = asked?.on && !effort ? Math.min(asked.budget, most - MIN_BUDGET) : 0;
  const cramped = budget >= MIN_BUDGET && request.maxOutputTokens < budget + MIN_BUDGET;

  const display = quirks.supportsReasoningSummary ? "summarized" : undefined;
  let thinking: Fields | undefined;
  if (budget >= MIN_BUDGET) thinking = { type: "enabled", budget_tokens: budget, block_binding };
  else if (asked && !effort) thinking = { type: "disabled" };
  else if (effort || block_binding || quirks.hidesThinking) thinking = { type: "adaptive", display, block_binding };
  return {
    ...(quirks.namesModelInPath ? { anthropic_version: VERTEX_VERSION } : { model: endpoint.deployment ?? id }),
    stream: true,
    max_tokens: cramped ? Math.min(most, budget + request.maxOutputTokens) : request.maxOutputTokens,
    thinking,
    output_config: effort || format ? { effort, format } : undefined,
    provider: endpoint.compat?.openRouterRouting,
    ...endpoint.samplingParams,
  };
}

function blocksOf(message: Message, quirks: Quirks): Fields[] {
  if (message.role === "assistant") return message.content.flatMap((block) => replyBlocks(block, quirks));
  const content = inputBlocks(message.content);
  if (message.role === "user") return content;
  const is_error = (message.isError && message.content.every((block) => block.type === "text")) || undefined;
  return [{ type: "tool_result", tool_use_id: message.toolCallId, content, is_error }];
}

function inputBlocks(content: Content): Fields[] {
  return content.map((block) =>
    block.type === "text"
      ? { type: "text", text: block.text }
      : { type: "image", source: { type: "base64", media_type: block.mimeType, data: block.data } },
  );
}

function replyBlocks(block: AssistantMessage["content"][number], quirks: Quirks): Fields[] {
  if (block.type === "text") return block.text.trim() ? [{ type: "text", text: block.text }] : [];
  if (block.type === "toolCall") return [{ type: "tool_use", id: block.id, name: block.name, input: block.arguments }];
  const signature = block.thinkingSignature ?? "";
  if (!signature && !quirks.allowEmptySignature) return [];
  if (block.redacted) return [{ type: "redacted_thinking", data: signature }];
  return [{ type: "thinking", thinking: block.thinking, signature }];
}

const STOPS: Record<string, PartialReply["stop"]> = {
  max_tokens: "length",
  model_context_window_exceeded: "length",
  refusal: "refused",
};

const USAGE_FIELDS = [
  ["input", "input_tokens"],
  ["output", "output_tokens"],
  ["cacheRead", "cache_read_input_tokens"],
  ["cacheWrite", "cache_creation_input_tokens"],
] as const;

function reader(draft: PartialReply): (event: Fields) => void {
  const open = new Map<unknown, ThinkingBlock | PartialCall>();
  const streamed = new Set<PartialCall>();
  let reason = "";

  function start(index: unknown, given: Fields): void {
    const block = startedBlock(given);
    if (block) {
      open.set(index, block);
      draft.blocks.push(block);
    } else if (given.type === "text") addText(draft, asString(given.text));
  }

  function add(index: unknown, delta: Fields): void {
    const block = open.get(index);
    if (delta.type === "text_delta") addText(draft, asString(delta.text));
    else if (block?.type === "toolCall" && asString(delta.partial_json)) {
      // The block starts with the arguments `{}`, which the first streamed fragment replaces.
      block.json = (streamed.has(block) ? block.json : "") + asString(delta.partial_json);
      streamed.add(block);
    } else if (block?.type === "thinking") {
      block.thinking += asString(delta.thinking);
      block.thinkingSignature += asString(delta.signature);
      if (delta.thinking) draft.report({ type: "thinking", text: asString(delta.thinking) });
    }
  }

  return (event) => {
    const message = asRecord(event.message);
    const usage = asRecord(event.usage ?? message.usage);
    for (const [ours, theirs] of USAGE_FIELDS) {
      if (typeof usage[theirs] === "number") draft.counts[ours] = asCount(usage[theirs]);
    }
    const forAnHour = asRecord(usage.cache_creation).ephemeral_1h_input_tokens;
    if (forAnHour) draft.counts.cacheWrite1h = asCount(forAnHour);
    draft.charge = chargeIn(usage) ?? draft.charge;
    draft.responseId ||= asString(message.id);
    if (event.type === "content_block_start") start(event.index, asRecord(event.content_block));
    else if (event.type === "content_block_delta") add(event.index, asRecord(event.delta));
    else if (event.type === "message_delta") {
      const { stop_reason, stop_details } = asRecord(event.delta);
      reason = asString(stop_reason) || reason;
      draft.explanation ||= asString(asRecord(stop_details).explanation);
    } else if (event.type === "message_stop") {
      draft.stop = STOPS[reason] ?? "stop";
      draft.ended = true;
    }
  };
}

function startedBlock(block: Fields): ThinkingBlock | PartialCall | undefined {
  switch (block.type) {
    case "thinking":
      return { type: "thinking", thinking: asString(block.thinking), thinkingSignature: asString(block.signature) };
    case "redacted_thinking":
      return { type: "thinking", thinking: "", thinkingSignature: asString(block.data), redacted: true };
    case "tool_use":
      return wholeCall(block.id, block.name, block.input);
    default:
      return undefined;
  }
}
