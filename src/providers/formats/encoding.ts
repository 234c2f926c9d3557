import type { Fields } from "../../parse/fields.ts";
import { memoize } from "../../text/memoize.ts";

// Each request mostly repeats the previous one, so each message is encoded once and a body is joined from the bytes.

/** JSON text in pieces. */
export type Json = string | Buffer | readonly Json[];

const COMMA = Buffer.from(",");

/** `JSON.stringify`, but a lone surrogate, which APIs refuse, becomes U+FFFD. */
export function toJson(value: unknown): string {
  const json = JSON.stringify(value);
  if (!json.includes("\\ud")) return json;
  return json.replace(/\\(?:\\|ud[89a-f][0-9a-f]{2})/g, (found) => (found.length === 2 ? found : "\ufffd"));
}

/** An object with the members of `plain`, then those of `encoded`, which are JSON already. Undefined is left out. */
export function objectJson(plain: Fields, encoded: Record<string, Json | undefined>): Json {
  const opening = toJson(plain).slice(0, -1);
  const pieces: Json[] = [opening];
  for (const [key, value] of Object.entries(encoded)) {
    if (value !== undefined) pieces.push(`${opening.length > 1 || pieces.length > 1 ? "," : ""}"${key}":`, value);
  }
  return [pieces, "}"];
}

export function arrayJson(items: readonly Json[]): Json {
  const pieces: Json[] = [];
  for (const item of items) pieces.push(pieces.length ? COMMA : "[", item);
  return pieces.length ? [pieces, "]"] : "[]";
}

/** The items of an array without its brackets, to be joined with others. */
export function itemsJson(items: readonly Fields[]): string {
  return toJson(items).slice(1, -1);
}

export function bytesOf(json: Json): Buffer {
  const buffers: Buffer[] = [];
  function add(piece: Json): void {
    if (typeof piece === "string") buffers.push(Buffer.from(piece));
    else if (piece instanceof Uint8Array) buffers.push(piece);
    else piece.forEach(add);
  }
  add(json);
  return Buffer.concat(buffers);
}

export function encodedOnce<Key extends object>(encode: (key: Key) => string): (key: Key) => Json {
  return memoize((key) => Buffer.from(encode(key)));
}
