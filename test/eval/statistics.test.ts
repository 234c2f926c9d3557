import fc from "fast-check";
import { expect, test } from "vitest";
import { compareRuns, parseGate } from "../../src/eval/results/gate.ts";
import { reportOf } from "../../src/eval/results/report.ts";
import { type EvalRun, trialKey } from "../../src/eval/results/results.ts";
import { mergeRuns } from "../../src/eval/results/saved-runs.ts";
import { exactPValue, wilson } from "../../src/eval/results/statistics.ts";
import { planJobs } from "../../src/eval/run/plan.ts";
import { runOf, TASK } from "./rig.ts";

const times = (count: number, outcome: string) => Array<string>(count).fill(outcome);
const judge = (before: EvalRun, after: EvalRun, gate = "passed") => compareRuns(before, after, [parseGate(gate)])[0];

test("intervals and tests give the textbook's values", () => {
  expect(wilson(0.8, 10).map((bound) => bound.toFixed(3))).toEqual(["0.490", "0.943"]);
  expect(wilson(0, 20).map((bound) => bound.toFixed(3))).toEqual(["0.000", "0.161"]);
  // Fisher's lady, who tells three of four cups.
  expect(exactPValue([{ before: [3, 4], after: [1, 4] }])).toBeCloseTo(17 / 70, 10);
});

test("repeats that agree do not narrow the interval of the pass rate", () => {
  const interval = (outcomes: string[]) => reportOf(runOf(outcomes)).metrics.one?.passed?.interval;
  expect(interval(["11111", "00000", "11111"])).toEqual(interval(["1", "0", "1"]));
});

test("a mean has an interval only where tasks differ", () => {
  const run = runOf(times(6, "1"), { inputTokens: 100 });
  const estimate = () => reportOf(run).metrics.one?.["input-tokens"];
  expect(estimate()).toEqual({ value: 100, interval: null, count: 6 });
  for (const { measures } of run.trials.slice(3)) measures.inputTokens = 700;
  expect(estimate()).toEqual({ value: 400, interval: [200, 600], count: 6 });
});

test("the gate lets luck pass, and stops what luck does not explain", () => {
  const all = runOf(times(20, "1"));
  expect(judge(all, runOf([...times(4, "0"), ...times(16, "1")]))).toMatchObject({ verdict: "held", chance: 1 / 16 });
  expect(judge(all, runOf([...times(5, "0"), ...times(15, "1")]))).toMatchObject({ verdict: "regressed", after: 0.75 });
  expect(judge(runOf(["1111", "1111"]), runOf(["1111", "0000"]))).toMatchObject({
    verdict: "regressed",
    worse: ["t01"],
  });
  expect(judge(runOf(["111"]), runOf(["000"]))).toMatchObject({ verdict: "held", chance: expect.closeTo(0.05) });
  expect(judge(runOf(times(9, "0")), runOf(times(9, "1")))?.verdict).toBe("held");
});

test("a gate with a tolerance is plain arithmetic", () => {
  const [all, fewer] = [runOf(times(10, "1")), runOf(["0", ...times(9, "1")])];
  expect(["passed=0", "passed=10%"].map((gate) => judge(all, fewer, gate)?.verdict)).toEqual(["regressed", "held"]);
  const using = (inputTokens: number) => runOf(times(6, "1"), { inputTokens });
  const gates = ["input-tokens=10%", "input-tokens=25%", "input-tokens"];
  expect(gates.map((gate) => judge(using(100), using(120), gate)?.verdict)).toEqual(["regressed", "held", "regressed"]);
});

test("a gate compares only the tasks that both runs have, and does not pass with nothing to judge", () => {
  expect(judge(runOf(["1"]), runOf(["1", "0", "0"]), "passed=0")).toMatchObject({ verdict: "held", tasks: 1 });
  expect(judge(runOf(["1"]), runOf(["1"]), "cache-hits")?.verdict).toBe("unknown");
  const two = mergeRuns([runOf(["1"], {}, "a"), runOf(["1"], {}, "b")]);
  expect(judge(two, runOf(["1"], {}, "c"))?.verdict).toBe("unknown");
});

test("shards cover every trial once", () => {
  const size = fc.integer({ min: 1, max: 6 });
  fc.assert(
    fc.property(size, size, size, size, (taskCount, variantCount, repeats, count) => {
      const tasks = times(taskCount, "t").map((name, index) => ({ ...TASK, name: name + index, file: "" }));
      const variants = times(variantCount, "v").map((name, index) => ({ name: name + index, settings: {} }));
      const keys = times(count, "").flatMap((_, index) =>
        planJobs(tasks, variants, repeats, { index: index + 1, count }).map(({ id }) => trialKey(id)),
      );
      expect([keys.length, new Set(keys).size]).toEqual(Array(2).fill(taskCount * variantCount * repeats));
    }),
  );
});

test("a merge refuses to mix unlike runs", () => {
  const run = runOf(["1", "0"]);
  const first = { ...run, trials: run.trials.slice(0, 1) };
  expect(mergeRuns([first, run]).trials).toEqual(run.trials);
  expect(() => mergeRuns([run, { ...run, suite: "other" }])).toThrow(/different suites/);
  expect(() => mergeRuns([run, runOf(["0", "0"])])).toThrow(/run in two of these/);
  expect(() => mergeRuns([run, { ...run, variants: [{ name: "one", settings: {} }] }])).toThrow(/different settings/);
  const edited = { ...run, trials: first.trials.map((trial) => ({ ...trial, repeat: 2, inputs: "new" })) };
  expect(() => mergeRuns([run, edited])).toThrow(/t00 changed/);
});
