import type { Entry } from "../log/entries.ts";
import { type Message, type ToolCall, textOf } from "../model/messages.ts";
import { isRecord } from "../parse/parse.ts";

/** A call with its arguments as plain text. JSON would escape them, and recall must give the exact text. */
export function callText(call: ToolCall): string {
  const lines = [`[call ${call.name}]`];
  const pending: [string, unknown][] = Object.entries(call.arguments).reverse();
  for (let next = pending.pop(); next; next = pending.pop()) {
    const [key, value] = next;
    if (Array.isArray(value) || isRecord(value)) {
      for (const [inner, item] of Object.entries(value).reverse()) pending.push([`${key}.${inner}`, item]);
    } else {
      lines.push(`${key}:${String(value).includes("\n") ? "\n" : " "}${value}`);
    }
  }
  return lines.join("\n");
}

export function messageText(message: Message): string {
  const texts = message.content.map((block): string => {
    if (block.type === "text") return block.text;
    if (block.type === "toolCall") return callText(block);
    return block.type === "thinking" ? `[thinking]\n${block.thinking}` : "[image]";
  });
  return texts.join("\n");
}

/** The full text of an entry, without fences. Undefined if the model is never shown it. */
export function entryText(entry: Entry): string | undefined {
  switch (entry.type) {
    case "compaction":
    case "branch_summary":
      return entry.summary;
    case "custom_message":
      return textOf(entry.content);
    case "message": {
      const { message } = entry;
      if (message.role !== "bashExecution") return messageText(message);
      return message.excludeFromContext ? undefined : `$ ${message.command}\n${message.output}`;
    }
    default:
      return undefined;
  }
}
