import { isUtf8 } from "node:buffer";
import { createRequire } from "node:module";
import type * as Jschardet from "jschardet";

/** The legacy encodings that can be guessed: jschardet's name for each, and `TextDecoder`'s. */
export const LEGACY_ENCODINGS = new Map([
  ["gb18030", "gb18030"],
  ["cp932", "shift_jis"],
  ["big5hkscs", "big5"],
  ["cp949", "euc-kr"],
  ["cp1251", "windows-1251"],
  ["cp1252", "windows-1252"],
]);

/** `text` has no byte order mark (BOM), and keeps its line endings. `guess` repeats `encoding` if that is uncertain. */
export type Decoded = { text: string; encoding: string; bomLength: number; guess?: string };

const SAMPLE_BYTES = 4096;

/** The one decoder for every file that people write. Undefined means binary. */
export function decode(bytes: Uint8Array): Decoded | undefined {
  const found = detectEncoding(bytes);
  return found && { ...found, text: decodeAs(bytes.subarray(found.bomLength), found.encoding) };
}

export function decodeAs(bytes: Uint8Array, encoding: string): string {
  if (encoding === "utf-8") return asBuffer(bytes).toString();
  const decoder = new TextDecoder(encoding, { ignoreBOM: true });
  // Unless it is streaming, Node reads windows-1252 as Latin-1, which loses curly quotes and the euro sign.
  return decoder.decode(bytes, { stream: true }) + decoder.decode();
}

/** What to add to a result whose encoding was guessed. Empty if it was not. */
export function guessNote(guess: string | undefined, separator = " "): string {
  return guess ? `${separator}[Encoding guessed: ${guess}]` : "";
}

/** `bytes` may be only the start of a file. Undefined means binary. */
export function detectEncoding(bytes: Uint8Array): Omit<Decoded, "text"> | undefined {
  const start = asBuffer(bytes).toString("hex", 0, 3);
  if (start === "efbbbf") return { encoding: "utf-8", bomLength: 3 };
  const utf16 = start.startsWith("fffe") ? "utf-16le" : start.startsWith("feff") && "utf-16be";
  if (utf16) return isText(bytes, utf16) ? { encoding: utf16, bomLength: 2 } : undefined;
  const encoding = encodingWithoutBom(asBuffer(bytes));
  return encoding ? { encoding, bomLength: 0, guess: encoding === "utf-8" ? undefined : encoding } : undefined;
}

/** Binary files and UTF-8 are recognised here, because jschardet takes 120 ms to load and rejects damaged UTF-8. */
function encodingWithoutBom(bytes: Buffer): string | undefined {
  if (bytes.includes(0)) return guessUtf16(bytes) ?? (hasOnlyStrayZeros(bytes) ? "utf-8" : undefined);
  if (isUtf8(bytes)) return "utf-8";
  if (!isText(bytes, "utf-8")) return undefined;
  return isDamagedUtf8(bytes) ? "utf-8" : guessLegacy(bytes);
}

function guessLegacy(bytes: Buffer): string {
  const first = bytes.findIndex((byte) => byte > 0x7f);
  // jschardet gets only the words that are not ASCII. Given whole source files, it takes a Chinese comment for Western.
  const words = bytes.toString("latin1", Math.max(0, first - 20), first + 8 * SAMPLE_BYTES).split(/[^0-9@-\xff]+/);
  const sample = words.filter((word) => /[\x80-\xff]/.test(word)).join(" ");
  // Non-ASCII characters that never stand side by side are Western accents. jschardet would read "café" as Cyrillic.
  if (!/[\x80-\xff]{2}|[\x80-\xbf][@-~][\x80-\xff]/.test(sample)) return "windows-1252";
  // `require` is lazy and synchronous. package.json maps the name to a bundled copy, a sixth of the package's size.
  const { chardet }: typeof Jschardet = createRequire(import.meta.url)("#jschardet");
  const options = { includeEncodings: [...LEGACY_ENCODINGS.keys()], compatNames: false };
  return LEGACY_ENCODINGS.get(chardet.detect(Buffer.from(sample, "latin1"), options).encoding ?? "") ?? "windows-1252";
}

/** In UTF-16, spaces, digits and line ends have a zero byte: at odd offsets if little-endian, else at even ones. */
function guessUtf16(bytes: Buffer): string | undefined {
  const sample = bytes.subarray(0, SAMPLE_BYTES);
  let [even, odd] = [0, 0];
  for (let at = sample.indexOf(0); at >= 0; at = sample.indexOf(0, at + 1)) at % 2 ? odd++ : even++;
  const [most, least] = [Math.max(even, odd), Math.min(even, odd)];
  if (bytes.length % 2 || most < 2 || most <= least * 2) return undefined;
  const encoding = odd > even ? "utf-16le" : "utf-16be";
  const text = decodeAs(sample, encoding).slice(0, -1);
  const plausible = most * 4 >= sample.length || (text.includes("\n") && !/[\ufffd\p{Co}\p{Cn}]/u.test(text));
  return plausible && isText(sample, encoding) ? encoding : undefined;
}

/** Source code and exports sometimes hold a NUL as a separator, and are still text. */
function hasOnlyStrayZeros(bytes: Buffer): boolean {
  let allowed = 1 + Math.floor(bytes.length / 1000);
  for (let at = bytes.indexOf(0); at >= 0; at = bytes.indexOf(0, at + 1)) if (allowed-- === 0) return false;
  return bytes.length >= 40 && isUtf8(bytes);
}

function isText(bytes: Uint8Array, encoding: string): boolean {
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
