import { readFileSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createHost } from "../../../src/app/session/host.ts";
import { client } from "../../providers/calling.ts";
import { FORMATS } from "../../providers/formats.ts";
import { calls, runCommand, startAgent } from "../../support/agent.ts";
import { stage } from "../../support/command.ts";
import { PNG } from "../../support/images.ts";
import { put, scratch } from "../../support/scratch.ts";
import { claudeTranscript, codexRollout, jsonLines, toolUse, zstdFrame } from "../../support/transcripts.ts";

/** Each is compacted once, and ends in the middle of a call. */
function transcripts(cwd = "/project") {
  const claude = claudeTranscript({ cwd });
  claude.user("Find the password.");
  claude.call("Bash", { command: "cat vault" }, "It is quince-47.");
  claude.compact("We looked in the vault.");
  claude.user([{ type: "image", source: { type: "base64", media_type: "image/png", data: PNG } }]);
  claude.block("last", { type: "thinking", thinking: "Hm.", signature: "of another conversation" });
  claude.block("last", toolUse("toolu_a", "mcp__a.b__c", {}));
  claude.result("toolu_a", "");
  claude.block("last", toolUse("toolu_b", "Bash", { command: "sleep 9" }));

  const codex = codexRollout({ cwd });
  codex.prompt("Find the password.");
  codex.call("a", "exec_command", { cmd: "cat vault" });
  codex.count();
  codex.output("a", "It is quince-47.");
  codex.line("compacted", { message: "We looked in the vault." });
  codex.item({ type: "reasoning", summary: [], encrypted_content: "sealed" });
  codex.count();
  codex.call("b", "exec_command", { cmd: "sleep 9" });
  codex.count();
  return { claude, codex };
}

/** Puts both where their agents keep them. */
function install(home: string, cwd: string) {
  const { claude, codex } = transcripts(cwd);
  claude.lines.push({ type: "custom-title", customTitle: "The vault" }, { type: "ai-title", aiTitle: "Other" });
  const folder = join(home, ".claude/projects", cwd.replace(/[^a-zA-Z0-9]/g, "-"));
  const day = join(home, ".codex/sessions/2026/03/01");
  put(join(folder, "c1a0de00.jsonl"), claude.text());
  utimesSync(join(folder, "c1a0de00.jsonl"), 1, 1);
  put(join(folder, "agent-1.jsonl"), claude.text());
  put(join(folder, "no-prompt.jsonl"), jsonLines([{ type: "summary", summary: "A title alone" }]));
  put(join(day, "rollout-2026-03-01T00-00-00-0c0dec00.jsonl.zst"), zstdFrame(codex.text()));
  const child = codexRollout({ cwd, meta: { source: { subagent: { thread_spawn: {} } } } });
  child.prompt("Search.");
  put(join(day, "rollout-2026-03-01T00-00-01-c41d.jsonl"), child.text());
}

test.each(FORMATS)("a strict $name server takes the fork of either agent's session", async (format) => {
  const server = await format.start({ respond: () => ({ text: "Done." }) });
  onTestFinished(server.close);
  const { provider } = client(server.url, format.setup);
  const host = createHost({ workspace: scratch(), env: { HOME: scratch() }, model: provider, thinking: "high" });
  onTestFinished(() => host.close());
  for (const { text } of Object.values(transcripts())) {
    const session = await host.session({ fork: join(scratch({ "theirs.jsonl": text() }), "theirs.jsonl") });
    expect(await session.send("Go on.")).toMatchObject({ stop: { reason: "answered" } });
    expect(server.requests.at(-1)?.text).toContain("We looked in the vault.");
  }
  expect(server.requests.map(({ refused }) => refused)).toEqual([undefined, undefined]);
});

test.each(["claude", "codex"] as const)(
  "going on from %s makes a session of weft's, in which recall reaches behind the compaction",
  async (agent) => {
    const { open, script, lastText, events } = await startAgent();
    const text = transcripts()[agent].text();
    const file = join(scratch({ "theirs.jsonl": text }), "theirs.jsonl");
    const session = await open({ resume: file });
    await session.send("Go on.");
    expect(lastText()).not.toContain("quince-47");
    expect(JSON.stringify(events)).toMatch(/goes on as a fork.*It was recorded in \/project/);
    await session.close();

    const again = await open({ resume: true });
    script(calls("recall", { query: "quince" }));
    await again.send("What was it?");
    expect(lastText()).toContain("quince-47");
    expect([again.id, readFileSync(file, "utf8")]).toEqual([session.id, text]);
  },
);

test("/resume offers this folder's sessions of other agents, marked, and takes their ids", async () => {
  const { home, workspace, session } = await startAgent();
  install(home, workspace);
  const elsewhere = codexRollout({ cwd: `${workspace}-2` });
  elsewhere.prompt("Not here.");
  put(join(home, ".codex/archived_sessions/rollout-2026-03-01T00-00-02-e15e.jsonl"), elsewhere.text());
  const { choose } = await runCommand(session, "/resume");
  expect(choose?.options).toEqual([
    { label: "Find the password.", description: "Codex, just now", command: "/resume 0c0dec00" },
    { label: "The vault", description: expect.stringMatching(/^Claude Code, /), command: "/resume c1a0de00" },
  ]);
  await expect(runCommand(session, "/resume ffff")).rejects.toThrow('There is no session "ffff"');
  const resumed = (await runCommand(session, "/resume 0c0d")).session;
  expect(resumed?.view.checkpoint?.summary).toBe("We looked in the vault.");
});

test("the command lists and explains them, wherever their agents' variables put them", async () => {
  const { weft, workspace, sessionFiles } = await stage({ "notes.jsonl": "{}\n{}\n" });
  const other = scratch();
  install(other, workspace);
  const more = { CLAUDE_CONFIG_DIR: join(other, ".claude"), CODEX_HOME: join(other, ".codex") };
  const { stdout } = await weft(["sessions", "--all"], { more });
  expect(stdout).toMatch(/^0c0dec00 .*\[Codex\] Find the password.\nc1a0de00 .*\[Claude Code\] The vault\n$/);
  const past = await weft(["context", "--session", "c1a0", "--request", "1"], { more });
  expect(past.stdout).toContain("Request 1 of 2, answered by anthropic/claude-opus-4-5");
  expect(await weft(["context", "--session", "0c0d", "--html", "page.html"], { more })).toMatchObject({ code: 0 });
  expect(await weft(["context", "--session", "notes.jsonl"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("is not a session of weft's, pi's, Claude Code's or Codex's"),
  });
  expect(sessionFiles()).toEqual([]);
});
