import { type Entry, REFRESH_KIND, replyOf } from "../log/entries.ts";
import { addUsage, NO_USAGE, type Usage } from "../model/usage.ts";
import { usageOf } from "./past.ts";

/** What a payment was for. `reply` is a request of the conversation itself. */
export type Purpose = "reply" | "summary" | "refresh" | "subagent" | "discarded" | "other";

/** `count` is the number of entries that were paid for. One summary or subagent may have made several requests. */
export type BillLine = { purpose: Purpose; count: number; usage: Usage };

/** The singular and the plural. */
export const PURPOSE_NOUNS: Record<Purpose, [string, string]> = {
  reply: ["request", "requests"],
  summary: ["summary", "summaries"],
  refresh: ["refresh of the cache", "refreshes of the cache"],
  subagent: ["subagent's charge", "subagents' charges"],
  discarded: ["discarded reply", "discarded replies"],
  other: ["other request", "other requests"],
};

/** For an entry that has a usage. */
export function purposeOf(entry: Entry): Purpose {
  if (entry.type === "message") return replyOf(entry) ? "reply" : "subagent";
  if (entry.type !== "usage") return "summary";
  const { kind } = entry;
  if (kind === REFRESH_KIND) return "refresh";
  if (kind.startsWith("subagent")) return "subagent";
  return kind === "summary" || kind === "discarded" ? kind : "other";
}

/** All that the entries were billed, by purpose, the dearest first. */
export function billOf(entries: Iterable<Entry>): BillLine[] {
  const lines = new Map<Purpose, BillLine>();
  for (const entry of entries) {
    const usage = usageOf(entry);
    if (!usage || (usage.totalTokens === 0 && usage.cost.total === 0 && !replyOf(entry))) continue;
    const purpose = purposeOf(entry);
    const line = lines.get(purpose) ?? { count: 0, usage: NO_USAGE };
    lines.set(purpose, { purpose, count: line.count + 1, usage: addUsage(line.usage, usage) });
  }
  return [...lines.values()].sort((a, b) => b.usage.cost.total - a.usage.cost.total);
}

export function totalOf(lines: readonly { usage: Usage }[]): Usage {
  return lines.reduce((total, { usage }) => addUsage(total, usage), NO_USAGE);
}
