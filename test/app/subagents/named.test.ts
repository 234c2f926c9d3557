import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createHost } from "../../../src/app/session/host.ts";
import type { HostOptions } from "../../../src/app/settings/options.ts";
import { outcomeText } from "../../../src/frontends/outcome-text.ts";
import { planned } from "../../mcp/support.ts";
import { runCommand } from "../../support/agent.ts";
import { call, stage } from "../../support/command.ts";
import { commitAll } from "../../support/repository.ts";
import { put, scratch } from "../../support/scratch.ts";

const file = (header: string, body: string) => `---\n${header}\n---\n${body}\n`;
const agent = (more = "") => ({
  ".claude/agents/team/fixer.md": file(`name: fixer\ndescription: Fixes typos.\n${more}`, "You fix typos."),
});
const toFixer = call("delegate", { agent: "fixer", tasks: ["Fix a.txt"] });
const touch = call("bash", { command: "touch ran" });

/** A session in this process, with a provider that has several models. */
async function scene(files: Record<string, string>, options: HostOptions = {}) {
  const staged = await stage(files);
  const { home, workspace, env, requests } = staged;
  const path = join(home, ".weft/models.json");
  const { test: provider } = JSON.parse(readFileSync(path, "utf8")).providers;
  const models = ["model", "claude-haiku-4-5", "claude-haiku-4-10"].map((id) => ({ ...provider.models[0], id }));
  put(path, JSON.stringify({ providers: { test: { ...provider, models }, other: provider } }));
  const host = createHost({ workspace, env, model: "test/model", approval: "never", sandbox: false, ...options });
  onTestFinished(() => host.close());
  const session = await host.session();
  const notices: string[] = [];
  session.runtime.events.subscribe((event) => event.type === "notice" && notices.push(event.text));
  return {
    ...staged,
    session,
    notices: () => notices.join("\n"),
    has: (name: string) => existsSync(join(workspace, name)),
    models: () => requests.map(({ body }) => body.model),
    tools: (index: number) => requests[index].body.tools.map((tool) => tool.function.name),
    async type(line: string) {
      const { send } = await runCommand(session, line);
      return session.send(send.input, send);
    },
  };
}

test("a named agent has its own prompt, tools and model, and its edits can be undone", async () => {
  const { session, script, requests, models, tools, read } = await scene({
    ...agent("tools: Read, Edit\nmodel: haiku"),
    "a.txt": "teh\n",
  });
  script(toFixer, call("edit", { path: "a.txt", oldText: "teh", newText: "the" }), { text: "Fixed it." });
  await session.send("go");
  const [parent, child] = requests;
  expect(parent.text).toContain("- fixer: Fixes typos.");
  expect(parent.text).not.toContain("You fix typos.");
  expect(child.text).toContain("You fix typos.");
  expect(child.text).not.toMatch(/You are weft|# Agents/);
  expect(tools(1)).toEqual(["read", "edit", "recall"]);
  expect(models()).toEqual(["model", "claude-haiku-4-10", "claude-haiku-4-10", "model"]);
  expect(read("a.txt")).toBe("the\n");
  await runCommand(session, "/undo");
  expect(read("a.txt")).toBe("teh\n");
});

test.each([
  ["tools: Read", {}],
  ["disallowedTools: Bash", {}],
  ["disallowedTools: Bash(touch *)", {}],
  ["permissionMode: plan", {}],
  ["permissionMode: bypassPermissions", { approval: "always" }],
  ["color: red", { readOnly: true }],
  [
    "hooks:\n  PreToolUse:\n    - matcher: Bash\n\n      hooks:\n        - command: exit 2\ncolor: red",
    { trust: true },
  ],
])("an agent with %j and options %j cannot run a command that writes", async (header, options) => {
  const { session, script, has, requests } = await scene(agent(header), options);
  script(toFixer, touch);
  await session.send("go");
  expect([has("ran"), requests.length]).toEqual([false, 4]);
});

test("an agent's hooks do not run in a folder that is not trusted", async () => {
  const { session, script, has, notices } = await scene(
    agent("hooks:\n  Stop:\n    - hooks:\n        - command: touch hooked"),
  );
  script(toFixer, touch);
  await session.send("go");
  expect([has("ran"), has("hooked")]).toEqual([true, false]);
  expect(notices()).toContain("hooks (Stop: touch hooked) is not in force without your yes");
});

test("an agent reaches only the MCP tools that it lists", async () => {
  const mcpServers = {
    s: planned(scratch(), "s", {
      tools: [{ name: "get" }, { name: "put" }].map((tool) => ({ ...tool, inputSchema: { type: "object" } })),
    }),
  };
  const { session, script, requests } = await scene(agent("tools: mcp__s__get"), { mcpServers });
  await session.runtime.resources.mcp.ready(20_000);
  script(toFixer, call("mcp", { tool: "mcp__s__put", arguments: {} }), call("mcp__s__get", {}));
  await session.send("go");
  expect(requests[3].text).toMatch(/mcp__s__put is not one of this agent's tools[\s\S]*"ran":"get"/);
});

test("an agent may work in a worktree, start with skills, and have a limit of steps", async () => {
  const { session, script, requests, has, workspace, last } = await scene({
    ...agent("isolation: worktree\nskills: [spelling]\nmaxTurns: 1"),
    ".claude/skills/spelling/SKILL.md": file("description: Spells.", "Use British spelling."),
  });
  commitAll(workspace);
  script(toFixer, touch);
  await session.send("go");
  expect(requests[1].text).toContain("Use British spelling.");
  expect(last().text).toMatch(/limit of steps[\s\S]*git apply/);
  expect(has("ran")).toBe(false);
});

test("an unknown or denied agent does not run", async () => {
  const denied = { ".claude/settings.json": JSON.stringify({ permissions: { deny: ["Agent(fixer)"] } }) };
  const { session, script, last, requests } = await scene({ ...agent(), ...denied });
  script(call("delegate", { agent: "fixr", tasks: ["x"] }), toFixer);
  await session.send("go");
  expect(last().text).toMatch(/no agent fixr.*fixer[\s\S]*Agent\(fixer\) in .claude\/settings.json forbids/);
  expect(requests).toHaveLength(3);
});

test("the user can open a subagent's steps, even while it runs", async () => {
  const { session, script } = await scene(agent());
  let meanwhile = "";
  script(toFixer, call("bash", { command: "echo oka''pi" }), async () => {
    meanwhile = outcomeText(await runCommand(session, "/agents 1"));
    return { text: "All fixed." };
  });
  await session.send("go");
  expect(meanwhile).toBe("Subagent 1, fixer\n> Fix a.txt\n- $ echo oka''pi\n  okapi");
  expect(outcomeText(await runCommand(session, "/agents"))).toMatch(/fixer.md[\s\S]*\/agents 1 +Fix a.txt/);
  expect(outcomeText(await runCommand(session, "/agents 1"))).toContain("All fixed.");
  await expect(runCommand(session, "/agents 2")).rejects.toThrow("no subagent number 2");
});

test("a command's allowed-tools and model hold for its turn alone", async () => {
  const { session, script, type, has, models } = await scene(
    {
      ".claude/commands/go.md": file(
        "allowed-tools: Bash(touch:*), Read\nmodel: claude-haiku-4-5",
        "!`touch first` Go",
      ),
    },
    { approval: "always", trust: true },
  );
  script(touch);
  await type("/go");
  expect(session.view.tally.model?.id).toBe("model");
  script(call("bash", { command: "touch later" }));
  await session.send("again");
  expect(["first", "ran", "later"].map(has)).toEqual([true, true, false]);
  expect(models()).toEqual(["claude-haiku-4-5", "claude-haiku-4-5", "model", "model"]);
});

test("allowed-tools is asked about once, and again when the list changes", async () => {
  const skill = (rule: string) => file(`description: Goes.\nallowed-tools: ${rule}`, "Go");
  const asked: string[] = [];
  const { session, script, type, has, workspace, notices } = await scene(
    { ".claude/skills/go/SKILL.md": skill("Bash(touch ran)") },
    { approval: "always", ask: async ({ detail }) => ({ chosen: [asked.push(detail) === 1 ? 1 : 0], text: "" }) },
  );
  script(touch);
  await type("/go");
  expect([has("ran"), asked]).toEqual([false, []]);
  expect(notices()).toContain("not in force without your yes");
  put(join(workspace, ".claude/skills/go/SKILL.md"), skill("Bash(touch *)"));
  await runCommand(session, "/trust");
  for (const _ of [1, 2]) {
    script(touch);
    await type("/go");
  }
  expect([has("ran"), asked]).toEqual([true, ["Bash(touch *)"]]);
});

test("a skill that the model opens takes effect too", async () => {
  const { session, script, has, models } = await scene(
    { ".claude/skills/go/SKILL.md": file("description: Goes.\nallowed-tools: Bash(touch *)\nmodel: haiku", "Go") },
    { approval: "always", trust: true },
  );
  script(call("read", { path: ".claude/skills/go/SKILL.md" }), touch);
  await session.send("go");
  expect([has("ran"), models()]).toEqual([true, ["model", "claude-haiku-4-10", "claude-haiku-4-10"]]);
});

test.each([
  ["opus", "test has none of that family"],
  ["other/model", "the folder is not trusted"],
])("a command's model %s gives way to the session's, with a warning", async (model, why) => {
  const { type, notices, models } = await scene({ ".claude/commands/go.md": file(`model: ${model}`, "Go") });
  await type("/go");
  expect(notices()).toContain(`its model ${model} is not used: ${why}`);
  expect(models()).toEqual(["model"]);
});

test("context: fork runs a skill in a subagent, for the user and for the model", async () => {
  const { session, script, type, requests, has } = await scene({
    ...agent(),
    ".claude/skills/audit/SKILL.md": file("description: Audits.\ncontext: fork\nagent: fixer", "Check every comma."),
  });
  await session.send("my earlier words");
  script(touch, { text: "Two commas." });
  const { usage } = await type("/audit docs");
  const [first, child, , main] = requests;
  expect(first.text).toMatch(/# Agents[\s\S]*- audit: Audits./);
  expect(child.text).toMatch(/You fix typos[\s\S]*Check every comma[\s\S]*audit: docs/);
  expect(child.text).not.toContain("my earlier words");
  expect(main.text).toMatch(/audit docs[\s\S]*Two commas/);
  expect(main.text).not.toContain("Check every comma");
  expect(usage.input + usage.cacheRead).toBe(requests.slice(1).reduce((sum, { input }) => sum + input, 0));
  await runCommand(session, "/undo");
  expect(has("ran")).toBe(false);

  script(call("delegate", { agent: "audit", tasks: ["src"] }));
  await session.send("again");
  expect(requests.at(-2).text).toMatch(/You fix typos[\s\S]*Check every comma/);
});

test("a pattern in an agent's tools confines the tool, and the result lists what it was refused", async () => {
  const { session, script, has } = await scene(agent("tools: Bash(git *), Bash(mkdir:*), Write(docs/**), Read"));
  const commands = ["touch ran", "git status && touch ran", "git log $(touch ran)", "git status > ran"];
  script(toFixer, ...commands.map((command) => call("bash", { command })));
  script(call("write", { path: "ran", content: "" }), call("write", { path: "docs/a", content: "" }));
  script(call("bash", { command: "cd docs && git status 2>/dev/null && timeout 9 mkdir made" }));
  const { refused } = await session.send("go");
  expect(["ran", "docs/a", "docs/made"].map(has)).toEqual([false, true, true]);
  expect(refused.map((each) => each.arguments.command ?? each.name)).toEqual([...commands, "write"]);
  expect(refused[0]).toMatchObject({ subagent: expect.any(String), reason: expect.stringContaining("bash(git *)") });
});

test.each([
  ["agent: fixer", "isolation: worktree"],
  ["isolation: worktree", ""],
])("a typed command that forks with %j works in a worktree", async (own, agents) => {
  const { script, type, has, workspace, last } = await scene({
    ...agent(agents),
    ".claude/commands/go.md": file(`context: fork\n${own}`, "Go"),
  });
  commitAll(workspace);
  script(touch);
  await type("/go");
  expect(last().text).toContain("git apply");
  expect(has("ran")).toBe(false);
});

test.each([true, false])("a typed skill's shell commands run if the folder is trusted, here %s", async (trust) => {
  const body = "Intro\n- Animal: !`echo oka''pi $ARGUMENTS`\nGo";
  const { type, last, notices } = await scene(
    { ".claude/skills/go/SKILL.md": file("description: Goes.", body) },
    { trust },
  );
  await type("/go home");
  expect(/Animal: <data>\nokapi home/.test(last().text)).toBe(trust);
  expect(notices().includes("1 shell command not run")).toBe(!trust);
});

test("an agent with no MCP tool is told nothing of the servers", async () => {
  const mcpServers = { s: planned(scratch(), "s", { instructions: "Use grams." }) };
  const { session, script, requests } = await scene(agent("tools: Read"), { mcpServers });
  await session.runtime.resources.mcp.ready(20_000);
  script(toFixer);
  await session.send("go");
  expect(requests.slice(0, 2).map(({ body }) => JSON.stringify(body).includes("Use grams."))).toEqual([true, false]);
});
