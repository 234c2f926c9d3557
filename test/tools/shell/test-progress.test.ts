import fc from "fast-check";
import { expect, test } from "vitest";
import { withoutTestProgress } from "../../../src/tools/shell/test-progress.ts";
import { toolbox } from "../toolbox.ts";

/** By runner: a row of progress, a failure, and the totals. */
const RUNS = {
  pytest: [
    "tests/test_a.py ....s..x..    [ 10%]\n",
    "tests/test_b.py ..F.   [100%]\n=== FAILURES ===\n..... [ 50%]\n",
    "=== 1 failed, 99 passed in 0.12s ===\n",
  ],
  "pytest -v": [
    "a.py::T::test_1[a b] PASSED  [ 10%]\n",
    "a.py::test_5 FAILED [ 60%]\n",
    "1 failed, 9 passed in 1.0s\n",
  ],
  unittest: ["test_1 (a.T.test_1) ... ok\n", "test_5 (a.T.test_5) ... FAIL\n", "Ran 10 tests in 0.002s\n"],
  cargo: ["test a::n1 ... ok\n", "failures:\ntest quoted ... ok\n", "test result: FAILED. 9 passed; 1 failed\n"],
  "go -v": [
    "=== RUN   TestA\n--- PASS: TestA (0.00s)\n",
    "=== RUN   TestB\n    a_test.go:8: bad\n--- FAIL: TestB (0.00s)\n",
    "FAIL\ta\t0.004s\n",
  ],
  go: ["ok  \tshop/cart\t(cached)\n", "ok  \tshop\t0.1s\tcoverage: 89.2% of statements\n", "FAIL\tshop/till\t0.1s\n"],
  jest: ["PASS src/a.test.ts (5.1 s)\n", "FAIL b.test.ts\n  ● ticks\n    ✓ quoted\n", "Tests:  1 failed, 9 passed\n"],
  vitest: [" ✓ a.test.ts (3 tests) 4ms\n", "⎯⎯⎯ Failed Tests 1 ⎯⎯⎯\n ✓ quoted\n", "  Tests  1 failed | 9 passed\n"],
  maven: [
    "[INFO] Running a.BTest\n[INFO] Tests run: 2, Failures: 0, Errors: 0, Skipped: 0, Time elapsed: 0.1 s -- in a.BTest\n",
    "[INFO] Running a.CTest\n[ERROR] Tests run: 1, Failures: 1, Errors: 0, Skipped: 0, Time elapsed: 0.1 s -- in a.CTest\n",
    "[ERROR] Tests run: 21, Failures: 1, Errors: 0, Skipped: 0\n",
  ],
};

test.each(Object.entries(RUNS))("%s's progress is counted, and the rest stays whole", (_, [row, failure, totals]) => {
  const count = 10 * (row.split("\n").length - 1);
  expect(withoutTestProgress(`start\n${row.repeat(10)}${failure}${totals}`)).toBe(
    `start\n[${count} lines of passing tests left out]\n${failure}${totals}`,
  );
});

test("a short run, a run that hung and a list of ticks stay as they are", () => {
  const [row, , totals] = RUNS["pytest -v"];
  for (const output of [row.repeat(3) + totals, row.repeat(20), "✓ a feature\n".repeat(20)]) {
    expect(withoutTestProgress(output)).toBe(output);
  }
});

test("whatever else a run prints stays, in order", () => {
  const rows = Object.values(RUNS).map(([row]) => row);
  const logs = fc.stringMatching(/^log [ -~]{0,30}$/).map((line) => `${line}\n`);
  fc.assert(
    fc.property(fc.array(fc.oneof(fc.constantFrom(...rows), logs), { size: "large" }), (lines) => {
      const output = `${lines.join("")}Ran 9 tests in 1s\n`;
      expect(withoutTestProgress(output).match(/^log .*/gm)).toEqual(output.match(/^log .*/gm));
    }),
  );
});

test.each(["tap", "spec"])("a real run of node --test with the %s reporter can be recalled whole", async (reporter) => {
  const source =
    'for (let n = 0; n < 12; n++) require("node:test")("case" + n, () => require("node:assert")(n !== 5));';
  const { call, saved } = await toolbox({ "a.test.cjs": source });
  const { text } = await call("bash", { command: `"${process.execPath}" --test-reporter=${reporter} a.test.cjs` });
  expect(text).toMatch(/passing tests left out; recall id=c1 gives all of it\].*case5.*ERR_ASSERTION/s);
  expect(text).toContain("pass 11");
  expect(text).not.toMatch(/case7|tidied/);
  expect(String(saved[0])).toContain("case7");
});

test("tape's names of tests go with their rows, unless one of those failed", () => {
  const rest = "not ok 2 is odd\n\n1..12\n# tests 12\n# pass  11\n# fail  1\n";
  expect(withoutTestProgress(`${"# adds\nok 1 is equal\n".repeat(10)}# halves\nok 1 is equal\n${rest}`)).toBe(
    `[21 lines of passing tests left out]\n# halves\n${rest}`,
  );
});
