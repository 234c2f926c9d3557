import { createHash } from "node:crypto";
import { PhotonImage } from "@silvia-odwyer/photon-node";
import { expect, test } from "vitest";
import { submit } from "../../../src/app/commands/submit.ts";
import { imageProblem, imageSize } from "../../../src/context/tokens/images.ts";
import { imagesOf } from "../../../src/model/messages.ts";
import { startAgent } from "../../support/agent.ts";
import { toolbox } from "../toolbox.ts";

/** Black, with its left half white. */
function wide() {
  const pixels = Buffer.alloc(9000 * 90 * 4, Buffer.from([0, 0, 0, 255]));
  for (let row = 0; row < 90; row++) pixels.fill(255, row * 36_000, row * 36_000 + 18_000);
  return new PhotonImage(pixels, 9000, 90);
}

async function read(bytes) {
  const { text, content } = await (await toolbox({ a: bytes })).call("read", { path: "a" });
  return { text, bytes: Buffer.from(content[1].data, "base64") };
}

test("an image that is too wide is resized, with a note", async () => {
  const { text, bytes } = await read(wide().get_bytes());
  expect(text).toBe("[An image of 9,000 by 90 pixels, resized to 2,000 by 20 to fit]");
  expect(imageSize(bytes)).toEqual({ mimeType: "image/png", width: 2000, height: 20 });
});

test("one that is too heavy is compressed", async () => {
  const noise = createHash("shake256", { outputLength: 1200 * 1200 * 4 }).digest();
  const { text, bytes } = await read(new PhotonImage(noise, 1200, 1200).get_bytes());
  expect([text, imageProblem(bytes)]).toEqual(["[An image of 1,200 by 1,200 pixels, compressed to fit]", undefined]);
});

test.each([
  [6, "top"],
  [8, "bottom"],
])("a photo with the orientation %d has its left side at the %s", async (orientation, side) => {
  const jpeg = Buffer.from(wide().get_bytes_jpeg(80));
  const exif = `ffe10022457869660000 4d4d002a00000008 0001 011200030000000100 0${orientation}0000 00000000`.replaceAll(
    " ",
    "",
  );
  const { bytes } = await read(Buffer.concat([jpeg.subarray(0, 2), Buffer.from(exif, "hex"), jpeg.subarray(2)]));
  expect(imageSize(bytes)).toEqual({ mimeType: "image/jpeg", width: 20, height: 2000 });
  expect(PhotonImage.new_from_byteslice(bytes).get_raw_pixels()[(100 * 20 + 10) * 4] > 128 ? "top" : "bottom").toBe(
    side,
  );
});

test("an attached image is resized too, from a program or from a typed line", async () => {
  const bytes = Buffer.from(wide().get_bytes());
  const { session, last } = await startAgent({ "wide.png": bytes });
  await session.send([{ type: "image", mimeType: "image/png", data: bytes.toString("base64") }]);
  const [image] = last().messages.flatMap(({ content }) => imagesOf(content));
  expect(imageSize(Buffer.from(image.data, "base64")).width).toBe(2000);
  expect(JSON.stringify(last().messages)).toContain("resized to 2,000 by 20");
  const { send } = await submit(session, "See @wide.png", { commands: false, mentionsIn: "@wide.png" });
  expect(send.input).toMatchObject([{ type: "text" }, image, { type: "attachment", source: "image 1" }]);
});
