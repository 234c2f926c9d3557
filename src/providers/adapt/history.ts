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

/** How far a history has been adapted. A request that extends the last goes on from here. */
type Pass = {
  stale: number;
  given: Message[];
  sent: Message[];
  /** The call ids in use. */
  taken: Set<string>;
  /** The newest reply's calls that have no result yet. */
  open: { given: string; id: string }[];
};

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

  function adaptNext(message: Message, pass: Pass): Message {
    if (message.role === "user") return adapted(message, []);
    if (message.role === "toolResult") {
      const position = pass.open.findIndex((call) => call.given === message.toolCallId);
      const [call] = position < 0 ? [] : pass.open.splice(position, 1);
      return adapted(message, [call?.id ?? message.toolCallId]);
    }
    const own = isOwn(message, endpoint);
    pass.open = callsOf(message).map((call) => {
      // pi stores a Responses call as `call id|item id`.
      const bare = call.id.includes("|") ? call.id.slice(0, call.id.indexOf("|")) : call.id;
      const short = quirks.requiresShortCallIds;
      const valid = short ? /^[a-z\d]{9}$/i.test(bare) : bare && (own || isPortableId(bare));
      const id = valid && !pass.taken.has(bare) ? bare : freshId(call.id, pass.taken, short);
      pass.taken.add(id);
      return { given: call.id, id };
    });
    const ids = pass.open.map((call) => call.id);
    return adapted(message, ids, own && pass.sent.length >= pass.stale);
  }

  let pass: Pass | undefined;
  return (messages, stale) => {
    const extendsLast = pass?.stale === stale && pass.given.every((message, index) => message === messages[index]);
    if (!pass || !extendsLast) pass = { stale, given: [], sent: [], taken: new Set(), open: [] };
    for (const message of messages.slice(pass.given.length)) {
      pass.sent.push(adaptNext(message, pass));
      pass.given.push(message);
    }
    return pass.sent.slice();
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
