import { type Decoded, decodeAs } from "./encoding.ts";

/** Puts `text` in place of the decoded text from `start` up to `end`. */
export type Splice = { start: number; end: number; text: string };

/** Adds a splice to a sorted list, merging it into the last one if the two touch. */
export function addSplice(splices: Splice[], splice: Splice): void {
  const last = splices.at(-1);
  if (last?.end === splice.start) Object.assign(last, { end: splice.end, text: last.text + splice.text });
  else splices.push(splice);
}

/** Undefined if the encoding lacks one of the characters. */
export async function encode(text: string, encoding: string): Promise<Buffer | undefined> {
  const bytes = (await encoderFor(encoding))(text);
  return decodeAs(bytes, encoding) === text.toWellFormed() ? bytes : undefined;
}

/**
 * Applies sorted splices that do not overlap to the bytes that `decoded` came from. All other bytes are copied, never
 * re-encoded, so they survive even if they are invalid or the encoding was guessed wrongly.
 */
export async function spliceBytes(bytes: Uint8Array, decoded: Decoded, splices: Splice[]): Promise<Buffer> {
  const { text, encoding, bomLength } = decoded;
  const toBytes = await encoderFor(encoding);
  const parts = [bytes.subarray(0, bomLength)];
  let rest = bytes.subarray(bomLength);
  let expected = "";
  let at = 0;

  function takeUpTo(end: number): Uint8Array {
    const likely = toBytes(text.slice(at, end));
    const length = likely.equals(rest.subarray(0, likely.length)) ? likely.length : bytesFor(end - at, rest, encoding);
    const taken = rest.subarray(0, length);
    [rest, at] = [rest.subarray(length), end];
    return taken;
  }

  for (const splice of splices) {
    const inserted = splice.text.toWellFormed();
    const encoded = toBytes(inserted);
    if (decodeAs(encoded, encoding) !== inserted) {
      const lacking = [...inserted].find((character) => decodeAs(toBytes(character), encoding) !== character);
      throw new Error(`The file is in ${encoding}, which cannot hold "${lacking}". Use an escape or another character`);
    }
    expected += text.slice(at, splice.start) + inserted;
    parts.push(takeUpTo(splice.start), encoded);
    takeUpTo(splice.end);
  }
  const result = Buffer.concat([...parts, rest]);
  if (decodeAs(result.subarray(bomLength), encoding) === expected + text.slice(at)) return result;
  throw new Error(`The change touches bytes that are not valid ${encoding}, and would damage the text beside them`);
}

/** The length of the longest prefix of `bytes` that decodes to `units` UTF-16 units. */
function bytesFor(units: number, bytes: Uint8Array, encoding: string): number {
  let [low, high] = [0, Math.min(bytes.length, units * 4)];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (decodeAs(bytes.subarray(0, middle), encoding).length <= units) low = middle;
    else high = middle - 1;
  }
  return low;
}

async function encoderFor(encoding: string): Promise<(text: string) => Buffer> {
  if (encoding === "utf-8" || encoding === "utf-16le") return (text) => Buffer.from(text, encoding);
  const { default: iconv } = await import("iconv-lite");
  return (text) => iconv.encode(text, encoding);
}
