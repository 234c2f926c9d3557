import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { imageSize } from "../../context/tokens/images.ts";
import { spelledOnDisk } from "../../host/look-alike-path.ts";
import { shownPath, withSeparator } from "../../host/paths.ts";
import { decode, detectEncoding, guessNote } from "../../host/text/encoding.ts";
import { UsageError } from "../../parse/parse.ts";
import { statOf } from "../../sources/paths.ts";
import { grouped, messageOf } from "../../text/strings.ts";
import type { ToolHost } from "../../tools/host.ts";
import { countLines, linesBetween } from "../../tools/limits.ts";
import { fittedImage } from "../../tools/read/image.ts";
import { folderListing } from "../../tools/read/read.ts";
import type { InputBlock } from "./input.ts";

export const MOST_ATTACHED_BYTES = 16 * 1024 * 1024;
const MOST_IMAGE_BYTES = 100 * 1024 * 1024;
const MOST_LISTED = 500;
const IMAGE_NAME = /\.(?:png|jpe?g|gif|webp)$/i;
/** `#L10-20` is how Claude Code and GitHub write it. */
const LINE_RANGE = /^(.+)(?::|#L)(\d+)-L?(\d+)$/;

/** Bytes that the user gave beside a prompt, as an image or as text in any encoding. */
export function attachment(bytes: Uint8Array, source: string): InputBlock {
  const image = imageSize(bytes);
  if (image) return { type: "image", mimeType: image.mimeType, data: Buffer.from(bytes).toString("base64") };
  return { type: "attachment", source, text: textIn(bytes, source) + guessNote(detectEncoding(bytes)?.guess, "\n") };
}

export function textIn(bytes: Uint8Array, source: string): string {
  const decoded = decode(bytes);
  if (!decoded) throw new UsageError(`${source} is neither text nor an image, so it cannot be sent`);
  return decoded.text;
}

/** The file that the user named with `@`, or its lines if the name ends as in `a.ts:10-20`. Undefined if there is none. */
export function attachedFile(folder: string, name: string): InputBlock | undefined {
  const whole = bytesOf(folder, name);
  if (whole) return attachment(whole, name);
  const [, file, from, to] = LINE_RANGE.exec(name) ?? [];
  const bytes = file && bytesOf(folder, file);
  if (!bytes) return undefined;
  const text = textIn(bytes, file);
  const [first, count] = [Number(from), countLines(text)];
  const last = Math.min(Number(to), count);
  if (first < 1 || first > last)
    throw new UsageError(`${name} names no lines. Give a range from 1 to ${count}, with the lower number first`);
  const lines = linesBetween(text, first, last) + guessNote(detectEncoding(bytes)?.guess, "\n");
  return { type: "attachment", source: `${file}:${first}-${last}`, text: lines };
}

/** The file at an absolute path, if it is an image. */
export function attachedImage(path: string): InputBlock | undefined {
  const bytes = IMAGE_NAME.test(path) ? bytesOf(".", path) : undefined;
  return bytes && imageSize(bytes) && attachment(bytes, path);
}

/** The listing of a folder that the user named with `@` and a last slash. Undefined if there is none. */
export function attachedFolder(path: string, host: Pick<ToolHost, "places" | "ignores">): InputBlock | undefined {
  const folder = spelledOnDisk(resolve(host.places.workspace, path));
  if (!statOf(folder)?.isDirectory()) return undefined;
  const listing = folderListing(folder, host);
  const shown = linesBetween(listing, 1, 1 + MOST_LISTED);
  const cut = shown === listing ? "" : `[Only the first ${grouped(MOST_LISTED)} are listed]`;
  return { type: "attachment", source: withSeparator(shownPath(folder, host.places)), text: shown + cut };
}

function bytesOf(folder: string, name: string): Uint8Array | undefined {
  const path = spelledOnDisk(resolve(folder, name));
  // Any word may follow an `@`, even one that the system refuses as a file name.
  const stats = statOf(path);
  if (!stats?.isFile()) return undefined;
  const most = IMAGE_NAME.test(path) ? MOST_IMAGE_BYTES : MOST_ATTACHED_BYTES;
  if (stats.size > most)
    throw new UsageError(
      `${name} is over ${most / 2 ** 20} MB. Name it without the @, and the model will read what it needs`,
    );
  return readFileSync(path);
}

/** Resizes each image that is too large for a model, and adds a note that says so. */
export async function withFittedImages(blocks: readonly InputBlock[]): Promise<InputBlock[]> {
  const result = [...blocks];
  for (const [number, block] of blocks.filter((each) => each.type === "image").entries()) {
    const fitted = await fittedImage(Buffer.from(block.data, "base64")).catch((error) => {
      throw new UsageError(`An image in the prompt cannot be sent: ${messageOf(error)}`);
    });
    if (!fitted?.isResized) continue;
    result[result.indexOf(block)] = fitted.image;
    result.push({ type: "attachment", source: `image ${number + 1}`, text: `An image of ${fitted.size}` });
  }
  return result;
}
