import { messageText } from "../context/entry-text.ts";
import type { Part } from "../context/prompt.ts";
import { paired, render } from "../context/render.ts";
import type { View } from "../context/view.ts";
import { type Entry, replyOf } from "../log/entries.ts";
import type { Message } from "../model/messages.ts";
import { formOf, quotedIn } from "./forms.ts";
import type { Form } from "./page/types.ts";

/** One part of a request with what was sent for it. `key` names the same thing in any request of the session. */
export type RequestBlock = { key: string; part: Part; content: string | Message; form: Form; entry?: Entry };

export type BlockChange = Pick<Part, "layer" | "source" | "id"> & {
  change: "added" | "changed" | "folded" | "removed";
  tokensBefore: number;
  tokensAfter: number;
  /** Only for a removed message of the user's whose words the checkpoint holds. */
  inCheckpoint?: "whole" | "shortened";
  /** Only for a part of the prompt that changed. */
  texts?: { before: string; after: string };
};

/** `sharedTokens` is the start that both requests have in common, which a cache can serve. */
export type Difference = { tokensBefore: number; tokensAfter: number; sharedTokens: number; changes: BlockChange[] };

/** A request's blocks in the order that they are sent. They do not change when the view advances. */
export function requestBlocks(view: View): RequestBlock[] {
  const { parts, tools } = render(view);
  const items = paired(view.items);
  const fixed = parts.length - items.length;
  const texts = new Map(view.prompt?.saved.parts.map(({ source, text }) => [source, text]));
  return parts.flatMap((part, index): RequestBlock[] => {
    const item = items[index - fixed];
    if (item) {
      const { message: content, entry } = item;
      // Results made up for interrupted calls have their reply's id, so the call's id is added to tell them apart.
      const call = content.role === "toolResult" && replyOf(entry) ? ` ${content.toolCallId}` : "";
      return [{ key: `${part.id}${call}`, part, content, form: formOf(item), entry }];
    }
    if (part.tokens === 0) return [];
    const content = index < tools.length ? JSON.stringify(tools[index], undefined, 2) : (texts.get(part.source) ?? "");
    return [{ key: `${part.layer} ${part.source}`, part, content, form: "whole" }];
  });
}

export function blockText({ content }: RequestBlock): string {
  return typeof content === "string" ? content : messageText(content);
}

export function sameBlock(a: RequestBlock, b: RequestBlock | undefined): boolean {
  return a.key === b?.key && (a.content === b.content || blockText(a) === blockText(b));
}

/** How many leading blocks two requests have in common. */
export function sharedBlocks(before: readonly RequestBlock[], after: readonly RequestBlock[]): number {
  const index = after.findIndex((block, at) => !sameBlock(block, before[at]));
  return index < 0 ? after.length : index;
}

/** Removed blocks come first, then the rest in the order of the later request. */
export function difference(before: readonly RequestBlock[], after: readonly RequestBlock[]): Difference {
  const size = (blocks: readonly (RequestBlock | undefined)[]): number =>
    Math.round(blocks.reduce((sum, block) => sum + (block?.part.tokens ?? 0), 0));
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
  const gone = before.filter(({ key }) => !staying.has(key));
  const checkpoint = after.map(({ entry }) => entry).find((entry) => entry?.type === "compaction");
  const quoted =
    checkpoint &&
    quotedIn(
      checkpoint,
      gone.flatMap(({ entry }) => entry ?? []),
    );
  const removed = gone.map((old): BlockChange => {
    const form = quoted?.get(old.key);
    return { ...changeOf(old.part, "removed", old), inCheckpoint: form && (form === "quoted" ? "whole" : "shortened") };
  });
  const others = after.flatMap((block) => {
    const old = earlier.get(block.key);
    if (sameBlock(block, old)) return [];
    return changeOf(block.part, !old ? "added" : block.form === "whole" ? "changed" : "folded", old, block);
  });
  return {
    tokensBefore: size(before),
    tokensAfter: size(after),
    sharedTokens: size(before.slice(0, sharedBlocks(before, after))),
    changes: [...removed, ...others],
  };
}
