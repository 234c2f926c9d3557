import { callsOf, type Message, type ToolCall, textContent } from "../model/messages.ts";
import type { Request } from "../model/provider.ts";
import { fence } from "./fence.ts";
import { type Item, startsTurn, withMessage } from "./items.ts";
import type { Part } from "./prompt.ts";
import type { View } from "./view.ts";
import { REJECTION } from "./wording.ts";

type RequestContent = Pick<Request, "system" | "tools" | "messages" | "staleMessages">;

/** A request's content and its explanation. They are computed together, so that they cannot disagree. */
export type Rendered = RequestContent & { parts: Part[] };

export function render(view: View): Rendered {
  const items = paired(view.items);
  const lastReply = items.findLastIndex((item) => item.kind === "reply" || item.kind === "result");
  const inputFrom = items.findLastIndex(startsTurn) > lastReply ? lastReply + 1 : items.length;
  const history = items.map((item, index) => partOf(item, index >= inputFrom, view.tally.pins.includes(item.id)));
  return { ...contentOf(view, items), parts: [...(view.prompt?.parts ?? []), ...history] };
}

/** The content alone, for sending. */
export function renderContent(view: View): RequestContent {
  return contentOf(view, paired(view.items));
}

function contentOf(view: View, items: readonly Item[]): RequestContent {
  return {
    system: view.prompt?.system ?? "",
    tools: view.prompt?.tools ?? [],
    messages: items.map((item) => item.message),
    staleMessages: view.reasoningIsStale ? staleCount(items, view) : 0,
  };
}

function staleCount(items: readonly Item[], view: View): number {
  if (view.repliesSinceRebuild === 0) return items.length;
  const fresh = new Set(view.items.filter((item) => item.kind === "reply").slice(-view.repliesSinceRebuild));
  const index = items.findIndex((item) => fresh.has(item));
  return index < 0 ? items.length : index;
}

const REASONS: Record<Item["kind"], string> = {
  prompt: "the user's message",
  reply: "the model's reply",
  result: "a tool's result",
  shell: "a command that the user ran",
  checkpoint: "what compaction kept",
  carried: "kept whole through the checkpoint",
  rule: "arrived when a path that it covers was first touched",
  skill: "a skill in use",
  change: "changed since the prompt was saved; moves into its layer at the next rebuild",
  memory: "retrieved for a prompt",
  attachment: "attached, as data",
  untrusted: "an untrusted prompt, as data",
  continue: "weft asked the model to go on",
  info: "a notice from weft",
};

function partOf(item: Item, isInput: boolean, isPinned: boolean): Part {
  const { id, kind, label, tokens, folded } = item;
  const layer = kind === "checkpoint" || kind === "carried" ? "checkpoint" : isInput ? "input" : "history";
  const reason = folded ? `folded to a stub; recall id=${id}` : isPinned ? "pinned by the user" : REASONS[kind];
  const images = item.withImages ? "; its images are left out, since the model takes text only" : "";
  return { layer, source: label, tokens, status: folded ? "clipped" : "included", reason: reason + images, id };
}

function isBlank(message: Message): boolean {
  return message.content.every((block) => block.type === "thinking" || (block.type === "text" && !block.text.trim()));
}

/**
 * The items in an order that every provider accepts, whatever the log holds: each call is followed by exactly one
 * result, with nothing between, and no reply is empty.
 */
export function paired(items: readonly Item[]): Item[] {
  const ordered: Item[] = [];
  let open: { reply: Item; calls: ToolCall[] } | undefined;
  const waiting: Item[] = [];
  const closeBatch = (): void => {
    if (!open) return;
    for (const call of open.calls) ordered.push(missingResult(open.reply, call));
    if (waiting.length > 0) for (const item of waiting.splice(0)) ordered.push(item);
    open = undefined;
  };
  for (const item of items) {
    const { message } = item;
    if (message.role === "toolResult") {
      const index = open?.calls.findIndex((call) => call.id === message.toolCallId) ?? -1;
      if (index < 0) continue;
      // `shift` is several times quicker than `splice`, and results nearly always come in order.
      if (index === 0) open?.calls.shift();
      else open?.calls.splice(index, 1);
      ordered.push(item);
    } else if (message.role === "assistant") {
      closeBatch();
      if (isBlank(message)) continue;
      ordered.push(item);
      open = { reply: item, calls: callsOf(message) };
    } else {
      (open?.calls.length ? waiting : ordered).push(item);
    }
    if (open?.calls.length === 0) closeBatch();
  }
  closeBatch();
  return ordered;
}

function missingResult(reply: Item, call: ToolCall): Item {
  const content = textContent(fence("weft", REJECTION.interrupted));
  return withMessage(
    { id: reply.id, entry: reply.entry, kind: "result", label: `${call.name}, interrupted` },
    { role: "toolResult", toolCallId: call.id, toolName: call.name, content, isError: true, timestamp: 0 },
  );
}
