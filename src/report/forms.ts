import { entryText } from "../context/entry-text.ts";
import type { Item } from "../context/items.ts";
import { type Entry, type EntryOf, promptContent, replyOf } from "../log/entries.ts";
import type { Form } from "./page/types.ts";

/** A shorter message may stand in a summary by chance. */
const SHORTEST_QUOTE = 20;

export function formOf({ entry, kind, message, folded }: Item): Form {
  if (folded) return "stub";
  // The result that is made up for an interrupted call has the entry of its reply.
  const reply = kind === "result" ? undefined : replyOf(entry);
  const sent: readonly object[] = message.content;
  const lost = reply?.content.filter((block) => block.type !== "text" && !sent.includes(block)) ?? [];
  if (lost.length === 0) return "whole";
  return lost.every(({ type }) => type === "thinking") ? "no-reasoning" : "partial";
}

/** Those of the `earlier` entries whose words a checkpoint holds, by id. */
export function quotedIn({ details, summary }: EntryOf<"compaction">, earlier: readonly Entry[]): Map<string, Form> {
  if (details) return new Map(details.words.map(({ id, shortened }) => [id, shortened ? "shortened" : "quoted"]));
  // Another agent does not record what it kept.
  const quoted = earlier.filter(promptContent).filter((entry) => {
    const text = entryText(entry)?.trim() ?? "";
    return text.length >= SHORTEST_QUOTE && summary.includes(text);
  });
  return new Map(quoted.map(({ id }) => [id, "quoted"]));
}
