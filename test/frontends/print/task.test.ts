import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { describe, expect, test } from "vitest";
import { FLAG_NAMES } from "../../../src/frontends/flags.ts";
import { call, stage, UNGUARDED } from "../../support/command.ts";
import { put } from "../../support/scratch.ts";

describe("weft -p", () => {
  test("mends a failing test, with the answer on stdout and progress on stderr", async () => {
    const { weft, script, workspace, last } = await stage({
      "sum.mjs": "export const sum = (a, b) => a - b;\n",
      "check.mjs": 'import { sum } from "./sum.mjs";\nprocess.exit(sum(2, 2) === 4 ? 0 : 1);\n',
    });
    const check = call("bash", { command: "node check.mjs" });
    script(
      check,
      call("read", { path: "sum.mjs" }),
      call("edit", { path: "sum.mjs", edits: [{ oldText: "a - b", newText: "a + b" }] }),
      check,
      { text: "Mended." },
    );
    expect(await weft(["-p", "fix the failing test", ...UNGUARDED])).toEqual({
      code: 0,
      stdout: "Mended.\n",
      stderr: expect.stringMatching(/check.mjs[\s\S]*read sum.mjs\n.*edit sum.mjs/),
    });
    execFileSync(process.execPath, ["check.mjs"], { cwd: workspace });
    expect(last().cached).toBeGreaterThan(1000);
    expect(readdirSync(workspace).sort()).toEqual([".git", "check.mjs", "sum.mjs"]);
  });

  test("piped input is the prompt, or data beside one, in any encoding; and so is an @file", async () => {
    const { weft, last } = await stage({ "notes.txt": "from the file" });
    await weft(["-p"], { input: Buffer.from("\ufeff- 你好\u2028there", "utf16le") });
    expect(last().body.messages.at(-1).content).toBe("- 你好\u2028there");
    await weft(["--prompt", "explain", "@notes.txt"], { input: "a log" });
    expect(last().text).toMatch(
      /explain[\s\S]*notes.txt:\n<data>\nfrom the file\n<\/data>[\s\S]*piped input:\n<data>\na log\n<\/data>/,
    );
  });

  test("--output json prints one event a line, and nothing that a line reader or terminal acts on", async () => {
    const { weft, script } = await stage({ "a.txt": "x\u2028y\u009b" });
    script(call("read", { path: "a.txt" }));
    const { stdout } = await weft(["-p", "hi", "--output", "json"]);
    const types = stdout
      .trimEnd()
      .split(/[\n\u2028\u009b]/)
      .map((line) => JSON.parse(line).type);
    expect(types.join(" ")).toBe(
      "session prompt request reply tool-start decision tool-end request text reply stop result",
    );
  });

  test("escape codes in a call never reach stderr", async () => {
    const { weft, script } = await stage();
    script(call("read", { path: "\u001b]0;title\u0007\u001b[2Jx" }));
    expect((await weft(["-p", "hi"])).stderr).not.toContain("\u001b");
  });

  test("stopping short is status 1 with the reason, and -c goes on", async () => {
    const { weft, script } = await stage();
    script(call("note", { text: "a" }), { status: 401, message: "Bad key" });
    expect(await weft(["-p", "hi", "--max-steps", "1"])).toMatchObject({
      code: 1,
      stdout: "",
      stderr: expect.stringContaining("--max-steps"),
    });
    expect(await weft(["-p", "-c"])).toMatchObject({ code: 1, stderr: expect.stringContaining("Bad key") });
    expect(await weft(["-p", "-c"])).toMatchObject({ code: 0, stdout: "Done.\n" });
  });

  test("an interrupt is status 130, and the session goes on afterwards", async () => {
    const { start, weft, script, last } = await stage();
    script(() => {
      running.child.kill("SIGINT");
      return new Promise(() => {});
    });
    const running = start(["-p", "apples"]);
    expect((await running.done).code).toBe(130);
    await weft(["-p", "pears", "-c"]);
    expect(last().text).toMatch(/apples[\s\S]*pears/);
  });

  test("-c says that there is no session only where there is none, and not once all was undone", async () => {
    const { weft } = await stage();
    expect((await weft(["-p", "apples", "-c"])).stderr).toContain("no session to go on with");
    await weft(["-p", "/undo", "-c"]);
    expect((await weft(["-p", "/redo", "-c"])).stderr).toBe("");
  });

  test("sessions are continued, chosen, forked, listed or not saved, and are private", async () => {
    const { weft, last, sessionFiles, home } = await stage();
    await weft(["-p", "apples"]);
    const [file] = sessionFiles() as [string];
    const { id } = JSON.parse(readFileSync(file, "utf8").split("\n")[0] as string);
    await weft(["-p", "figs", "-c", "--no-session"]);
    await weft(["-p", "plums", "--fork", id]);
    expect((await weft(["-p", "pears", "--session", id], { cwd: home })).stderr).toContain("goes on there");
    expect((await weft(["context", "--session", id], { cwd: home })).stderr).not.toContain("goes on there");
    expect(["apples", "figs", "plums", "pears"].filter((word) => last().text.includes(word))).toEqual([
      "apples",
      "pears",
    ]);
    expect((await weft(["sessions"])).stdout.trim().split("\n")).toEqual([
      expect.stringContaining(id),
      expect.stringContaining("apples"),
    ]);
    expect(statSync(file).mode & 0o077).toBe(0);
  });

  test("a slash command works, and one that ends in a turn runs it", async () => {
    const { weft, last, script } = await stage({ ".weft/commands/greet.md": "Greet $1 warmly." });
    expect((await weft(["-p", "/greet Ann"])).stdout).toBe("Done.\n");
    expect(last().text).toContain("Greet Ann warmly.");
    script({ text: "Much to say. ".repeat(300) });
    await weft(["-p", "Say more.", "-c"]);
    expect((await weft(["-p", "/compact", "-c"])).stdout).toContain("Made a checkpoint");
    expect(await weft(["-p", "/gret"])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("Did you mean /greet?"),
    });
  });
});

describe("the first request", () => {
  test("has its layers in order, and flags replace files", async () => {
    const { weft, last, home } = await stage({
      "AGENTS.md": "L5",
      "rules.txt": Buffer.from("\ufeffL6\r\n", "utf16le"),
      "package.json": '{"name":"L4"}',
    });
    put(join(home, ".pi/agent/SYSTEM.md"), "From pi.");
    put(join(home, ".weft/APPEND_SYSTEM.md"), "L2b");
    const flags = ["--workspace-description", "L3", "--instructions", "@rules.txt"];
    await weft(["-p", "hi", ...flags]);
    expect(last().body.messages[0].content).toMatch(/^From pi\.\n\nL2b\n[\s\S]*L3[\s\S]*L4[\s\S]*L5\n\nL6$/);
    put(join(home, ".weft/settings.json"), '{ "projectContext": false }');
    await weft(["-p", "hi", "--system", "Mine.", "--append-system", "More.", "-nc"]);
    expect(last().body.messages[0].content).toMatch(/^Mine\.\n\nMore\.\n/);
    expect(last().text).not.toMatch(/From pi|L2b|L4|L5/);
  });

  test("is what weft context explained, which needs no model and saves nothing", async () => {
    const { weft, last, home, requests, sessionFiles } = await stage({
      "AGENTS.md": "A rule.",
      ".weft/SYSTEM.md": "Untrusted.",
    });
    const raw = JSON.parse((await weft(["context", "--raw"])).stdout);
    const { totalTokens, window, parts } = JSON.parse((await weft(["context", "hi", "--json"])).stdout);
    const bare = await weft(["context"], { more: { WEFT_HOME: join(home, "empty") } });
    expect(bare).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/no model is set up[\s\S]*SYSTEM.md +skipped: .*trust[\s\S]*AGENTS.md/),
    });
    expect([requests, sessionFiles()]).toEqual([[], []]);

    await weft(["-p", "hi"]);
    const { tools, messages } = last().body;
    expect([raw.system, raw.tools]).toEqual([messages[0].content, tools.map((tool) => tool.function)]);
    expect([window, totalTokens]).toEqual([200_000, parts.reduce((sum, { tokens }) => sum + tokens, 0)]);
    expect(totalTokens / countTokens(JSON.stringify(tools) + messages[0].content)).toSatisfy(
      (ratio) => Math.abs(ratio - 1) < 0.1,
    );
    expect([...new Set(parts.map(({ layer }) => layer))]).toEqual([
      "tools",
      "role",
      "workspace",
      "project",
      "instruction-files",
      "input",
    ]);
  });
});

describe("wrong usage", () => {
  test.each([
    [["--modle", "x"], "Did you mean --model?"],
    [["--system-prompt", "x"], "Did you mean --system?"],
    [["-p", "hi", "--policy", "frugl"], "Did you mean frugal?"],
    [["-p", "hi", "--max-steps", "many"], "whole number"],
    [["-p", "hi", "--model"], "needs a value"],
    [["-p", "hi", "--raw"], "goes with weft context"],
    [["-p", "hi", "-c", "--fork", "x"], "Give one of them"],
    [["-p", "hi", "--session", "nothing"], "nothing"],
    [["-p", "hi", "--system", "@missing.md"], "missing.md"],
    [["-p", "hi", "--workspace", "nowhere"], "is not a folder"],
    [["-p"], "The prompt is empty"],
    [["auth", "openai", "sk-on-the-line"], "Name only the provider"],
  ])("%j is status 2, with the remedy", async (args, remedy) => {
    const { weft, requests } = await stage();
    expect(await weft(args)).toEqual({ code: 2, stdout: "", stderr: expect.stringContaining(remedy) });
    expect(requests).toEqual([]);
  });

  test("--help and the manual list every flag", async () => {
    const { stdout } = await (await stage()).weft(["--help"]);
    const manual = readdirSync("docs")
      .flatMap((name) => (name.endsWith(".md") ? readFileSync(join("docs", name), "utf8") : []))
      .join();
    expect(FLAG_NAMES.filter((name) => !stdout.includes(`--${name}`) || !manual.includes(`--${name}`))).toEqual([]);
  });
});

test("weft auth saves a piped key privately", async () => {
  const { weft, home } = await stage();
  const key = "sk-0123456789abcdef";
  const saved = await weft(["auth", "deepseek"], { input: `${key}\n` });
  expect(saved.stdout + saved.stderr).not.toContain(key);
  expect(JSON.parse(readFileSync(join(home, ".weft/auth.json"), "utf8")).deepseek.key).toBe(key);
  expect(statSync(join(home, ".weft/auth.json")).mode & 0o077).toBe(0);
});

test("compaction.model finds a model of the same provider at --base-url", async () => {
  const { weft, home, server, requests, script } = await stage();
  script({ text: "Much to say. ".repeat(300) });
  put(join(home, ".weft/models.json"), "{}");
  put(join(home, ".weft/settings.json"), '{ "compaction": { "model": "custom/cheap" } }');
  const flags = ["--base-url", server.url, "--model", "custom/dear", "--context-window", "50k"];
  await weft(["-p", "hi", ...flags]);
  await weft(["-p", "/compact", "-c", ...flags]);
  expect(requests.map(({ body, summary }) => [body.model, summary])).toEqual([
    ["dear", false],
    ["cheap", true],
  ]);
});
