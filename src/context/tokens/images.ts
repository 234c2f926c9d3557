import type { ImageBlock } from "../../model/messages.ts";
import { grouped } from "../../text/strings.ts";

export type ImageSize = { mimeType: string; width: number; height: number };

// The strictest provider's limits. An image past them would fail every later request of its session.
const MAX_SIDE = 8000;
const MAX_BYTES = 5 * 1024 * 1024;

// Providers shrink an image to about this side, and then charge by its area.
const BILLED_SIDE = 1568;
const PIXELS_PER_TOKEN = 750;
const LEAST_TOKENS = 85;
const UNKNOWN_SIZE_TOKENS = 1600;

/** The byte at an index. It is NaN past the end, and so is every number read from there. */
type Bytes = (index: number) => number;

/** The format and dimensions of a PNG, JPEG, GIF or WebP, by its content and never by its name. */
export function imageSize(bytes: Uint8Array): ImageSize | undefined {
  return measure((index) => bytes[index] ?? Number.NaN);
}

/** Why a model cannot be sent these bytes as an image, as a clause: "it is …". */
export function imageProblem(bytes: Uint8Array): string | undefined {
  const size = imageSize(bytes);
  if (!size) return "it is not a PNG, JPEG, GIF or WebP image";
  if (Math.max(size.width, size.height) > MAX_SIDE) {
    return `it is ${grouped(size.width)} by ${grouped(size.height)} pixels, and models take at most ${grouped(MAX_SIDE)} a side; scale it down or crop it`;
  }
  if (bytes.length > MAX_BYTES) {
    return `it is ${(Math.ceil(bytes.length / 104_857.6) / 10).toFixed(1)} MB, and models take at most 5 MB; scale it down or save it as a JPEG`;
  }
  return undefined;
}

/** What an image costs, by its dimensions and never by its bytes. */
export function imageTokens(image: ImageBlock): number {
  const size = measure((index) => base64Byte(image.data, index));
  if (!size) return UNKNOWN_SIZE_TOKENS;
  const scale = Math.min(1, BILLED_SIDE / Math.max(size.width, size.height));
  return Math.max(LEAST_TOKENS, Math.ceil((size.width * size.height * scale * scale) / PIXELS_PER_TOKEN));
}

const BASE64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

function base64Byte(data: string, index: number): number {
  const at = Math.floor((index * 4) / 3);
  const high = BASE64.indexOf(data[at] ?? "=");
  const low = BASE64.indexOf(data[at + 1] ?? "=");
  if (high < 0 || low < 0) return Number.NaN;
  return (((high << 6) | low) >> (4 - 2 * (index % 3))) & 0xff;
}

function measure(bytes: Bytes): ImageSize | undefined {
  const size = png(bytes) ?? jpeg(bytes) ?? gif(bytes) ?? webp(bytes);
  return size && size.width > 0 && size.height > 0 ? size : undefined;
}

function png(bytes: Bytes): ImageSize | undefined {
  if (!holds(bytes, 0, "\x89PNG\r\n\x1a\n") || !holds(bytes, 12, "IHDR")) return undefined;
  return { mimeType: "image/png", width: bigEndian(bytes, 16, 4), height: bigEndian(bytes, 20, 4) };
}

function gif(bytes: Bytes): ImageSize | undefined {
  if (!holds(bytes, 0, "GIF87a") && !holds(bytes, 0, "GIF89a")) return undefined;
  return { mimeType: "image/gif", width: littleEndian(bytes, 6, 2), height: littleEndian(bytes, 8, 2) };
}

/** Markers in the range of the frame headers that stand for tables instead. */
const JPEG_TABLES = [0xc4, 0xc8, 0xcc];

function jpeg(bytes: Bytes): ImageSize | undefined {
  if (!holds(bytes, 0, "\xff\xd8")) return undefined;
  for (let at = 2; bytes(at) === 0xff; ) {
    const marker = bytes(at + 1);
    if (marker >= 0xc0 && marker <= 0xcf && !JPEG_TABLES.includes(marker)) {
      return { mimeType: "image/jpeg", width: bigEndian(bytes, at + 7, 2), height: bigEndian(bytes, at + 5, 2) };
    }
    at += marker === 0xff ? 1 : 2 + bigEndian(bytes, at + 2, 2);
  }
  return undefined;
}

function webp(bytes: Bytes): ImageSize | undefined {
  if (!holds(bytes, 0, "RIFF") || !holds(bytes, 8, "WEBP")) return undefined;
  const mimeType = "image/webp";
  const fourteenBits = 2 ** 14;
  if (holds(bytes, 12, "VP8X")) {
    return { mimeType, width: littleEndian(bytes, 24, 3) + 1, height: littleEndian(bytes, 27, 3) + 1 };
  }
  if (holds(bytes, 12, "VP8L")) {
    const bits = littleEndian(bytes, 21, 4);
    return { mimeType, width: (bits % fourteenBits) + 1, height: (Math.floor(bits / fourteenBits) % fourteenBits) + 1 };
  }
  if (!holds(bytes, 12, "VP8 ")) return undefined;
  return {
    mimeType,
    width: littleEndian(bytes, 26, 2) % fourteenBits,
    height: littleEndian(bytes, 28, 2) % fourteenBits,
  };
}

function holds(bytes: Bytes, at: number, signature: string): boolean {
  return [...signature].every((character, index) => bytes(at + index) === character.charCodeAt(0));
}

function bigEndian(bytes: Bytes, at: number, length: number): number {
  let value = 0;
  for (let index = 0; index < length; index++) value = value * 256 + bytes(at + index);
  return value;
}

function littleEndian(bytes: Bytes, at: number, length: number): number {
  return bigEndian((index) => bytes(at + length - 1 - index), 0, length);
}
