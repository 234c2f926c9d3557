import { imageProblem, imageSize } from "../../context/tokens/images.ts";
import { asBuffer } from "../../host/text/encoding.ts";
import { type Content, type ImageBlock, textContent } from "../../model/messages.ts";
import { grouped, messageOf } from "../../text/strings.ts";
import type { ResizeJob } from "./image-worker.ts";

/** The most that the strictest provider takes when a request holds many images. */
const RESIZED_SIDE = 2000;

/** `size` is words such as `9,000 by 600 pixels, resized to 2,000 by 133`. */
type FittedImage = { image: ImageBlock; size: string; isResized: boolean };

/**
 * An image as every provider takes it: resized if it is too large, since in the history it would fail every later
 * request. Undefined for other bytes. If resizing fails, the error's message is a clause: "it is …".
 */
export async function fittedImage(bytes: Uint8Array, signal?: AbortSignal): Promise<FittedImage | undefined> {
  const original = imageSize(bytes);
  if (!original) return undefined;
  const { mimeType, width, height, orientation = 1 } = original;
  const size = `${grouped(width)} by ${grouped(height)} pixels`;
  const problem = imageProblem(bytes);
  if (!problem) return { image: imageBlock(bytes, mimeType), size, isResized: false };

  const scale = Math.min(1, RESIZED_SIDE / Math.max(width, height));
  const scaled = (side: number): number => Math.max(1, Math.round(side * scale));
  const job: ResizeJob = {
    bytes,
    width: scaled(width),
    height: scaled(height),
    orientation,
    isPhoto: mimeType === "image/jpeg",
  };
  const { runWorker } = await import("../../host/process/worker.ts");
  const smaller = await runWorker<Uint8Array>("image", job, signal).catch(() => signal?.throwIfAborted());
  const result = smaller ? imageSize(smaller) : undefined;
  if (!smaller || !result) throw new Error(`it is damaged or too large to resize, and ${problem}`);
  const change = scale < 1 ? `resized to ${grouped(result.width)} by ${grouped(result.height)}` : "compressed";
  return { image: imageBlock(smaller, result.mimeType), size: `${size}, ${change} to fit`, isResized: true };
}

function imageBlock(bytes: Uint8Array, mimeType: string): ImageBlock {
  return { type: "image", data: asBuffer(bytes).toString("base64"), mimeType };
}

/** An image as a tool's result. Undefined for other bytes. */
export async function imageContent(bytes: Uint8Array, signal: AbortSignal): Promise<Content | undefined> {
  const fitted = await fittedImage(bytes, signal).catch((error) => {
    signal.throwIfAborted();
    throw new Error(`This image cannot be shown: ${messageOf(error)}.`);
  });
  return fitted && [...textContent(`[An image of ${fitted.size}]`), fitted.image];
}
