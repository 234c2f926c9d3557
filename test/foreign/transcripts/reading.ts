import { join } from "node:path";
import { placesOf } from "../../../src/app/settings/places.ts";
import { entryText } from "../../../src/context/entry-text.ts";
import { view } from "../../../src/context/view.ts";
import { readTranscript } from "../../../src/foreign/transcripts/read.ts";
import { type Entry, messagesOf, replyOf } from "../../../src/log/entries.ts";
import { callsOf } from "../../../src/model/messages.ts";
import { addUsage, NO_USAGE } from "../../../src/model/usage.ts";
import { usageOf } from "../../../src/report/past.ts";
import { scratch } from "../../support/scratch.ts";

const lineOf = (entry: Entry) => {
  const kind = entry.type === "message" ? entry.message.role : entry.type === "usage" ? entry.kind : entry.type;
  return `${kind}: ${entryText(entry) ?? ""}`.replaceAll("\n", " ").trim();
};

/** Reads `content` as the file `session.jsonl`, with `others` around it. */
export function read(content: string | Uint8Array, others: Record<string, string> = {}) {
  const home = scratch({ "session.jsonl": content, ...others });
  const warnings: string[] = [];
  const found = readTranscript(placesOf({ env: { HOME: home } }), join(home, "session.jsonl"), (text) =>
    warnings.push(text.replace(`${home}/`, "")),
  );
  const entries = found?.entries ?? [];
  const paid = entries.flatMap((entry) => usageOf(entry) ?? []).filter((usage) => usage.totalTokens > 0);
  const { input, cacheRead, cacheWrite, output } = paid.reduce(addUsage, NO_USAGE);
  const replies = entries.flatMap((entry) => replyOf(entry) ?? []);
  return {
    header: found?.header,
    entries,
    warnings,
    replies,
    totals: { requests: paid.length, input, cacheRead, cacheWrite, output },
    story: entries.map(lineOf),
    context: view(entries).items.map(({ entry }) => lineOf(entry)),
    calls: replies.flatMap(callsOf).map((call) => [call.name, call.arguments]),
    results: messagesOf(entries).filter((message) => message.role === "toolResult"),
  };
}
