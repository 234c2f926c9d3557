import * as z from "zod/mini";
import { THINKING_LEVELS } from "../model/model.ts";
import { asString, fromJson } from "../parse/fields.ts";
import { isRecord } from "../parse/parse.ts";
import type { Draft, Entry, Header } from "./entries.ts";
import { isCheckpoint, isFact, isNoticeDetails } from "./fact-schemas.ts";
import { content, count, flag, label, parseMessage, usage } from "./message-schemas.ts";

// A record is one line of a session file, as raw JSON. An entry is a record that was parsed into weft's types.

export type LogRecord = Record<string, unknown>;

/**
 * An entry's hidden link to what it was read from, so that a fork copies even the fields that mean nothing to weft. A
 * `WeakMap` of a long session's entries would slow every garbage collection.
 */
const ORIGIN = Symbol("origin");

function withOrigin(entry: Entry, record: LogRecord): Entry {
  return Object.defineProperty(entry, ORIGIN, { value: record });
}

export function parseRecord(line: string): LogRecord | undefined {
  const value = fromJson(line.startsWith("\ufeff") ? line.slice(1) : line);
  return isRecord(value) ? value : undefined;
}

/** U+2028 and U+2029 are legal in JSON, but many line readers break at them. */
export function formatRecord(record: LogRecord): string {
  return `${JSON.stringify(record).replaceAll("\u2028", "\\u2028").replaceAll("\u2029", "\\u2029")}\n`;
}

export function recordOf(entry: Entry & { [ORIGIN]?: LogRecord }): LogRecord {
  return entry[ORIGIN] ?? (entry.type === "foreign" ? entry.raw : entry);
}

export function withParent(entry: Entry, parentId: string | null): Entry {
  if (entry.parentId === parentId) return entry;
  return withOrigin({ ...entry, parentId }, { ...recordOf(entry), parentId });
}

/** The header, and the version of pi's format that the file is really in. */
export function parseHeader(record: LogRecord | undefined): { header: Header; version: number } | undefined {
  if (record?.type !== "session" || typeof record.id !== "string") return undefined;
  const { id, timestamp, cwd, parentSession, ancestors, subagent, version } = record;
  const header: Header = { type: "session", version: 3, id, timestamp: asString(timestamp), cwd: asString(cwd) };
  if (typeof parentSession === "string") header.parentSession = parentSession;
  if (Array.isArray(ancestors)) header.ancestors = ancestors.filter((ancestor) => typeof ancestor === "string");
  if (subagent === true) header.subagent = true;
  return { header, version: typeof version === "number" ? version : 1 };
}

/** Undefined for a header, or a record without `id` and `parentId`. Throws only if a later weft wrote it. */
export function parseEntry(record: LogRecord | undefined): Entry | undefined {
  if (typeof record?.type !== "string" || record.type === "session") return undefined;
  const { id, parentId } = record;
  if (typeof id !== "string" || (typeof parentId !== "string" && parentId !== null)) return undefined;
  const draft = parseDraft(record) ?? { type: "foreign", raw: record };
  return withOrigin({ id, parentId, timestamp: asString(record.timestamp), ...draft }, record);
}

const text = z.string();

const plainDraft = z.lazy(() =>
  z.discriminatedUnion("type", [
    z.object({ type: z.literal("model_change"), provider: text, modelId: text }),
    z.object({ type: z.literal("thinking_level_change"), thinkingLevel: z.enum(THINKING_LEVELS) }),
    z.object({
      type: z.literal("usage"),
      kind: label,
      provider: label,
      model: label,
      usage,
      sentAt: z.optional(count),
      responseId: z.optional(label),
    }),
    z.object({ type: z.literal("branch_summary"), fromId: label, summary: text, usage: z.optional(usage) }),
    z.object({ type: z.literal("session_info"), name: label }),
    z.object({ type: z.literal("context_edit"), targetId: text, replacement: z.nullable(z.object({ content })) }),
  ]),
);

const compaction = z.lazy(() =>
  z.object({ summary: text, firstKeptEntryId: label, tokensBefore: count, usage: z.optional(usage) }),
);

const customMessage = z.lazy(() => z.object({ customType: label, content, display: flag }));

function parseDraft(record: LogRecord): Draft | undefined {
  const { type, customType, data, details } = record;
  switch (type) {
    case "message":
      return isRecord(record.message) ? messageDraft(record.message) : undefined;
    case "custom_message":
      return customMessageDraft(record);
    case "custom":
      return customType === "weft" && isFact(data) ? { type, customType, data } : undefined;
    case "compaction": {
      const fields = compaction.safeParse(record).data;
      return fields && { type, ...fields, ...(isCheckpoint(details) && { details }) };
    }
    default:
      return plainDraft.safeParse(record).data;
  }
}

function messageDraft(fields: LogRecord): Draft | undefined {
  if (fields.role === "custom" || fields.role === "hookMessage") return customMessageDraft(fields);
  const message = parseMessage(fields);
  return message && { type: "message", message };
}

function customMessageDraft(record: LogRecord): Draft | undefined {
  const { customType, details } = record;
  const ours = customType === "weft" && isNoticeDetails(details) && { details };
  const fields = customMessage.safeParse(record).data;
  return fields && { type: "custom_message", ...fields, ...ours };
}
