import { callsOf, imagesOf, type Message, textOf } from "../../model/messages.ts";
import type { Request } from "../../model/provider.ts";
import { asList, asRecord, asString, type Fields } from "../../parse/fields.ts";
import type { Quirks } from "../adapt/quirks.ts";
import { thinkingOf } from "../adapt/thinking.ts";
import { addText, addThinking, type PartialReply, tokenCounts, wholeCall } from "../draft.ts";
import type { Endpoint } from "../endpoint.ts";
import { inlineThinking } from "../inline-thinking.ts";
import { arrangeMessages } from "./arrangement.ts";
import { arrayJson, encodedOnce, type Json, objectJson, toJson } from "./encoding.ts";
import { basePath, keyHeaders, toolsEncoder, type Wire } from "./wire.ts";

/**
 * Ollama's native chat API. Unlike its `/v1`, it can set the window, and refuses a long prompt instead of cutting it.
 */
export function ollamaChat(endpoint: Endpoint, quirks: Quirks): Wire {
  const path = `${basePath(endpoint, /\/(v1|api|api\/chat)$/)}/api/chat`;
  const messageJson = encodedOnce((message: Message) => toJson(wireMessage(message)));
  const toolsJson = toolsEncoder((tool) => ({ type: "function", function: tool }));

  function body(request: Request): Json {
    const messages = arrangeMessages(request.messages, quirks).map(messageJson);
    if (request.system) messages.unshift(toJson({ role: "system", content: request.system }));
    if (request.prefill) messages.push(toJson({ role: "assistant", content: request.prefill }));
    return objectJson(settings(request, endpoint, quirks), {
      tools: toolsJson(request),
      messages: arrayJson(messages),
    });
  }

  return {
    framing: "lines",
    reader,
    encode: (request) => ({ path, headers: keyHeaders(endpoint), body: body(request) }),
  };
}

function settings(request: Request, endpoint: Endpoint, quirks: Quirks): Fields {
  const thinking = thinkingOf(request, endpoint, quirks);
  return {
    model: endpoint.model.id,
    stream: true,
    truncate: false,
    shift: false,
    think: thinking?.on && quirks.forceAdaptiveThinking ? thinking.effort : thinking?.on,
    format: request.outputSchema,
    options: {
      num_ctx: endpoint.model.contextWindow,
      num_predict: request.maxOutputTokens,
      ...endpoint.samplingParams,
    },
  };
}

function wireMessage(message: Message): Fields {
  const content = textOf(message.content);
  if (message.role === "toolResult")
    return { role: "tool", tool_name: message.toolName, tool_call_id: message.toolCallId, content };
  if (message.role === "user") {
    const images = imagesOf(message.content).map(({ data }) => data);
    return { role: "user", content, images: images.length ? images : undefined };
  }
  const thinking = message.content.map((block) => (block.type === "thinking" ? block.thinking : "")).join("");
  const calls = callsOf(message).map(({ id, name, arguments: args }) => ({ id, function: { name, arguments: args } }));
  return { role: "assistant", content, thinking: thinking || undefined, tool_calls: calls.length ? calls : undefined };
}

function reader(draft: PartialReply): (line: Fields) => void {
  const inline = inlineThinking(
    (text) => addThinking(draft, text),
    (text) => addText(draft, text),
  );
  return (line) => {
    const message = asRecord(line.message);
    addThinking(draft, asString(message.thinking));
    inline.add(asString(message.content));
    if (line.done === true || asList(message.tool_calls).length) inline.end();
    for (const call of asList(message.tool_calls).map(asRecord)) {
      const { name, arguments: given } = asRecord(call.function);
      draft.blocks.push(wholeCall(call.id, name, given));
    }
    if (line.done !== true) return;
    draft.counts = tokenCounts(line.prompt_eval_count, line.eval_count, line.prompt_eval_cached_count);
    draft.stop = line.done_reason === "length" ? "length" : "stop";
    draft.ended = true;
  };
}
