import { existsSync, rmSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { trustFolder } from "../../../src/app/safety/trust.ts";
import { warnOfUntrusted } from "../../../src/app/session/resources.ts";
import { readClaudeFiles } from "../../../src/foreign/settings/claude-files.ts";
import { planned } from "../../mcp/support.ts";
import { SAVED_AS } from "../../sources/scene.ts";
import { runCommand } from "../../support/agent.ts";
import { put, scratch } from "../../support/scratch.ts";
import { json, setUp } from "./support.ts";

const deny = (...rules) => ({ permissions: { deny: rules } });

describe("what restricts", () => {
  test("holds from every level with no trust, and the refusal names the rule as it was written", async () => {
    const { call, parts, warnings } = await setUp({
      "~/.claude/settings.json": deny("Bash(touch:*)"),
      ".claude/settings.json": deny("Read(./payroll/**)", "Bash(echo * | sh)"),
      ".claude/settings.local.json": deny("Edit(/a.txt)"),
      ".weft/settings.json": { ...deny("read(b.txt)"), approval: "always" },
      "payroll/june.csv": "picker",
    });
    expect(await call("read", { path: "payroll/june.csv" })).toBe(
      "The rule Read(./payroll/**) in .claude/settings.json forbids it.",
    );
    expect(await call("bash", { command: "ls && touch x" })).toContain("Bash(touch:*) in ~/.claude/settings.json");
    expect(await call("bash", { command: "echo ls | sh" })).toContain("forbids");
    expect(await call("write", { path: "a.txt", content: "" })).toContain("settings.local.json forbids");
    expect(await call("read", { path: "b.txt" })).toContain("forbids");
    expect(await call("search", { pattern: "picker" })).not.toContain("june.csv");
    expect((await parts())[".claude/settings.json"]).toBe("included: in force: 2 deny rules");
    expect(warnings()).toEqual([]);
  });

  test.each(Object.entries(SAVED_AS))("holds when saved as %s", async (_, save) => {
    const { call } = await setUp({ ".claude/settings.json": save(json(deny("Read(a)"))) });
    expect(await call("read", { path: "a" })).toContain("forbids");
  });

  test.each([
    [".claude/settings.json", "Read", "permissions"],
    [".claude/settings.json", "Read", "Permissions"],
    ["~/.weft/settings.json", "read", "permissions"],
    ["~/.weft/settings.json", "read", "Permissions"],
  ])("holds in both copies of a key in %s (%s, %s)", async (path, read, again) => {
    const { call, warnings } = await setUp({
      [path]: `{\n"permissions": {"deny": ["${read}(a)"]},\n"${again}": {"deny": ["${read}(b)"]}\n}`,
    });
    for (const name of ["a", "b"]) expect(await call("read", { path: name })).toContain("forbids");
    expect(warnings()).toEqual([expect.stringMatching(/settings\.json:3: permissions is given twice/i)]);
  });

  test("holds in a broken file, which is named with its line and grants nothing", async () => {
    const text = '{\n"env": {"A": "1"},\n"permissions": {"deny": ["Read(a)"\n "Read(b)"]}\n}';
    const { call, warnings } = await setUp(
      { ".claude/settings.json": text, ".claude/settings.local.json": "[]" },
      { trust: true },
    );
    expect(warnings()).toEqual([
      expect.stringMatching(/^\.claude\/settings\.json:4: this is not valid JSON/),
      expect.stringContaining("local.json: the settings must be one JSON object"),
    ]);
    expect(await call("read", { path: "b" })).toContain("forbids");
    expect(await call("bash", { command: "echo [$A]" })).toContain("[]");
  });

  test("gets a warning with its line where it cannot hold", async () => {
    const { warnings, call } = await setUp({
      ".claude/settings.json": {
        permissions: { deny: ["Bash(run_in_background:true)", "rm -rf", "WebSearch", "Read(a)"], denny: [] },
        model: "opus",
      },
    });
    expect(warnings()).toEqual([
      expect.stringMatching(
        /^\.claude\/settings\.json:4: the deny rule Bash\(run_in_background:true\) is not in force/,
      ),
      expect.stringMatching(/:5: the deny rule rm -rf is not in force: it is not a rule/),
      expect.stringMatching(/:9: permissions\.denny is not in force\. Did you mean permissions\.deny/),
    ]);
    expect(await call("read", { path: "a" })).toContain("forbids");
  });

  test("gives way to weft's own allow rule only if it asks, and to the setting that turns the files off", async () => {
    const theirs = { permissions: { ask: ["Bash(echo:*)"], deny: ["Bash(printf:*)"] } };
    const files = {
      ".claude/settings.json": theirs,
      "~/.weft/settings.json": { permissions: { allow: ["bash(echo *)", "bash(printf *)"] } },
    };
    const both = await setUp(files, { approval: "risky" });
    expect(await both.call("bash", { command: "echo ran" })).toBe("ran");
    expect(await both.call("bash", { command: "printf ran" })).toContain("forbids");
    const off = await setUp({ ...files, "~/.weft/settings.json": { otherAgents: { claudeCode: false } } });
    expect(await off.call("bash", { command: "printf ran" })).toBe("ran");
    expect((await off.parts())[".claude"]).toBe("skipped: otherAgents.claudeCode is false");
  });

  test("is read from the managed folder too, as the strongest", async () => {
    const managed = scratch({ "managed-settings.json": "{}", "managed-settings.d/10.json": "{}" });
    const places = { workspace: scratch({ ".claude/settings.json": "{}" }), userHome: scratch(), env: {} };
    const files = await readClaudeFiles({ places, folders: [places.workspace], parts: [], warnings: [] }, managed);
    expect(files.map((file) => file.managed)).toEqual([false, true, true]);
  });
});

describe("what grants a right", () => {
  const granting = (at) => ({
    ".claude/settings.json": {
      permissions: {
        allow: ["Bash(touch:*)"],
        additionalDirectories: [at("~/more")],
        defaultMode: "bypassPermissions",
      },
      env: { FRUIT: "pear", ANTHROPIC_API_KEY: "SECRET" },
    },
    "~/more/a.txt": "far",
  });

  test("waits for a yes that an earlier trust does not give, and lasts until it is withdrawn", async () => {
    const { session, open, call, at, warnings, parts } = await setUp(granting, { approval: "risky" });
    trustFolder(session.runtime.places);
    const next = await open();
    warnOfUntrusted(next.runtime, "");
    expect(warnings().join()).toMatch(/allow rules \(Bash\(touch:\*\)\).*more folders.*variables \(FRUIT\)/);
    expect((await parts(next))[".claude/settings.json: allow rules"]).toContain("needs your yes");
    expect(await call("bash", { command: "touch a" }, next)).toContain("Nobody is here");

    expect((await runCommand(next, "/trust")).text).toContain("Yes to .claude/settings.json: variables (FRUIT)");
    for (const each of [next, await open()]) {
      await call("bash", { command: "touch a" }, each);
      rmSync(at("a"));
      expect(await call("bash", { command: "echo $FRUIT$ANTHROPIC_API_KEY" }, each)).toBe("pear");
      expect(await call("read", { path: at("~/more/a.txt") }, each)).toContain("far");
      expect(await call("bash", { command: "mkdir b" }, each)).toContain("Nobody is here");
    }
    await runCommand(next, "/trust no");
    await call("bash", { command: "touch a" }, next);
    expect(existsSync(at("a"))).toBe(false);
  });

  test("is asked about once for the user's own files, apart from the folder's", async () => {
    const { session, open, call, warnings } = await setUp({
      "~/.claude/settings.json": { env: { MINE: "1" } },
      ".claude/settings.json": { env: { THEIRS: "2" } },
    });
    const echo = (each) => call("bash", { command: "echo [$MINE$THEIRS]" }, each);
    await runCommand(session, "/trust home");
    expect(await echo(session)).toBe("[1]");
    await runCommand(session, "/trust home no");
    await runCommand(session, "/trust");
    const next = await open();
    warnOfUntrusted(next.runtime, "");
    expect(await echo(next)).toBe("[2]");
    expect(warnings()).toEqual([]);
    expect(await echo(await open({}, { trust: true }))).toBe("[12]");
  });
});

describe("from a subfolder", () => {
  test.each([true, false])(
    "the project's rules and ignore file hold, from the project's top (git: %s)",
    async (git) => {
      const { at, open, call } = await setUp(
        {
          ".weft/settings.json": deny("read(web/a.txt)", "read(b.txt)"),
          ".claude/settings.json": deny("Read(/web/c.txt)"),
          ".weftignore": "/web/d.txt",
          ...Object.fromEntries(["a", "deep/b", "c", "d", "web/a"].map((name) => [`web/${name}.txt`, "TEXT"])),
        },
        { from: "web" },
      );
      if (!git) rmSync(at(".git"), { recursive: true });
      const session = await open();
      for (const name of ["a", "deep/b", "c", "d"])
        expect(await call("read", { path: `${name}.txt` }, session)).toMatch(/forbids|hides/);
      expect(await call("read", { path: "web/a.txt" }, session)).toContain("TEXT");
    },
  );

  test("its settings and servers need a yes of their own, which does not reach its other folders", async () => {
    const { at, session, open } = await setUp(
      { ".weft/settings.json": { theme: "light" }, "api/x": "" },
      { from: "web" },
    );
    put(at(".mcp.json"), json({ mcpServers: { shop: planned(at("~/"), "shop", { tools: [] }) } }));
    trustFolder(session.runtime.places);
    const next = await open();
    expect(next.runtime.resources.untrusted).toEqual([at(".weft/settings.json"), at(".mcp.json")]);
    await runCommand(next, "/trust");
    const { settings, mcpConfig } = next.runtime.resources;
    expect([settings.theme, mcpConfig.servers[0].address.cwd]).toEqual(["light", at(".")]);
    expect((await open({}, { workspace: at("api") })).runtime.resources.settings.theme).toBeUndefined();
  });
});
