import fc from "fast-check";
import { expect, test } from "vitest";
import { imageProblem, imageSize, imageTokens } from "../../../src/context/tokens/images.ts";
import { pngHeader } from "../../support/images.ts";

const bytes = (...parts: (string | number[])[]) =>
  Buffer.concat(parts.map((part) => (typeof part === "string" ? Buffer.from(part, "latin1") : Buffer.from(part))));
const big = (value: number) => [value >> 8, value & 0xff];
const little = (value: number) => big(value).reverse();
const png = (width: number, height: number, padding = 0) => pngHeader(width, height, 24 + padding);
const webp = (chunk: string, ...body: (string | number[])[]) => bytes(`RIFF\0\0\0\0WEBP${chunk}\0\0\0\0`, ...body);
const tokens = (image: Buffer) => imageTokens({ type: "image", mimeType: "image/png", data: image.toString("base64") });

const OTHER_FORMAT = bytes("icns\0\0\0\x10ic07\0\0\0\0");
const APPLE_PNG = bytes("\x89PNG\r\n\x1a\n\0\0\0\x04CgBI\0\0\0\0\0\0\0\0", [...png(10, 10).subarray(8)]);

const IMAGES: [string, Buffer][] = [
  ["image/png", png(1000, 750)],
  ["image/gif", bytes("GIF89a", little(1000), little(750))],
  [
    "image/jpeg",
    bytes(
      "\xff\xd8\xff\xe1",
      big(40_002),
      "\xc0".repeat(40_000),
      "\xff\xc4\0\x02\xff\xc2\0\x11\x08",
      big(750),
      big(1000),
    ),
  ],
  ["image/webp", webp("VP8 ", "\0\0\0\x9d\x01\x2a", little(1000), little(750))],
  ["image/webp", webp("VP8L", "\x2f", little((999 | (749 << 14)) & 0xffff), little(749 >> 2))],
  ["image/webp", webp("VP8X", "\0\0\0\0", little(999), "\0", little(749), "\0")],
];

test.each(IMAGES)("%s is measured from its header, in bytes and in base64", (mimeType, image) => {
  expect(imageSize(image)).toEqual({ mimeType, width: 1000, height: 750 });
  expect(tokens(image)).toBe(1000);
  expect(imageSize(image.subarray(0, -1))).toBeUndefined();
});

test("an image of 3 MB costs what its dimensions do, and a huge one what it is shrunk to", () => {
  expect(tokens(png(1000, 750, 3e6))).toBe(1000);
  expect(tokens(png(8000, 4000))).toBe(tokens(png(1568, 784)));
});

test("what a provider would refuse is named", () => {
  expect(imageProblem(png(8000, 8000))).toBeUndefined();
  expect(imageProblem(png(10, 8001))).toContain("8,001");
  expect(imageProblem(png(10, 10, 6 * 2 ** 20 - 24))).toContain("6.0 MB");
  for (const content of [bytes(""), bytes("<svg/>"), png(0, 10), OTHER_FORMAT, APPLE_PNG])
    expect(imageProblem(content)).toContain("not a PNG");
});

test("a damaged header still gives a cost", () => {
  fc.assert(
    fc.property(fc.constantFrom(...IMAGES), fc.nat(30), fc.uint8Array(), ([, image], length, rest) => {
      expect(tokens(Buffer.concat([image.subarray(0, length), rest]))).toBeGreaterThan(0);
    }),
  );
});
