import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { imageProblem, imageSize } from "../../context/tokens/images.ts";
import { decode, detectEncoding, guessNote } from "../../host/text/encoding.ts";
import { UsageError } from "../../parse/parse.ts";
import { statOf } from "../../sources/paths.ts";
import type { InputBlock } from "./input.ts";

export const MOST_ATTACHED_BYTES = 16 * 1024 * 1024;

/** Bytes that the user gave beside a prompt, as an image or as text in any encoding. */
export function attachment(bytes: Uint8Array, source: string): InputBlock {
  const image = imageSize(bytes);
  const problem = image && imageProblem(bytes);
  if (problem) throw new UsageError(`${source} cannot be sent: ${problem}`);
  if (image) return { type: "image", mimeType: image.mimeType, data: Buffer.from(bytes).toString("base64") };
  return { type: "attachment", source, text: textIn(bytes, source) + guessNote(detectEncoding(bytes)?.guess, "\n") };
}

export function textIn(bytes: Uint8Array, source: string): string {
  const decoded = decode(bytes);
  if (!decoded) throw new UsageError(`${source} is neither text nor an image, so it cannot be sent`);
  return decoded.text;
}

/** The file that the user named with `@`, or undefined if there is none. */
export function attachedFile(folder: string, name: string): InputBlock | undefined {
  const path = resolve(folder, name);
  // Any word may follow an `@`, even one that the system refuses as a file name.
  const stats = statOf(path);
  if (!stats?.isFile()) return undefined;
  if (stats.size > MOST_ATTACHED_BYTES)
    throw new UsageError(`${name} is over 16 MB. Name it without the @, and the model will read what it needs`);
  return attachment(readFileSync(path), name);
}
