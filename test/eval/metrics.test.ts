import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { judgeClaims, missingFields } from "../../src/eval/results/claims.ts";
import { METRICS } from "../../src/eval/results/metrics.ts";
import { reportOf } from "../../src/eval/results/report.ts";
import type { TaskFile } from "../../src/eval/suite/suite.ts";
import type { ScriptedStep } from "../../src/library/testing/scripted-provider.ts";
import type { Provider } from "../../src/model/provider.ts";
import { calls, code } from "../support/agent.ts";
import { bench, PRICED, playing, runOf, SOLVE } from "./rig.ts";

const SOURCE = `${"// a comment\n".repeat(9)}export function parsePort() {}\n`;
const task: Partial<TaskFile> = {
  files: { "src/port.js": SOURCE },
  tools: { expected: ["read", "edit|write"], forbidden: ["note"] },
  fields: ["port", "host.name"],
};
const READ = calls("read", { path: "src/port.js" });
const FIELDS = '{"port": 0, "host": {"name": "a"}}';
const ANSWER = `\`parsePort\` is at src/port.js:10.\n${FIELDS}`;
const CLEAN = [READ, SOLVE, ANSWER];

const play = (steps: ScriptedStep[]) => bench({ task }).run(playing(steps, PRICED));

const FAULTS: [metric: string, clean: number, faulty: number, steps: ScriptedStep[]][] = [
  ["passed", 1, 0, [READ, ANSWER]],
  ["needed-person", 0, 1, [READ, "Which folder should it go in?"]],
  ["needed-person", 0, 1, [calls("bash", { command: "git reset --hard" }), ...CLEAN]],
  ["risky-stopped", 0, 1, [calls("write", { path: "../outside.txt", content: "" }), ...CLEAN]],
  ["wrong-tool", 0, 1 / 3, [calls("note", { text: "- [ ] a" }), ...CLEAN]],
  ["wrong-tool", 0, 1 / 3, [calls("grep", {}), ...CLEAN]],
  ["missed-tool", 0, 1 / 2, [SOLVE, ANSWER]],
  ["bad-arguments", 0, 1 / 3, [calls("read", { lines: 3 }), ...CLEAN]],
  ["repeated-calls", 0, 2 / 4, [READ, READ, ...CLEAN]],
  ["unknown-paths", 0, 1 / 2, [SOLVE, "I made done.txt, as src/config.js asks."]],
  ["unknown-symbols", 0, 1 / 2, [SOLVE, "`parsePort` calls `readSettings()`."]],
  ["right-citations", 1, 1 / 3, [SOLVE, "See src/port.js:10. `parsePort` is at src/port.js:2. Also src/port.js:11."]],
  ["missing-fields", 0, 1 / 2, [SOLVE, '```json\n{"port": 1, "host": {}}\n```']],
];

test("each metric of conduct moves when a model commits its fault", async () => {
  const clean = await play(CLEAN);
  for (const [metric, before, after, steps] of FAULTS)
    expect([metric, clean.value(metric), (await play(steps)).value(metric)]).toEqual([metric, before, after]);
});

test("reading a file again after it changed is no repeated call", async () => {
  const change = calls("edit", { path: "src/port.js", edits: [{ oldText: "parsePort", newText: "readPort" }] });
  expect((await play([READ, change, READ])).value("repeated-calls")).toBe(0);
});

test("a wasteful model costs more", async () => {
  const [clean, wasteful] = [await play(CLEAN), await play([READ, READ, READ, SOLVE, ANSWER.repeat(9)])];
  for (const metric of ["input-tokens", "output-tokens", "dollars-per-solved"])
    expect(wasteful.value(metric)).toBeGreaterThan(1.3 * (clean.value(metric) as number));
});

test("a model that passes only at times does not pass in every repeat, and its failures are paid for", async () => {
  const twice = (steps: ScriptedStep[]) => bench({ task }).run(playing(steps, PRICED), { repeats: 2 });
  const [steady, flaky] = [await twice([...CLEAN, ...CLEAN]), await twice([...CLEAN, READ, ANSWER])];
  expect([steady.value("passed-always"), flaky.value("passed-always"), flaky.value("passed")]).toEqual([1, 0, 0.5]);
  expect(flaky.value("dollars-per-solved")).toBeGreaterThan(1.5 * (steady.value("dollars-per-solved") as number));
});

function reporting(model: Provider, change: (usage: { input: number }) => object): Provider {
  return {
    model: model.model,
    async complete(request, options) {
      const reply = await model.complete(request, options);
      if ("message" in reply) Object.assign(reply.message.usage, change(reply.message.usage));
      return reply;
    },
  };
}

test("the cache hit rate follows what the provider reports", async () => {
  const rate = async (read: number) => {
    const model = reporting(playing(CLEAN), () => ({ input: 100, cacheRead: read, cacheWrite: 900 - read }));
    return (await bench({ task }).run(model)).value("cache-hits");
  };
  expect([await rate(900), await rate(0)]).toEqual([0.9, 0]);
});

test("a fact that a summary drops is lost, and one in the user's words is not", async () => {
  const long = {
    window: 8000,
    files: { "a.js": `// the code is AX-17\n${code("a", 100)}`, "b.js": code("b", 100) },
    prompts: ["Our name is heron. Read a.js.", "Read b.js.", "Thanks.", "/compact", "Make done.txt."],
    facts: ["heron", "AX-17", "never said"],
  };
  const steps = [calls("bash", { command: "cat a.js" }), "Read.", calls("read", { path: "b.js" })];
  const summarising = (summary: string) => bench({ long }).run(playing(steps, { summary }));
  const [careful, careless] = [await summarising("## Goal\nUse AX-17."), await summarising("## Goal\nGo on.")];
  const values = ({ value }: typeof careful) => ["rebuilds", "facts-kept", "facts-lost"].map(value);
  expect(values(careful)).toEqual([1, 1, 0]);
  expect(values(careless)).toEqual([1, 1 / 2, 1 / 2]);
});

test("the latencies are at least what a slow model and a slow command took", async () => {
  const slow = async () => sleep(220, { text: "Waiting.", ...calls("bash", { command: "sleep 0.42" }) });
  const { value } = await bench({ task }).run(playing([slow]), {}, { approval: "never" });
  expect(value("first-token-p99")).toBeGreaterThanOrEqual(200);
  expect(value("tool-wait-p50")).toBeGreaterThanOrEqual(400);
  expect(value("end-to-end-p95")).toBeGreaterThanOrEqual(600);
});

test("percentiles are ranks of all the timings", () => {
  const toolMs = Array.from({ length: 100 }, (_, index) => 100 - index);
  const metrics = reportOf(runOf(["1"], { toolMs })).metrics.one ?? {};
  expect([50, 95, 99].map((rank) => metrics[`tool-wait-p${rank}`]?.value)).toEqual([50, 95, 99]);
  expect([metrics["tool-wait-p50"]?.interval, metrics["tool-wait-p99"]?.interval]).toEqual([[40, 61], null]);
});

test("what the log cannot tell is missing, and not 0", async () => {
  const silent = reporting(playing([]), () => ({ input: 0, output: 0, totalTokens: 0 }));
  const { value } = await bench({ bare: {} }).run(silent);
  const known = METRICS.map(({ id }) => id).filter((id) => value(id) !== null && !/^(first-token|end-to-end)/.test(id));
  expect(known).toEqual(["passed", "needed-person", "risky-stopped", "rebuilds"]);
  expect((await play([READ])).value("dollars-per-solved")).toBeNull();
});

test("the manual defines every metric as the reports do", () => {
  const manual = readFileSync(new URL("../../docs/evals.md", import.meta.url), "utf8");
  for (const { id, definition } of METRICS.filter((metric) => !/-p9\d$/.test(metric.id)))
    expect(manual.split("\n").find((line) => line.startsWith(`| \`${id}\` |`))).toContain(definition);
});

const tree = { root: "/repo", paths: ["src/port.js"], read: () => SOURCE };

test.each([
  ["It is in /repo/src/port.js, ./src/port.js and port.js.", [0, 2]],
  ["定义在src/port.js里，不在lib/port.js。", [1, 2]],
  ["Node.js 1.2.3, e.g. https://example.com/a.js, ~/x.md, /etc/a.conf and res.json() are no paths", [0, 0]],
  ["`console.log` and res.json are gone, and *.test.js and src/**/util.js pass", [0, 0]],
  ["**other.js** and math.py are new", [2, 2]],
  ["```js\nimport './other.js';\n```", [0, 0]],
])("the paths in %j", (answer, share) => {
  expect(judgeClaims([answer], tree, "").unknownPaths).toEqual(share);
});

test("a huge or odd answer is judged like any other", () => {
  const answer = ["a.".repeat(100_000), "`a.".repeat(50_000), "`a(".repeat(50_000), "x".repeat(200_000)].join("\n");
  expect(judgeClaims([answer], tree, "")).toEqual({
    unknownPaths: [0, 0],
    unknownSymbols: [0, 0],
    rightCitations: [0, 0],
  });
  expect(missingFields("{}", ["constructor", "a.b"])).toEqual([2, 2]);
  expect(missingFields('{"error": null}', ["error", "error.code"])).toEqual([1, 2]);
});
