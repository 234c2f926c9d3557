import { FILLER } from "../../context/wording.ts";
import {
  type AssistantMessage,
  type Content,
  callsOf,
  imagesOf,
  type Message,
  type ToolCall,
  type ToolResultMessage,
  textContent,
  textOf,
  type UserMessage,
} from "../../model/messages.ts";
import { memoize } from "../../text/memoize.ts";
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
 * The replies among the first `transcribed` messages, and their results, become text from the user.
 */
export function historyAdapter(
  endpoint: Endpoint,
  quirks: Quirks,
): (messages: readonly Message[], transcribed: number) => Message[] {
  const known = new WeakMap<Message, { ids: string; message: Message }>();
  const asTranscript = memoize(transcript);

  function adapted(message: Message, ids: readonly string[]): Message {
    const key = ids.join("\n");
    const last = known.get(message);
    if (last?.ids === key) return last.message;
    const fresh = adapt(message, ids, endpoint, quirks);
    known.set(message, { ids: key, message: fresh });
    return fresh;
  }

  return (messages, transcribed) => {
    const taken = new Set<string>();
    let open: { given: string; id: string }[] = [];
    let transcribing = false;
    return messages.map((message, index) => {
      if (message.role === "user") return adapted(message, []);
      if (message.role === "assistant") transcribing = index < transcribed;
      if (transcribing) return adapted(asTranscript(message), []);
      if (message.role === "toolResult") {
        const position = open.findIndex((call) => call.given === message.toolCallId);
        const [call] = position < 0 ? [] : open.splice(position, 1);
        return adapted(message, [call?.id ?? message.toolCallId]);
      }
      const own = isOwn(message, endpoint);
      open = callsOf(message).map((call) => {
        // pi stores a Responses call as `call id|item id`.
        const bare = call.id.includes("|") ? call.id.slice(0, call.id.indexOf("|")) : call.id;
        const id = bare && (own || isPortableId(bare)) && !taken.has(bare) ? bare : freshId(call.id, taken);
        taken.add(id);
        return { given: call.id, id };
      });
      const ids = open.map((call) => call.id);
      return adapted(message, ids);
    });
  };
}

function adapt(message: Message, ids: readonly string[], endpoint: Endpoint, quirks: Quirks): Message {
  if (message.role === "assistant") return { ...message, content: replyContent(message, ids, endpoint, quirks) };
  const content = inputContent(message.content);
  if (message.role === "user") return { ...message, content };
  return { ...message, content, toolCallId: ids[0] ?? "", toolName: portableToolName(message.toolName) };
}

function inputContent(content: Content): Content {
  const kept = content.filter((block) => block.type === "image" || /\S/.test(block.text));
  return kept.length ? kept : textContent(FILLER.empty);
}

/** Another model's reasoning is dropped: it cannot be verified, and as text it would be imitated. */
function replyContent(
  message: AssistantMessage,
  ids: readonly string[],
  endpoint: Endpoint,
  quirks: Quirks,
): AssistantMessage["content"] {
  const own = isOwn(message, endpoint);
  let position = 0;
  const kept = message.content.flatMap((block): AssistantMessage["content"] => {
    if (block.type === "toolCall") return [portableCall(block, ids[position++] ?? block.id, own, quirks)];
    if (block.type === "text") {
      if (own && block.textSignature) return [block];
      return /\S/.test(block.text) ? [{ type: "text", text: block.text }] : [];
    }
    if (!own) return [];
    if (!quirks.requiresThinkingAsText) return [block];
    return /\S/.test(block.thinking) ? [{ type: "text", text: block.thinking }] : [];
  });
  const speaks = kept.some((block) => block.type === "toolCall" || (block.type === "text" && /\S/.test(block.text)));
  return speaks ? kept : [...kept, { type: "text", text: FILLER.empty }];
}

function portableCall(call: ToolCall, id: string, own: boolean, quirks: Quirks): ToolCall {
  return {
    type: "toolCall",
    id,
    name: portableToolName(call.name),
    arguments: quirks.requiresPlainParameterNames ? renameKeys(call.arguments, portableParameterName) : call.arguments,
    thoughtSignature: own ? (call.thoughtSignature ?? call.id.split("|")[1]) : undefined,
  };
}

function transcript(message: AssistantMessage | ToolResultMessage): UserMessage {
  const { timestamp } = message;
  if (message.role === "toolResult") {
    const text = FILLER.earlierResult(message.toolCallId, message.isError, textOf(message.content));
    return { role: "user", content: [...textContent(text), ...imagesOf(message.content)], timestamp };
  }
  const calls = callsOf(message).map((call) => FILLER.earlierCall(call.name, call.id, JSON.stringify(call.arguments)));
  const text = FILLER.earlierReply([textOf(message.content), ...calls].filter(Boolean));
  return { role: "user", content: textContent(text), timestamp };
}
