import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import * as z from "zod";
import * as mini from "zod/mini";
import { compileOutput, readExamples, readSchemaFile } from "../../../src/app/prompt/structured.ts";
import { ANSWER } from "../../../src/context/wording.ts";
import { UsageError } from "../../../src/parse/parse.ts";
import { scratch } from "../../support/scratch.ts";

const person = Object.freeze({
  type: "object",
  properties: {
    name: { type: "string" },
    age: { type: "integer", minimum: 0 },
    tags: { type: "array", items: { $ref: "#/$defs/tag" } },
  },
  required: ["name"],
  additionalProperties: false,
  $defs: { tag: { enum: ["a", "b"] } },
});
const saved = (name, content) => join(scratch({ [name]: content }), name);

test.each([
  '{"name":"}"}',
  'Sure!\n```json\n{"name":"}"}\n```\nAnything else?',
  'Sure!\r\n```JSON\r\n{"name":"}"}\r\n```',
  '```json\n{"name":"}"}',
  '```json {"name":"}"}```',
  'As "noted [1] and in {braces}, see [this: {"name":"}"} :-}',
  'Draft:\n```json\n{"name":"x"}\n```\nFinal:\n```json\n{"name":"}"}\n```',
  '```js\nf({"name":"code"})\n```\n```json\n{"name":"}"}\n```',
])("the JSON is found in %j", async (reply) => {
  expect(await compileOutput(person).check(reply)).toEqual({ value: { name: "}" }, json: '{"name":"}"}' });
});

test("any object survives chatter and fences", async () => {
  const { check } = compileOutput({ type: "object" });
  const objects = fc.dictionary(fc.string(), fc.jsonValue({ maxDepth: 3 }));
  await fc.assert(
    fc.asyncProperty(objects, fc.lorem(), fc.constantFrom(" ", "\n```\n"), async (value, chatter, fence) => {
      const json = JSON.stringify(value, null, 1);
      expect(await check(chatter + fence + json + fence + chatter)).toMatchObject({ json });
    }),
  );
});

test.each([
  ["No.", "holds no JSON"],
  ['{"friend": {"name": "inner"}, "name": "cut o', "is not valid JSON"],
  ['{friend: {"name": "inner"}}', "is not valid JSON"],
  ["{}", "schema: name is missing"],
  ['{"name": 1}', /schema: name must be of type string, not number$/],
  ['{"name": "", "tags": ["a", "c"], "x y": 1}', /schema: tags.1 must be one of \["a","b"\]; x y is not allowed$/],
  ['{"name": "", "age": -1}', 'age breaks "minimum": -1 is less than 0'],
])("%j is refused with its reason", async (reply, reason) => {
  const checked = await compileOutput(person).check(reply);
  expect(checked.reason).toMatch(reason);
  expect(ANSWER.correction(checked.reason)).toContain(checked.reason);
});

test("a megabyte of brackets, quotes or fences is refused", async () => {
  for (const unit of ["[", '{"', "{ ", "[1]", "`", "```\n", "{a", " "]) {
    expect(await compileOutput(person).check(`{${unit.repeat(1e6 / unit.length)}`)).toHaveProperty("reason");
  }
  expect(await compileOutput({}).check("[".repeat(1e5) + "]".repeat(1e5))).toHaveProperty("reason");
});

test("the text of an answer keeps digits that a number cannot", async () => {
  expect((await compileOutput({ type: "integer" }).check("9007199254740993\n")).json).toBe("9007199254740993");
});

test.each([
  ["zod", z.object({ n: z.string().transform(Number) })],
  ["zod/mini", mini.object({ n: mini.pipe(mini.string(), mini.transform(Number)) })],
])("a %s schema is stated as JSON Schema, and gives its own output", async (_, schema) => {
  const output = compileOutput(schema);
  expect(output.jsonSchema).toEqual({ type: "object", properties: { n: { type: "string" } }, required: ["n"] });
  expect(ANSWER.schema(output.jsonSchema)).toContain(JSON.stringify(output.jsonSchema));
  expect((await output.check('{"n": "4"}')).value).toEqual({ n: 4 });
  expect((await output.check("{}")).reason).toContain("n: ");
});

test.each([
  [{ type: "strng" }, '#/type cannot be "strng". Did you mean string?'],
  [{ properties: { a: "string" } }, "#/properties/a must be a schema"],
  [{ required: "a" }, "#/required must be a list"],
  [{ items: { pattern: "(" } }, "#/items/pattern cannot be used"],
  [{ $ref: "#/$defs/absent" }, "points at nothing"],
  [{ $ref: "other.json" }, "is outside the schema"],
  [{ $ref: "#" }, "leads only back to itself"],
  [{ minimum: "1" }, "#/minimum must be a number"],
  [{ name: "string", age: "number" }, "none of its keys"],
  [z.object({ when: z.date() }), "Date"],
])("a broken schema is a usage error: %#", (schema, message) => {
  expect(() => compileOutput(schema)).toThrow(UsageError);
  expect(() => compileOutput(schema)).toThrow(message);
});

test.each([
  ["s.json", '\ufeff// mine\r\n{"type": "array",}'],
  ["s.json", Buffer.from('\ufeff{"type": "array"}', "utf16le")],
  ["s.YML", "type: array\n"],
  ["s.json", '{"name": "list", "strict": true, "schema": {"type": "array"}}'],
])("a schema is read from %s", async (name, content) => {
  expect(await readSchemaFile(saved(name, content))).toEqual({ type: "array" });
});

test.each([
  ["e.json", '[{"input": "hé", "output": {"n": 1}}, {"input": "</input>", "output": "b"}]'],
  ["e.json", '{"examples": [{"Input": "hé", "Output": {"n": 1}}, {"input": "</input>", "output": "b"},]}'],
  ["e.jsonl", '\ufeff{"input": "hé", "output": {"n": 1}}\r\n\r\n{"input": "</input>", "output": "b"}\r\n'],
  ["e.txt", '{"input": "hé", "output": {"n": 1}}\n{"input": "</input>", "output": "b"}'],
  ["e.yaml", "- input: |\n    hé\n  output: {n: 1}\n- input: </input>\n  output: b\n"],
])("examples in %s give the same text", async (name, content) => {
  const pair = (input, output) => `<example>\n<input>\n${input}\n</input>\n<output>\n${output}\n</output>\n</example>`;
  expect(await readExamples(saved(name, content))).toBe(
    ["Answer in the manner of these examples.", pair("hé", '{"n":1}'), pair("&lt;/input>", "b")].join("\n"),
  );
});

test.each([
  ["e.json", '[{"input": "a"}]', 'example 1 has no "output"'],
  ["e.jsonl", '{"input": 1, "output": 1}\n{oops', "e.jsonl:2: this is not valid JSON"],
  ["e.yaml", "- a: [", "not valid YAML"],
  ["e.yaml", "", "holds no examples"],
])("faulty examples in %s are a usage error", async (name, content, message) => {
  await expect(readExamples(saved(name, content))).rejects.toThrow(message);
});
