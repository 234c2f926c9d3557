import { messageText } from "../context/entry-text.ts";
import type { Part } from "../context/prompt.ts";
import { render } from "../context/render.ts";
import type { View } from "../context/view.ts";
import type { Message } from "../model/messages.ts";

/** One part of a request with what was sent for it. `key` names the same thing in any request of the session. */
export type RequestBlock = { key: string; part: Part; content: string | Message };

export type BlockChange = Pick<Part, "layer" | "source" | "id"> & {
  change: "added" | "changed" | "folded" | "removed";
  tokensBefore: number;
  tokensAfter: number;
  /** Only for a part of the prompt that changed. */
  texts?: { before: string; after: string };
};

/** `sharedTokens` is the start that both requests have in common, which a cache can serve. */
export type Difference = { tokensBefore: number; tokensAfter: number; sharedTokens: number; changes: BlockChange[] };

/** A request's blocks in the order that they are sent. They do not change when the view advances. */
export function requestBlocks(view: View): RequestBlock[] {
  const { parts, messages, tools } = render(view);
  const fixed = parts.length - messages.length;
  const texts = new Map(view.prompt?.saved.parts.map(({ source, text }) => [source, text]));
  let replyId: string | undefined;
  return parts.flatMap((part, index): RequestBlock[] => {
    const message = messages[index - fixed];
    if (message?.role === "assistant") replyId = part.id;
    // Results made up for interrupted calls have their reply's id, so the call's id is added to tell them apart.
    const call = message?.role === "toolResult" && part.id === replyId ? ` ${message.toolCallId}` : "";
    if (message) return [{ key: `${part.id}${call}`, part, content: message }];
    if (part.tokens === 0) return [];
    const content = index < tools.length ? JSON.stringify(tools[index], undefined, 2) : (texts.get(part.source) ?? "");
    return [{ key: `${part.layer} ${part.source}`, part, content }];
  });
}

export function blockText({ content }: RequestBlock): string {
  return typeof content === "string" ? content : messageText(content);
}

function isSame(a: RequestBlock, b: RequestBlock | undefined): boolean {
  return a.key === b?.key && (a.content === b.content || blockText(a) === blockText(b));
}

/** How many leading blocks two requests have in common. */
export function sharedBlocks(before: readonly RequestBlock[], after: readonly RequestBlock[]): number {
  const index = after.findIndex((block, at) => !isSame(block, before[at]));
  return index < 0 ? after.length : index;
}

/** Removed blocks come first, then the rest in the order of the later request. Sizes are multiplied by `scale`. */
export function difference(before: readonly RequestBlock[], after: readonly RequestBlock[], scale: number): Difference {
  const size = (blocks: readonly (RequestBlock | undefined)[]): number =>
    Math.round(scale * blocks.reduce((sum, block) => sum + (block?.part.tokens ?? 0), 0));
  const changeOf = (
    { layer, source, id }: Part,
    change: BlockChange["change"],
    old?: RequestBlock,
    now?: RequestBlock,
  ): BlockChange => ({
    change,
    layer,
    source,
    id,
    tokensBefore: size([old]),
    tokensAfter: size([now]),
    texts: typeof old?.content === "string" && now ? { before: old.content, after: blockText(now) } : undefined,
  });
  const earlier = new Map(before.map((block) => [block.key, block]));
  const staying = new Set(after.map(({ key }) => key));
  const removed = before.filter(({ key }) => !staying.has(key)).map((old) => changeOf(old.part, "removed", old));
  const others = after.flatMap((block) => {
    const old = earlier.get(block.key);
    if (isSame(block, old)) return [];
    const isStub = block.part.id !== undefined && block.part.status === "clipped";
    return changeOf(block.part, !old ? "added" : isStub ? "folded" : "changed", old, block);
  });
  return {
    tokensBefore: size(before),
    tokensAfter: size(after),
    sharedTokens: size(after.slice(0, sharedBlocks(before, after))),
    changes: [...removed, ...others],
  };
}
