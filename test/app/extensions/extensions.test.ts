import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import * as z from "zod";
import { loadExtensions } from "../../../src/app/extensions/load.ts";
import { toTool } from "../../../src/app/extensions/tool.ts";
import { textOf } from "../../../src/model/messages.ts";
import { callTool, placesWith } from "../../mcp/support.ts";
import { commitAll } from "../../support/repository.ts";
import { put } from "../../support/scratch.ts";

const { signal } = new AbortController();
const extension = (members) => `export default { apiVersion: 1, ${members} };`;
const saying = (text) => extension(`instructions: "${text}"`);
const call = (name, args) => ({ type: "toolCall", id: "1", name, arguments: args });
const texts = ({ parts }) => parts.filter(({ text }) => text).map(({ text }) => text);

async function load(places, options = {}) {
  const notices = [];
  const onNotice = (text) => notices.push(text);
  const loaded = await loadExtensions({
    places,
    trusted: true,
    packages: [],
    reserved: ["read"],
    onNotice,
    ...options,
  });
  onTestFinished(() => loaded.close());
  return Object.assign(loaded, { notices });
}

const loadOwn = (files) =>
  load(placesWith(Object.fromEntries(Object.entries(files).map(([name, text]) => [`home/extensions/${name}`, text]))));

test("TypeScript, modules, CommonJS, folders and UTF-16 files all load, in the order of their names", async () => {
  const loaded = await loadOwn({
    "a.ts": `const text: string = "a"; export default async () => ({ apiVersion: 1, instructions: text });`,
    "b.mjs": saying("b"),
    "c.cjs": `module.exports = { apiVersion: 1, instructions: "c" };`,
    "d/index.ts": `import { text } from "./text.ts"; ${extension("instructions: text")}`,
    "d/text.ts": `export const text = "d";`,
    "e.js": Buffer.from(`\ufeff${saying("é")}\r\n`, "utf16le"),
    "f.d.ts": "not code",
  });
  expect([texts(loaded), loaded.notices]).toEqual([["a", "b", "c", "d", "é"], []]);
});

test("the project's extensions and packages run only when it is trusted, and win by name", async () => {
  const places = placesWith({
    "home/extensions/a.ts": saying("home"),
    "project/.weft/extensions/a.ts": saying("project"),
    "home/node_modules/@me/kit/package.json": '{"type": "module", "exports": {"import": "./main.js"}}',
    "home/node_modules/@me/kit/main.js": saying("home kit"),
    "project/node_modules/@me/kit/index.js": saying("project kit"),
  });
  const wary = await load(places, { trusted: false, packages: ["@me/kit", "absent"] });
  expect(texts(wary)).toEqual(["home", "home kit"]);
  expect(wary.untrusted).toEqual([join(places.workspace, ".weft/extensions/a.ts")]);
  expect(wary.notices).toEqual([expect.stringMatching(/absent .*not installed. Run: npm install/)]);
  expect(texts(await load(places, { packages: ["@me/kit"] }))).toEqual(["project", "project kit"]);
});

test("loading again takes up edits, in imported files too", async () => {
  const places = placesWith();
  for (const word of ["old", "new"]) {
    put(join(places.weftHome, "extensions/a.mjs"), saying(word));
    put(join(places.weftHome, "extensions/b/index.ts"), `import t from "./t.ts"; ${extension("instructions: t")}`);
    put(join(places.weftHome, "extensions/b/t.ts"), `export default "${word}"`);
    expect(texts(await load(places))).toEqual([word, word]);
  }
});

test.each([
  ['throw new Error("boom")', "boom"],
  ["export default {", "Unexpected token"],
  ["export const x = 1", "apiVersion: 1"],
  ["export default { apiVersion: 2 }", "knows only 1"],
  [extension("beforecall() {}"), "Did you mean beforeCall?"],
  [extension('tools: [{ name: "read", description: "", run() {} }]'), "read is taken"],
  [extension('tools: [{ name: "a b", description: "", run() {} }]'), "must be 1 to 64"],
  [extension('tools: [{ name: "a", description: "", schema: { type: "string" }, run() {} }]'), 'type "object"'],
])("an extension that fails to load is named, and the rest go on: %s", async (code, cause) => {
  const loaded = await loadOwn({ "bad.ts": code, "good.ts": saying("good") });
  expect(loaded.notices).toEqual([expect.stringMatching(/bad\.ts is set aside/)]);
  expect(loaded.notices[0]).toContain(cause);
  expect([texts(loaded), loaded.tools]).toEqual([["good"], []]);
});

test("hooks change a call in turn, and never the logged one", async () => {
  const loaded = await loadOwn({
    "a.ts": extension("beforeCall(call) { call.arguments.n += 1; return { arguments: call.arguments } }"),
    "b.ts": extension('beforeCall: ({ arguments: { n } }) => n > 5 ? { veto: "too many" } : undefined'),
  });
  const original = call("x", { n: 1 });
  expect(await loaded.beforeCall(original)).toEqual({ arguments: { n: 2 } });
  expect(original.arguments).toEqual({ n: 1 });
  expect(await loaded.beforeCall(call("x", { n: 5 }))).toEqual({ veto: "too many" });
});

test.each(['throw new Error("boom")', "return false"])(
  "a guard refuses each call that it fails on: %s",
  async (body) => {
    const loaded = await loadOwn({ "a.ts": extension(`beforeCall({ name }) { if (name === "x") { ${body} } }`) });
    for (const _ of [1, 2])
      expect(await loaded.beforeCall(call("x", {}))).toEqual({ veto: expect.stringContaining("could not check") });
    expect(await loaded.beforeCall(call("y", {}))).toBeUndefined();
    expect(loaded.notices[0]).toMatch(/a\.ts is set aside, since it failed in beforeCall.*still checks/);
  },
);

test("a guard holds after another hook of its extension has failed", async () => {
  const loaded = await loadOwn({
    "a.ts": extension('beforeTurn() { throw "boom" }, beforeCall: () => ({ veto: "no" })'),
  });
  await loaded.beforeTurn("x");
  expect(await loaded.beforeCall(call("x", {}))).toEqual({ veto: "no" });
});

test("a hook that throws sets aside its own extension, tools included, and no other", async () => {
  const loaded = await loadOwn({
    "a.ts": extension('beforeTurn() { throw "boom" }, tools: [{ name: "t", description: "", run: () => 1 }]'),
    "b.ts": extension('beforeTurn: (prompt) => "about " + prompt'),
  });
  for (const _ of [1, 2])
    expect((await loaded.beforeTurn("x")).map(({ content }) => textOf(content))).toEqual(["about x"]);
  expect(loaded.notices).toHaveLength(1);
  await expect(callTool(loaded.tools, "t", {})).rejects.toThrow("set aside");
});

test("a summariser serves until it fails", async () => {
  const loaded = await loadOwn({ "a.ts": extension("summarise: ({ transcript }) => transcript.toUpperCase()") });
  const input = { previous: "", instruction: "", signal };
  expect(await loaded.summarise({ ...input, transcript: "hi" })).toBe("HI");
  await expect(loaded.summarise({ ...input, transcript: "" })).rejects.toThrow("must return some text");
  expect(loaded.summarise).toBeUndefined();
});

test("closing reaches every extension, past one that throws", async () => {
  const places = placesWith({
    "home/extensions/a.ts": extension('close() { throw new Error("boom") }'),
    "home/extensions/b.ts": `import fs from "node:fs";
      export default ({ workspace }) => ({ apiVersion: 1, close: () => fs.writeFileSync(workspace + "/closed", "") })`,
  });
  await (await load(places)).close();
  expect(existsSync(join(places.workspace, "closed"))).toBe(true);
});

test("a tool with a Standard Schema gets parsed arguments, and its value goes back as JSON", async () => {
  const schema = z.object({ n: z.number().default(2) });
  const tool = toTool({ name: "twice", description: "", schema, run: ({ n }) => ({ is: n * 2 }) }, "mine");
  expect(tool.parameters).toEqual({ type: "object", properties: { n: { type: "number", default: 2 } } });
  expect(await callTool([tool], "twice", {})).toMatchObject({ intent: { kind: "other" }, text: '{"is":4}' });
  expect((await callTool([tool], "twice", { n: "x" })).problems).toEqual([expect.stringMatching(/^n: .*number/)]);
});

test("a tool that ignores its signal does not hold up a cancel", async () => {
  const tool = toTool({ name: "stuck", description: "", run: () => new Promise(() => {}) }, "mine");
  await expect(callTool([tool], "stuck", {}, AbortSignal.timeout(1))).rejects.toThrow("aborted");
});

describe.each(["examples", "test/fixtures/0.1.0/examples"])("the extensions in %s", (folder) => {
  const example = (name, files = {}) =>
    placesWith({
      [`home/extensions/${name}`]: readFileSync(join(import.meta.dirname, "../../..", folder, "extensions", name)),
      ...files,
    });

  test("protect-lockfiles refuses to change a lock file, and lets it be read", async () => {
    const { beforeCall } = await load(example("protect-lockfiles.ts"));
    expect(await beforeCall(call("write", { path: "a/Cargo.lock" }))).toHaveProperty("veto");
    expect(await beforeCall(call("apply_patch", { patch: "*** Update File: go.sum\n@@" }))).toHaveProperty("veto");
    expect(await beforeCall(call("read", { path: "a/Cargo.lock" }))).toBeUndefined();
    expect(await beforeCall(call("edit", { path: "lock.ts" }))).toBeUndefined();
  });

  test("git-blame names the author, and /why becomes a prompt", async () => {
    const places = example("git-blame.ts", { "project/a.txt": "one\n" });
    commitAll(places.workspace);
    const { tools, commands } = await load(places);
    expect((await callTool(tools, "blame", { path: "a.txt", line: 1 })).text).toMatch(/Tester .* 1\) one/);
    expect(await commands[0].run("a.txt:1", { signal })).toEqual({ prompt: expect.stringContaining("a.txt:1") });
    expect(await commands[0].run("", { signal })).toBe("Usage: /why FILE:LINE");
  });

  test("glossary adds a term's meaning once", async () => {
    const { beforeTurn } = await load(
      example("glossary.ts", { "project/GLOSSARY.md": "SKU: an item\nPO: an order\n" }),
    );
    expect((await beforeTurn("what is a sku?")).map(({ content }) => textOf(content))).toEqual(["SKU: an item"]);
    expect(await beforeTurn("and that sku?")).toEqual([]);
  });
});
