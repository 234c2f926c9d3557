import { parentPort, workerData } from "node:worker_threads";
import { fliph, PhotonImage, resize, rotate, SamplingFilter } from "@silvia-odwyer/photon-node";

/** `orientation` is a photo's EXIF tag, from 1 to 8. The result has no tags, so its pixels are turned upright. */
export type ResizeJob = { bytes: Uint8Array; width: number; height: number; orientation: number; isPhoto: boolean };

/** Providers count an image's size in base64, which is a third larger. */
const PNG_BYTES = 3 * 1024 * 1024;
const JPEG_QUALITY = 85;
/** By orientation: the degrees to turn clockwise, and whether to mirror after that. */
const UPRIGHT: Record<number, [number, boolean]> = {
  2: [0, true],
  3: [180, false],
  4: [180, true],
  5: [90, true],
  6: [90, false],
  7: [270, true],
  8: [270, false],
};

function resized({ bytes, width, height, orientation, isPhoto }: ResizeJob): Uint8Array {
  const [degrees, mirrored] = UPRIGHT[orientation] ?? [0, false];
  const small = resize(PhotonImage.new_from_byteslice(bytes), width, height, SamplingFilter.Triangle);
  const image = degrees ? rotate(small, degrees) : small;
  if (mirrored) fliph(image);
  const png = isPhoto ? undefined : image.get_bytes();
  return png && png.length <= PNG_BYTES ? png : image.get_bytes_jpeg(JPEG_QUALITY);
}

parentPort?.postMessage(resized(workerData));
