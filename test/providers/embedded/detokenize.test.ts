import fc from "fast-check";
import { expect, test } from "vitest";
import { keepSpaces } from "../../../src/providers/embedded/detokenize.ts";

const range = (from: number, to: number) => Array.from({ length: to - from + 1 }, (_, n) => from + n);
/** GPT-2's first 256 tokens, in its order. */
const VISIBLE = [...range(33, 126), ...range(161, 172), ...range(174, 255)];
const BYTES = [...VISIBLE, ...range(0, 255).filter((byte) => !VISIBLE.includes(byte))];
const END = 256;

/** Stands in for the runtime, with a token for each byte and one that is special. */
function modelOf(tidy: (text: string) => string) {
  const tokens = [...[...VISIBLE, ...range(256, 323)].map((code) => String.fromCharCode(code)), "<end>"];
  const detokenize = (ids: number[], special = false) =>
    ids[0] === END ? (special ? "<end>" : "") : tidy(Buffer.from(ids.map((id) => BYTES[id])).toString());
  const ggml = { model: "gpt2", tokens, token_type: tokens.map((_, id) => (id === END ? 3 : 1)) };
  const tokenize = (text: string) => [...Buffer.from(text)].map((byte) => BYTES.indexOf(byte));
  const tokenizer = Object.freeze(Object.assign(tokenize, { detokenize }));
  return { fileInfo: { metadata: { tokenizer: { ggml } } }, tokenize, detokenize, tokenizer };
}

test("any text comes back exactly from a runtime that tidies spaces, with special tokens only if asked", () => {
  const model = modelOf((text) => text.replace(/ ([.,?!])/g, "$1"));
  keepSpaces(model);
  fc.assert(
    fc.property(fc.string({ unit: "binary" }), (more) => {
      const text = `ls ./src; a != b ? c : d\n${more}`;
      const tokens = [...model.tokenizer(text), END];
      expect([model.detokenize(tokens), model.tokenizer.detokenize(tokens, true)]).toEqual([text, `${text}<end>`]);
    }),
  );
});

test("a runtime that is exact is left alone", () => {
  const model = modelOf((text) => text);
  const { detokenize } = model;
  keepSpaces(model);
  expect(model.detokenize).toBe(detokenize);
});
