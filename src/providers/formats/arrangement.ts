import { FILLER } from "../../context/wording.ts";
import {
  imagesOf,
  type Message,
  syntheticReply,
  type ToolResultMessage,
  textContent,
  textOf,
} from "../../model/messages.ts";
import { memoize } from "../../text/memoize.ts";
import type { Quirks } from "../adapt/quirks.ts";
import { arrayJson, type Json } from "./encoding.ts";

const ACKNOWLEDGEMENT = syntheticReply([{ type: "text", text: FILLER.acknowledgement }]);

const splitImages = memoize((result: ToolResultMessage): { result: Message; images?: Message } => {
  const images = imagesOf(result.content);
  if (!images.length) return { result };
  const label = textContent(FILLER.imagesFrom(result.toolName));
  return {
    result: { ...result, content: textContent(textOf(result.content) || FILLER.imageFollows) },
    images: { role: "user", content: [...label, ...images], timestamp: result.timestamp },
  };
});

/**
 * For formats whose tool results hold only text: moves their images into user messages after the last result. It also
 * merges or separates neighbouring roles where the model requires that.
 */
export function arrangeMessages(messages: readonly Message[], quirks: Quirks): Message[] {
  const out: Message[] = [];
  function add(message: Message): void {
    const last = out.at(-1);
    if (message.role === "user" && last?.role === "user" && quirks.requiresAlternatingRoles) {
      out[out.length - 1] = { ...last, content: [...last.content, ...message.content] };
    } else if (message.role === "user" && last?.role === "toolResult" && quirks.requiresAssistantAfterToolResult) {
      out.push(ACKNOWLEDGEMENT, message);
    } else out.push(message);
  }

  const waiting: Message[] = [];
  messages.forEach((message, index) => {
    const apart = message.role === "toolResult" ? splitImages(message) : undefined;
    add(apart?.result ?? message);
    if (apart?.images) waiting.push(apart.images);
    if (waiting.length > 0 && messages[index + 1]?.role !== "toolResult") waiting.splice(0).forEach(add);
  });
  return out;
}

/**
 * The array of turns, for formats in which neighbouring messages of one kind must be one turn. Each piece is the items
 * of one message, and `opening` gives a turn's JSON up to its array of items.
 */
export function turnsJson<Kind>(pieces: readonly { kind: Kind; json: Json }[], opening: (kind: Kind) => string): Json {
  const runs: { kind: Kind; items: Json[] }[] = [];
  for (const { kind, json } of pieces) {
    const last = runs.at(-1);
    if (last && last.kind === kind) last.items.push(json);
    else runs.push({ kind, items: [json] });
  }
  return arrayJson(runs.map(({ kind, items }) => [opening(kind), arrayJson(items), "}"]));
}
