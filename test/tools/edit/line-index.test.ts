import fc from "fast-check";
import { expect, test } from "vitest";
import { lineIndex } from "../../../src/tools/edit/line-index.ts";
import { toolbox } from "../toolbox.ts";

test("the index finds the places that trying every line would", () => {
  const line = fc.constantFrom("a", "b", "");
  fc.assert(
    fc.property(
      fc.array(line, { size: "medium" }),
      fc.array(line, { minLength: 1, maxLength: 3 }),
      fc.nat(20),
      (lines, run, from) => {
        const all = [...lines.keys()].filter((at) => at >= from && run.every((each, row) => each === lines[at + row]));
        expect(lineIndex(lines)(run, from, 2)).toEqual(all.slice(0, 2));
      },
    ),
  );
});

test("finding a run compares no more lines in a longer file", () => {
  const comparisons = (count) => {
    let reads = 0;
    const lines = Array.from({ length: count }, (_, n) => (n % 2 ? "}" : `line ${n}`));
    const find = lineIndex(new Proxy(lines, { get: (all, key) => ++reads && all[key] }));
    reads = 0;
    expect(find(["}", "line 50"], 0, 2)).toEqual([49]);
    return reads;
  };
  expect(comparisons(10_000)).toBe(comparisons(100));
});

test("a large patch stops when it is interrupted, and changes nothing", async () => {
  const lines = Array.from({ length: 50_000 }, (_, n) => `line ${n}\n`);
  const { call, text } = await toolbox({ f: lines.join("") });
  const patch = `*** Begin Patch\n*** Update File: f\n${lines.map((line) => `@@\n-${line}`).join("")}*** End Patch`;
  const controller = new AbortController();
  setImmediate(() => controller.abort(new Error("stopped")));
  expect((await call("apply_patch", { patch }, { signal: controller.signal })).text).toContain("stopped");
  expect(text("f")).toBe(lines.join(""));
});
