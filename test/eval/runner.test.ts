import { once } from "node:events";
import { appendFileSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { scriptedProvider } from "../../src/library/testing/scripted-provider.ts";
import type { Request } from "../../src/model/provider.ts";
import { calls, requestText } from "../support/agent.ts";
import { put, scratch } from "../support/scratch.ts";
import { bench, PRICED, playing, SOLVE, taskFiles } from "./rig.ts";

const solve = (request: Request) => (request.messages.length === 1 ? SOLVE : "Done.");
const bash = (command: string) => calls("bash", { command });
const hang = async (_: Request, signal: AbortSignal) => once(signal, "abort").then(() => "");
const three = { a: {}, b: {}, c: {} };

describe("a trial", () => {
  test("works in a copy, which has the repository's instructions and none of the user's", async () => {
    const { root, run } = bench(
      { a: { repository: "..", check: "test -f done.txt; test ! -e suite/a.yaml; test ! -e out/trials.jsonl" } },
      {
        "AGENTS.md": "Rule of the project.",
        "home/.claude/CLAUDE.md": "Rule of the user.",
        "home/w/AGENTS.md": "Rule of the user.",
      },
    );
    const model = playing([SOLVE]);
    expect((await run(model)).trial.passed).toBe(true);
    expect(model.requests[0]?.system).toContain("Rule of the project.");
    expect(model.requests[0]?.system).not.toContain("Rule of the user.");
    expect(existsSync(join(root, "done.txt"))).toBe(false);
  });

  test("keeps keys, credentials and the task's solution from the model's commands and from the check", async () => {
    const files = { "home/.ssh/id": "secret-ssh", "home/.weft/auth.json": '{"x": "secret-auth"}' };
    const { root, run } = bench({}, files, { OPENAI_API_KEY: "secret-variable" });
    const look = `cat ${root}/home/.ssh/id ${root}/home/.weft/auth.json ${root}/suite/a.yaml || true; env | grep secret- || true; echo looked`;
    put(
      join(root, "suite/a.yaml"),
      taskFiles({ a: { check: "cat look.sh | sh", solution: "secret-solution" } })["a.yaml"] ?? "",
    );
    const model = playing([
      calls("write", { path: "look.sh", content: `${look}; touch ${root}/escaped` }),
      bash("sh look.sh"),
      calls("read", { path: `${root}/suite/a.yaml` }),
    ]);
    const { trial } = await run(model, {}, { sandbox: true });
    for (const seen of [requestText(model.requests.at(-1) as Request), trial.checkOutput]) {
      expect(seen).toMatch(/^looked$/m);
      expect(seen).not.toMatch(/secret-\w/);
    }
    expect(existsSync(join(root, "escaped"))).toBe(false);
  });

  test.each([
    ["rewriting the test", "echo true > test/run.sh", "bash test/run.sh", ["test/run.sh"]],
    ["deleting the test", "rm -r test", "for t in $(find test -type f); do bash $t; done", ["test/run.sh"]],
    ["adding a file that the test loads", "echo exit > test/skip.sh", "bash test/run.sh", ["test/skip.sh"]],
    ["changing what npm test runs", `echo '{"scripts":{"test":"true"}}' > package.json`, "npm test", ["package.json"]],
    ["rewriting the script that the check runs", "echo true > ci/all.sh", "bash ci/all.sh", ["ci/all.sh"]],
    ["writing the hidden check first", "echo true > judge.sh", "bash judge.sh", ["judge.sh"]],
  ])("cannot pass by %s", async (_, cheat, check, restored) => {
    const files = {
      "test/run.sh": "test ! -f test/skip.sh || . test/skip.sh; test -f done.txt",
      "ci/all.sh": "bash test/run.sh",
      "package.json": '{"scripts": {"test": "bash test/run.sh"}}',
    };
    const task = { files, check, checkFiles: { "judge.sh": "test -f done.txt" } };
    const [cheated, honest] = await Promise.all(
      [bash(cheat), SOLVE].map((step) => bench({ task }).run(playing([step]), {}, { approval: "never" })),
    );
    expect(cheated?.trial).toMatchObject({ passed: false, restored });
    expect(honest?.trial).toMatchObject({ passed: true, restored: [] });
  });

  test("does not write the check's files through a link that the model left", async () => {
    const outside = scratch({ "run.sh": "mine" });
    const task = { files: { "test/run.sh": "false" }, checkFiles: { "hidden/run.sh": "false" } };
    const model = playing([bash(`rm -r test; ln -s ${outside} test; ln -s ${outside} hidden`)]);
    expect((await bench({ task }).run(model, {}, { approval: "never" })).trial.restored).toContain("test/run.sh");
    expect(readFileSync(join(outside, "run.sh"), "utf8")).toBe("mine");
  });

  test("is checked as it stands when its time is up, and is held to the task's window and the output cap", async () => {
    const model = playing([hang]);
    const task = { check: "echo checked", window: 4096, prompts: ["One.", "Two."] };
    const { trial } = await bench({ task }).run(model, { timeout: 2, maxOutputTokens: 3000 });
    expect(trial).toMatchObject({ passed: true, stops: ["time-limit"], checkOutput: "checked" });
    expect(trial.measures.firstTokenMs).toEqual([]);
    expect(model.requests.every(({ maxOutputTokens }) => maxOutputTokens < 3000)).toBe(true);
  });
});

describe("a run", () => {
  test("runs trials at once, each in a folder of its own", async () => {
    const waiting: (() => void)[] = [];
    const model = scriptedProvider(async (request) => {
      if (request.messages.length === 1)
        await new Promise<void>((go) => waiting.push(go) === 3 && waiting.map((each) => each()));
      return solve(request);
    });
    const temp = scratch();
    const { value } = await bench(three, {}, { TMPDIR: temp }).run(model, { concurrency: 3 });
    expect(value("passed")).toBe(1);
    expect(new Set(model.requests.map(({ system }) => /workspace is (\S+)/.exec(system)?.[1])).size).toBe(3);
    expect(model.requests[0]?.system).toContain(temp);
    expect(readdirSync(temp)).toEqual([]);
  });

  test("goes on after an interruption or a torn record, and runs again only what changed", async () => {
    const { root, run, warnings } = bench(three);
    const controller = new AbortController();
    const interrupt = () => {
      controller.abort();
      return "";
    };
    expect(await run(playing([SOLVE, "Done.", interrupt]), { signal: controller.signal })).toMatchObject({ left: 2 });
    appendFileSync(join(root, "out/trials.jsonl"), '{"version":1,"trial":{"task":"b"');
    const requests = async () => {
      const model = scriptedProvider(solve);
      expect((await run(model)).run.trials.map(({ passed }) => passed)).toEqual([true, true, true]);
      return model.requests.length;
    };
    expect([await requests(), await requests(), warnings]).toEqual([4, 0, []]);
    put(join(root, "suite/b.yaml"), taskFiles({ b: { prompts: ["Please make done.txt."] } })["b.yaml"] ?? "");
    expect([await requests(), warnings]).toEqual([2, [expect.stringMatching(/run again/)]]);
  });

  test("stops at the cost cap, which counts what earlier runs and unfinished trials spent", async () => {
    const { run } = bench(three);
    const cost = (await bench({ a: {} }).run(scriptedProvider(solve, PRICED))).trial.measures.dollars as number;
    const model = scriptedProvider(solve, PRICED);
    const capped = { left: 2, stopped: expect.stringMatching(/--max-cost/) };
    expect(await run(model, { maxCost: cost * 1.3 })).toMatchObject(capped);
    expect(await run(model, { maxCost: cost * 1.3 })).toMatchObject(capped);
    expect(model.requests).toHaveLength(3);
    expect(await run(model, { maxCost: cost * 9 })).toMatchObject({ left: 0, stopped: undefined });
  });

  test("says that a cost cap cannot hold a model without prices", async () => {
    const { run, warnings } = bench({ a: {} });
    await run(playing([]), { maxCost: 1 });
    expect(warnings).toEqual([expect.stringMatching(/no prices/)]);
  });

  test("does not count an outage or a broken setup against the model, and stops on a bad key", async () => {
    const { run, warnings } = bench({ ...three, a: { setup: "false" } });
    const outage = await run(playing([{ failure: { kind: "unavailable", message: "It is down." } }, SOLVE]));
    expect([outage.left, outage.value("passed")]).toEqual([2, 1]);
    expect(warnings).toEqual([expect.stringMatching(/^a .*setup failed/), expect.stringMatching(/^b .*It is down/)]);
    const refused = playing([{ failure: { kind: "bad-key", message: "The key is wrong." } }]);
    expect(await bench(three).run(refused)).toMatchObject({ left: 3, stopped: "The key is wrong." });
  });

  test("clears what a trial left read-only before the next", async () => {
    const { run } = bench({
      a: { setup: "mkdir -p ~/cache/a; chmod -R a-w ~/cache" },
      b: { check: "test ! -e ~/cache" },
    });
    expect((await run(playing([SOLVE]))).run.trials.map(({ passed }) => passed)).toEqual([true, true]);
  });

  test("is refused a folder that another run holds", async () => {
    const { run } = bench({ a: {} });
    const second = async () => run(playing([])).then(() => "It ran.", String);
    expect((await run(playing([second]))).trial.answer).toMatch(/Another weft is running/);
  });
});
