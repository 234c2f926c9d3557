import type { AssistantMessage, Content, ImageBlock, TextBlock, ToolResultMessage } from "../../model/messages.ts";
import type { TokenCounts } from "../../model/usage.ts";
import { asString, type Fields } from "../../parse/fields.ts";
import { isRecord } from "../../parse/parse.ts";

export type ReplyBlock = AssistantMessage["content"][number];

/** A message in the engine's terms. One Anthropic message may hold several results and a prompt: a piece for each. */
export type Piece =
  | { role: "system" | "user"; content: Content }
  | { role: "assistant"; content: ReplyBlock[] }
  | { role: "result"; callId: string; content: Content; isError: boolean };

/** One message format. Whatever it writes from a message of the caller's keeps the fields that it does not know. */
export type MessageFormat = {
  /** Throws if the message is not in this format. The error completes "messages[N] ...". */
  read(message: Fields): Piece[];
  /** A reply with only some of its blocks, which are counted as `read` gave them. */
  trimReply(message: Fields, keeps: (block: number) => boolean): Fields;
  /** A message with only these of its pieces, some of them as stubs. */
  withPieces(message: Fields, pieces: readonly { index: number; stub: string | undefined }[]): Fields;
  /** The result of a call that the caller never answered. */
  result(message: ToolResultMessage): Fields;
  image(image: ImageBlock): Fields;
  usage(usage: Fields): TokenCounts | undefined;
};

/** Both formats take a string for a single text block. */
export function blocksIn(content: unknown): Fields[] {
  if (typeof content === "string") return [{ type: "text", text: content }];
  if (content === null || content === undefined) return [];
  if (Array.isArray(content) && content.every(isRecord)) return content;
  throw new Error("has content that is neither a string nor a list of blocks");
}

/** A block of an unknown kind counts as its JSON, less the encoded data, which is not billed as text. */
export function asText(block: Fields): TextBlock {
  if (block.type === "text") return { type: "text", text: asString(block.text) };
  const visible = (key: string, value: unknown): unknown =>
    key === "cache_control" || (typeof value === "string" && value.length > 1000 && !value.includes(" "))
      ? undefined
      : value;
  return { type: "text", text: JSON.stringify(block, visible) };
}

/** An image that is only linked has no data, and counts as one of the usual size. */
export function imageOf(data = "", mimeType = ""): ImageBlock {
  return { type: "image", data, mimeType };
}
