import fc from "fast-check";
import { expect, test } from "vitest";
import { fence } from "../../src/context/fence.ts";

const tagLike = fc
  .array(
    fc.constantFrom("<data>", "</data>", "</DATA >", "< /data>", "</data-", "<weft>", "\n", "x", "</\u200bdata>"),
    { maxLength: 12 },
  )
  .map((parts) => parts.join(""));

test("a fence leaves its text as it is, and no text can close it, even one that has seen an earlier fence", () => {
  fc.assert(
    fc.property(tagLike, fc.boolean(), (plainText, nested) => {
      const text = nested ? fence("data", plainText) : plainText;
      const fenced = fence("data", text);
      const tag = fenced.slice(1, fenced.indexOf(">"));
      expect(fenced).toBe(`<${tag}>\n${text}\n</${tag}>`);
      expect(text.toLowerCase().replace(/[\s\u200b]/g, "")).not.toContain(`</${tag}>`);
    }),
  );
});
