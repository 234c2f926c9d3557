import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { placesOf } from "../../src/app/settings/places.ts";
import { readSuite, type Task } from "../../src/eval/suite/suite.ts";
import { readVariants } from "../../src/eval/suite/variants.ts";
import { verifyTask } from "../../src/eval/suite/verify.ts";
import { calls } from "../support/agent.ts";
import { scratch } from "../support/scratch.ts";
import { bench, playing, TASK } from "./rig.ts";

const { tasks } = readSuite("builtin", import.meta.dirname);

const verify = (task: Task) =>
  verifyTask(task, {
    places: placesOf({ env: { PATH: process.env.PATH, HOME: scratch() } }),
    sandbox: false,
    signal: new AbortController().signal,
    onNotice: () => {},
  });

describe("the built-in suite", () => {
  test.each(tasks)("$name fails before its solution, and passes after", async (task) => {
    expect(await verify(task)).toBeUndefined();
  });

  test("has at least 24 tasks, in three languages, some of them in Chinese", () => {
    expect(tasks.length).toBeGreaterThanOrEqual(24);
    for (const sign of [/\.mjs/, /\.py/, /\.sh/, /\p{sc=Han}/u])
      expect(tasks.filter(({ prompts }) => sign.test(prompts.join())).length).toBeGreaterThanOrEqual(3);
  });

  const reads = (...paths: string[]) => [...paths.map((path) => calls("read", { path })), "Read."];
  const modules = (names: string) => reads(...names.split(" ").map((name) => `src/${name}.mjs`));
  test.each([
    ["long-keep-constraint", ["OK.", "It holds mail until it can be sent."]],
    ["long-incident-logs", ["mon", "tue", "wed"].flatMap((day) => reads(`logs/${day}.log`))],
    ["long-js-migrate", [...modules("auth cart mail"), ...modules("order price search user")]],
    ["long-zh-py-orders", [...reads("docs/east.md"), ...reads("docs/south.md", "docs/north.md")]],
  ])("%s compacts, even under the full policy, for a model that does as it is asked", async (name, steps) => {
    const suite = { name: "builtin", tasks: tasks.filter((task) => task.name === name) };
    const { trial } = await bench({ unused: {} }).run(playing(steps), { suite }, { compaction: { policy: "full" } });
    expect(new Set(trial.stops)).toEqual(new Set(["answered"]));
    expect(trial.measures.rebuilds).toBeGreaterThan(0);
    expect(trial.measures.factsKept[1]).toBeGreaterThan(0);
  });
});

test.each([
  [{ check: "true" }, /passes before/],
  [{}, /no solution/],
  [{ solution: "echo broken; false" }, /solution fails:\nbroken/],
  [{ solution: "touch done.txt", check: "false\ntest -f done.txt" }, /fails after/],
  [{ solution: "touch a.test.js", check: "test -f a.test.js" }, /put back: a.test.js/],
  [{ setup: "echo no disk; false" }, /setup failed: no disk/],
])("verifying %j says why it proves nothing", async (task, fault) => {
  expect(await verify({ ...TASK, ...task, name: "task", file: join(scratch(), "task.yaml") })).toMatch(fault);
});

const GOOD =
  "prompts:\n  - 把超时时间改成九十秒，其他内容都不要动。\ncheck: |\n  test -f a\n  test -f b\nfacts: [8080]\n";
const read = (content: string | Uint8Array, name = "a.yaml") => readSuite(".", scratch({ [name]: content })).tasks[0];

test("a task reads the same however its file was saved", async () => {
  const { default: iconv } = await import("iconv-lite");
  const crlf = GOOD.replaceAll("\n", "\r\n");
  for (const saved of [GOOD, `\ufeff${crlf}`, Buffer.from(`\ufeff${crlf}`, "utf16le"), iconv.encode(GOOD, "gbk")]) {
    expect(read(saved, "a.YML")).toMatchObject({
      name: "a",
      prompts: ["把超时时间改成九十秒，其他内容都不要动。"],
      check: "test -f a\ntest -f b\n",
      facts: ["8080"],
    });
  }
});

test.each([
  ["prompt: hi\ncheck: x", /a.yaml:1: the file has no key prompt. Did you mean prompts\?/],
  ["prompts: [hi]\n", /check is missing/],
  ["prompts: [hi]\ncheck: x\nwindow: big", /a.yaml:3: window must be a number/],
  ["prompts: [hi]\ncheck: [x", /a.yaml:2: this is not valid YAML/],
  ["", /must hold lines/],
  [`${GOOD}files: { ../up: x }`, /"..\/up" must be the path of a file inside/],
  [`${GOOD}checkFiles: { /etc/up: x }`, /must be the path of a file inside/],
  [`${GOOD}tools: { expected: [reed] }`, /no tool "reed". Did you mean read\?/],
  [`${GOOD}repository: nowhere`, /nowhere is not a folder/],
  [`${GOOD}commit: abc`, /needs a repository/],
])("a faulty task is refused with its cause: %j", (content, message) => {
  expect(() => read(content)).toThrow(message);
});

test("a variant with a misspelt key is refused", () => {
  const root = scratch({ "v.yaml": "plain:\nterse:\n  polcy: full\n" });
  expect(() => readVariants(join(root, "v.yaml"))).toThrow(/v.yaml:3: terse has no key polcy. Did you mean policy\?/);
});
