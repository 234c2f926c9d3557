import { appendFileSync, mkdirSync, readFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { jsonDigest } from "../../host/digest.ts";
import { writePrivateFile } from "../../host/text/private-file.ts";
import { errorCode } from "../../host/text/text-file.ts";
import { fromJson } from "../../parse/fields.ts";
import { isRecord } from "../../parse/parse.ts";
import { messageOf } from "../../text/strings.ts";
import type { Runtime } from "../session/runtime.ts";
import { promptHistoryFolder } from "../settings/places.ts";

const VERSION = 1;
/** A file that grows past this loses its older half. */
const MOST_BYTES = 512 * 1024;
const MOST_LINE_BYTES = 100 * 1024;

type Owner = Pick<Runtime, "places" | "filter" | "events">;

// Each workspace has a file with one JSON object a line. Lines are appended, so that sessions can share it.

function fileOf({ places }: Owner): string {
  return join(promptHistoryFolder(places), `${jsonDigest(places.workspace).slice(0, 16)}.ndjson`);
}

/** The lines that were typed in this workspace, in any session: the newest first, and each only once. */
export function typedLines(owner: Owner): string[] {
  try {
    const records = readFileSync(fileOf(owner), "utf8").split("\n").map(fromJson).filter(isRecord);
    const texts = records.flatMap(({ version, text }) => (version === VERSION && typeof text === "string" ? text : []));
    return [...new Set(texts.reverse())];
  } catch (error) {
    if (errorCode(error) !== "ENOENT") owner.events.warn(`The prompt history was not loaded: ${messageOf(error)}`);
    return [];
  }
}

export function saveTypedLine(owner: Owner, text: string): void {
  // The line break comes first, so that a line that a crash cut short does not spoil the next.
  const line = `\n${JSON.stringify({ version: VERSION, text: owner.filter.redact(text) })}`;
  if (Buffer.byteLength(line) > MOST_LINE_BYTES) return;
  const file = fileOf(owner);
  try {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    appendFileSync(file, line, { mode: 0o600 });
    if (statSync(file).size > MOST_BYTES) dropOlderHalf(file);
  } catch (error) {
    owner.events.warn(`The prompt history was not saved: ${messageOf(error)}`);
  }
}

function dropOlderHalf(file: string): void {
  const bytes = readFileSync(file);
  writePrivateFile(file, bytes.subarray(bytes.indexOf("\n", bytes.length - MOST_BYTES / 2)), { flush: false });
}
