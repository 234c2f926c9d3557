import { expect, test } from "vitest";
import { syncPrompt } from "../../src/app/prompt/sync.ts";
import { setupFor } from "../../src/app/session/profile.ts";
import type { LiveSession } from "../../src/app/session/session.ts";
import { factDraft } from "../../src/log/entries.ts";
import { check } from "../../src/report/check.ts";
import { explain } from "../../src/report/explain.ts";
import { code, runCommand, startAgent } from "../support/agent.ts";
import { stage } from "../support/command.ts";
import { piRecording } from "../support/recording.ts";
import { eventfulSession } from "./history.ts";

function findings({ view, log, runtime }: LiveSession) {
  const setup = setupFor(runtime.profile());
  const found = check({ view, branch: [...log.history()].reverse(), explanation: explain(view, setup) });
  return found.map(({ level, topic, text }) => `${level} ${topic}: ${text}`).join("\n");
}

async function findingsWith(...args: Parameters<typeof startAgent>) {
  const { session } = await startAgent(...args);
  await syncPrompt(session.runtime);
  return findings(session);
}

test("an ordinary project has nothing to report", async () => {
  const example = "```sh\nnpm run test -- --reporter verbose --bail\n```\n";
  const { weft } = await stage({
    "AGENTS.md": `Run the tests before you say that you are done.\n${example}${example}`,
  });
  expect((await weft(["context", "--check"])).stdout).toBe("None of the usual causes of odd behaviour was found.\n");
});

test("a replaced, extended or very long system prompt is found", async () => {
  const found = await findingsWith(
    {},
    { systemPrompt: code("role", 300), appendSystemPrompt: "Be terse.", contextWindow: 32_000 },
  );
  expect(found).toContain("warning system prompt: --system replaces weft's role");
  expect(found).toContain("warning system prompt: --system is very long");
  expect(found).toMatch(/warning system prompt: The fixed prompt takes .* The largest parts: --system/);
  expect(found).toContain("note system prompt: --append-system adds");
});

test("instructions that are repeated, cut or overridden are found", async () => {
  const found = await findingsWith({
    "AGENTS.md": "Overridden.",
    "AGENTS.override.md": "- Never commit generated files to the repository.\n提交之前必须先运行全部测试。",
    "CLAUDE.local.md": "Mine.\n1. never commit generated files to the repository\n提交之前必须先运行全部测试",
    ".ling.md": code("ling", 300),
  });
  expect(found).toMatch(/warning instructions: \S*AGENTS.md was left out: AGENTS.override.md replaces it/);
  expect(found).toMatch(/CLAUDE.local.md repeats \S*AGENTS.override.md, in 2 lines/);
  expect(found).toMatch(/\.ling\.md was shortened: cut at line 201/);
});

test("the workspace description and the instructions in force are quoted", async () => {
  const found = await findingsWith({}, { instructions: "Answer in French.", workspaceDescription: "A bakery's site." });
  expect(found).toContain('--instructions is in force: "Answer in French."');
  expect(found).toMatch(/--workspace-description is in force: .*A bakery's site/);
});

test("a skipped skill is named with the reason", async () => {
  expect(await findingsWith({ ".weft/skills/deploy/SKILL.md": "" })).toMatch(
    /warning skills: \S*deploy.SKILL.md was left out: it is empty/,
  );
});

test("input that came from a template is traced to its file", async () => {
  const { session } = await startAgent({ ".weft/commands/review.md": "Review $ARGUMENTS harshly." });
  const { send } = await runCommand(session, "/review app.ts");
  await session.send(send?.input ?? "", send);
  expect(findings(session)).toMatch(/note input: .*"\/review app.ts".*review\.md/);
});

test("each MCP server's tools are listed, and heavy ones are a warning", async () => {
  const { session } = await startAgent();
  await syncPrompt(session.runtime);
  const { tools, parts } = session.view.prompt?.saved ?? { tools: [], parts: [] };
  const remote = (server: string, description: string) => ({
    name: `mcp__${server}__find`,
    description,
    parameters: {},
    source: `mcp:${server}`,
  });
  const prompt = { parts, tools: [...tools, remote("light", "Finds."), remote("heavy", code("about", 80))] };
  session.runtime.journal.append(factDraft({ kind: "prompt", prompt }));
  expect(findings(session)).toMatch(
    /^warning tools: mcp:heavy offers 1 tool.*\nnote tools: mcp:light offers 1 tool[^\n]*$/,
  );
});

test("what compaction took out is reported, and prompts are called lost only where they are", async () => {
  const { session } = await eventfulSession();
  expect(findings(session)).toMatch(/note compaction: \d+ messages left the context at a checkpoint/);
  expect(findings(session)).not.toContain("warning");

  const recording = piRecording();
  const ids = [0, 1, 2].map((turn) => recording.turn(turn, 5));
  recording.compact("## Goal\nLook.", ids[2] as string);
  recording.turn(3, 5);
  const { weft } = await stage();
  const args = ["context", "--session", recording.save(), "--check", "--request"];
  expect((await weft([...args, "last"])).stdout).toContain("no longer sees 2 of your messages");
  expect((await weft([...args, "6"])).stdout).not.toContain("compaction");
});
