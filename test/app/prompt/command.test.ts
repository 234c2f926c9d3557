import { readFileSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { call, stage } from "../../support/command.ts";

const schema = { type: "object", properties: { n: { type: "integer" } }, required: ["n"] };
const FILES = { "schema.json": JSON.stringify(schema), "examples.yaml": "- {input: three, output: {n: 3}}" };
const ASK = ["-p", "Count", "--schema", "schema.json"];

test("stdout holds the JSON alone, after tool calls and a correction", async () => {
  const { weft, script, last } = await stage(FILES);
  script(
    { ...call("read", { path: "schema.json" }), text: "Let me look." },
    { text: '{"n": "many"}' },
    { text: 'Here:\n```json\n{"n": 9007199254740993}\n```' },
  );
  expect(await weft(ASK)).toMatchObject({ code: 0, stdout: '{"n": 9007199254740993}\n' });
  expect(last().text).toContain("n must be of type integer, not string");
});

test("after two corrections the command fails with the reason, and prints nothing", async () => {
  const { weft, script, requests } = await stage(FILES);
  script({ text: "{}" }, { text: "{}" }, { text: "{}" });
  expect(await weft(ASK)).toEqual({ code: 1, stdout: "", stderr: expect.stringContaining("n is missing") });
  expect(requests).toHaveLength(3);
});

test("an answer that is cut off is never printed as JSON", async () => {
  const { weft, script } = await stage(FILES);
  script({ text: '{"n": 1', length: true });
  expect(await weft(ASK)).toMatchObject({ code: 1, stdout: "" });
});

test.each([
  ["--schema", "broken.json", "Did you mean object?"],
  ["--schema", "absent.json", "no such file"],
  ["--examples", "broken.json", 'has no "input"'],
])("%s %s is wrong usage, before any request", async (flag, file, cause) => {
  const { weft, requests } = await stage({ "broken.json": '{"type": "objct"}' });
  expect(await weft(["-p", "Count", flag, file])).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) });
  expect(requests).toEqual([]);
});

test("examples and a prefill reach the model", async () => {
  const { weft, script, last } = await stage(FILES);
  script({ text: '{"n": 4}' });
  const result = await weft([...ASK, "--examples", "examples.yaml", "--prefill", '{"n":']);
  expect(result).toMatchObject({ code: 0, stdout: '{"n": 4}\n' });
  expect(last().text).toContain('<input>\nthree\n</input>\n<output>\n{"n":3}');
  expect(last().body.messages.at(-1).content).toContain('{"n":');
});

test("a turn that stopped at a limit still owes its schema, and the corrections that were used stay used", async () => {
  const { weft, script, last } = await stage(FILES);
  script(call("read", { path: "schema.json" }));
  expect(await weft([...ASK, "--max-steps", "1"])).toMatchObject({ code: 1, stdout: "" });
  script({ text: "About seven." });
  expect(await weft(["-c", "-p", "--max-steps", "1"])).toMatchObject({ code: 1, stdout: "" });
  script({ text: "Seven." }, { text: "7, I said." });
  expect(await weft(["-c", "-p"])).toEqual({ code: 1, stdout: "", stderr: expect.stringContaining("two corrections") });
  expect(last().body.messages[0].content).toContain('"required":["n"]');
});

test("going on gives the owed JSON, and the prompt after that is free of the schema", async () => {
  const { weft, script } = await stage(FILES);
  script(call("read", { path: "schema.json" }), { text: 'Here: {"n": 7}' }, { text: "Prose." });
  await weft([...ASK, "--max-steps", "1"]);
  expect(await weft(["-c", "-p"])).toMatchObject({ code: 0, stdout: '{"n": 7}\n' });
  expect(await weft(["-c", "-p", "Why?"])).toEqual({ code: 0, stdout: "Prose.\n", stderr: "" });
});

test("a new prompt that drops an owed schema says so", async () => {
  const { weft, script } = await stage(FILES);
  script(call("read", { path: "schema.json" }));
  await weft([...ASK, "--max-steps", "1"]);
  expect(await weft(["-c", "-p", "Never mind"])).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("had a schema"),
  });
});

test("the schema is still owed after a later prompt is undone, and in a session of version 0.1", async () => {
  const { weft, script, sessionFiles } = await stage(FILES);
  script(call("read", { path: "schema.json" }));
  await weft([...ASK, "--max-steps", "1"]);
  const [file] = sessionFiles();
  const stopped = readFileSync(file, "utf8");
  await weft(["-c", "-p", "Something else"]);
  await weft(["-c", "-p", "/undo"]);
  script({ text: "Seven." }, { text: '{"n": 7}' });
  expect(await weft(["-c", "-p"])).toMatchObject({ code: 0, stdout: '{"n": 7}\n' });

  writeFileSync(file, stopped.replace('"kind":"output"', '"kind":"unknown"'));
  script({ text: "Eight." }, { text: '{"n": 8}' });
  expect(await weft(["-c", "-p"])).toMatchObject({ code: 0, stdout: '{"n": 8}\n' });
});
