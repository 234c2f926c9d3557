import { isRecord } from "../parse/parse.ts";
import { nthEntryId } from "./ids.ts";
import type { LogRecord } from "./records.ts";

/** Converts a record from an older `version` of pi's format to version 3. `index` is its position; the header is 0. */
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
  // `link` is applied twice: first so that its keys come first in the JSON, then to overwrite the record's own ids.
  return Object.assign({ ...link }, record, link, kept);
}
