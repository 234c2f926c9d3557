import { isUtf8 } from "node:buffer";
import { type LegacyEncoding, likeliestLegacy } from "./legacy-encoding.ts";

export type Encoding = "utf-8" | "utf-16le" | "utf-16be" | LegacyEncoding;

/** `text` has no byte order mark; `bomLength` is how many bytes it took. Line endings are as they were. */
export type Decoded = { text: string; encoding: Encoding; bomLength: number };

const SAMPLE_BYTES = 4096;

/** The one decoder for every file that people write. Undefined means binary. */
export function decode(bytes: Uint8Array): Decoded | undefined {
  const found = detectEncoding(bytes);
  return found && { ...found, text: decodeAs(bytes.subarray(found.bomLength), found.encoding) };
}

export function decodeAs(bytes: Uint8Array, encoding: Encoding): string {
  if (encoding === "utf-8") return asBuffer(bytes).toString();
  const decoder = new TextDecoder(encoding, { ignoreBOM: true });
  // Unless it is streaming, Node takes a short cut that reads windows-1252 as Latin-1, losing quotes and the euro.
  return decoder.decode(bytes, { stream: true }) + decoder.decode();
}

/** A byte order mark, then UTF-8, then the likeliest legacy encoding. `bytes` may be only the start of a file. */
export function detectEncoding(bytes: Uint8Array): Omit<Decoded, "text"> | undefined {
  if (bytes[0] === 0xef && bytes[1] === 0xbb && bytes[2] === 0xbf) return { encoding: "utf-8", bomLength: 3 };
  const marked =
    bytes[0] === 0xff && bytes[1] === 0xfe ? "utf-16le" : bytes[0] === 0xfe && bytes[1] === 0xff && "utf-16be";
  if (marked) return readsAsText(bytes, marked) ? { encoding: marked, bomLength: 2 } : undefined;
  const encoding = unmarkedEncoding(asBuffer(bytes));
  return encoding && { encoding, bomLength: 0 };
}

function unmarkedEncoding(bytes: Buffer): Encoding | undefined {
  if (bytes.includes(0)) return unmarkedUtf16(bytes) ?? (hasOnlyStrayZeros(bytes) ? "utf-8" : undefined);
  if (isUtf8(bytes)) return "utf-8";
  if (!readsAsText(bytes, "utf-8")) return undefined;
  return isDamagedUtf8(bytes) ? "utf-8" : likeliestLegacy(bytes);
}

/** In UTF-16 the spaces, digits and line ends of any script put their zero bytes on one side. */
function unmarkedUtf16(bytes: Buffer): Encoding | undefined {
  const sample = bytes.subarray(0, SAMPLE_BYTES);
  let [even, odd] = [0, 0];
  for (let at = sample.indexOf(0); at >= 0; at = sample.indexOf(0, at + 1)) at % 2 ? odd++ : even++;
  const [most, least] = [Math.max(even, odd), Math.min(even, odd)];
  if (bytes.length % 2 || most < 2 || most <= least * 2) return undefined;
  const encoding = odd > even ? "utf-16le" : "utf-16be";
  const text = decodeAs(sample, encoding).slice(0, -1);
  const plausible = most * 4 >= sample.length || (text.includes("\n") && !/[\ufffd\p{Co}\p{Cn}]/u.test(text));
  return plausible && readsAsText(sample, encoding) ? encoding : undefined;
}

/** Source code and exports sometimes hold a NUL as a separator, and are text all the same. */
function hasOnlyStrayZeros(bytes: Buffer): boolean {
  let allowed = 1 + Math.floor(bytes.length / 1000);
  for (let at = bytes.indexOf(0); at >= 0; at = bytes.indexOf(0, at + 1)) if (allowed-- === 0) return false;
  return bytes.length >= 40 && isUtf8(bytes);
}

function readsAsText(bytes: Uint8Array, encoding: Encoding): boolean {
  const text = decodeAs(bytes.subarray(0, SAMPLE_BYTES), encoding);
  // biome-ignore lint/suspicious/noControlCharactersInRegex: these are the ones that text does not hold
  const controls = text.match(/[\x01-\x06\x0e-\x19\x1c-\x1f]/g)?.length ?? 0;
  return !text.includes("\0") && controls <= 1 + text.length / 50;
}

/** UTF-8 that was cut inside its last character, or that holds a few stray bytes. */
function isDamagedUtf8(bytes: Buffer): boolean {
  const text = bytes.toString();
  let [good, bad] = [0, 0];
  for (let at = 0; at < text.length; at++) {
    const unit = text.charCodeAt(at);
    if (unit === 0xfffd) bad++;
    else if (unit > 0x7f) good++;
  }
  const onlyCut = bad === 1 && text.endsWith("\ufffd") && bytes.length >= SAMPLE_BYTES;
  return onlyCut || good >= bad * 4;
}

export function asBuffer(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
}
