import { expect, test } from "vitest";
import { toolbox } from "../toolbox.ts";

async function warning(path, source, oldText, newText) {
  const { call, text } = await toolbox({ [path]: source });
  const result = await call("edit", { path, oldText, newText });
  expect([result.isError, text(path)]).toEqual([false, source.replace(oldText, newText)]);
  return /now has a syntax error (.*)\]$/.exec(result.text)?.[1];
}

const PYTHON = "def f(a):\n    if a:\n        b()\n    return 1\n";

test.each([
  ["a.ts", "let a = 1;\nf(a);\n", "f(a)", "f(a", "near line 2: f(a;"],
  ["a.py", PYTHON, "if a:", "if a", /line/],
  ["a.py", PYTHON, "        b()", "    b()", /^near line [23]/],
  ["a.py", PYTHON, "    return 1", "    c = 1\n      return c", "near line 5: return c"],
  ["a.go", "package a\nfunc f() {\n}\n", "}", "", /line/],
  ["a.rs", "fn f() {\n    let a = 1;\n    g(a);\n}\n", "1;", "1", "near line 2: let a = 1"],
  ["A.java", "class A {\n  int a = 1;\n}\n", "1;", "1", "near line 2: int a = 1"],
  ["package.json", '{\n  "a": 1\n}\n', "1", "1,", "near line 3: }"],
  ["a.ts", "let @@ = 1;\n\nlet b = 2;\nf(b);\n", "f(b)", "f(b", "near line 4: f(b;"],
])("an edit that breaks %s is made, and says so", async (path, source, oldText, newText, expected) => {
  expect(await warning(path, source, oldText, newText)).toMatch(expected);
});

test.each([
  ["a.py", PYTHON, "b()", "b(); c(1,\n  2)\n  # a comment\n        d()"],
  ["a.ts", "let @@ = 1;\nf(1);\n", "f(1)", "f(2)"],
  ["tsconfig.json", '{\n  "a": 1\n}\n', "1", "1, // why"],
  ["notes.md", "f(a)", ")", ""],
])("an edit that leaves %s no worse says nothing", async (path, source, oldText, newText) => {
  expect(await warning(path, source, oldText, newText)).toBeUndefined();
});

test("write and apply_patch warn too", async () => {
  const { call } = await toolbox();
  expect((await call("write", { path: "a.js", content: "f(;\n" })).text).toContain("a.js now has a syntax error");
  const patch = "*** Begin Patch\n*** Add File: b.py\n+def f(:\n*** Add File: c.py\n+pass\n*** End Patch";
  expect((await call("apply_patch", { patch })).text).toMatch(/^Added b\.py\nAdded c\.py\n\[Warning: b\.py .*\]$/);
});
