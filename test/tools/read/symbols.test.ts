import { expect, test } from "vitest";
import { estimateTokens } from "../../../src/context/tokens/estimate.ts";
import { toolbox } from "../toolbox.ts";

const SHOP = `import os

# The till.
@register
class Shop:
    @overload
    def total(self, tax: int) -> int: ...
    def total(self, tax):
        return 1

class Cart:
    def total(self):
        def helper(): pass

def helper():
    return 2
`;

const read = async (source, input, context = {}, path = "shop.py") =>
  (await toolbox({ [path]: source })).call("read", { path, ...input }, context);
const headings = ({ text }) => text.match(/^\[.*\]$/gm);

test("a symbol gives its exact text, with its overloads and decorators, under its line range", async () => {
  const lines = SHOP.split("\n");
  expect((await read(SHOP, { symbol: "Shop.total" })).text).toBe(
    ["[Shop.total, lines 6-9]", ...lines.slice(5, 9)].join("\n"),
  );
  expect((await read(`\ufeff${SHOP.replaceAll("\n", "\r\n")}`, { symbol: "Shop" })).text).toBe(
    `[Shop, lines 3-9]\n${lines.slice(2, 9).join("\r\n")}`,
  );
});

test.each([
  [
    ["helper", "Cart::total()"],
    ["[Cart.total, lines 12-13]", "[helper, lines 15-16]"],
  ],
  ["helper, Cart#total", ["[Cart.total, lines 12-13]", "[helper, lines 15-16]"]],
  ['["shop.helper"]', ["[helper, lines 15-16]"]],
  ["total", ["[Shop.total, lines 6-9]", "[Cart.total, lines 12-13]"]],
  [["Shop.total", "Shop"], ["[Shop, lines 3-9]"]],
  [
    ["Cart", "helpr"],
    ["[Cart, lines 11-13]", "[helpr is not declared in this file. Did you mean helper?]"],
  ],
  [[], null],
])("the symbol %j gives %j", async (symbol, expected) => {
  expect(headings(await read(SHOP, { symbol }))).toEqual(expected);
});

test.each([
  ["a.ts", "const x = 1; // not this\n/** Doc. */\nexport const go = () => {\n};\n", "go", "[go, lines 2-4]"],
  ["a.ts", "// Far away.\n\nconst api = {\n  go: () => 1,\n};\n", "api.go", "[api.go, lines 4-4]"],
  ["a.rs", "/// Doc.\n#[inline]\npub fn go() {}\n", "go", "[go, lines 1-3]"],
  ["a.go", "package a\n// Go goes.\nfunc (s *Shop) Go() {}\n", "(*Shop).Go", "[Shop.Go, lines 2-3]"],
  ["A.java", "class A {\n  /** Doc. */\n  @Override\n  void go() {}\n}\n", "go", "[A.go, lines 2-4]"],
])("in %s the comment directly above belongs to the declaration", async (path, source, symbol, heading) => {
  expect(headings(await read(source, { symbol }, {}, path))).toEqual([heading]);
});

test("a name that is not there gives the outline, and another language says what to do", async () => {
  expect(await read(SHOP, { symbol: "price" })).toMatchObject({
    isError: true,
    text: expect.stringContaining("5-9 class Shop\n 7-9 def total(self, tax) (+1 overload)"),
  });
  expect((await read("int a;", { symbol: "a" }, {}, "a.c")).text).toContain("Use search with context");
});

test("a declaration that is too long goes on by offset, and what has no room is named", async () => {
  const methods = Array.from({ length: 200 }, (_, n) => `    def m${n}(self):\n        return ${n}\n`);
  const source = `class Big:\n${methods.join("")}def last():\n${"    step()\n".repeat(100)}`;
  const { text } = await read(source, { symbol: ["Big", "last"] }, { roomTokens: 1000 });
  expect(estimateTokens(text)).toBeLessThan(1000);
  expect(text).toContain("[No room for last (lines 402-502).");
  const offset = Number(/It ends at line 401\. Go on with offset=(\d+)/.exec(text)[1]);
  expect(headings(await read(source, { symbol: "Big", offset }))).toEqual([`[Big, lines ${offset}-401]`]);
});
