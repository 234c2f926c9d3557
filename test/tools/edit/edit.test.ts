import { chmodSync, lstatSync, readdirSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { applyPatch } from "diff";
import fc from "fast-check";
import iconv from "iconv-lite";
import { describe, expect, test } from "vitest";
import { currentHash, diskFiles } from "../../../src/host/files.ts";
import { put } from "../../support/scratch.ts";
import { toolbox } from "../toolbox.ts";

const raw = (text) => Buffer.from(text, "latin1");

async function edited(before, oldText, newText) {
  const { call, bytes } = await toolbox({ f: before });
  const result = await call("edit", { path: "f", edits: [{ oldText, newText }] });
  if (result.isError) expect(bytes("f")).toEqual(Buffer.from(before));
  return result.isError ? result.text : typeof before === "string" ? String(bytes("f")) : bytes("f");
}

describe("edit", () => {
  test.each(["\xe9", "\xd6\xd0", "\xe4\xb8\xad\xe6\x96\x87\xe4\xb8\xad\xe6\x96\x87\xff\xe4\xb8\xad"])(
    "leaves the bytes %j alone",
    async (bytes) => {
      expect(await edited(raw(`x=1 # ${bytes}`), "1", "2")).toEqual(raw(`x=2 # ${bytes}`));
      expect(await edited(raw(`# ${bytes}\nx=1\n`), "1", "2")).toEqual(raw(`# ${bytes}\nx=2\n`));
    },
  );

  test.each(["\n", "\r\n"])("gives the lines at which the edits are once all are made, with %j", async (end) => {
    const { call } = await toolbox({ f: [..."abcdefg", ""].join(end) });
    const edits = [
      { oldText: "g", newText: "G" },
      { oldText: "a", newText: "A\n1\n2\n3" },
      { oldText: "c \nd\ne", newText: "C" },
    ];
    expect((await call("edit", { path: "f", edits })).text).toContain("at lines 1, 6, 8.");
  });

  test("refuses a character that the file's encoding lacks", async () => {
    expect(await edited(raw("caf\xe9 = 1\n"), "1", "'中'")).toContain('windows-1252, which cannot hold "中"');
  });

  test("keeps a byte order mark and mixed line endings, and gives new lines the local one", async () => {
    const file = "\ufeffa\r\nb\nc\r\n";
    expect(await edited(file, "a", "x\ny")).toBe("\ufeffx\r\ny\r\nb\nc\r\n");
    expect(await edited(file, "a\nb\nc", "A\nb\nC")).toBe("\ufeffA\r\nb\nC\r\n");
    expect(await edited(file, "b", "b\nb2")).toBe("\ufeffa\r\nb\nb2\nc\r\n");
    expect(await edited("a\r\nb", "b", "b\nc")).toBe("a\r\nb\r\nc");
    expect(await edited("a\rb\r", "a\nb", "a\nx\nb")).toBe("a\rx\rb\r");
  });

  test("takes dollar signs literally", async () => {
    expect(await edited("echo old\n", "old", "$& $$ $' $1")).toBe("echo $& $$ $' $1\n");
  });

  test("matches spaces for tabs and ASCII for look-alikes, and keeps the file's own", async () => {
    const file = "if (a) {\n\tsay(1, 'it’s，好', 2);\n}\n";
    const after = await edited(
      file,
      "    say(1, 'it's,好', 2);\n",
      "    say(3, 'it's,好', 4);\n    if (b)\n        go();\n",
    );
    expect(after).toBe("if (a) {\n\tsay(3, 'it’s，好', 4);\n\tif (b)\n\t\tgo();\n}\n");
  });

  test("indents new lines when the model left the indentation out", async () => {
    const after = await edited("def f():\n    a = 1\n    b = 2\n", "a = 1\nb = 2", "a = 1\nif a:\n    c()\nb = 2");
    expect(after).toBe("def f():\n    a = 1\n    if a:\n        c()\n    b = 2\n");
  });

  test("removes a loosely matched line whole", async () => {
    expect(await edited("a\n\tb  \n\tc\n", "    b\n", "")).toBe("a\n\tc\n");
  });

  test("does not match loosely when the model has the nesting wrong", async () => {
    expect(await edited("if a:\n  b\n  c\nd\n", "  b\n  c\n  d", "  b\n  d")).toContain("is not in the file");
  });

  test("a miss shows the nearest lines with their whitespace", async () => {
    const file = `${"filler\n".repeat(50)}\tconst total = sum(prices); \n\treturn total;\n`;
    const message = await edited(file, "let total = sum(price);", "x");
    expect(message).toContain("lines 50-52");
    expect(message).toContain("→const total = sum(prices);·");
  });

  test("names the lines of an ambiguous text", async () => {
    expect(await edited("x\r\ny\r\nx\r\n", "x", "z")).toContain("more than once (line 1, 3)");
    expect(await edited("\tx y\n\tx y\n", "x  y", "z")).toContain("more than once (line 1, 2)");
  });

  test("makes all edits against the original, or none", async () => {
    const { call, text } = await toolbox({ f: "a b c" });
    const edit = (...pairs) =>
      call("edit", { path: "f", edits: pairs.map(([oldText, newText]) => ({ oldText, newText })) });
    expect((await edit(["a", "1"], ["q", "2"])).text).toContain("edits[1].oldText is not in the file");
    expect((await edit(["a b", "1"], ["b c", "2"])).text).toContain("overlap");
    expect((await edit(["a", "a"])).text).toContain("changes nothing");
    await edit(["b", "a"], ["a", "b"]);
    expect(text("f")).toBe("b a c");
  });

  test.each([
    { path: "f", oldText: "a", newText: "b" },
    { file_path: "f", old_string: "a", new_string: "b" },
    { path: "f", edits: '[{"oldText":"a","newText":"b"}]' },
    { path: "@f", edits: { oldText: "a", newText: "b" } },
  ])("accepts %j", async (input) => {
    const { call, text } = await toolbox({ f: "a" });
    await call("edit", input);
    expect(text("f")).toBe("b");
  });

  test("previews without changing, then reports the old bytes, the hash and a diff that applies", async () => {
    const { call, intent, root, saved, text } = await toolbox({ "src/f": "a\nb\n" });
    const input = { path: "src/f", oldText: "b", newText: "c" };
    const path = join(root, "src/f");
    expect(intent("edit", input)).toMatchObject({ kind: "edit", title: "edit src/f", writes: [path] });
    expect(await intent("edit", input).preview()).toEqual([{ path, before: "a\nb\n", after: "a\nc\n" }]);
    const { details } = await call("edit", input);
    expect(details.files).toEqual([{ path, action: "changed", hash: await currentHash(diskFiles, path), before: "0" }]);
    expect(String(saved[0])).toBe("a\nb\n");
    expect(applyPatch("a\nb\n", details.diff)).toBe(text("src/f"));
  });

  test("no byte outside an edit changes, in any encoding or line ending", async () => {
    const { call, bytes, root } = await toolbox();
    const words = {
      "utf-8": "é中😀’",
      "utf-16le": "é中😀’",
      "utf-16be": "é中😀’",
      gb18030: "中文的注释😀",
      shift_jis: "日本語の表示",
      big5: "這是許功蓋",
      "euc-kr": "안녕하세요",
      "windows-1252": "é€’ü",
    };
    const file = fc.constantFrom(...Object.keys(words)).chain((encoding) => {
      const piece = fc.constantFrom(words[encoding], " ", "\t", "x", "\n", "\r\n", "\r", "$&");
      const side = fc.array(piece, { maxLength: 20 }).map((pieces) => pieces.join(""));
      return fc.record({ encoding: fc.constant(encoding), left: side, right: side, mark: fc.boolean() });
    });
    await fc.assert(
      fc.asyncProperty(file, async ({ encoding, left, right, mark }) => {
        const addBOM = encoding.startsWith("utf-16") || (mark && encoding === "utf-8");
        const saved = (middle) => iconv.encode(`${left} ${middle} ${right}`, encoding, { addBOM });
        put(join(root, "f"), saved("OLD"));
        expect((await call("edit", { path: "f", oldText: "OLD", newText: "NEWER" })).text).toMatch(/^Edited/);
        expect(bytes("f")).toEqual(saved("NEWER"));
      }),
    );
  });

  test("whatever the line endings, an exact edit gives the text asked for", async () => {
    const { call, text, root } = await toolbox();
    const some = fc
      .array(fc.constantFrom("a", "bc", " ", "\t", "\n", "\r\n", "😀", "("))
      .map((parts) => parts.join(""));
    const lf = (value) => value.replaceAll("\r\n", "\n");
    await fc.assert(
      fc.asyncProperty(some, some, some, some, async (left, old, fresh, right) => {
        put(join(root, "f"), `${left}<${old}>${right}`);
        await call("edit", { path: "f", oldText: lf(`<${old}>`), newText: lf(`<${fresh}]`) });
        expect(lf(text("f"))).toBe(lf(`${left}<${fresh}]${right}`));
        expect(text("f").startsWith(left) && text("f").endsWith(right)).toBe(true);
      }),
    );
  });
});

describe("write", () => {
  test("makes folders, and reports a new file", async () => {
    const { call, text } = await toolbox();
    const { details } = await call("write", { path: "a/b/c.txt", content: "hi" });
    expect(text("a/b/c.txt")).toBe("hi");
    expect(details.files[0].before).toBeNull();
    expect(applyPatch("", details.diff)).toBe("hi");
  });

  test("makes no file of a folder's name", async () => {
    const { call, text } = await toolbox();
    expect((await call("write", { path: "new/", content: "" })).text).toContain("new/ names a folder");
    await call("write", { path: "new/a.txt", content: "hi" });
    expect(text("new/a.txt")).toBe("hi");
  });

  test("refuses a file that changed since it was read, under any name, until it is read again", async () => {
    const { call, text, root } = await toolbox({ f: "one" });
    symlinkSync("f", join(root, "link"));
    await call("read", { path: "f" });
    put(join(root, "f"), "two");
    expect((await call("write", { path: "f", content: "x" })).text).toContain("has changed since");
    expect((await call("write", { path: "link", content: "x" })).text).toContain("has changed since");
    expect(text("f")).toBe("two");
    await call("read", { path: "f" });
    await call("write", { path: "f", content: "x" });
    await call("write", { path: "f", content: "y" });
    expect(text("f")).toBe("y");
  });

  test.each(["f", "link"])("an edit of %s does not make someone else's change count as seen", async (path) => {
    const { call, text, root } = await toolbox({ f: "one\n" });
    symlinkSync("f", join(root, "link"));
    await call("read", { path: "f" });
    put(join(root, "f"), "one\nmine\n");
    await call("edit", { path, oldText: "one", newText: "two" });
    const patch = "*** Begin Patch\n*** Delete File: f\n*** Add File: f\n+three\n*** End Patch";
    expect((await call("write", { path: "f", content: "three\n" })).text).toContain("has changed since");
    expect((await call("apply_patch", { patch })).text).toContain("has changed since");
    expect(text("f")).toBe("two\nmine\n");
    await call("read", { path: "f" });
    await call("edit", { path, oldText: "two", newText: "2" });
    await call("write", { path: "f", content: "three\n" });
    expect(text("f")).toBe("three\n");
  });

  test("keeps the mode and the link, and leaves no draft", async () => {
    const { call, text, root } = await toolbox({ f: "one" });
    chmodSync(join(root, "f"), 0o751);
    symlinkSync("f", join(root, "link"));
    symlinkSync("later", join(root, "dangling"));
    await call("read", { path: "f" });
    await call("write", { path: "link", content: "two" });
    await call("write", { path: "dangling", content: "three" });
    expect([text("f"), text("later")]).toEqual(["two", "three"]);
    expect(statSync(join(root, "f")).mode & 0o777).toBe(0o751);
    expect(lstatSync(join(root, "link")).isSymbolicLink()).toBe(true);
    expect(readdirSync(root).sort()).toEqual(["dangling", "f", "later", "link"]);
  });

  test("keeps a file's encoding, mark and line endings", async () => {
    const { call, bytes } = await toolbox({ f: Buffer.from("\ufeffa\r\n", "utf16le") });
    await call("read", { path: "f" });
    await call("write", { path: "f", content: "b\nc\n" });
    expect(bytes("f")).toEqual(Buffer.from("\ufeffb\r\nc\r\n", "utf16le"));
  });
});
