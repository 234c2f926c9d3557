import fc from "fast-check";
import { expect, test } from "vitest";
import { diffLines, diffRows } from "../../../src/frontends/tui/draw/diff.ts";
import { markdownPieces, markdownReader, pieceLines } from "../../../src/frontends/tui/draw/markdown.ts";
import { NO_COLOURS } from "../../../src/frontends/tui/draw/theme.ts";
import { createPastes } from "../../../src/frontends/tui/input/pastes.ts";
import { visibleWidth } from "../../../src/frontends/tui/pi-tui.ts";
import { printable } from "../../../src/text/printable.ts";

const shown = (text: string, width = 40) => pieceLines(markdownPieces(text), width, NO_COLOURS).map(printable);
const made = (...parts: string[]) =>
  fc.array(fc.constantFrom(...parts), { maxLength: 60 }).map((some) => some.join(""));
const PROSE = [
  "\n",
  "\n\n",
  "- ",
  "1. ",
  "> ",
  "# ",
  "  ",
  "**",
  "`a`",
  "word ",
  "汉字",
  "👩‍💻",
  "\t",
  "\x1b[2J",
  "\x1b]0;",
  "\r",
];

test("however a reply is cut into chunks, it reads the same", () => {
  fc.assert(
    fc.property(made(...PROSE, "```", "~~~js", "| a |", "|---|"), fc.integer({ min: 1, max: 7 }), (text, size) => {
      const reader = markdownReader();
      const pieces = [];
      for (let at = 0; at < text.length; at += size) {
        pieces.push(...reader.add(text.slice(at, at + size)));
        reader.rest();
      }
      expect([...pieces, ...reader.rest()]).toEqual(markdownPieces(text));
    }),
  );
});

test("prose fits its width, keeps its words, and holds no escape but styles", () => {
  fc.assert(
    fc.property(made(...PROSE), fc.integer({ min: 40, max: 120 }), (text, width) => {
      const lines = pieceLines(markdownPieces(text), width, NO_COLOURS);
      for (const line of lines) {
        expect(visibleWidth(line)).toBeLessThanOrEqual(width);
        const unstyled = line.split("\x1b").map((part) => part.replace(/^\[[\d;]*m/, ""));
        expect(unstyled.join("")).toBe(printable(line));
      }
      expect(lines.join("").split("汉").length).toBe(printable(text).split("汉").length);
    }),
  );
});

test.each([
  ["1. one\n   ```sh\n   ls\n   ```\n2. two", ["  1. one", "", "       ls", "", "  2. two"]],
  ["````md\n```js\n# a\n```\n````", ["    ```js", "    # a", "    ```"]],
  ["[1]: https://example.com", ["  [1]: https://example.com"]],
  ["It costs $5, or $10 for a_b_c.", ["  It costs $5, or $10 for a_b_c."]],
  ["Use `Vec<T>` or <b>this</b>", ["  Use `Vec<T>` or <b>this</b>"]],
  [`- ${"long ".repeat(8)}end`, ["  • long long long long long long long", "    long end"]],
])("%j is laid out", (text, lines) => {
  expect(shown(text)).toEqual(lines);
});

test.each([
  ["PATH=$HOME/bin:$PATH, *then* echo $$ and $$ x", "PATH=$HOME/bin:$PATH, then echo $$ and $$ x"],
  ["| Run | Does |\n|---|---|\n| `ps | grep x` | finds it |", /`ps \| grep x` │ finds it/],
  ["| Run |\n|---|\n| one | more |", "| one | more |"],
  ["```py\n    ```\na*b*c\n```", /```\n +a\*b\*c/],
])("no part of %j is lost", (text, kept) => {
  expect(shown(text, 80).join("\n")).toMatch(kept);
});

test("a removed line that looks like a diff's header is still a line", () => {
  const rows = diffRows("--- a/q.sql\n+++ b/q.sql\n@@ -9,2 +9,2 @@\n--- old\n+++ new\n same\n");
  expect(diffLines(rows, { theme: NO_COLOURS, width: 40, expanded: false })).toEqual([
    "   9 - -- old",
    "   9 + ++ new",
    "  10   same",
  ]);
});

test("any pastes, side by side, expand to themselves", () => {
  fc.assert(
    fc.property(fc.array(made("\t", "\n", "a", "$&", "[paste #1 1 char]", "\x1b", "汉")), (texts) => {
      const pastes = createPastes();
      expect(pastes.expand(texts.map((text) => pastes.fold(text)).join(""))).toBe(texts.join(""));
    }),
  );
});
