import { type Entry, rebuildOf } from "../log/entries.ts";
import type { Rebuild, RebuildTrigger } from "../log/facts.ts";
import type { Dollars } from "../model/usage.ts";
import { counted, dollars, grouped } from "../text/strings.ts";
import type { CacheMiss } from "./cache-miss.ts";

const WHY: Record<RebuildTrigger, string> = {
  price: "since it now pays",
  "cache-expired": "while the cache was cold",
  window: "since the window was full",
  threshold: "at maxHistoryTokens",
  manual: "as asked",
  reload: "to take up the new prompt",
};

/** One line for the user. */
export function rebuildText(rebuild: Rebuild, withCost = true): string {
  const { strategy, trigger, compactedToolResultCount: results, fallback } = rebuild;
  if (trigger === "manual" && strategy === "fold" && fallback)
    return `Nothing was compacted, since ${fallback.replace(/\.$/, "")}. Try again, or set compaction.model.`;
  const folded = results > 0 ? `Folded ${counted(results, "result")}` : "Rebuilt the context";
  const what = strategy === "fold" ? folded : "Made a checkpoint";
  const cost = (withCost || trigger === "reload") && rebuild.cost > 0 ? `, for about ${dollars(rebuild.cost)}` : "";
  const sizes = `${grouped(rebuild.tokensBefore)} → ${grouped(rebuild.tokensAfter)} tokens (estimated)`;
  return `${what} ${WHY[trigger]}: ${sizes}${cost}.${fallback ? ` No new summary: ${fallback.replace(/\.$/, "")}.` : ""}`;
}

export function cacheMissText({ tokens, cost, cause }: Omit<CacheMiss, "kind">): string {
  return `Cache miss on ${grouped(tokens)} tokens${cost > 0 ? ` (${dollars(cost)})` : ""}: ${cause}.`;
}

export function refreshText(times: number, cost: Dollars): string {
  return `Kept the prompt cache warm: ${counted(times, "refresh", "refreshes")}, ${dollars(cost)}.`;
}

/** The line of `rebuildText` for an entry, if it is a rebuild. */
export function rebuildIn(entry: Entry, withCost = true): string | undefined {
  const rebuild = rebuildOf(entry);
  if (rebuild) return rebuildText(rebuild, withCost);
  return entry.type === "compaction"
    ? `The agent compacted its history at ${grouped(entry.tokensBefore)} tokens.`
    : undefined;
}
