import { closeSync, fstatSync, openSync, readSync, statSync } from "node:fs";

/** A file's bytes, read in pieces. A read gives fewer than were asked for only at the end. */
export type ByteSource = { size(): number; read(start: number, length: number): Buffer };

/** One line without its LF, and where it starts. Only LF ends a line. */
export type Line = { at: number; bytes: Buffer };

const LF = 0x0a;

// Reads start small, for a header or a tail, and grow for a long scan.
const FIRST_READ = 16 * 1024;
const LARGEST_READ = 256 * 1024;

export function descriptorSource(fd: number): ByteSource {
  return {
    size: () => fstatSync(fd).size,
    read(start, length) {
      const buffer = Buffer.allocUnsafe(length);
      return buffer.subarray(0, readSync(fd, buffer, 0, length, start));
    },
  };
}

export function withSource<Result>(file: string, use: (source: ByteSource) => Result): Result {
  const fd = openSync(file, "r");
  try {
    return use(descriptorSource(fd));
  } finally {
    closeSync(fd);
  }
}

/** Opens the file for each read, so that a reader who stops halfway leaves nothing open. */
export function pathSource(file: string): ByteSource {
  return {
    size: () => statSync(file).size,
    read: (start, length) => withSource(file, (source) => source.read(start, length)),
  };
}

export function* chunksOf(source: ByteSource, start: number, end: number): Generator<Buffer, undefined> {
  for (let position = start, length = FIRST_READ; position < end; length = Math.min(length * 2, LARGEST_READ)) {
    const chunk = source.read(position, Math.min(length, end - position));
    if (chunk.length === 0) return;
    yield chunk;
    position += chunk.length;
  }
}

/** The lines of some bytes, of which the first lies at `start`. */
export function* splitLines(chunks: Iterable<Buffer>, start = 0): Generator<Line, undefined> {
  let pieces: Buffer[] = [];
  let at = start;
  let position = start;
  for (const chunk of chunks) {
    let from = 0;
    for (let lf = chunk.indexOf(LF); lf >= 0; lf = chunk.indexOf(LF, from)) {
      pieces.push(chunk.subarray(from, lf));
      yield { at, bytes: joined(pieces) };
      pieces = [];
      from = lf + 1;
      at = position + from;
    }
    if (from < chunk.length) pieces.push(chunk.subarray(from));
    position += chunk.length;
  }
  if (pieces.length > 0) yield { at, bytes: joined(pieces) };
}

export function linesForward(source: ByteSource, start: number, end: number): Generator<Line, undefined> {
  return splitLines(chunksOf(source, start, end), start);
}

/** The first line that it gives is empty when `end` follows an LF. */
export function* linesBackward(source: ByteSource, start: number, end: number): Generator<Line, undefined> {
  let pieces: Buffer[] = [];
  for (let position = end, length = FIRST_READ; position > start; length = Math.min(length * 2, LARGEST_READ)) {
    const from = Math.max(start, position - length);
    let chunk = source.read(from, position - from);
    for (let lf = chunk.lastIndexOf(LF); lf >= 0; lf = chunk.lastIndexOf(LF)) {
      pieces.push(chunk.subarray(lf + 1));
      yield { at: from + lf + 1, bytes: joined(pieces.reverse()) };
      pieces = [];
      chunk = chunk.subarray(0, lf);
    }
    pieces.push(chunk);
    position = from;
  }
  if (pieces.length > 0) yield { at: start, bytes: joined(pieces.reverse()) };
}

function joined(pieces: Buffer[]): Buffer {
  return (pieces.length === 1 ? pieces[0] : undefined) ?? Buffer.concat(pieces);
}
