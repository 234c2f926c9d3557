import fc from "fast-check";
import { expect, test } from "vitest";
import { parseSections, sectionsText } from "../../../src/context/rebuild/sections.ts";
import { estimateTokens } from "../../../src/context/tokens/estimate.ts";

test("a summary is read however its headings are formatted", () => {
  const summary =
    "Sure!\r\n**Goal:** Port it\r\n### 2. Key Decisions\r\n- keep YAML\r\n## 下一步\r\n写测试\r\n## Other\r\nmore";
  expect([...parseSections(summary)]).toEqual([
    ["Goal", "Port it"],
    ["Decisions", "- keep YAML"],
    ["Next steps", "写测试\n## Other\nmore"],
    ["Critical context", "Sure!"],
  ]);
});

test("reading any summary loses no line of it, is stable, and keeps to its budget", () => {
  const line = fc.oneof(
    fc.constantFrom("## Goal", "Blockers:", "**Progress**", "# 目标", ""),
    fc.string({ unit: "grapheme" }).map((text) => `- ${text.replace(/[\r\n]/g, "")}.`),
  );
  fc.assert(
    fc.property(fc.array(line), fc.integer({ min: 0, max: 400 }), (all, tokens) => {
      const sections = parseSections(all.join("\n"));
      const text = sectionsText(sections, Number.POSITIVE_INFINITY);
      for (const bullet of all.filter((one) => one.startsWith("- "))) expect(text).toContain(bullet);
      expect(parseSections(text)).toEqual(sections);
      expect(estimateTokens(sectionsText(sections, tokens))).toBeLessThanOrEqual(tokens);
    }),
  );
});
