import { GIF } from "image-size/types/gif";
import { JPG } from "image-size/types/jpg";
import { PNG } from "image-size/types/png";
import { View } from "image-size/types/view";
import { WEBP } from "image-size/types/webp";
import type { ImageBlock } from "../../model/messages.ts";
import { grouped } from "../../text/strings.ts";

type ImageSize = { mimeType: string; width: number; height: number; orientation?: number };

// The strictest provider's limits. An image past them would fail every later request of its session.
const MAX_SIDE = 8000;
const MAX_BYTES = 5 * 1024 * 1024;

// Providers shrink an image to about this side, and then charge by its area.
const BILLED_SIDE = 1568;
const PIXELS_PER_TOKEN = 750;
const MIN_TOKENS = 85;
const UNKNOWN_SIZE_TOKENS = 1600;

/** Only the formats that providers take, so that no other parser of the library is bundled or sees a user's bytes. */
const FORMATS = Object.entries({ "image/png": PNG, "image/jpeg": JPG, "image/gif": GIF, "image/webp": WEBP });

/** The format and dimensions of an image, judged by its content. Undefined for other bytes or a damaged header. */
export function imageSize(bytes: Uint8Array): ImageSize | undefined {
  const view = View.from(bytes);
  try {
    const [mimeType, format] = FORMATS.find(([, { validate }]) => validate(view)) ?? [];
    // The library also reads Apple's CgBI variant of PNG, which standard decoders refuse.
    if (!mimeType || !format || view.is(12, "CgBI")) return undefined;
    const { width, height, orientation } = format.calculate(view);
    return width > 0 && height > 0 ? { mimeType, width, height, ...(orientation && { orientation }) } : undefined;
  } catch {
    return undefined;
  }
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

export function imageTokens(image: ImageBlock): number {
  const size = sizeOfBase64(image.data);
  if (!size) return UNKNOWN_SIZE_TOKENS;
  const scale = Math.min(1, BILLED_SIDE / Math.max(size.width, size.height));
  return Math.max(MIN_TOKENS, Math.ceil((size.width * size.height * scale * scale) / PIXELS_PER_TOKEN));
}

/** Resuming a session counts every image in it, so only as much is decoded as the header needs. */
function sizeOfBase64(data: string): ImageSize | undefined {
  for (let length = 1024; ; length *= 8) {
    const size = imageSize(Buffer.from(data.slice(0, length), "base64"));
    if (size || length >= data.length) return size;
  }
}
