import { entryText } from "./entry-text.ts";
import type { Item } from "./items.ts";

/** All that the model has read or written since the last checkpoint, with the lines that its edits made. */
export function seenTexts(items: readonly Item[]): string[] {
  return items.flatMap(({ entry }) => {
    const diff = entry.type === "message" && entry.message.role === "toolResult" && entry.message.details?.diff;
    return [entryText(entry) ?? "", ...(diff ? (diff.match(/(?<=^\+).*/gm) ?? []) : [])];
  });
}
