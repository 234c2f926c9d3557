import { type ImageBlock, type TextBlock, textOf } from "../../model/messages.ts";
import { asCount, asRecord, asString, type Fields } from "../../parse/fields.ts";
import { asText, blocksIn, imageOf, type MessageFormat, type Piece, type ReplyBlock } from "./format.ts";

export const ANTHROPIC: MessageFormat = {
  read(message: Fields): Piece[] {
    const blocks = blocksIn(message.content);
    if (message.tool_calls || message.role === "tool") throw new Error('is in the format "openai"');
    if (message.role === "assistant") return [{ role: "assistant", content: blocks.map(replyBlock) }];
    if (message.role === "system") return [{ role: "system", content: blocks.map(inputBlock) }];
    if (message.role !== "user") throw new Error("needs the role user, assistant or system");
    const { results, rest } = split(blocks);
    const pieces = results.map((block): Piece => {
      if (typeof block.tool_use_id !== "string") throw new Error("has a tool_result without a tool_use_id");
      const content = blocksIn(block.content).map(inputBlock);
      return { role: "result", callId: block.tool_use_id, content, isError: block.is_error === true };
    });
    return rest.length > 0 ? [...pieces, { role: "user", content: rest.map(inputBlock) }] : pieces;
  },

  trimReply: (message, keeps) => ({ ...message, content: blocksIn(message.content).filter((_, at) => keeps(at)) }),

  withPieces(message: Fields, pieces: Parameters<MessageFormat["withPieces"]>[1]): Fields {
    const { results, rest } = split(blocksIn(message.content));
    const content = pieces.flatMap(({ index, stub }) => {
      const result = results[index];
      if (!result) return rest;
      return [stub === undefined ? result : { ...result, content: stub }];
    });
    return { ...message, content };
  },

  result: ({ toolCallId, content }) => ({
    role: "user",
    content: [{ type: "tool_result", tool_use_id: toolCallId, content: textOf(content), is_error: true }],
  }),
  image: ({ data, mimeType }) => ({ type: "image", source: { type: "base64", media_type: mimeType, data } }),

  usage(usage: Fields): ReturnType<MessageFormat["usage"]> {
    if (typeof usage.input_tokens !== "number") return undefined;
    return {
      input: asCount(usage.input_tokens),
      output: asCount(usage.output_tokens),
      cacheRead: asCount(usage.cache_read_input_tokens),
      cacheWrite: asCount(usage.cache_creation_input_tokens),
      cacheWrite1h: asCount(asRecord(usage.cache_creation).ephemeral_1h_input_tokens),
    };
  },
};

function split(blocks: readonly Fields[]): { results: Fields[]; rest: Fields[] } {
  return {
    results: blocks.filter(({ type }) => type === "tool_result"),
    rest: blocks.filter(({ type }) => type !== "tool_result"),
  };
}

function inputBlock(block: Fields): TextBlock | ImageBlock {
  if (block.type !== "image") return asText(block);
  const { data, media_type: mimeType } = asRecord(block.source);
  return imageOf(asString(data), asString(mimeType));
}

function replyBlock(block: Fields): ReplyBlock {
  if (block.type === "thinking" || block.type === "redacted_thinking")
    return { type: "thinking", thinking: asString(block.thinking) };
  if (block.type !== "tool_use") return asText(block);
  if (typeof block.id !== "string") throw new Error("has a tool_use without an id");
  return { type: "toolCall", id: block.id, name: asString(block.name), arguments: asRecord(block.input) };
}
