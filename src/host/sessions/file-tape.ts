import type { Entry } from "../../log/entries.ts";
import { type LogRecord, parseEntry, parseRecord } from "../../log/records.ts";
import type { EntrySource, LazyEntry, Warn } from "../../log/tree.ts";
import { grouped } from "../../text/strings.ts";
import { type ByteSource, type Line, linesBackward, linesForward } from "./lines.ts";

/** Appended to a half-written last line once the user has been warned of it, so that they are warned only once. */
export const TORN_MARK = " [torn]";

/** Longer lines count as damaged: V8 cannot hold a string of twice this size. */
export const MAX_LINE_BYTES = 256 * 1024 * 1024;

/** Finds an entry's id without parsing its line. All of weft's lines start this way, and most of pi's. */
const LEADING_ID = /^\{"type":"\w+","id":"([\w-]+)"/;

export function recordOn({ bytes }: Line): LogRecord | undefined {
  return bytes.length > MAX_LINE_BYTES ? undefined : parseRecord(bytes.toString());
}

/** The entries of a version 3 file, from `start`, where its header ends. */
export function fileTape(source: ByteSource, start: number, warn: Warn): EntrySource {
  function read(line: Line): Entry | undefined {
    const entry = parseEntry(recordOn(line));
    const ending = line.bytes.toString("latin1", line.bytes.length - 80).trimEnd();
    if (entry || ending === "" || ending.endsWith(TORN_MARK)) return entry;
    const torn = line.at + line.bytes.length === source.size();
    warn(
      torn
        ? "The last line of the session was cut short, and was skipped. All before it is intact."
        : `A damaged line of the session, at byte ${grouped(line.at)}, was skipped.`,
    );
    return undefined;
  }

  function* slots(lines: Iterable<Line>): Generator<LazyEntry, undefined> {
    for (const line of lines) {
      const { at, bytes } = line;
      if (bytes.length === 0) continue;
      const id = bytes.at(-1) === 0x7d ? LEADING_ID.exec(bytes.toString("latin1", 0, 96))?.[1] : undefined;
      if (id !== undefined) {
        yield { at, id, read: () => read(line) };
      } else {
        const entry = read(line);
        yield { at, id: entry?.id, read: () => entry };
      }
    }
  }

  return {
    forward: () => slots(linesForward(source, start, source.size())),
    backward: (end) => slots(linesBackward(source, start, Math.min(end, source.size()))),
    entryAt(at) {
      const line = linesForward(source, at, source.size()).next().value;
      return line && parseEntry(recordOn(line));
    },
  };
}
