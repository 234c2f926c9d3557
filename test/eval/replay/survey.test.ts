import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { placesOf } from "../../../src/app/settings/places.ts";
import { replay } from "../../../src/eval/replay/replay.ts";
import { sumOf, survey } from "../../../src/eval/replay/survey.ts";
import { code, startAgent } from "../../support/agent.ts";
import { stage } from "../../support/command.ts";
import { PRICES, piRecording } from "../../support/recording.ts";
import { put, scratch } from "../../support/scratch.ts";
import { claudeTranscript, codexRollout } from "../../support/transcripts.ts";

const CLAUDE = ".claude/projects/-project";
const CODEX = ".codex/sessions/2026/03/01";
const NO_CACHE = { input_tokens: 0, cache_read_input_tokens: 0, cache_creation_input_tokens: 0 };

/** Each request has 40,000 tokens of output, which cost a dollar with Opus 4.5. */
function claudeCosting(dollars: number, options = {}, more = {}) {
  const claude = claudeTranscript(options);
  for (let turn = 0; turn < dollars; turn++) {
    claude.user("Write.", more);
    claude.reply("Written.", { ...NO_CACHE, output_tokens: 40_000 }, more);
  }
  return claude;
}

/** 100,000 tokens of output cost $1.50 with GPT-5.4. */
function codexAnswer(codex = codexRollout(), tokens = 100_000) {
  codex.prompt("Write.");
  codex.answer("Written.");
  codex.count(0, 0, tokens);
  return codex;
}

async function surveyed(home: string, since?: number) {
  const warnings: string[] = [];
  const sessions = [];
  const search = { since, warn: (text: string) => warnings.push(text) };
  for await (const session of survey(placesOf({ env: { HOME: home } }), search, "replay"))
    sessions.push({ ...session, total: { ...sumOf([session]), unpriced: session.unpriced } });
  return { sessions, warnings, costs: sessions.map(({ agent, total }) => [agent, Number(total.cost.toFixed(4))]) };
}

test("a transcript's totals have every request in it, and those in its subagents' files come on top", async () => {
  const claude = claudeCosting(2);
  claude.lines.push(...claudeCosting(1, { id: "inline" }, { isSidechain: true }).lines);
  const child = claudeCosting(4, { id: "child" }, { isSidechain: true });
  const folder = scratch({ "s.jsonl": claude.text(), "s/subagents/agent-1.jsonl": child.text() });
  expect(await replay(placesOf({ env: { HOME: folder } }), join(folder, "s.jsonl"))).toMatchObject({
    agent: "claude-code",
    requests: 3,
    recorded: { cost: 3, tokens: { output: 120_000 } },
    subagents: { requests: 4, cost: 4 },
  });
});

test("a request is counted once, however many files of whichever agent repeat it", async () => {
  const { home, open } = await startAgent();
  const parent = claudeCosting(2);
  parent.result("none", "", { toolUseResult: { agentId: "1" } });
  const fork = claudeCosting(1, { id: "fork" });
  fork.lines.unshift(...parent.lines);
  const codex = codexAnswer();
  const codexFork = codexRollout({ id: "f0", meta: { forked_from_id: "0c0dec00" } });
  codexFork.lines.push(...codex.lines.map((line) => ({ ...line, timestamp: new Date() })));
  const files = {
    [`${CLAUDE}/a.jsonl`]: parent,
    [`${CLAUDE}/agent-1.jsonl`]: claudeCosting(4, { id: "child" }, { isSidechain: true }),
    [`${CLAUDE}/b.jsonl`]: fork,
    [`${CLAUDE}/copy.jsonl`]: parent,
    [`${CODEX}/rollout-1.jsonl`]: codex,
    [`${CODEX}/rollout-2.jsonl`]: codexAnswer(codexFork, 200_000),
  };
  for (const [path, { text }] of Object.entries(files)) put(join(home, path), text());
  await (await open({ fork: join(home, CLAUDE, "a.jsonl") })).send("Go on.");
  expect((await surveyed(home)).costs).toEqual([
    ["claude-code", 6],
    ["claude-code", 1],
    ["codex", 1.5],
    ["codex", 3],
    ["weft", 0],
  ]);
});

test("a session that weft ran costs with weft what it was billed", async () => {
  const { home, session, script } = await startAgent(
    {},
    { script: { model: { prices: PRICES, contextWindow: 20_000 } } },
  );
  for (let turn = 0; turn < 8; turn++) {
    script(code(`reply${turn}`, 300));
    await session.send("Write.");
  }
  const [{ total, costs, withWeft }] = (await surveyed(home)).sessions;
  expect(total.cost).toBeGreaterThan(0);
  expect([total.saved, withWeft]).toEqual([0, costs]);
});

test("an hour's cache is priced as one, and a miss is put down to expiry only after that hour", async () => {
  const claude = claudeTranscript();
  const written = (tokens: number) => ({
    ...NO_CACHE,
    output_tokens: 0,
    cache_creation_input_tokens: tokens,
    cache_creation: { ephemeral_1h_input_tokens: tokens },
  });
  for (const minutes of [0, 30, 90]) {
    claude.pause(minutes);
    claude.user("Again.");
    claude.reply("Yes.", written(100_000));
  }
  const { sessions } = await surveyed(scratch({ [`${CLAUDE}/a.jsonl`]: claude.text() }));
  expect(sessions[0]?.total).toMatchObject({ cost: 3, expired: expect.closeTo(0.95) });
});

test("a short session whose prompt was in the cache already is simulated at its bill", async () => {
  const claude = claudeTranscript();
  claude.user("Hello.");
  claude.reply("Hello.", { cache_read_input_tokens: 20_000, cache_creation_input_tokens: 500 });
  const { sessions } = await surveyed(scratch({ [`${CLAUDE}/a.jsonl`]: claude.text() }));
  expect(sessions[0]?.replay?.unchanged.cost).toBeCloseTo(sessions[0]?.total.cost ?? 0, 3);
});

test.each([
  ["claude-sonnet-4-20250514", 0.6],
  ["us.anthropic.claude-opus-4-5-20251101-v1:0", 1],
  ["gpt-5.1-codex-max", 0.4],
  ["home-made", 0],
])("%s is priced by the model that it is a form of, if any", async (model, cost) => {
  const { sessions } = await surveyed(scratch({ [`${CLAUDE}/a.jsonl`]: claudeCosting(1, { model }).text() }));
  expect(sessions[0]?.total).toMatchObject({ cost, saved: expect.closeTo(0), unpriced: cost ? [] : [model] });
});

test("a date leaves out the sessions that ended before it, even if their files are newer", async () => {
  const home = scratch({
    [`${CLAUDE}/old.jsonl`]: claudeCosting(1).text(),
    [`${CLAUDE}/new.jsonl`]: claudeCosting(2, { id: "new", at: Date.UTC(2026, 3, 2) }).text(),
  });
  expect((await surveyed(home, Date.UTC(2026, 3, 1))).costs).toEqual([["claude-code", 2]]);
});

test("the command sums all four agents by project on one screen, and names what is broken", async () => {
  const { weft, home, requests } = await stage();
  expect(await weft(["replay"])).toMatchObject({ code: 0, stdout: "", stderr: expect.stringContaining("no session") });
  await weft(["-p", "Hello."]);
  const pi = piRecording();
  for (let turn = 0; turn < 40; turn++) pi.turn(turn, 200);
  put(join(home, ".pi/agent/sessions/--project--/1.jsonl"), readFileSync(pi.save()));
  put(join(home, CODEX, "rollout-1.jsonl"), codexAnswer().text());
  for (let project = 1; project <= 12; project++)
    put(join(home, CLAUDE, `${project}.jsonl`), claudeCosting(1, { id: project, cwd: `/p\x1b[2J${project}` }).text());
  put(join(home, CLAUDE, "broken.jsonl"), "\0\0\0\nnonsense\n");
  put(join(home, CLAUDE, "titles.jsonl"), '{"type":"summary","summary":"Only a title"}\n');

  const { code, stdout, stderr } = await weft(["replay"]);
  expect([code, requests.length]).toEqual([0, 1]);
  expect(stderr.match(/^warning: .*/gm)).toEqual([expect.stringContaining("broken.jsonl:1")]);
  expect(stdout).toContain("15 sessions: Claude Code 12, pi 1, Codex 1, weft 1");
  expect(stdout).toMatch(new RegExp(`^/project +2 +\\$${(pi.totals.cost + 1.5).toFixed(2)} `, "m"));
  expect(stdout).toMatch(/5 other projects.*\nin all +15 .*weft would have cost \$[\d.]+ \(\d+%\) less/s);
  expect(stdout).not.toContain("\x1b");
  const lines = stdout.trimEnd().split("\n");
  expect([lines.length < 24, lines.every((line) => line.length <= 80)]).toEqual([true, true]);

  const recent = (await weft(["replay", "--json", "--since", "2026-01-01"])).stdout.trim().split("\n");
  expect(recent).toHaveLength(14);
  expect(JSON.parse(recent[0] ?? "")).toMatchObject({ recorded: { tokens: { output: 40_000 } }, total: { cost: 1 } });
});

test("a cache that served whole blocks is simulated so", async () => {
  const codex = codexRollout();
  for (let turn = 1; turn <= 6; turn++) {
    codex.prompt("word ".repeat(3000));
    codex.answer("Read.");
    codex.count(turn * 3010, Math.floor(((turn - 1) * 3010) / 512) * 512, 2);
  }
  const { sessions } = await surveyed(scratch({ [`${CODEX}/rollout-1.jsonl`]: codex.text() }));
  const { assumptions, recorded, unchanged } = sessions[0]?.replay ?? {};
  expect([assumptions?.cacheBlock, unchanged?.tokens.cacheRead]).toEqual([512, recorded?.tokens.cacheRead]);
});

test("a large search, which two threads share, counts and warns as a small one does", async () => {
  const parent = claudeCosting(2);
  const fork = claudeCosting(1, { id: "fork" });
  fork.lines.unshift(...parent.lines);
  const padding = `${JSON.stringify({ type: "padding", text: "x".repeat(4_100_000) })}\n`;
  const texts = [parent, fork, claudeCosting(3, { id: "c" }), claudeCosting(4, { id: "d" })].map(({ text }) => text());
  const files = texts.map((text, index) => [`${CLAUDE}/${index}.jsonl`, `${padding}${text}{"torn\n`]);
  const { costs, warnings } = await surveyed(scratch(Object.fromEntries(files)));
  expect(costs.map(([, cost]) => cost)).toEqual([2, 1, 3, 4]);
  expect(warnings.map((warning) => /(\d)\.jsonl/.exec(warning)?.[1])).toEqual(["0", "1", "2", "3"]);
});

test("a session with an impossible count is named and left out, and the rest go on", async () => {
  const broken = claudeTranscript({ id: "broken" });
  broken.user("Write.");
  broken.reply("Written.", { input_tokens: 1e30 });
  const home = scratch({ [`${CLAUDE}/a.jsonl`]: broken.text(), [`${CLAUDE}/b.jsonl`]: claudeCosting(2).text() });
  const { costs, warnings } = await surveyed(home);
  expect([costs, warnings]).toEqual([[["claude-code", 2]], [expect.stringMatching(/a\.jsonl is damaged.*left out/)]]);
});
