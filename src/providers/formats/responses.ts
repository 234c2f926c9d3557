import { type AssistantMessage, type Content, type Message, textContent, textOf } from "../../model/messages.ts";
import type { Request } from "../../model/provider.ts";
import { asCount, asList, asRecord, asString, type Fields, fromJson } from "../../parse/fields.ts";
import type { Quirks } from "../adapt/quirks.ts";
import { isStrict } from "../adapt/schemas.ts";
import { thinkingOf } from "../adapt/thinking.ts";
import { addText, chargeIn, type PartialReply, tokenCounts, wholeCall } from "../draft.ts";
import type { Endpoint } from "../endpoint.ts";
import { breakpoints } from "./breakpoints.ts";
import { arrayJson, encodedOnce, itemsJson, type Json, objectJson, toJson } from "./encoding.ts";
import { basePath, dataUrl, keyHeaders, toolsEncoder, type Wire } from "./wire.ts";

// What the server needs back is stored in each block's signature: the whole item for a thinking block, the item's id
// and phase for a text (both as in pi), and the item's id for a call.

const MIN_OUTPUT = 16;

/** OpenAI's Responses, with nothing stored on the server. */
export function responses(endpoint: Endpoint, quirks: Quirks): Wire {
  const path = `${basePath(endpoint, /\/responses$/)}/responses`;
  const explicit = quirks.supportsExplicitPromptCacheMode;
  const named = (items: Fields[]): string =>
    itemsJson(
      items.map((item) =>
        item.type === "function_call" ? { ...item, namespace: quirks.toolNamespace || undefined } : item,
      ),
    );
  const messageJson = encodedOnce((message: Message) => named(itemsOf(message, explicit, false)));
  const staleJson = encodedOnce((message: AssistantMessage) => named(replyItems(message, false)));
  const toolsJson = toolsEncoder((tool) => ({ type: "function", ...tool, strict: false }));

  function inputJson(request: Request): Json {
    const marks = explicit ? breakpoints(request) : undefined;
    // OpenAI writes four breakpoints, its automatic one included, so the first message goes without.
    const marked = marks?.messages.slice(-2) ?? [];
    const items = request.messages.map((message, index) => {
      if (message.role === "assistant")
        return index < request.staleMessages ? staleJson(message) : messageJson(message);
      return marked.includes(index) ? itemsJson(itemsOf(message, true, true)) : messageJson(message);
    });
    // `instructions` cannot hold a breakpoint, and without one the prompt is not cached apart from the history.
    if (marks && request.system) {
      items.unshift(toJson({ role: "developer", content: inputParts(textContent(request.system), marks.system) }));
    }
    return arrayJson(items);
  }

  return {
    framing: "events",
    reader,
    encode: (request) => ({
      path,
      headers: keyHeaders(endpoint),
      body: objectJson(settings(request, endpoint, quirks), {
        tools: inNamespace(toolsJson(request), quirks),
        input: inputJson(request),
      }),
    }),
  };
}

function inNamespace(tools: Json | undefined, { toolNamespace: name }: Quirks): Json | undefined {
  return tools && name ? arrayJson([objectJson({ type: "namespace", name, description: "" }, { tools })]) : tools;
}

function settings(request: Request, endpoint: Endpoint, quirks: Quirks): Fields {
  const thinking = thinkingOf(request, endpoint, quirks);
  const summary = endpoint.reasoning && thinking?.on !== false && quirks.supportsReasoningSummary ? "auto" : undefined;
  const schema = request.outputSchema;
  const explicit = quirks.supportsExplicitPromptCacheMode;
  return {
    model: endpoint.deployment ?? endpoint.model.id,
    stream: true,
    store: quirks.supportsStore ? false : undefined,
    max_output_tokens: quirks.supportsMaxOutputTokens ? Math.max(MIN_OUTPUT, request.maxOutputTokens) : undefined,
    prompt_cache_key: quirks.supportsPromptCacheKey ? request.cacheKey.slice(0, 64) : undefined,
    prompt_cache_options: explicit && request.purpose === "summary" ? { mode: "explicit" } : undefined,
    include: endpoint.reasoning && quirks.supportsEncryptedReasoning ? ["reasoning.encrypted_content"] : undefined,
    reasoning: thinking || summary ? { effort: thinking?.effort, summary } : undefined,
    text: schema && { format: { type: "json_schema", name: "answer", schema, strict: isStrict(schema) } },
    ...endpoint.samplingParams,
    instructions: (!explicit && request.system) || undefined,
  };
}

function itemsOf(message: Message, inParts: boolean, marked: boolean): Fields[] {
  if (message.role === "assistant") return replyItems(message, true);
  const parts = inputParts(message.content, marked);
  if (message.role === "user") return [{ role: "user", content: parts }];
  const plain = !inParts && message.content.every((block) => block.type === "text");
  return [
    { type: "function_call_output", call_id: message.toolCallId, output: plain ? textOf(message.content) : parts },
  ];
}

function inputParts(content: Content, marked: boolean): Fields[] {
  return content.map((block, index) => ({
    ...(block.type === "text"
      ? { type: "input_text", text: block.text }
      : { type: "input_image", image_url: dataUrl(block), detail: "auto" }),
    prompt_cache_breakpoint: marked && index === content.length - 1 ? { mode: "explicit" } : undefined,
  }));
}

/**
 * The API refuses reasoning without the item after it, and an item's id without its reasoning: send both or neither.
 */
function replyItems(message: AssistantMessage, withReasoning: boolean): Fields[] {
  const items = message.content.flatMap(replyItem);
  const last = items.findLastIndex((item) => item.type !== "reasoning");
  const whole = items.slice(0, last + 1);
  if (withReasoning && whole[0]?.type === "reasoning" && whole.every((item) => item.id)) return whole;
  return whole.filter((item) => item.type !== "reasoning").map((item) => ({ ...item, id: undefined }));
}

function replyItem(block: AssistantMessage["content"][number]): Fields[] {
  if (block.type === "thinking") {
    const item = asRecord(fromJson(block.thinkingSignature ?? ""));
    return item.encrypted_content || asList(item.content).length ? [item] : [];
  }
  if (block.type === "toolCall") {
    const { id: call_id, name, thoughtSignature } = block;
    const id = thoughtSignature?.startsWith("fc_") ? thoughtSignature : undefined;
    return [{ type: "function_call", id, call_id, name, arguments: toJson(block.arguments), status: "completed" }];
  }
  const { id, phase } = asRecord(fromJson(block.textSignature ?? ""));
  const content = [{ type: "output_text", text: block.text, annotations: [] }];
  return [{ type: "message", id, role: "assistant", content, status: "completed", phase }];
}

/** Deltas are only shown, and kept in case the user cancels. The reply is made of the finished items. */
function reader(draft: PartialReply): (event: Fields) => void {
  const finished = new Map<number, Fields>();

  function end(response: Fields, complete: boolean): void {
    const inOrder = [...finished].sort(([a], [b]) => a - b).map(([, item]) => item);
    const items = finished.size ? inOrder : asList(response.output).map(asRecord);
    const blocks = items.flatMap(blocksOf);
    draft.blocks = blocks.some((block) => block.type === "text") ? blocks : [...blocks, ...draft.blocks];
    const usage = asRecord(response.usage);
    const { cached_tokens, cache_write_tokens } = asRecord(usage.input_tokens_details);
    draft.counts = tokenCounts(usage.input_tokens, usage.output_tokens, cached_tokens, cache_write_tokens);
    draft.charge = chargeIn(usage);
    const filtered = asRecord(response.incomplete_details).reason === "content_filter";
    draft.stop = complete ? "stop" : filtered ? "refused" : "length";
    draft.ended = true;
  }

  return (event) => {
    const response = asRecord(event.response);
    draft.responseId ||= asString(response.id);
    switch (event.type) {
      case "response.output_text.delta":
      case "response.refusal.delta":
        addText(draft, asString(event.delta));
        break;
      case "response.reasoning_summary_text.delta":
      case "response.reasoning_text.delta":
        draft.report({ type: "thinking", text: asString(event.delta) });
        break;
      case "response.reasoning_summary_part.added":
        if (asCount(event.summary_index)) draft.report({ type: "thinking", text: "\n\n" });
        break;
      case "response.output_item.added":
        draft.calling ||= asRecord(event.item).type === "function_call";
        break;
      case "response.output_item.done":
        finished.set(typeof event.output_index === "number" ? event.output_index : finished.size, asRecord(event.item));
        break;
      case "response.completed":
      case "response.incomplete":
        end(response, event.type === "response.completed");
        break;
      case "response.failed":
      case "error":
        draft.error = { error: response.error ?? event };
    }
  };
}

function blocksOf(item: Fields): PartialReply["blocks"] {
  const words = (parts: unknown): string[] =>
    asList(parts).map((part) => asString(asRecord(part).text ?? asRecord(part).refusal));
  if (item.type === "reasoning") {
    const thinking = words(item.summary).join("\n\n") || words(item.content).join("\n\n");
    return [{ type: "thinking", thinking, thinkingSignature: JSON.stringify(item) }];
  }
  if (item.type === "message") {
    const textSignature = JSON.stringify({ v: 1, id: item.id, phase: item.phase ?? undefined });
    return [{ type: "text", text: words(item.content).join(""), textSignature }];
  }
  if (item.type !== "function_call") return [];
  return [{ ...wholeCall(item.call_id, item.name, {}, asString(item.id)), json: asString(item.arguments) }];
}
