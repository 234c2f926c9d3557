import { isUtf8 } from "node:buffer";

/** A line or a part of one, in its file's own encoding. */
export type LinePart = { bytes: Buffer; cutBefore: boolean; cutAfter: boolean };

const LINE_BYTES = 300;
const BYTES_BEFORE = 100;

/** The part of a line that holds the match at byte `at`. It is a copy, so that a long line is not kept in memory. */
export function partAround(line: Buffer, at: number): LinePart {
  if (line.length <= LINE_BYTES) return { bytes: Buffer.from(line), cutBefore: false, cutAfter: false };
  const utf8 = isUtf8(line);
  // In the legacy encodings, only a byte below the digits is sure not to be the middle of a character.
  const startsCharacter = (index: number): boolean =>
    utf8 ? (line[index] ?? 0) >> 6 !== 2 : (line[index] ?? 0) < 0x30;
  let start = at < LINE_BYTES - BYTES_BEFORE || at >= line.length ? 0 : at - BYTES_BEFORE;
  while (start > 0 && start < at && !startsCharacter(start)) start++;
  let end = start + LINE_BYTES;
  while (utf8 && !startsCharacter(end)) end--;
  return { bytes: Buffer.from(line.subarray(start, end)), cutBefore: start > 0, cutAfter: end < line.length };
}
