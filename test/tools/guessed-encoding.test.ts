import iconv from "iconv-lite";
import { expect, test } from "vitest";
import { attachment } from "../../src/app/prompt/attachments.ts";
import { toolbox } from "./toolbox.ts";

const TEXT = "# 提交前必须运行测试。\nold\n";
const patch = (move = "") => `*** Begin Patch\n*** Update File: a\n${move}-old\n+new\n*** End Patch`;

test.each([
  ["read", { path: "a" }],
  ["edit", { path: "a", oldText: "old", newText: "new" }],
  ["write", { path: "a", content: "新\n" }],
  ["apply_patch", { patch: patch() }],
  ["apply_patch", { patch: patch("*** Move to: b\n") }],
  ["search", { pattern: "运行" }],
  ["bash", { command: "cat a" }],
])("%s names the encoding only if it was guessed", async (name, input) => {
  async function resultFor(encoding) {
    const { call } = await toolbox({ a: iconv.encode(TEXT, encoding) });
    await call("read", { path: "a" });
    return (await call(name, input)).text;
  }
  const guessed = await resultFor("gbk");
  expect(guessed).toContain("[Encoding guessed: gb18030]");
  expect(guessed.replace(/\s\[Encoding guessed: gb18030\]/, "")).toBe(await resultFor("utf8"));
});

test("an attachment names the encoding only if it was guessed", () => {
  expect(attachment(iconv.encode(TEXT, "gbk"), "a").text).toBe(`${TEXT}\n[Encoding guessed: gb18030]`);
  expect(attachment(Buffer.from(TEXT), "a").text).toBe(TEXT);
});

test("a search decodes a short line, and one that is cut inside a character, as the rest of its file", async () => {
  const text = `${"設定檔案的名稱，請先執行測試。\n".repeat(3)}hit 許\nhit ${"這是中文".repeat(200)}\n`;
  const { call } = await toolbox({ a: iconv.encode(text, "big5") });
  expect((await call("search", { pattern: "hit" })).text).toContain(
    "a [Encoding guessed: big5]\n4:hit 許\n5:hit 這是中文",
  );
});
