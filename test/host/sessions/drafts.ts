import { type Draft, type Entry, FORMAT_VERSION } from "../../../src/log/entries.ts";
import { textContent, textOf } from "../../../src/model/messages.ts";
import { NO_USAGE } from "../../../src/model/usage.ts";

export function said(text: string): Draft {
  return { type: "message", message: { role: "user", content: textContent(text), timestamp: 1 } };
}

export function checkpoint(firstKeptEntryId: string, needs: string[] = []): Draft {
  const rebuild = {
    trigger: "manual",
    strategy: "checkpoint",
    tokensBefore: 9,
    tokensAfter: 3,
    compactedToolResultCount: 0,
    deltaItemCount: 1,
    checkpointReused: false,
    cost: 0,
    dropsReasoning: false,
  } as const;
  const ledger = { files: [], listed: [], commands: [], failures: [] };
  const tally = {
    usage: NO_USAGE,
    replies: 0,
    prompts: 1,
    scales: {},
    windows: {},
    ledger,
    notes: "",
    pins: [],
    summaryFailures: 0,
    rebuildsInRow: 0,
    active: [],
    repeats: { seen: [], tool: "", same: 0, stale: 0 },
  };
  const details = {
    version: FORMAT_VERSION,
    rebuild,
    sections: "",
    words: [],
    wordsOmitted: 0,
    skills: [],
    carried: [],
    folded: [],
    tally,
    needs,
  };
  return { type: "compaction", summary: "So far.", firstKeptEntryId, tokensBefore: 9, details };
}

/** Each entry as its text, or else its type. */
export function words(entries: Iterable<Entry>) {
  return [...entries].map((entry) =>
    entry.type === "message" && entry.message.role !== "bashExecution" ? textOf(entry.message.content) : entry.type,
  );
}

export const HEADER = { type: "session", version: 3, id: "orchard", timestamp: "2026-03-04T08:00:00.000Z", cwd: "/" };

/** A prompt as pi stores it, whose text is its id unless another is given. */
export function record(id: string, parentId: string | null, text = id) {
  return { type: "message", id, parentId, timestamp: "", message: { role: "user", content: text, timestamp: 0 } };
}

export function jsonl(records: unknown[]) {
  return records.map((line) => `${typeof line === "string" ? line : JSON.stringify(line)}\n`).join("");
}
