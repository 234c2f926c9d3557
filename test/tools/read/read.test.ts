import { execFileSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { expect, test } from "vitest";
import { estimateTokens } from "../../../src/context/tokens/estimate.ts";
import { currentHash, diskFiles } from "../../../src/host/files.ts";
import { pngHeader } from "../../support/images.ts";
import { put } from "../../support/scratch.ts";
import { toolbox } from "../toolbox.ts";

const read = async (content, input = {}, context = {}) =>
  (await toolbox({ f: content })).call("read", { path: "f", ...input }, context);

test("gives the exact text, or the lines asked for", async () => {
  expect((await read("a\r\n\tb \n")).text).toBe("a\r\n\tb \n");
  expect((await read("a\nb\nc", { offset: 2, limit: 1 })).text).toBe("b\n\n[Lines 2-2 of 3. Go on with offset=3.]");
  expect((await read("a\nb\n", { offset: 3 })).text).toBe("offset 3 is past the end: the file has 2 lines");
  expect((await read("")).text).toBe("[The file is empty.]");
});

test("stops at 2,000 lines or 50 KB, and never inside a character", async () => {
  expect((await read("x\n".repeat(2001))).text).toContain("[Lines 1-2000 of 2,001. Go on with offset=2001.]");
  const { text } = await read(`a${"😀".repeat(50_000)}`);
  expect(text).toMatch(/^a(😀)+\n\n\[Line 1 of 1 is cut after/u);
  expect(Buffer.byteLength(text)).toBeLessThan(51_400);
});

test("following the offsets gives the whole file, each page within the room", async () => {
  const { call, root } = await toolbox();
  const lines = fc.array(fc.constantFrom("\n", "a line\r\n", "中文😀\n"), {
    minLength: 1,
    maxLength: 300,
    size: "max",
  });
  await fc.assert(
    fc.asyncProperty(lines, fc.integer({ min: 150, max: 600 }), async (parts, roomTokens) => {
      put(join(root, "f"), parts.join(""));
      let whole = "";
      for (let offset = 1; offset; ) {
        const { text } = await call("read", { path: "f", offset }, { roomTokens });
        expect(estimateTokens(text)).toBeLessThanOrEqual(roomTokens);
        whole += text.replace(/\n\[Lines .*\]$/, "");
        offset = Number(/offset=(\d+)/.exec(text)?.[1]);
      }
      expect(whole).toBe(parts.join(""));
    }),
  );
});

test("a read that is cut ends with the outline of the rest", async () => {
  const source = `function first() {}\n${"// filler\n".repeat(2500)}function last(a) {\n}\n`;
  const { call } = await toolbox({ "f.js": source });
  expect((await call("read", { path: "f.js" })).text).toMatch(/offset=2001\.\]\n.*\n2502-2503 function last\(a\)$/);
  expect((await call("read", { path: "f.js", limit: 5 })).text).not.toContain("last");
});

test("a huge file is paged without being loaded, and cannot be edited", async () => {
  const files = { ...diskFiles, read: () => Promise.reject(new Error("loaded whole")) };
  const { call, root } = await toolbox({ f: `top\n${`${"中".repeat(33)}\n`.repeat(200_000)}end` }, { files });
  const { text, details } = await call("read", { path: "f", limit: 1 });
  expect(text).toMatch(/^top\n\n\[Lines 1-1 of a file of 20,000,007 bytes/);
  expect(details.files[0].hash).toBe(await currentHash(files, join(root, "f")));
  expect((await call("read", { path: "f", offset: 200_001 })).text).toBe(`${"中".repeat(33)}\nend`);
  expect((await call("edit", { path: "f", oldText: "top", newText: "x" })).text).toContain("over 16 MB");
});

test("an image goes by its content, and a damaged one that is too large is kept out", async () => {
  const { call } = await toolbox({
    "x.png": "<html>",
    photo: pngHeader(20, 10),
    "tall.png": pngHeader(10, 9000),
    zip: "PK\x03\x04\0\0\0",
  });
  expect((await call("read", { path: "x.png" })).content).toBe("<html>");
  expect((await call("read", { path: "photo" })).content[1]).toMatchObject({ type: "image", mimeType: "image/png" });
  expect(await call("read", { path: "tall.png" })).toMatchObject({
    isError: true,
    text: expect.stringContaining("9,000"),
  });
  expect((await call("read", { path: "zip" })).text).toContain("binary file of 7 bytes");
});

test("a folder is listed, a near name suggested, and a pipe refused", async () => {
  const { call, root } = await toolbox({ "src/main.ts": "", "src/lib/a": "" });
  expect((await call("read", { path: "src" })).text).toBe("[A folder of 2 entries]\nlib/\nmain.ts");
  expect((await call("read", { path: "~/src/mian.ts" })).text).toBe(
    "There is no file src/mian.ts. Did you mean main.ts?",
  );
  execFileSync("ln", ["-s", "gone", join(root, "link")]);
  expect((await call("read", { path: "link" })).text).toBe("link is a link to gone, which does not exist.");
  execFileSync("mkfifo", [join(root, "pipe")]);
  expect((await call("read", { path: "pipe" })).text).toContain("not a regular file");
});

test("what .weftignore hides is not read, listed or quoted by an edit, under any name", async () => {
  const { call, root } = await toolbox({
    ".weftignore": "\ufeff*.key\r\n!public.key\r\n",
    "a.key": "s3cret",
    "public.key": "open",
  });
  symlinkSync("a.key", join(root, "link"));
  for (const path of ["a.key", "link"]) {
    expect((await call("read", { path })).text).toContain(".weftignore hides");
    expect((await call("edit", { path, oldText: "x", newText: "y" })).text).toContain(".weftignore hides");
  }
  expect((await call("read", { path: "." })).text).not.toContain("a.key");
  expect((await call("read", { path: "public.key" })).text).toBe("open");
});

test.each([
  [false, "edit"],
  [true, "apply_patch"],
])("with patch %s the tools offered hold %s, and take under 850 tokens", async (patch, editor) => {
  const offered = (await toolbox({}, { patch })).tools.filter(({ hidden }) => !hidden);
  expect(offered.map(({ name }) => name)).toEqual(["read", "write", editor, "search", "bash"]);
  const sent = offered.map(({ name, description, parameters }) => ({
    type: "function",
    function: { name, description, parameters },
  }));
  expect(countTokens(JSON.stringify(sent))).toBeLessThan(850);
});

test("a screenshot of macOS is found though its narrow space is written as a plain one", async () => {
  const { call } = await toolbox({ "Shot at 9.41.00\u202fAM.txt": "narrow", "Shot at 9.42.00 AM.txt": "plain" });
  expect((await call("read", { path: "Shot at 9.41.00 AM.txt" })).text).toBe("narrow");
  expect((await call("read", { path: "@Shot at 9.42.00 AM.txt" })).text).toBe("plain");
});
