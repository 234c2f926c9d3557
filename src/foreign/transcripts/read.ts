import { dirname, join } from "node:path";
import { namesIn } from "../../host/paths.ts";
import type { Places } from "../../host/places.ts";
import type { Entry, Header } from "../../log/entries.ts";
import type { LogRecord } from "../../log/records.ts";
import type { Warn } from "../../log/tree.ts";
import { asRecord, asString } from "../../parse/fields.ts";
import { messageOf } from "../../text/strings.ts";
import { isClaudeRecord, readClaudeCode } from "./claude-code.ts";
import { isCodexRecord, readCodex } from "./codex.ts";
import { codexFiles, idInFileName, subagentFiles } from "./files.ts";
import { recordsIn } from "./records.ts";
import { entriesOf, type ParsedTranscript, replyIn, SUBAGENT_FILE, stepOf, type TranscriptStep } from "./steps.ts";

/**
 * Another agent's session as one branch, in which each request stands once, its subagents' too. They have no cost yet,
 * since neither agent records one. Undefined if the file holds no conversation of Claude Code's or Codex's.
 */
export function readTranscript(
  places: Places,
  file: string,
  warn: Warn,
): { header: Header; entries: Entry[] } | undefined {
  const conversation = conversationIn(withBase(places, [file], warn));
  if (!conversation) return undefined;
  const { agent, id, cwd, isSubagent, steps, subagents } = conversation;
  const others = agent === "claude-code" && !isSubagent ? subagentFiles(file, subagents, warn) : [];
  const entries = entriesOf([...steps, ...requestsIn(others, steps, warn)]);
  const timestamp = entries[0]?.timestamp ?? "";
  const header: Header = { type: "session", version: 3, id: id || idInFileName(file), timestamp, cwd, agent };
  return { header: isSubagent ? { ...header, subagent: true } : header, entries };
}

/** The requests in the files of subagents. One that starts from the session's context repeats the `known` ones. */
function* requestsIn(files: string[], known: TranscriptStep[], warn: Warn): Generator<TranscriptStep, undefined> {
  const seen = new Set(known.map((step) => replyIn(step)?.responseId));
  for (const file of files) {
    try {
      for (const step of conversationIn(recordsIn(file, warn))?.steps ?? []) {
        const reply = replyIn(step);
        if (!reply || seen.has(reply.responseId)) continue;
        seen.add(reply.responseId);
        yield { ...stepOf({ type: "message", message: { ...reply, content: [] } }, step.at), aside: SUBAGENT_FILE };
      }
    } catch (error) {
      warn(messageOf(error));
    }
  }
}

/** The first line that only one of the agents would write decides whose it is. */
export function conversationIn(records: IterableIterator<LogRecord>): ParsedTranscript | undefined {
  for (const first of records) {
    const read = isClaudeRecord(first) ? readClaudeCode : isCodexRecord(first) && readCodex;
    if (read) return read(startingWith(first, records));
  }
  return undefined;
}

function* startingWith(first: LogRecord, rest: Iterable<LogRecord>): Generator<LogRecord, undefined> {
  yield first;
  yield* rest;
}

/** The records of `trail[0]`. A rollout of Codex's may point at the start of another, which is then put in place. */
function* withBase(places: Places, trail: [string, ...string[]], warn: Warn): Generator<LogRecord, undefined> {
  const [file] = trail;
  for (const record of recordsIn(file, warn)) {
    yield record;
    if (record.type !== "session_meta") continue;
    const { thread_id: id, end_ordinal_exclusive: end } = asRecord(asRecord(record.payload).history_base);
    if (typeof end !== "number") continue;
    const beside = namesIn(dirname(file)).map((name) => join(dirname(file), name));
    const base = [...beside, ...codexFiles(places, warn)].find(
      (each) => idInFileName(each) === id && !trail.includes(each),
    );
    if (!base) warn(`${file}: its history starts in the rollout ${asString(id)}, which was not found.`);
    for (const earlier of base ? withBase(places, [base, ...trail], warn) : []) {
      const isPast = typeof earlier.ordinal === "number" && earlier.ordinal >= end;
      if (isPast && earlier.type !== "session_meta") break;
      yield earlier;
    }
  }
}
