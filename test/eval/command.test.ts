import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { spawn } from "@lydell/node-pty";
import { expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { launchBrowser } from "../report/browser.ts";
import { CLI, call, type Step, stage, UNGUARDED } from "../support/command.ts";
import { GIT } from "../support/repository.ts";
import { put } from "../support/scratch.ts";
import { startChatServer } from "../support/servers/chat.ts";
import { taskFiles } from "./rig.ts";

const SUITE = taskFiles({ a: {}, b: {}, c: { prompts: ["Do the impossible."], check: "false" } }, "suite/");
const EVAL = ["eval", "suite", "--no-sandbox"];
const solving: Step = ({ body }) =>
  body.messages.at(-1).role === "tool" ? { text: "Done." } : call("write", { path: "done.txt", content: "done" });

async function solver(files: Record<string, string> = {}) {
  const staged = await stage({ ...SUITE, ...files });
  staged.script(...Array<Step>(100).fill(solving));
  return staged;
}

test("variants of prompt, tools and policy stand side by side, on the user's own model", async () => {
  const { weft, requests } = await solver({ "v.yaml": "plain:\nblind:\n  system: Be terse.\n  tools: [read]\n" });
  const { code, stdout, stderr } = await weft([
    ...EVAL,
    "--variants",
    "v.yaml",
    "--policy",
    "full,frugal",
    "--task",
    "a",
  ]);
  expect(code).toBe(0);
  expect(stdout).toMatch(
    /^Tasks +plain full +plain frugal +blind full +blind frugal\n +a +passed +passed +failed +failed$/m,
  );
  expect(stdout).toMatch(/Passed +100% \[21%, 100%\]/);
  expect(stdout).toMatch(/Facts kept through compaction +missing/);
  expect(stderr).toContain("4/4  a (blind frugal): failed");
  expect(requests.at(-1)?.text).toContain("Be terse.");
  expect(requests.at(-1)?.body.tools).toHaveLength(1);
});

test("shards merge into the whole run, and a missing one fails the merge", async () => {
  const { weft, workspace } = await solver();
  const flags = [...EVAL, "--repeats", "2", "--concurrency", "2"];
  expect((await weft([...flags, "--shard", "1/2", "--out", "one"])).code).toBe(0);
  put(join(workspace, "two.json"), (await weft([...flags, "--shard", "2/2", "--json"])).stdout);
  const merged = await weft(["eval", "merge", "one", "two.json", "--json"]);
  const { metrics, missingTrials } = JSON.parse(merged.stdout);
  expect([merged.code, missingTrials, metrics.default.passed.count]).toEqual([0, 0, 6]);
  expect(metrics.default["passed-always"].value).toBe(2 / 3);
  expect((await weft(["eval", "merge", "two.json", "one", "--json"])).stdout).toBe(merged.stdout);
  expect(await weft(["eval", "merge", "one"])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("No result for 3 trials"),
  });
});

test("a regression against a saved run fails the command", async () => {
  const { weft } = await solver({ "v.yaml": "default:\n  tools: [read]\n" });
  await weft([...EVAL, "--out", "saved"]);
  const gated = [...EVAL, "--baseline", "saved", "--gate", "passed=0"];
  expect(await weft(gated)).toMatchObject({ code: 0, stdout: expect.stringContaining("No regression") });
  const { code, stdout } = await weft([...gated, "--variants", "v.yaml"]);
  expect(code).toBe(1);
  expect(stdout).toMatch(/Regression: passed of default went from 67% to 0% on 3 tasks .* Worse: a, b\./);
});

test.each(["SIGINT", "SIGKILL"] as const)("a run that %s ends goes on with -c", async (signal) => {
  const { start, weft, script, requests, home } = await stage(SUITE);
  const { child, done } = start(EVAL, { more: { TMPDIR: home } });
  script(solving, solving, () => new Promise(() => child.kill(signal)));
  expect((await done).code).toBe(signal === "SIGINT" ? 130 : null);
  const { code, stdout, stderr } = await weft([...EVAL, "-c"]);
  expect([code, requests.length]).toEqual([0, 5]);
  expect(stderr).toContain("1/3 were done before");
  expect(stdout).toMatch(/a +passed\n +b +failed/);
});

test("-c takes neither another suite of the same name nor another server's results", async () => {
  const { weft, requests } = await solver(taskFiles({ a: {} }, "other/suite/"));
  const [one, two] = await Promise.all([1, 2].map(() => startChatServer({ respond: () => ({ text: "No." }) })));
  onTestFinished(() => Promise.all([one.close(), two.close()]).then(() => {}));
  await weft([...EVAL, "--task", "a"]);
  await weft(["eval", "other/suite", "--no-sandbox", "-c"]);
  expect(requests).toHaveLength(4);
  for (const { url } of [one, one, two]) await weft([...EVAL, "--task", "a", "-c", "--model", "m", "--base-url", url]);
  expect([one.requests.length, two.requests.length]).toEqual([1, 1]);
});

test("-c finds a run that was saved under the suite's name alone", async () => {
  const { weft, home } = await solver();
  await weft([...EVAL, "--task", "a", "--out", join(home, ".weft/evals/suite/2026-01-01T00-00-00-000Z")]);
  expect((await weft([...EVAL, "-c"])).stderr).toContain("1/3 were done before");
});

test.each([
  ["a commit", { repository: "..", commit: "HEAD" }],
  ["a link to its folder", { repository: "../link" }],
])("a task is not among the files that it takes from %s", async (_, origin) => {
  const task = { ...origin, check: "test -f kept.txt; test ! -e suite/a.yaml" };
  const { weft, workspace, env } = await stage({ "kept.txt": "", ...taskFiles({ a: task }, "suite/") });
  const commit = `git add -A; ${GIT} commit -qm work; ln -s . link`;
  execFileSync("bash", ["-c", commit], { cwd: workspace, env });
  expect((await weft(EVAL)).stdout).toMatch(/a +passed/);
});

test("a terminal shows a progress bar, which is gone before the report", async () => {
  const { workspace, env } = await solver();
  const terminal = spawn(process.execPath, [CLI, ...EVAL], { cwd: workspace, env, cols: 100 });
  let shown = "";
  await new Promise<void>((resolve) =>
    terminal.onData((text) => {
      shown += text;
      if (shown.includes("reports are in")) resolve();
    }),
  );
  expect(shown).toMatch(/█{16}░{8} {2}2\/3 {2}2 passed {2}\$0\.\d+ {2}about \d+:\d\d left/);
  expect(shown).toContain("\r\x1b[Ksuite: 3 tasks");
});

test("a task made from a session starts where the session did, and proves itself", async () => {
  const files = { "sum.sh": "echo $(($1 - $2))\n", "test.sh": 'test "$(bash sum.sh 2 3)" = 5\n' };
  const { weft, script, workspace, env, sessionFiles } = await stage(files);
  const commit = (date: string) => {
    const options = { cwd: workspace, env: { ...env, GIT_COMMITTER_DATE: date } };
    execFileSync("bash", ["-c", `git add -A; ${GIT} commit -qm work`], options);
  };
  commit("2020-01-01T00:00:00Z");
  script(
    call("edit", { path: "sum.sh", edits: [{ oldText: " - ", newText: " + " }] }),
    call("bash", { command: `cd ${workspace} && bash test.sh` }),
    call("bash", { command: "bash missing-test.sh" }),
    call("bash", { command: "cat test.sh" }),
    call("bash", { command: "git add test.sh && bash test.sh" }),
  );
  await weft(["-p", "Fix the sum: it subtracts", ...UNGUARDED]);
  commit("2099-01-01T00:00:00Z");

  const { stdout } = await weft(["eval", "add", sessionFiles()[0] as string]);
  expect(stdout.trim()).toBe(join(workspace, "evals/fix-the-sum-it-subtracts.yaml"));
  expect(parse(readFileSync(stdout.trim(), "utf8"))).toMatchObject({
    repository: "..",
    prompts: ["Fix the sum: it subtracts"],
    check: "cd . && bash test.sh",
    tools: { expected: ["edit", "bash"] },
  });
  expect(await weft(["eval", "verify", "evals"])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("passes after"),
  });
  expect((await weft(["eval", "add", sessionFiles()[0] as string])).stdout).toContain("subtracts-2.yaml");
});

test("mistakes in the command line are refused before any model is called", async () => {
  const { weft, requests } = await solver({ "other.json": "{}" });
  const mistakes: [string[], RegExp][] = [
    [["eval"], /Name one suite/],
    [["eval", "nowhere"], /no suite at/],
    [[...EVAL, "--shard", "3/2"], /I from 1 to N/],
    [[...EVAL, "--task", "z*"], /no task "z\*"/],
    [[...EVAL, "--policy", "full,balnced"], /Did you mean balanced/],
    [[...EVAL, "--baseline", "other.json"], /suite is missing. Name a run's folder/],
    [[...EVAL, "--baseline", "other.json", "--gate", "pased"], /Did you mean passed/],
    [[...EVAL, "--repeats", "1m"], /at most 100,000 trials/],
    [[...EVAL, "--out", "other.json"], /other.json is not a folder/],
    [[...EVAL, "--html", "other.json"], /not a report, so it was left alone/],
    [[...EVAL, "--workspace", "."], /does not go with/],
  ];
  for (const [args, message] of mistakes)
    expect(await weft(args)).toMatchObject({ code: 2, stderr: expect.stringMatching(message) });
  expect(requests).toEqual([]);
});

test("the page works offline in light and dark, and a model's text stays text", async () => {
  const markup = '</dd></table><img src="x"><script>document.title = "ran"</script>';
  const { weft, script, workspace } = await stage({ ...SUITE, "v.yaml": `'${markup}':\n` });
  script({ text: markup });
  await weft([...EVAL, "--variants", "v.yaml", "--task", "a", "--html", "page.html"]);
  const browser = await launchBrowser();
  onTestFinished(() => browser.close());
  const page = await browser.newPage({ offline: true });
  const complaints: string[] = [];
  page.on("console", (message) => complaints.push(message.text()));
  await page.goto(pathToFileURL(join(workspace, "page.html")).href);
  await page.locator("summary").click();
  expect(await page.locator("details").innerText()).toContain(markup);
  expect([await page.locator("img, script").count(), await page.title(), complaints]).toEqual([
    0,
    "weft eval: suite",
    [],
  ]);
  const background = () => page.evaluate("getComputedStyle(document.body).backgroundColor");
  const light = await background();
  await page.emulateMedia({ colorScheme: "dark" });
  expect(await background()).not.toBe(light);
});
