import { Validator } from "@cfworker/json-schema";
import fc from "fast-check";
import { expect, test } from "vitest";
import { chatHistory } from "../../src/providers/embedded/chat-history.ts";
import { encodeTensor } from "../../src/providers/embedded/convert.ts";
import { grammarSchema, withoutPlaceholders } from "../../src/providers/embedded/grammar.ts";
import { HELLO } from "../catalogue/setting.ts";

/** Every value that the runtime's grammar for this schema could produce. */
function producible(schema): fc.Arbitrary<unknown> {
  if (schema.oneOf) return fc.oneof(...schema.oneOf.map(producible));
  if (schema.enum) return fc.constantFrom(...schema.enum);
  if (schema.type === "array") return fc.array(producible(schema.items), { minLength: schema.minItems, maxLength: 2 });
  if (schema.type !== "object")
    return { string: fc.string(), integer: fc.integer(), boolean: fc.boolean(), null: fc.constant(null) }[schema.type];
  return fc.record(
    Object.fromEntries(Object.entries(schema.properties ?? {}).map(([name, part]) => [name, producible(part)])),
  );
}

const { object: toolSchema } = fc.letrec((tie) => ({
  any: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom(
      { type: "string" },
      { type: "integer" },
      { type: ["boolean", "null"] },
      { enum: ["a", "b"] },
      { const: 1 },
    ),
    fc.record({ type: fc.constant("array"), items: tie("any"), minItems: fc.constantFrom(0, 1) }),
    tie("object"),
  ),
  object: fc
    .dictionary(fc.constantFrom("a", "b", "c"), tie("any"))
    .chain((properties) =>
      fc
        .subarray(Object.keys(properties))
        .map((required) => ({ type: "object", properties, required, additionalProperties: false })),
    ),
}));

test("whatever the grammar lets through fits the tool's own schema", () => {
  const calls = toolSchema.chain((schema) => fc.tuple(fc.constant(schema), producible(grammarSchema(schema))));
  fc.assert(
    fc.property(calls, ([schema, value]) => {
      expect(new Validator(structuredClone(schema)).validate(withoutPlaceholders(value, schema)).errors).toEqual([]);
    }),
  );
});

test("the grammar lets a call stop after any argument, or give any one optional argument", () => {
  const text = { type: "string" };
  const schema = { type: "object", properties: { a: text, b: text, c: text, path: text }, required: ["path"] };
  const forms = grammarSchema(schema).oneOf.map(({ properties }) => Object.keys(properties).join(" "));
  expect(forms.sort()).toEqual(["path", "path a", "path a b", "path a b c", "path b", "path c"]);
});

test("a run of calls and results is one turn of the model's, which the next reply continues", () => {
  const call = (id: string) => ({ type: "toolCall", id, name: "read", arguments: { path: id } });
  const result = (id: string) => ({
    role: "toolResult",
    toolCallId: id,
    content: [{ type: "text", text: `text of ${id}` }],
  });
  const rounds = [
    { role: "assistant", content: [call("a"), call("b")] },
    result("a"),
    result("b"),
    { role: "assistant", content: [call("c")] },
    result("c"),
  ];
  const history = chatHistory({
    ...HELLO,
    messages: [...HELLO.messages, ...HELLO.messages, ...rounds] as never,
    prefill: "{",
  });
  const shown = (id: string, startsNewChunk: boolean) => ({
    params: { path: id },
    result: `text of ${id}`,
    startsNewChunk,
  });
  expect(history).toMatchObject([
    { type: "system", text: "Be brief." },
    { type: "user", text: "Hello\n\nHello" },
    { type: "model", response: [shown("a", true), shown("b", false), shown("c", true), "{"] },
  ]);
});

function bfloat16(values: number[]) {
  return Uint16Array.from(new Uint32Array(Float32Array.from(values).buffer), (bits) => bits >>> 16);
}

function dequantized(encoded: Buffer, count: number) {
  return Array.from({ length: count }, (_, index) => {
    const at = Math.floor(index / 32) * 34;
    const bits = encoded.readUInt16LE(at);
    const scale = bits < 1024 ? bits * 2 ** -24 : (1 + (bits % 1024) / 1024) * 2 ** ((bits >> 10) - 15);
    return scale * encoded.readInt8(at + 2 + (index % 32));
  });
}

test("a converted weight is within a hundredth of its block's largest", () => {
  const block = fc.array(fc.integer({ min: -127, max: 127 }), { minLength: 32, maxLength: 32 });
  fc.assert(
    fc.property(block, fc.integer({ min: -10, max: 2 }), (whole, exponent) => {
      const values = whole.map((value) => value * 2 ** exponent);
      const back = dequantized(encodeTensor({ name: "output.weight", shape: [1, 32] }, bfloat16(values), 4), 32);
      const error = Math.max(...values.map((value, index) => Math.abs(value - (back[index] ?? 0))));
      expect(error).toBeLessThanOrEqual(Math.max(...values.map(Math.abs)) / 100);
    }),
  );
});

test("conversion puts each head's rotary pairs side by side", () => {
  const rows = bfloat16(Array.from({ length: 8 * 32 }, (_, index) => Math.floor(index / 32)));
  const back = dequantized(encodeTensor({ name: "blk.0.attn_q.weight", shape: [8, 32] }, rows, 4), 8 * 32);
  expect(back.filter((_, index) => index % 32 === 0).map(Math.round)).toEqual([0, 2, 1, 3, 4, 6, 5, 7]);
});
