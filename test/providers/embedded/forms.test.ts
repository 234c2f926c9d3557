import { Validator } from "@cfworker/json-schema";
import fc from "fast-check";
import { expect, test } from "vitest";
import { chatHistory } from "../../../src/providers/embedded/chat-history.ts";
import { grammarSchema, withoutPlaceholders } from "../../../src/providers/embedded/grammar.ts";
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
