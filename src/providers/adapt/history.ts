import { FILLER } from "../../context/wording.ts";
import {
  type AssistantMessage,
  type Content,
  callsOf,
  type Message,
  type ToolCall,
  textContent,
} from "../../model/messages.ts";
import type { Endpoint } from "../endpoint.ts";
import { freshId, isPortableId, portableParameterName, portableToolName, renameKeys } from "./names.ts";
import type { Quirks } from "./quirks.ts";

function isOwn(message: AssistantMessage, endpoint: Endpoint): boolean {
  const { provider, id } = endpoint.model;
  return message.api === endpoint.api && message.provider === provider && message.model === id;
}

/**
 * Gives the function that makes any session's messages valid for this endpoint. What a message becomes depends only
 * on it and those before it, so a longer history extends a shorter one, and an unchanged message is the same object.
 * The replies among the first `stale` messages lose their reasoning, and keep their text and calls.
 */
export function historyAdapter(
  endpoint: Endpoint,
  quirks: Quirks,
): (messages: readonly Message[], stale: number) => Message[] {
  const known = new WeakMap<Message, { key: string; message: Message }>();

  function adapted(message: Message, ids: readonly string[], withReasoning = false): Message {
    const key = [withReasoning, ...ids].join("\n");
    const last = known.get(message);
    if (last?.key === key) return last.message;
    const fresh = adapt(message, ids, withReasoning, quirks);
    known.set(message, { key, message: fresh });
    return fresh;
  }

  return (messages, stale) => {
    const taken = new Set<string>();
    let open: { given: string; id: string }[] = [];
    return messages.map((message, index) => {
      if (message.role === "user") return adapted(message, []);
      if (message.role === "toolResult") {
        const position = open.findIndex((call) => call.given === message.toolCallId);
        const [call] = position < 0 ? [] : open.splice(position, 1);
        return adapted(message, [call?.id ?? message.toolCallId]);
      }
      const own = isOwn(message, endpoint);
      open = callsOf(message).map((call) => {
        // pi stores a Responses call as `call id|item id`.
        const bare = call.id.includes("|") ? call.id.slice(0, call.id.indexOf("|")) : call.id;
        const short = quirks.requiresShortCallIds;
        const valid = short ? /^[a-z\d]{9}$/i.test(bare) : bare && (own || isPortableId(bare));
        const id = valid && !taken.has(bare) ? bare : freshId(call.id, taken, short);
        taken.add(id);
        return { given: call.id, id };
      });
      const ids = open.map((call) => call.id);
      return adapted(message, ids, own && index >= stale);
    });
  };
}

function adapt(message: Message, ids: readonly string[], withReasoning: boolean, quirks: Quirks): Message {
  if (message.role === "assistant") return { ...message, content: replyContent(message, ids, withReasoning, quirks) };
  const content = inputContent(message.content);
  if (message.role === "user") return { ...message, content };
  return { ...message, content, toolCallId: ids[0] ?? "", toolName: portableToolName(message.toolName) };
}

function inputContent(content: Content): Content {
  const kept = content.filter((block) => block.type === "image" || /\S/.test(block.text));
  return kept.length ? kept : textContent(FILLER.empty);
}

/** Reasoning that the server cannot verify is dropped, with its signatures. As text it would be imitated. */
function replyContent(
  message: AssistantMessage,
  ids: readonly string[],
  withReasoning: boolean,
  quirks: Quirks,
): AssistantMessage["content"] {
  let position = 0;
  const kept = message.content.flatMap((block): AssistantMessage["content"] => {
    if (block.type === "toolCall") return [portableCall(block, ids[position++] ?? block.id, withReasoning, quirks)];
    if (block.type === "text") {
      if (withReasoning && block.textSignature) return [block];
      return /\S/.test(block.text) ? [{ type: "text", text: block.text }] : [];
    }
    if (!withReasoning) return [];
    if (!quirks.requiresThinkingAsText) return [block];
    return /\S/.test(block.thinking) ? [{ type: "text", text: block.thinking }] : [];
  });
  const speaks = kept.some((block) => block.type === "toolCall" || (block.type === "text" && /\S/.test(block.text)));
  return speaks ? kept : [...kept, { type: "text", text: FILLER.empty }];
}

function portableCall(call: ToolCall, id: string, withReasoning: boolean, quirks: Quirks): ToolCall {
  return {
    type: "toolCall",
    id,
    name: portableToolName(call.name),
    arguments: quirks.requiresPlainParameterNames ? renameKeys(call.arguments, portableParameterName) : call.arguments,
    thoughtSignature: withReasoning ? (call.thoughtSignature ?? call.id.split("|")[1]) : undefined,
  };
}
