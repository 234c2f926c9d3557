import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { imageSize } from "../../context/tokens/images.ts";
import { spelledOnDisk } from "../../host/look-alike-path.ts";
import { decode, detectEncoding, guessNote } from "../../host/text/encoding.ts";
import { UsageError } from "../../parse/parse.ts";
import { statOf } from "../../sources/paths.ts";
import { messageOf } from "../../text/strings.ts";
import { fittedImage } from "../../tools/read/image.ts";
import type { InputBlock } from "./input.ts";

export const MOST_ATTACHED_BYTES = 16 * 1024 * 1024;
const MOST_IMAGE_BYTES = 100 * 1024 * 1024;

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

/** The file that the user named with `@`, or undefined if there is none. */
export function attachedFile(folder: string, name: string): InputBlock | undefined {
  const path = spelledOnDisk(resolve(folder, name));
  // Any word may follow an `@`, even one that the system refuses as a file name.
  const stats = statOf(path);
  if (!stats?.isFile()) return undefined;
  const most = /\.(?:png|jpe?g|gif|webp)$/i.test(path) ? MOST_IMAGE_BYTES : MOST_ATTACHED_BYTES;
  if (stats.size > most)
    throw new UsageError(
      `${name} is over ${most / 2 ** 20} MB. Name it without the @, and the model will read what it needs`,
    );
  return attachment(readFileSync(path), name);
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
