import { expect, test } from "vitest";
import { setUp } from "./support.ts";

const keys = { "web/a.key": "okapi", "web/b.key": "quagga" };

test.each([".cursorignore", ".geminiignore", ".aiexclude"])("%s hides files, from a subfolder too", async (name) => {
  const files = { ...keys, [name]: "\ufeff# keys\r\n*.key\r\n", ".weftignore": "!b.key" };
  const { call, warnings } = await setUp(files, { from: "web" });
  expect(await call("read", { path: "a.key" })).toContain(`${name} hides a.key`);
  expect(await call("search", { pattern: "okapi" })).not.toContain("a.key");
  expect(await call("read", { path: "b.key" })).toContain("quagga");
  expect(warnings()).toEqual([]);
});

test("the model cannot lift it, but the agent's switch does", async () => {
  const files = { ...keys, ".cursorignore": "*.key" };
  const on = await setUp(files);
  expect(await on.call("write", { path: ".cursorignore", content: "" })).toContain("permissions.allow");
  const off = await setUp({ ...files, "~/.weft/settings.json": { otherAgents: { cursor: false } } });
  expect(await off.call("read", { path: "web/a.key" })).toContain("okapi");
});

test("instructions that it hides, and one that cannot be read, are warnings", async () => {
  const { warnings } = await setUp({ ".cursorignore": "CLAUDE.md", "CLAUDE.md": "Be brief.", ".aiexclude/x": "" });
  expect(warnings()).toEqual([
    ".aiexclude: it hides nothing, since it is a folder",
    expect.stringMatching(/^CLAUDE\.md was left out: \.cursorignore hides it/),
  ]);
});
