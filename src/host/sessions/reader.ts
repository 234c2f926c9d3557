import type { Entry, Header } from "../../log/entries.ts";
import { upgradeRecord } from "../../log/pi-versions.ts";
import { parseEntry, parseHeader, parseRecord } from "../../log/records.ts";
import { NoSuchSession } from "../../log/store.ts";
import type { Warn } from "../../log/tree.ts";
import { UsageError } from "../../parse/parse.ts";
import { messageOf } from "../../text/strings.ts";
import { decode } from "../text/encoding.ts";
import { fileTape, recordOn } from "./file-tape.ts";
import { type ByteSource, linesForward, pathSource } from "./lines.ts";
import { idInName } from "./listing.ts";
import { heldStorage, type Storage } from "./session-log.ts";

type SessionFile = {
  header: Header;
  /** Where the entries start. */
  start: number;
  /** Why nothing may be appended to it, as the end of a sentence about the file. */
  readOnlyReason: string | undefined;
  /** The entries as they are now. Entries added to the snapshot stay in memory. */
  snapshot(warn: Warn): Storage;
};

const HEADER_START = '{"type":"session"';

export function readSessionFile(file: string): SessionFile {
  const source = pathSource(file);
  const mark = firstBytes(file, source);
  if (mark === "fffe" || mark === "feff") return utf16File(file, source);

  const lines = linesForward(source, 0, source.size());
  const first = lines.next().value ?? { at: 0, bytes: Buffer.alloc(0) };
  const parsed = parseHeader(recordOn(first));
  const start = parsed ? first.bytes.length + 1 : 0;
  const snapshot = (warn: Warn): Storage => {
    const size = source.size();
    return heldStorage([], { ...fileTape({ ...source, size: () => size }, start, warn), size });
  };

  if (!parsed) {
    const second = lines.next().value;
    const startsRight = HEADER_START.startsWith(first.bytes.toString("latin1", 0, HEADER_START.length));
    const isSession = second ? parseEntry(recordOn(second)) !== undefined : startsRight;
    if (!isSession) throw notASession(file);
    const header: Header = { type: "session", version: 3, id: idInName(file), timestamp: "", cwd: "" };
    return { header, start, readOnlyReason: "has a damaged first line", snapshot };
  }
  const { header, version } = parsed;
  if (version >= 3) return { header, start, readOnlyReason: undefined, snapshot };
  return {
    header,
    start,
    readOnlyReason: `is in version ${version} of pi's format`,
    snapshot: (warn) => converted(texts(source, start), version, warn),
  };
}

function firstBytes(file: string, source: ByteSource): string {
  try {
    return source.read(0, 2).toString("hex");
  } catch (cause) {
    throw new UsageError(`The session ${file} cannot be read: ${messageOf(cause)}`, { cause });
  }
}

/** PowerShell saves a file as UTF-16 when it is copied with `>`. */
function utf16File(file: string, source: ByteSource): SessionFile {
  const [first = "", ...lines] = decode(source.read(0, source.size()))?.text.split("\n") ?? [];
  const parsed = parseHeader(parseRecord(first));
  if (!parsed) throw notASession(file);
  const snapshot = (warn: Warn): Storage => converted(lines, parsed.version, warn);
  return { header: parsed.header, start: 0, readOnlyReason: "is saved as UTF-16", snapshot };
}

function* texts(source: ByteSource, start: number): Generator<string, undefined> {
  for (const line of linesForward(source, start, source.size())) yield line.bytes.toString();
}

/** A file in an older format or in UTF-16 cannot be read from its end, so all of it is loaded. */
function converted(lines: Iterable<string>, version: number, warn: Warn): Storage {
  const entries: Entry[] = [];
  let lineNumber = 1;
  for (const line of lines) {
    lineNumber++;
    const record = parseRecord(line);
    const entry = record && parseEntry(upgradeRecord(record, entries.length + 1, version));
    if (entry) entries.push(entry);
    else if (line.trim() !== "") warn(`Line ${lineNumber} of the session is damaged, and was skipped.`);
  }
  return heldStorage(entries);
}

function notASession(file: string): UsageError {
  return new NoSuchSession(`${file} is not a session of weft's or pi's: its first line is not a session header.`);
}
