import fc from "fast-check";
import { expect, test } from "vitest";
import { estimateTokens } from "../../../src/context/tokens/estimate.ts";
import { matchesByFile } from "../../../src/tools/shell/matches.ts";
import { toolbox } from "../toolbox.ts";

const PATH = "packages/shop/src/checkout/basket.ts";
const MATCHES = Array.from({ length: 50 }, (_, n) => `${PATH}:${n + 1}:pear`).join("\n");

test("a long search names each file once", async () => {
  const { call } = await toolbox({ [PATH]: "pear\n".repeat(50) });
  const { text } = await call("bash", { command: "grep -rn pear packages" });
  expect(text).toBe(`${PATH}\n${MATCHES.replaceAll(`${PATH}:`, "")}`);
});

test("a short search, and what another command prints, stay as they are", () => {
  expect(matchesByFile("rg -n pear", `${PATH}:1:pear\n${PATH}:2:pear`)).toBe(`${PATH}:1:pear\n${PATH}:2:pear`);
  expect(matchesByFile("cat found.txt", MATCHES)).toBe(MATCHES);
});

test("every line can be restored, with its own file", () => {
  const line = fc.constantFrom(`${PATH}:7:a: b`, `${PATH}-8-near`, "src/b.go:2:x", "12:of no file", "--", "total 3");
  const property = fc.property(fc.array(line), (lines) => {
    const output = [MATCHES, ...lines].join("\n");
    let file = "";
    const restored = matchesByFile("rg -n -C1 x", output)
      .split("\n")
      .flatMap((each) => {
        const mark = /^\d+([:-])/.exec(each)?.[1];
        if (mark) return file ? file + mark + each : each;
        file = /\.(ts|go)$/.test(each) ? each : "";
        return file || !each ? [] : each;
      });
    expect(restored.join("\n")).toBe(output);
  });
  fc.assert(property, { seed: 15 });
});

test("dense output is cut by its tokens, though it has under 50 KB", async () => {
  const { call } = await toolbox();
  const { text } = await call("bash", { command: "seq 100000 106000 | paste - - - - - -" });
  expect(estimateTokens(text)).toBeLessThanOrEqual(12_000);
  expect(text).toContain("recall id=c1 gives all of it");
});
