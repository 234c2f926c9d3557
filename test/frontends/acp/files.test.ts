import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import iconv from "iconv-lite";
import { expect, test } from "vitest";
import { call, stage, UNGUARDED } from "../../support/command.ts";
import { scratch } from "../../support/scratch.ts";
import { FS, startEditor } from "./editor.ts";

const read = (path) => call("read", { path });
const edit = (path, oldText, newText) => call("edit", { path, edits: [{ oldText, newText }] });

async function start(files, options = {}) {
  const world = await stage(files);
  const editor = await startEditor(world, { args: UNGUARDED, capabilities: FS, ...options });
  return { ...world, editor, at: (name) => join(world.workspace, name) };
}

test("tools see unsaved text, and write through the editor, by the editor's own paths", async () => {
  const { editor, script, last, read: saved, workspace } = await start({ "a.txt": "one\n" });
  const link = join(scratch(), "link");
  symlinkSync(workspace, link);
  editor.buffers.set(join(link, "a.txt"), "one\nunsaved\n");
  script(read("a.txt"), edit("a.txt", "one", "1"), call("write", { path: "new/b.txt", content: "b\n" }));
  await editor.prompt(await editor.open({ cwd: link }), "Go");
  expect(last().text).toContain("unsaved");
  expect(editor.writes).toEqual([join(link, "a.txt"), join(link, "new/b.txt")]);
  expect(saved("a.txt")).toBe("1\nunsaved\n");
});

test("/undo gives the editor its unsaved text back, and /diff leaves that text out", async () => {
  const { editor, script, at, read: saved } = await start({ "a.txt": "one\n" });
  editor.buffers.set(at("a.txt"), "one\nunsaved\n");
  script(read("a.txt"), edit("a.txt", "one", "1"));
  const id = await editor.open();
  await editor.prompt(id, "Go");
  await editor.prompt(id, "/diff");
  expect(editor.said()).toContain("-one\n+1\n unsaved");
  await editor.prompt(id, "/undo");
  expect([saved("a.txt"), editor.writes]).toEqual(["one\nunsaved\n", [at("a.txt"), at("a.txt")]]);
  await editor.prompt(id, "/redo");
  expect(saved("a.txt")).toBe("1\nunsaved\n");
});

test("a file that the shell changed under a stale buffer is a conflict, until the editor reloads it", async () => {
  const { editor, script, last, read: saved } = await start({ "a.txt": "one\n" });
  const id = await editor.open();
  script(read("a.txt"), call("bash", { command: "echo shell >> a.txt" }), edit("a.txt", "one", "1"));
  await editor.prompt(id, "Go");
  expect(last().text).toMatch(/Conflict: .*a\.txt changed on the disk/);
  expect([saved("a.txt"), editor.writes]).toEqual(["one\nshell\n", []]);

  editor.buffers.clear();
  script(edit("a.txt", "one", "1"));
  await editor.prompt(id, "Again");
  expect(saved("a.txt")).toBe("1\nshell\n");
});

test.each([false, true])(
  "no byte outside an edit changes (the editor keeps marks in its buffers: %s)",
  async (verbatim) => {
    const forms = {
      "crlf.txt": (word) => Buffer.from(`a\r\n${word}\r\n`),
      "bom.txt": (word) => Buffer.from(`\ufeffa\r\n${word}\r\nb`),
      "mixed.txt": (word) => Buffer.from(`a\r\n${word}\nb\r\n`),
      "utf16.txt": (word) => Buffer.from(`\ufeffa\r\n${word}\r\n`, "utf16le"),
      "gbk.txt": (word) => iconv.encode(`这是一个用中文写的说明文件。\n${word}\n`, "gbk"),
    };
    const files = Object.fromEntries(Object.entries(forms).map(([name, form]) => [name, form("old")]));
    const { editor, script, at } = await start(files, { verbatim });
    script(...Object.keys(forms).flatMap((name) => [edit(name, "old", "mid"), edit(name, "mid", "new")]));
    await editor.prompt(await editor.open(), "Go");
    for (const [name, form] of Object.entries(forms)) expect(readFileSync(at(name)), name).toEqual(form("new"));
    expect([...new Set(editor.writes)]).toEqual([at("crlf.txt"), at("bom.txt")]);
  },
);

test("a write that the editor refuses does not reach the disk another way", async () => {
  const { editor, script, last, read: saved } = await start({ "a.txt": "one\n" });
  editor.refusesWrites = true;
  script(edit("a.txt", "one", "1"));
  await editor.prompt(await editor.open(), "Go");
  expect(saved("a.txt")).toBe("one\n");
  expect(last().text).toContain("The user rejected the edit");
});

test("an editor that offers no files is asked for none", async () => {
  const { editor, script, read: saved } = await start({ "a.txt": "one\n" }, { capabilities: {} });
  script(edit("a.txt", "one", "1"));
  await editor.prompt(await editor.open(), "Go");
  expect([saved("a.txt"), editor.buffers.size]).toEqual(["1\n", 0]);
});
