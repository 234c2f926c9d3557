import type { Item } from "../../context/items.ts";
import { paired } from "../../context/render.ts";
import { replyOf } from "../../log/entries.ts";
import { type Content, textOf } from "../../model/messages.ts";
import type { Fields } from "../../parse/fields.ts";
import type { MessageFormat } from "./format.ts";
import type { Mirror } from "./mirror.ts";

/** One of the caller's messages, and how many pieces it was read as. */
export type Given = { message: Fields; pieces: number };

type Kept = { given: Given; pieces: { index: number; stub: string | undefined }[] };

/** The history to send. A message that the engine has left alone is the caller's own object. */
export function outgoing(mirror: Mirror, messages: readonly Given[], shape: MessageFormat): Fields[] {
  const sent: (Kept | { made: Fields })[] = [];
  for (const item of paired(mirror.journal.view.items)) {
    const origin = mirror.originOf(item.id);
    const given = origin && messages[origin.message];
    const made = rewritten(item, given?.message, shape);
    if (made) sent.push({ made });
    else if (origin && given) {
      const piece = { index: origin.piece, stub: item.folded && textOf(item.message.content) };
      const last = sent.at(-1);
      if (last && "given" in last && last.given === given) last.pieces.push(piece);
      else sent.push({ given, pieces: [piece] });
    }
  }
  return sent.map((each) => {
    if ("made" in each) return each.made;
    const { given, pieces } = each;
    const whole = pieces.length === given.pieces && pieces.every(({ stub }) => stub === undefined);
    return whole ? given.message : shape.withPieces(given.message, pieces);
  });
}

/** A new message for an item, or undefined if the caller's `own` message can be sent, whole or in part. */
function rewritten(
  { entry, kind, message, folded }: Item,
  own: Fields | undefined,
  shape: MessageFormat,
): Fields | undefined {
  const reply = replyOf(entry);
  if (message.role === "user")
    return !own || folded || kind === "carried" ? userMessage(message.content, shape) : undefined;
  if (!reply) return undefined;
  if (message.role === "toolResult") return shape.result(message);
  if (!own || message.content.length === reply.content.length) return undefined;
  const kept = new Set<unknown>(message.content);
  return shape.trimReply(own, (block) => kept.has(reply.content[block]));
}

function userMessage(content: Content, shape: MessageFormat): Fields {
  const images = content.flatMap((block) => (block.type === "image" && block.data ? [shape.image(block)] : []));
  const text = textOf(content);
  return { role: "user", content: images.length > 0 ? [{ type: "text", text }, ...images] : text };
}
