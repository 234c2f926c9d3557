import fc from "fast-check";
import { expect, test } from "vitest";
import { untaggedCallReader } from "../../../src/providers/embedded/untagged-call.ts";

function read(reply: string, size: number) {
  let text = "";
  const reader = untaggedCallReader(["read", "recall"], (more) => {
    text += more;
  });
  const characters = [...reply];
  for (let at = 0; at < characters.length; at += size) reader.add(characters.slice(at, at + size).join(""));
  const streamed = text;
  return { call: reader.end(), text, streamed };
}

const sizes = fc.integer({ min: 1, max: 9 });

test("a reply that starts as a call gives that call's arguments and no text, however it is cut", () => {
  fc.assert(
    fc.property(fc.dictionary(fc.string(), fc.jsonValue()), fc.string(), sizes, (args, after, size) => {
      const json = JSON.stringify(args);
      expect(read(`\n{"name": "recall", "arguments": ${json}}${after}`, size)).toMatchObject({
        call: { name: "recall", json, whole: true },
        text: "",
      });
    }),
  );
});

test("a call may be laid out on several lines", () => {
  const reply = JSON.stringify({ name: "read", arguments: { path: "a b" } }, null, 2);
  expect(JSON.parse(read(reply, 3).call.json)).toEqual({ path: "a b" });
});

test.each([
  '{"name": "harbour", "version": "1.0.0"}',
  '{"name": "read", "version": "1.0.0"}',
  '{"name": "deploy", "arguments": {}}',
  'For example: {"name": "read", "arguments": {}}',
])("%s stays text, and streams", (reply) => {
  for (const size of [1, 4, 100]) expect(read(reply, size)).toEqual({ call: undefined, text: reply, streamed: reply });
});

test("a reply that ends early loses nothing", () => {
  expect(read('{"name": "re', 3)).toMatchObject({ call: undefined, text: '{"name": "re' });
  expect(read('{"name": "read", "arguments": {"pa', 3).call).toEqual({ name: "read", json: '{"pa', whole: false });
});
