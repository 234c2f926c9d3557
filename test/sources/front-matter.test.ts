import fc from "fast-check";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { listField, parseFrontMatter, textField } from "../../src/sources/front-matter.ts";

const pieces = [
  ..."ab1 :#-\"'[]{},*&!|>?%@`~\\\t\n=<.é中\u00a0\u0085\u2028\u0001",
  ": ",
  " #",
  "\n- ",
  "\n  - ",
  "null",
  "---",
];
const scrap = fc.array(fc.constantFrom(...pieces), { maxLength: 5 }).map((each) => each.join(""));
const line = fc
  .tuple(fc.constantFrom("a: ", "b: x", "c:", "d_e: ", "- ", "  - y", "c:\n  - ", ""), scrap)
  .map((each) => each.join(""));
const header = fc.array(line, { minLength: 1, maxLength: 3 }).map((lines) => lines.join("\n"));

test("the quick reading agrees with the YAML parser", async () => {
  await fc.assert(
    fc.asyncProperty(header, async (text) => {
      // A comment changes no meaning, and is more than the quick reading takes on.
      expect(await parseFrontMatter(`---\n${text}\n---\nBody`)).toEqual({
        ...(await parseFrontMatter(`---\n#\n${text}\n---\nBody`)),
        body: expect.any(String),
      });
    }),
    { numRuns: 20 * fc.readConfigureGlobal().numRuns },
  );
});

test("no header is fatal, and the body after it is never touched", async () => {
  await fc.assert(
    fc.asyncProperty(fc.oneof(header, fc.string({ unit: "binary" })), fc.string(), async (text, body) => {
      const parsed = await parseFrontMatter(`---\nname: kept\n${text}\n---\n${body}`);
      expect(parsed.body.endsWith(body)).toBe(true);
      expect(textField(parsed.fields, "name")).toMatch(/^kept/);
    }),
  );
});

test("what a YAML library writes is read back, no-break spaces apart", async () => {
  await fc.assert(
    fc.asyncProperty(
      fc.string({ unit: "grapheme" }).filter((text) => !text.includes("\u00a0")),
      fc.array(fc.string({ minLength: 1 })),
      async (description, paths) => {
        const { fields, problem } = await parseFrontMatter(`---\n${stringify({ description, paths })}---\n`);
        expect([fields.get("description"), listField(fields, "paths"), problem]).toEqual([
          description,
          paths,
          undefined,
        ]);
      },
    ),
  );
});

test.each(["---\nJust prose.\n---\nMore", "---\nname: never closed", "Text\n---\na: b\n---\n"])(
  "%j is all body",
  async (text) => {
    expect(await parseFrontMatter(text)).toEqual({ fields: new Map(), body: text });
  },
);

test("deep nesting and alias bombs are read line by line", async () => {
  const aliases = [..."bcdefghij"].map((key, n) => `${key}: &${key} [${Array(9).fill(`*${"abcdefghi"[n]}`)}]`);
  for (const bomb of [`x: ${"[".repeat(8000)}`, ["a: &a [x]", ...aliases].join("\n")]) {
    const { fields, problem } = await parseFrontMatter(`---\nname: kept\n${bomb}\n---\n`);
    expect([fields.get("name"), problem]).toEqual(["kept", expect.stringContaining("not valid YAML")]);
  }
});
