import type { Entry, EntryOf, ShellMessage } from "../log/entries.ts";
import type { Checkpoint, NoticeKind } from "../log/facts.ts";
import {
  type AssistantMessage,
  type Content,
  type FileTouch,
  imagesOf,
  type Message,
  type ToolCall,
  type ToolResultMessage,
  textContent,
  textOf,
  type UserMessage,
} from "../model/messages.ts";
import { memoize } from "../text/memoize.ts";
import { commandLine, oneLine } from "../text/strings.ts";
import { callLabel, filesTouched } from "./calls.ts";
import { fence, fenceContent } from "./fence.ts";
import { estimateTokens } from "./tokens/estimate.ts";
import { imageTokens } from "./tokens/images.ts";
import { CHECKPOINT, HEADING } from "./wording.ts";

/** One entry as the model is shown it. */
export type Item = Readonly<{
  id: string;
  entry: Entry;
  /** `carried` is an earlier result, prompt or reply that a checkpoint kept whole. */
  kind: "prompt" | "reply" | "result" | "shell" | "checkpoint" | "carried" | NoticeKind;
  label: string;
  message: Message;
  /** An estimate, not yet scaled to any model's own token counts. */
  tokens: number;
  /** The call that a result answers. */
  call?: ToolCall;
  files?: FileTouch[];
  folded?: true;
  /** The original message, kept while `message` has its images hidden from a text-only model. */
  withImages?: Message;
}>;

/** The tokens that a message's role marker and separators take. */
const MESSAGE_TOKENS = 4;
const CARRIED_HEADING_TOKENS = 16;

/** It is cached, since a fold asks again about every block that stays, and a replay does in each of its runs. */
export const blockTokens = memoize((block: Message["content"][number]): number => {
  switch (block.type) {
    case "text":
      return estimateTokens(block.text);
    case "image":
      return imageTokens(block);
    case "thinking":
      return estimateTokens(block.thinking);
    case "toolCall":
      return estimateTokens(block.name + JSON.stringify(block.arguments)) + MESSAGE_TOKENS;
  }
});

export function messageTokens({ content }: Message): number {
  let tokens = content.length > 0 ? MESSAGE_TOKENS : 0;
  for (const block of content) tokens += blockTokens(block);
  return tokens;
}

export function withMessage(item: Omit<Item, "message" | "tokens">, message: Message): Item {
  // Without a spread, all items have one shape, which makes every pass over them quicker.
  const { id, entry, kind, label, call, files, folded } = item;
  return { id, entry, kind, label, call, files, folded, message, tokens: messageTokens(message) };
}

/** The item with `note` in place of each image. */
export function withoutImages(item: Item, note: string): Item {
  const { message } = item;
  if (message.role === "assistant" || !message.content.some((block) => block.type === "image")) return item;
  const content = message.content.flatMap((block) => (block.type === "image" ? textContent(note) : block));
  return withMessage(item, { ...message, content });
}

/** The part of a reply's size that is reasoning. */
export function thinkingTokens({ content }: AssistantMessage): number {
  return content.reduce((sum, block) => sum + (block.type === "thinking" ? blockTokens(block) : 0), 0);
}

export function tokensOf(items: readonly { tokens: number }[]): number {
  return items.reduce((sum, item) => sum + item.tokens, 0);
}

function userMessage(content: Content): UserMessage {
  return { role: "user", content, timestamp: 0 };
}

/** A notice from weft. No file or tool result can imitate one, since those are always inside a data fence. */
export function noticeMessage(text: string): UserMessage {
  return userMessage(textContent(fence("weft", text)));
}

function dataMessage(heading: string, content: Content): UserMessage {
  const images = imagesOf(content);
  const text = textOf(content);
  return userMessage([...noticeMessage(text ? `${heading}\n${fence("data", text)}` : heading).content, ...images]);
}

/** The item for an entry, if the model is to see it. `call` is the one that it answers. */
export function itemOf(entry: Entry, call?: ToolCall): Item | undefined {
  const base = { id: entry.id, entry };
  switch (entry.type) {
    case "custom_message":
      return noticeItem(entry);
    case "compaction": {
      // A compaction by pi is only a model's summary, so it still needs the headings and the fence.
      const text = entry.details
        ? entry.summary
        : `${CHECKPOINT.opening}\n\n${CHECKPOINT.sections}\n${fence("summary", entry.summary)}`;
      return withMessage({ ...base, kind: "checkpoint", label: "checkpoint" }, noticeMessage(text));
    }
    case "branch_summary": {
      const message = noticeMessage(`${HEADING.branchSummary}\n${fence("summary", entry.summary)}`);
      return withMessage({ ...base, kind: "info", label: "branch summary" }, message);
    }
    case "message":
      switch (entry.message.role) {
        case "user":
          return promptItem(entry, entry.message);
        case "assistant":
          return replyItem(entry, entry.message);
        case "toolResult":
          return resultItem(entry, entry.message, call);
        case "bashExecution":
          return shellItem(entry, entry.message);
      }
  }
  return undefined;
}

function promptItem(entry: Entry, message: UserMessage): Item | undefined {
  const content = message.content.filter((block) => block.type === "image" || block.text.trim());
  if (content.length === 0) return undefined;
  const label = `user: ${oneLine(textOf(content), 60)}`;
  return withMessage({ id: entry.id, entry, kind: "prompt", label }, { ...message, content });
}

function replyItem(entry: Entry, reply: AssistantMessage): Item | undefined {
  if (reply.stopReason === "error") return undefined;
  // A cancelled reply keeps its text, which the user saw. Its calls never ran, and its reasoning has no signature.
  const content = reply.stopReason === "aborted" ? reply.content.filter(({ type }) => type === "text") : reply.content;
  const label = `reply: ${oneLine(textOf(content), 60) || "tool calls"}`;
  return withMessage({ id: entry.id, entry, kind: "reply", label }, { ...reply, content });
}

const asData = memoize((content: Content): Content => fenceContent("data", content));

function resultItem(entry: Entry, result: ToolResultMessage, call: ToolCall | undefined): Item {
  const { details, usage: _, ...sent } = result;
  const content = result.content.length > 0 ? result.content : textContent("");
  const label = call ? callLabel(call) : result.toolName;
  // A rejection is fenced as a notice and not as data, because the model should act on it.
  const message = { ...sent, content: details?.rejected ? fenceContent("weft", content) : asData(content) };
  return withMessage({ id: entry.id, entry, kind: "result", label, call, files: filesTouched(call, result) }, message);
}

function shellItem(entry: Entry, shell: ShellMessage): Item | undefined {
  if (shell.excludeFromContext) return undefined;
  const heading = HEADING.shell(shell.command, shell.cancelled ? "cancelled" : (shell.exitCode ?? "unknown"));
  const message = dataMessage(heading, textContent(shell.output));
  return withMessage({ id: entry.id, entry, kind: "shell", label: `! ${commandLine(shell.command, 100)}` }, message);
}

function noticeItem(entry: EntryOf<"custom_message">): Item {
  const { kind, source } = entry.details ?? { kind: "attachment", source: entry.customType };
  const label = oneLine(source, 200);
  const base = { id: entry.id, entry, kind, label };
  if (kind === "untrusted") return withMessage(base, dataMessage(HEADING.untrusted, entry.content));
  if (kind === "memory") return withMessage(base, dataMessage(HEADING.memory(label), entry.content));
  if (kind === "attachment") return withMessage(base, dataMessage(HEADING.attached(label), entry.content));
  return withMessage(base, userMessage(fenceContent("weft", entry.content)));
}

/** An entry that a checkpoint keeps whole. It becomes a user message, since a result is invalid without its call. */
export function carriedItem(entry: Entry, { label, path }: Checkpoint["carried"][number]): Item | undefined {
  if (entry.type !== "message" || entry.message.role === "bashExecution") return itemOf(entry);
  const { message } = entry;
  const heading = HEADING.carried(label);
  const files: FileTouch[] = path ? [{ path, action: "read" }] : [];
  const content = message.content.filter((block) => block.type === "text" || block.type === "image");
  const shown =
    message.role === "user"
      ? userMessage([...noticeMessage(heading).content, ...fenceContent("user", content)])
      : dataMessage(heading, content);
  return withMessage({ id: entry.id, entry, kind: "carried", label, files }, shown);
}

/** The item's size with the heading that `carriedItem` adds. Over hundreds of short reads, headings dominate. */
export function carriedTokens({ entry, kind, label, tokens }: Item): number {
  const getsHeading = entry.type === "message" && kind !== "shell" && kind !== "carried";
  return getsHeading ? tokens + CARRIED_HEADING_TOKENS + estimateTokens(label) : tokens;
}

/** Whether the item is a prompt, trusted or not. */
export function startsTurn(item: Item): boolean {
  return item.kind === "prompt" || item.kind === "untrusted";
}

/** The path of the skill whose body it holds. */
export function skillOf(item: Item): string | undefined {
  if (item.kind === "skill") return item.label;
  return item.files?.find((file) => file.action === "read" && /(^|[\\/])skill\.md$/i.test(file.path))?.path;
}
