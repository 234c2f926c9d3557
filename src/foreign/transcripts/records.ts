import { gunzipSync } from "node:zlib";
import { Decompress } from "fzstd";
import { recordOn } from "../../host/sessions/file-tape.ts";
import { chunksOf, pathSource, splitLines } from "../../host/sessions/lines.ts";
import { decode } from "../../host/text/encoding.ts";
import type { LogRecord } from "../../log/records.ts";
import type { Warn } from "../../log/tree.ts";
import { UsageError } from "../../parse/parse.ts";
import { grouped, messageOf } from "../../text/strings.ts";

/** The JSON objects on a file's lines, read as they are consumed. The file may be compressed, or saved as UTF-16. */
export function* recordsIn(file: string, warn: Warn): Generator<LogRecord, undefined> {
  let number = 0;
  try {
    for (const line of splitLines(utf8Chunks(file))) {
      number++;
      const record = recordOn(line);
      if (record) yield record;
      else if (line.bytes.toString("utf8", 0, 1000).trim())
        warn(`${file}:${number}: this line is damaged or cut short, and was skipped.`);
    }
  } catch (cause) {
    if (number === 0) throw new UsageError(`The session ${file} cannot be read: ${messageOf(cause)}`, { cause });
    warn(
      `${file}:${number + 1}: the file cannot be read past its first ${grouped(number)} lines (${messageOf(cause)}).`,
    );
  }
}

function utf8Chunks(file: string): Iterable<Buffer> {
  const source = pathSource(file);
  const size = source.size();
  const start = source.read(0, 4).toString("hex");
  if (start === "28b52ffd") return withoutZstd(chunksOf(source, 0, size));
  if (start.startsWith("1f8b")) return [gunzipSync(source.read(0, size))];
  const isUtf16 = /^(fffe|feff|7b00|007b)/.test(start);
  return isUtf16 ? [Buffer.from(decode(source.read(0, size))?.text ?? "")] : chunksOf(source, 0, size);
}

function* withoutZstd(compressed: Iterable<Buffer>): Generator<Buffer, undefined> {
  const ready: Buffer[] = [];
  const stream = new Decompress((bytes) => ready.push(Buffer.from(bytes)));
  for (const chunk of compressed) {
    stream.push(chunk);
    yield* ready.splice(0);
  }
  stream.push(new Uint8Array(), true);
  yield* ready;
}
