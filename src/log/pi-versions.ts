import { isRecord } from "../parse/parse.ts";
import { nthEntryId } from "./ids.ts";
import type { LogRecord } from "./records.ts";

/** A record of pi's `version` as version 3 has it. `index` counts the file's records, and the header is 0. */
export function upgradeRecord(record: LogRecord, index: number, version: number): LogRecord {
  const linked = version < 2 ? chained(record, index) : record;
  const { message } = linked;
  return isRecord(message) && message.role === "hookMessage"
    ? { ...linked, message: { ...message, role: "custom" } }
    : linked;
}

/** Version 1 is a plain list. Ids follow from positions, so that every reading gives the same ones. */
function chained({ firstKeptEntryIndex, ...record }: LogRecord, index: number): LogRecord {
  const link = { type: record.type, id: nthEntryId(index), parentId: index > 1 ? nthEntryId(index - 1) : null };
  const kept = typeof firstKeptEntryIndex === "number" && { firstKeptEntryId: nthEntryId(firstKeptEntryIndex) };
  // The link is spread twice: to lead the line, and to replace any ids that were there.
  return Object.assign({ ...link }, record, link, kept);
}
