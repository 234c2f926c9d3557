import { type AssistantMessage, type ToolCall, textContent } from "../../model/messages.ts";
import { memoize } from "../../text/memoize.ts";
import { argumentText, changesFiles } from "../calls.ts";
import { entryText } from "../entry-text.ts";
import { blockTokens, type Item, messageTokens, noticeMessage, thinkingTokens, withMessage } from "../items.ts";
import { stubText } from "../wording.ts";
import { byFolder, declaredNames, importedNames, listedFiles } from "./names.ts";

const STUB_TOKENS = 45;
/** A smaller item is not folded, since the saving would not be worth a possible recall. */
const SMALLEST_FOLDED = 150;
/** A stub lists one declared name for this many tokens of the item, so that it stays far smaller than the item. */
const TOKENS_PER_NAME = 50;
const MOST_NAMES = 60;

const NEVER_FOLDED: readonly Item["kind"][] = ["prompt", "untrusted", "checkpoint", "rule", "change"];

/** About how many tokens folding an item would save. It is cached, since every step asks about every item. */
export const foldSaving = memoize((item: Item): number => {
  if (item.folded || NEVER_FOLDED.includes(item.kind)) return 0;
  const { message, call } = item;
  if (message.role === "assistant") return thinkingTokens(message);
  const tokens = item.tokens + (call && foldsWithCall(call) ? blockTokens(call) : 0);
  return tokens >= SMALLEST_FOLDED ? tokens - STUB_TOKENS : 0;
});

/** Whether a call is removed along with its result. A stub in its arguments would be copied by the model. */
export function foldsWithCall(call: ToolCall): boolean {
  return changesFiles(call) || blockTokens(call) >= 2 * SMALLEST_FOLDED;
}

/** The same items, with those in `ids` folded: a reply loses its reasoning, and anything else becomes a stub. */
export function foldItems(items: readonly Item[], ids: ReadonlySet<string>): Item[] {
  const chosen = (item: Item): boolean => ids.has(item.id) && !item.folded;
  const leaving = new Set(
    items.flatMap((item) => (chosen(item) && item.call && foldsWithCall(item.call) ? [item.call] : [])),
  );
  return items.map((item) => {
    const { message } = item;
    if (message.role === "assistant") {
      return without(item, message, (block) =>
        block.type === "toolCall" ? leaving.has(block) : block.type === "thinking" && ids.has(item.id),
      );
    }
    if (!chosen(item)) return item;
    const withCall = item.call !== undefined && leaving.has(item.call);
    const text = stub(item, withCall ? item.call : undefined);
    const folded =
      message.role === "toolResult" && !withCall ? { ...message, content: textContent(text) } : noticeMessage(text);
    return withMessage({ ...item, folded: true }, folded);
  });
}

export function withoutReasoning(item: Item): Item {
  return item.message.role === "assistant" ? without(item, item.message, ({ type }) => type === "thinking") : item;
}

function without(
  item: Item,
  reply: AssistantMessage,
  leaves: (block: AssistantMessage["content"][number]) => boolean,
): Item {
  const content = reply.content.filter((block) => !leaves(block));
  return content.length === reply.content.length ? item : withMessage(item, { ...reply, content });
}

function stub(item: Item, call: ToolCall | undefined): string {
  const text = entryText(item.entry) ?? "";
  const failed = item.message.role === "toolResult" && item.message.isError;
  // Hidden images count too. A resumed view may not yet know that they were hidden, and must make the same stub.
  const tokens = item.withImages ? messageTokens(item.withImages) : item.tokens;
  const most = Math.min(MOST_NAMES, Math.ceil((tokens + (call ? blockTokens(call) : 0)) / TOKENS_PER_NAME));
  const names = failed ? [] : declaredNames(call ? argumentText(call) : text, most);
  const imports = failed || call ? [] : importedNames(text, most - names.length / 2);
  const files = call || item.files?.length ? [] : byFolder(listedFiles(text, most * 3));
  return stubText({ ...item, lines: call ? undefined : text.split("\n").length, failed }, { names, imports, files });
}

/** Whether `text` holds the stub of one of these items. A file that merely speaks of stubs does not. */
export function holdsStub(text: string, items: readonly Item[]): boolean {
  return text.includes("[folded") && items.some((item) => item.folded && text.includes(`recall id=${item.id}]`));
}
