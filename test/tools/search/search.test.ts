import { execSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import iconv from "iconv-lite";
import { describe, expect, test } from "vitest";
import { scratch } from "../../support/scratch.ts";
import { toolbox } from "../toolbox.ts";

const search = async (files, input, context = {}) => (await (await toolbox(files)).call("search", input, context)).text;

describe("text", () => {
  test("is listed by file, hidden files too, but not what is ignored or git's own", async () => {
    const files = {
      "b.ts": "x\r\nNeedle\r\n",
      ".ci/a": "needle",
      ".git/c": "needle",
      "out.ts": "needle",
      ".gitignore": "out.ts",
    };
    expect(await search(files, { pattern: "needle$" })).toBe(".ci/a\n1:needle\nb.ts\n2:Needle");
    expect(await search(files, { pattern: "needle", glob: "*.ts" })).toBe("b.ts\n2:Needle");
    expect(await search(files, { pattern: "Needle", glob: "!*.ts" })).toBe("No matches.");
    expect(await search(files, { pattern: "needle", glob: "*.TS" })).toContain("the glob *.TS matches none");
    expect(await search(files, { pattern: "needle", path: "out.ts" })).toBe("out.ts\n1:needle");
  });

  test("leaves out what .weftignore hides, and says so", async () => {
    const files = { "secret/key": "needle", a: "needle", ".weftignore": "secret/\n" };
    expect(await search(files, { pattern: "needle" })).toBe(
      "a\n1:needle\n[Files that .weftignore hides are left out.]",
    );
    expect(await search(files, { pattern: "needle", path: "secret" })).toContain(".weftignore hides secret");
    expect(await search(files, { pattern: "key", mode: "files" })).not.toContain("secret");
  });

  test.each(["call(", "call(a)", "--flag", "(?<=call.)a", "flag\\nnext"])("finds %s", async (pattern) => {
    expect(await search({ f: "call(a) --flag\nnext" }, { pattern })).toMatch(/^f\n1:call\(a\) --flag/);
  });

  test("is found in legacy encodings and UTF-16", async () => {
    const files = Object.fromEntries(
      ["gbk", "utf16", "utf8"].map((name) => [name, iconv.encode("# 中文注释\n", name)]),
    );
    expect((await search(files, { pattern: "# 中文" })).match(/1:# 中文注释/g)).toHaveLength(3);
  });

  test("comes with its context, which does not count as matches", async () => {
    const files = { a: "1\n2\r\nhit\n4\n5\n6\nhit", b: "hit\nx\n".repeat(101) };
    expect(await search(files, { pattern: "hit", context: 1, path: "a" })).toBe("a\n2-2\n3:hit\n4-4\n6-6\n7:hit");
    expect(await search(files, { pattern: "hit", context: 1, path: "b" })).toContain("199:hit\n200-x\n[1 more line in");
    const legacy = { c: iconv.encode("above\n# 中文注释\n", "gbk") };
    expect(await search(legacy, { pattern: "中文", context: 1 })).toContain("1-above\n2:# 中文注释");
  });

  test.each(["utf8", "gbk", "utf16"])("shows the match in a long line of %s", async (encoding) => {
    const line = `${"果园很老了, ".repeat(20_000)}Frost limit: four.${"果园很老了, ".repeat(100)}`;
    const found = await search({ a: iconv.encode(line, encoding) }, { pattern: "Frost" });
    expect(found).toMatch(/\n1:\[…\][果园很老了, ]+Frost limit: four\.[果园很老了, ]+.?\[…\]$/);
    expect(found.length).toBeLessThan(350);
  });

  test("survives a file that turns out to be binary", async () => {
    const files = { a: `needle\n${"x\n".repeat(100_000)}\0`, b: "needle", c: "needle" };
    expect(await search(files, { pattern: "needle" })).toMatch(/b\n1:needle\nc\n1:needle$/);
  });

  test("past its limits says how much more there is, and where", async () => {
    const files = { a: "hit\n".repeat(150), b: `hit${"x".repeat(100_000)}` };
    expect(await search(files, { pattern: "hit" })).toContain("[51 more lines in 2 files, most in a (50), b (1).");
    expect((await search(files, { pattern: "hit", path: "b" })).length).toBeLessThan(400);
    expect(await search(files, { pattern: "hit" }, { roomTokens: 100 })).toContain("[Cut here");
    expect(await search({ a: "hit\n".repeat(50_000) }, { pattern: "hit" })).toContain("stopped at its limit");
  });
});

test.each([
  [{ mode: "files", pattern: "*.ts" }, "src/App.ts\nsrc/[id]/b.ts"],
  [{ mode: "files", pattern: "app" }, "src/App.ts"],
  [{ mode: "files", pattern: "[id]/b" }, "src/[id]/b.ts"],
  [{ mode: "files", pattern: "src/*.ts", path: "src" }, "src/App.ts"],
  [{ glob: "**/*.md" }, "c.md"],
])("finds files by %j", async (input, expected) => {
  expect(await search({ "src/App.ts": "", "src/[id]/b.ts": "", "c.md": "" }, input)).toBe(expected);
});

const SOURCES = {
  "a.ts": [
    "// 中文😀\nexport class Shop {\n  total(\n    tax: number,\n  ): number {\n    const x = 1;\n  }\n}\nexport const go = (a) => {\n};\ntype Id = string;",
    "2-8 export class Shop\n 3-7 total(tax: number): number\n9-10 export const go = (a)\n11 type Id = string",
  ],
  "a.tsx": ["function View() {\n  return <a>{1}</a>;\n}", "1-3 function View()"],
  "a.js": [
    "const fs = require('fs');\nclass Shop { total() {} }\nexports.go = function () {};",
    "2 class Shop\n 2 total()\n3 exports.go = function () {}",
  ],
  "a.py": [
    "RATE = 2\nclass Shop(Base):\n    @cached\n    def total(self) -> int:\n        x = 1\n",
    "1 RATE = 2\n2-5 class Shop(Base)\n 4-5 def total(self) -> int",
  ],
  "a.go": [
    "package a\ntype Shop struct {\n}\nfunc (s *Shop) total() int {\n\tvar x = 1\n}\nconst Rate = 2\n",
    "2-3 type Shop struct\n4-6 func (s *Shop) total() int\n7 const Rate = 2",
  ],
  "a.rs": [
    "pub struct Shop<T>;\nimpl<T> Sum for Shop<T> {\n    pub fn total(&self) -> u8 { 1 }\n}\n",
    "1 pub struct Shop<T>\n2-4 impl<T> Sum for Shop<T>\n 3 pub fn total(&self) -> u8",
  ],
  "A.java": [
    "class Shop {\n  private int rate = 2;\n  @Override\n  public int total() { int x = 1; }\n}\n",
    "1-5 class Shop\n 2 private int rate = 2\n 4 public int total()",
  ],
};
const project = Object.fromEntries(Object.entries(SOURCES).map(([path, [source]]) => [path, source]));

describe("code", () => {
  test.each(Object.entries(SOURCES))("%s has an outline", async (path, [source, outline]) => {
    expect(await search({ [path]: source }, { mode: "outline", path })).toBe(outline);
  });

  test("a folder's outline names what each file declares", async () => {
    expect(await search(project, { mode: "outline", glob: "*.{ts,py}" })).toBe("a.py: RATE, Shop\na.ts: Shop, go, Id");
  });

  test("an outline looks inside a wrapper, but not inside a named function", async () => {
    const source =
      "(function () {\nconst x = 1;\nfunction a() {\n  function b() {}\n}\nconst c = () => { function d() {} };\n})();";
    const outline = await search({ "m.js": source, "n.js": "" }, { mode: "outline", pattern: "m.js" });
    expect(outline).toBe("m.js\n3-5 function a()\n6 const c = ()");
  });

  test("a definition is told from its uses and from its namesakes, in every language", async () => {
    const files = { ...project, "b.ts": "shop.total();\nfunction total() {}" };
    const found = await search(files, { mode: "definition", pattern: "Shop.total" });
    expect(found.match(/^\w\S+/gm).slice(0, 6)).toEqual([
      "A.java:4",
      "a.go:4-6",
      "a.js:2",
      "a.py:4-5",
      "a.rs:3",
      "a.ts:3-7",
    ]);
    expect(found).toContain("Too many to show whole");
  });

  test("a definition gives the body, or the members of one that is long", async () => {
    const files = { ...project, "big.py": `class Big:\n    def one(self):\n${"        step()\n".repeat(300)}` };
    expect(await search(files, { mode: "definition", pattern: "total", glob: "*.py" })).toBe(
      "[Shop.total, a.py:3-5]\n    @cached\n    def total(self) -> int:\n        x = 1",
    );
    expect(await search(files, { mode: "definition", pattern: "Big" })).toMatch(
      /^big\.py:1-302 class Big\n 2-302 def one\(self\)\n\[What is too long/,
    );
  });

  test.each([
    ["a.ts", "function f(a: A): A;\nfunction f(a: B): B;\nfunction f(a) {}", "1-3 function f(a) (+2 overloads)"],
    ["a.ts", "class A {\n  get a() {}\n  set a(v) {}\n}", "1-4 class A\n 2 get a()\n 3 set a(v)"],
    [
      "a.ts",
      "function f(\n  a, // first\n  /* second */ b,\n) {}\nconst c = { // why\n};",
      "1-4 function f(a, b)\n5-6 const c",
    ],
    ["a.py", "def f(\n    a,  # first\n):  # noqa\n    # how\n    pass", "1-5 def f(a)"],
    ["a.py", "@property\ndef a(s): pass\n@a.setter\ndef a(s, v): pass", "2 def a(s)\n4 def a(s, v)"],
    ["A.java", "interface A {\n  void f();\n  void f(int a);\n}", "1-4 interface A\n 2-3 void f(int a) (+1 overload)"],
  ])("an outline of %s has each function once, and no comments", async (path, source, outline) => {
    expect(await search({ [path]: source }, { mode: "outline", path })).toBe(outline);
  });

  test("another language gets the lines that mention the name", async () => {
    expect(await search({ "a.c": "int total() {}" }, { mode: "definition", pattern: "total" })).toContain(
      "a.c\n1:int total",
    );
  });
});

test.each([
  ["*.py, *.md", "a.py c.md"],
  ["*.{py,md}", "a.py c.md"],
  ["*.ts,!*.test.ts", "src/lib/b.ts"],
  ["lib", "src/lib/b.test.ts src/lib/b.ts"],
  ["!src/", "a.py c.md"],
  ["ROOT/**/*.py", "a.py"],
])("the glob %s finds %s", async (glob, expected) => {
  const { call, root } = await toolbox({ "a.py": "", "c.md": "", "src/lib/b.ts": "", "src/lib/b.test.ts": "" });
  const { text } = await call("search", { mode: "files", glob: glob.replace("ROOT", root) });
  expect(text.split("\n").join(" ")).toBe(expected);
});

describe("nothing is passed over in silence", () => {
  test("a committed file is found, whatever pattern covers it", async () => {
    const source = "export const roundCents = 1;\n";
    const { call, root } = await toolbox({
      ".gitignore": "lib/\n*.gen.ts\n",
      ".ignore": "a.ts\n",
      ...Object.fromEntries(["a.ts", "b.gen.ts", "lib/gone.ts", "web/lib/money.ts"].map((name) => [name, source])),
    });
    execSync("git init -q && git add -f . && rm lib/gone.ts && cp a.ts web/lib/built.ts", { cwd: root });
    const found = async (input) => (await call("search", input)).text.match(/[\w./]+\.ts|\[Not.*/g);
    const committed = ["a.ts", "b.gen.ts", "web/lib/money.ts"];
    expect(await found({ pattern: "roundCents" })).toEqual(committed);
    expect(await found({ mode: "files", pattern: "*.ts" })).toEqual(committed);
    expect(await found({ mode: "definition", pattern: "roundCents" })).toEqual(committed);
    expect(await found({ pattern: "roundCents", path: "web/lib" })).toEqual(["web/lib/built.ts", "web/lib/money.ts"]);
  });

  test("with no match, the ignored and binary files that do match are named", async () => {
    const files = {
      ".gitignore": "dist\nkey",
      ".weftignore": "key",
      "dist/a.js": "quince",
      key: "quince",
      b: "\0quince",
    };
    expect(await search(files, { pattern: "quince" })).toContain("skipped, and these match: b, dist/a.js. Give");
    expect(await search(files, { mode: "files", pattern: "*.js" })).toContain("these match: dist/a.js");
    expect(await search(files, { pattern: "medlar" })).toBe("No matches.");
  });

  test("links inside the workspace are followed, and those that leave it are named", async () => {
    const files = { "releases/v2/limits.yaml": "crates", "shared/a": "crates", "shared/key": "crates", "app/b": "" };
    const withheldIn = (folder) => (path) => folder === root && path.endsWith("key");
    const { call, root } = await toolbox(files, { withheldIn });
    const links = { current: "releases/v2", "app/lib": "../shared", "app/up": "..", "app/none": "none" };
    const away = scratch({ secret: "crates" });
    for (const [link, target] of Object.entries({ ...links, "shared/app": "../app", "releases/away": away })) {
      symlinkSync(target, join(root, link));
    }
    const found = async (input) => (await call("search", input)).text;
    expect(await found({ mode: "files", pattern: "current/*.yaml" })).toMatch(/^current\/limits\.yaml\n/);
    expect(await found({ pattern: "crates", path: "app" })).toBe(
      "app/lib/a\n1:crates\n[Files that the permissions guard are left out.]",
    );
    const all = await found({ pattern: "crates" });
    expect(all.match(/^[^[\d].*/gm)).toEqual(["releases/v2/limits.yaml", "shared/a"]);
    expect(all).toContain("[Links that were not followed: releases/away.");
  });

  test.each([
    ["app/(store)/**/*.tsx", "app/(store)/[...rest]/page.tsx"],
    ["**/[...rest]/*", "app/(store)/[...rest]/page.tsx"],
    ["app/(store)/*/[op]age.tsx", "app/(store)/[...rest]/page.tsx"],
    ["[[...slug]]", "[[...slug]]/a.ts"],
    ["*.@(md|txt)", "Ku\u0308che.md"],
    ["K\u00fc*", "Ku\u0308che.md"],
  ])("the glob %s finds its file, as a pattern too", async (glob, expected) => {
    const files = { "app/(store)/[...rest]/page.tsx": "", "[[...slug]]/a.ts": "", "Ku\u0308che.md": "" };
    expect([await search(files, { glob }), await search(files, { mode: "files", pattern: glob })]).toEqual([
      expected,
      expected,
    ]);
  });
});
