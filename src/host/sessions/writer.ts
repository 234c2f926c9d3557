import { closeSync, existsSync, ftruncateSync, openSync, renameSync, rmSync, writeFileSync, writeSync } from "node:fs";
import { dirname } from "node:path";
import type { Entry, Header } from "../../log/entries.ts";
import { locate } from "../../log/recent.ts";
import { formatRecord, recordOf } from "../../log/records.ts";
import type { Warn } from "../../log/tree.ts";
import { UsageError } from "../../parse/parse.ts";
import { messageOf } from "../../text/strings.ts";
import { errorCode } from "../text/text-file.ts";
import { fileTape, MAX_LINE_BYTES, recordOn, TORN_MARK } from "./file-tape.ts";
import { makePrivateFolder } from "./folders.ts";
import { holdFile } from "./held-file.ts";
import { type ByteSource, descriptorSource, linesBackward, pathSource } from "./lines.ts";
import { lock } from "./lock.ts";
import type { Storage } from "./session-log.ts";
import { latestName, TAIL_BYTES } from "./summary.ts";

/** Appends to a session file whose header ends at `start`. Undefined if the file has a writer already. */
export function openWriter(file: string, start: number, warn: Warn): Storage | undefined {
  const release = lock(file);
  if (!release) return undefined;
  try {
    return writer(file, openSync(file, "a+"), { start, warn, release });
  } catch (error) {
    release();
    throw error;
  }
}

/** Saves a new session. The file appears with all of `entries` in it, or not at all. */
export function createWriter(file: string, header: Header, entries: Iterable<Entry>, warn: Warn): Storage {
  const partial = `${file}.part`;
  let storage: Writer | undefined;
  let release: (() => void) | undefined;
  try {
    makePrivateFolder(dirname(file));
    release = lock(file);
    const firstLine = formatRecord(header);
    writeFileSync(partial, firstLine, { flag: "wx", mode: 0o600 });
    const start = Buffer.byteLength(firstLine);
    storage = writer(file, openSync(partial, "a+"), { start, warn, release: () => release?.() });
    storage.addAll(entries);
    renameSync(partial, file);
    return storage;
  } catch (error) {
    if (storage) storage.close();
    else release?.();
    if (existsSync(partial)) rmSync(partial);
    throw error instanceof UsageError || errorCode(error) === undefined ? error : saveError(file, error);
  }
}

/** `addAll` fills a new file, which no other program knows of yet, in a few large writes. */
type Writer = Storage & { addAll(entries: Iterable<Entry>): void };

const BATCH_BYTES = 256 * 1024;

type WriterOptions = { start: number; warn: Warn; release(): void };

function writer(file: string, fd: number, { start, warn, release }: WriterOptions): Writer {
  const held = holdFile(fd, start, warn);
  // `close` swaps this for a source that opens the file by path, so that a closed log can still be read.
  let current = descriptorSource(fd);
  const source: ByteSource = { size: () => current.size(), read: (at, length) => current.read(at, length) };
  const tape = fileTape(source, start, warn);
  let lineEnd = missingLineEnd(source);
  let name = latestName(source, source.size());
  let bytesSinceName = Infinity;

  function withOffsets(entry: Entry): Entry {
    if (entry.type !== "compaction" || !entry.details) return entry;
    const found = locate(tape, entry.details.needs, Infinity);
    const offsets = Object.fromEntries(found.map((placed) => [placed.entry.id, placed.at]));
    return { ...entry, details: { ...entry.details, offsets } };
  }

  function reclaim(): void {
    try {
      if (!held.reclaim(file)) return;
    } catch (error) {
      throw saveError(file, error);
    }
    current = descriptorSource(held.fd());
    lineEnd = missingLineEnd(source);
  }

  function write(line: Buffer): void {
    const bytes = lineEnd ? Buffer.concat([Buffer.from(lineEnd), line]) : line;
    let written = 0;
    try {
      // A short write gives no error. The next write throws the cause.
      while (written < bytes.length) written += writeSync(held.fd(), bytes, written);
      lineEnd = "";
      held.wrote(written);
    } catch (error) {
      try {
        ftruncateSync(held.fd(), source.size() - written);
      } catch {
        lineEnd = missingLineEnd(source);
      }
      throw saveError(file, error);
    }
  }

  function append(draft: Entry, put: (line: Buffer) => void): Entry {
    const entry = withOffsets(draft);
    const record = { ...recordOf(entry), sessionName: undefined };
    let line = Buffer.from(formatRecord(record));
    if (line.length > MAX_LINE_BYTES) throw new Error("An entry of over 256 MB cannot be saved in a session.");
    // Listing sessions reads only each file's tail, so the name is repeated before it would fall out of the tail.
    const repeatsName =
      entry.type !== "session_info" && name !== undefined && bytesSinceName + line.length >= TAIL_BYTES;
    if (repeatsName) line = Buffer.from(formatRecord({ ...record, sessionName: name }));
    put(line);
    if (entry.type === "session_info") name = entry.name;
    bytesSinceName = repeatsName || entry.type === "session_info" ? 0 : bytesSinceName + line.length;
    return entry;
  }

  return {
    ...tape,
    add(entry) {
      reclaim();
      return append(entry, write);
    },
    addAll(entries) {
      const lines: Buffer[] = [];
      let bytes = 0;
      const flush = (): void => {
        write(Buffer.concat(lines.splice(0)));
        bytes = 0;
      };
      for (const entry of entries) {
        // A checkpoint looks in the file for the entries that it needs.
        if (entry.type === "compaction" || bytes >= BATCH_BYTES) flush();
        append(entry, (line) => {
          lines.push(line);
          bytes += line.length;
        });
      }
      flush();
    },
    close() {
      current = pathSource(file);
      closeSync(held.fd());
      release();
    },
  };
}

/** What must be written before the next line, so that it does not join an unfinished one. */
function missingLineEnd(source: ByteSource): string {
  const last = linesBackward(source, 0, source.size()).next().value;
  if (!last || last.bytes.length === 0) return "";
  return recordOn(last) ? "\n" : `${TORN_MARK}\n`;
}

export function saveError(file: string, cause: unknown): Error {
  const code = errorCode(cause);
  const isFull = code === "ENOSPC" || code === "EDQUOT" || code === "EFBIG";
  const remedy = isFull
    ? "There is no room: free some space and go on"
    : "Check that its folder can be written to, set WEFT_HOME to one that can, or pass --no-session";
  return new Error(
    `The session could not be saved to ${file} (${messageOf(cause)}). ${remedy}. What was saved before is intact.`,
    { cause },
  );
}
