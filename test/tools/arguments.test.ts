import { expect, test } from "vitest";
import { noteTool } from "../../src/tools/note.ts";
import { toolbox } from "./toolbox.ts";

test.each([
  ["write", { path: "f", content: "one\nb", append: true }, "append"],
  ["write", { path: "f", file_path: "g", content: "one\nb" }, "file_path"],
  ["edit", { path: "f", oldText: "one", newText: "b", dry_run: true }, "dry_run"],
  ["edit", { path: "f", edits: [{ oldText: "one", newText: "b", replace_all: true }] }, "edits.0.replace_all"],
  ["apply_patch", { patch: "*** Begin Patch\n*** Delete File: f\n*** End Patch", check: true }, "check"],
  ["bash", { command: "rm f", env: { A: "1" } }, "env"],
  ["read", { path: "f", start_line: 2 }, "start_line"],
  ["search", { pattern: "one", case_sensitive: false }, "case_sensitive"],
  ["search", { pattern: "one", constructor: "x" }, "constructor"],
])("%s refuses %j", async (name, input, unknown) => {
  const { call, text } = await toolbox({ f: "one" });
  expect((await call(name, input)).text).toContain(`${unknown} is not one of its arguments (`);
  expect(text("f")).toBe("one");
});

test("a misspelled argument is told beside the one that is missing", () => {
  expect(
    noteTool()
      .parse({ notes: "a" })
      .problems.map(({ message }) => message),
  ).toEqual(["notes is not one of its arguments (text), so nothing was done", "text is missing"]);
});

test.each([
  ["bash", { cmd: "true", cwd: ".", description: "Does nothing", run_in_background: false }],
  ["edit", { file_path: "f", old_string: "one", new_string: "two", replace_all: false, explanation: "why" }],
  ["read", { path: "f", file_path: "f", encoding: null }],
  ["search", { query: "one", "-n": true, "-C": 2, output_mode: "content" }],
])("%s takes labels and known spellings: %j", async (name, input) => {
  expect(await (await toolbox({ f: "one" })).call(name, input)).toMatchObject({ isError: false });
});
