import { type Content, type ToolCall, textOf } from "../../model/messages.ts";
import { asCount, asRecord, asString, type Fields, fromJson } from "../../parse/fields.ts";
import { isRecord } from "../../parse/parse.ts";
import { asText, blocksIn, imageOf, type MessageFormat, type Piece, type ReplyBlock } from "./format.ts";

/** Where compatible servers put a reply's reasoning. */
const REASONING = ["reasoning_content", "reasoning", "reasoning_details"];

export const OPENAI: MessageFormat = {
  read(message: Fields): Piece[] {
    const content = contentOf(message.content);
    switch (message.role) {
      case "system":
      case "developer":
        return [{ role: "system", content }];
      case "user":
        if (blocksIn(message.content).some(({ type }) => type === "tool_result"))
          throw new Error('holds a tool_result block, which needs the format "anthropic"');
        return [{ role: "user", content }];
      case "tool":
        if (typeof message.tool_call_id !== "string") throw new Error("has no tool_call_id");
        return [{ role: "result", callId: message.tool_call_id, content, isError: false }];
      case "assistant": {
        const thinking = asString(message.reasoning_content) || asString(message.reasoning);
        const text = textOf(content) || asString(message.refusal) || (message.audio ? "[audio]" : "");
        const calls = callsIn(message).map(callOf);
        const reasoning: ReplyBlock[] = thinking ? [{ type: "thinking", thinking }] : [];
        return [{ role: "assistant", content: [...calls, { type: "text", text }, ...reasoning] }];
      }
      default:
        throw new Error("needs the role system, developer, user, assistant or tool");
    }
  },

  trimReply(message: Fields, keeps: (block: number) => boolean): Fields {
    const calls = callsIn(message);
    const trimmed: Fields = { ...message, tool_calls: calls.filter((_, index) => keeps(index)) };
    if (!calls.some((_, index) => keeps(index))) delete trimmed.tool_calls;
    if (!keeps(calls.length + 1) && (asString(message.reasoning_content) || asString(message.reasoning))) {
      for (const key of REASONING) delete trimmed[key];
      // Some servers refuse a reply that has lost this field, though it may be empty.
      if ("reasoning_content" in message) trimmed.reasoning_content = "";
    }
    return trimmed;
  },

  withPieces: (message, [piece]) => ({ ...message, content: piece?.stub ?? message.content }),
  result: ({ toolCallId, content }) => ({ role: "tool", tool_call_id: toolCallId, content: textOf(content) }),
  image: ({ data, mimeType }) => ({ type: "image_url", image_url: { url: `data:${mimeType};base64,${data}` } }),

  usage(usage: Fields): ReturnType<MessageFormat["usage"]> {
    if (typeof usage.prompt_tokens !== "number") return undefined;
    const cacheRead = asCount(asRecord(usage.prompt_tokens_details).cached_tokens);
    const input = asCount(usage.prompt_tokens - cacheRead);
    return { input, output: asCount(usage.completion_tokens), cacheRead, cacheWrite: 0 };
  },
};

function contentOf(content: unknown): Content {
  return blocksIn(content).map((block) => {
    if (block.type !== "image_url") return asText(block);
    const url = asString(asRecord(block.image_url).url);
    const [start, mimeType] = /^data:([^;,]{1,100});base64,/.exec(url) ?? [];
    return start ? imageOf(url.slice(start.length), mimeType) : imageOf();
  });
}

function callsIn({ tool_calls: calls }: Fields): unknown[] {
  return Array.isArray(calls) ? calls : [];
}

function callOf(call: unknown): ToolCall {
  const { id, function: named, custom } = asRecord(call);
  if (typeof id !== "string") throw new Error("has a tool call without an id");
  const { name, arguments: json, input } = asRecord(named ?? custom);
  return { type: "toolCall", id, name: asString(name), arguments: argumentsIn(asString(json ?? input)) };
}

/** Arguments that are not a JSON object are kept as text, so that they are counted and can be recalled. */
function argumentsIn(text: string): Fields {
  const value = fromJson(text);
  return isRecord(value) ? value : { input: text };
}
