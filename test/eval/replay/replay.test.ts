import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { placesOf } from "../../../src/app/settings/places.ts";
import { replay } from "../../../src/eval/replay/replay.ts";
import { code } from "../../support/agent.ts";
import { call, stage, UNGUARDED } from "../../support/command.ts";
import { PI_PROMPT, PRICES, piRecording } from "../../support/recording.ts";
import { put, scratch } from "../../support/scratch.ts";

const run = (file: string, options = {}) => replay(placesOf({ env: { HOME: scratch() } }), file, options);

function long(between = (_: ReturnType<typeof piRecording>, _turn: number) => {}, options = {}) {
  const recording = piRecording(options);
  for (let turn = 0; turn < 60; turn++) {
    recording.turn(turn, 120);
    between(recording, turn);
  }
  return recording;
}

const ratio = (a: number, b: number) => Math.abs(a / b - 1);

test("the unchanged session is simulated at its recorded bill, prices and sizes", async () => {
  const recording = long();
  const { recorded, unchanged, assumptions, prompts, requests } = await run(recording.save());
  expect([prompts, requests]).toEqual([60, 120]);
  expect(recorded.cost).toBeCloseTo(recording.totals.cost);
  expect(ratio(unchanged.cost, recorded.cost)).toBeLessThan(0.02);
  expect(ratio(unchanged.peakContext, recorded.peakContext)).toBeLessThan(0.02);
  expect(assumptions).toMatchObject({ prices: PRICES, pricesFrom: "recording", window: 200_000, cacheSeconds: 300 });
  expect(assumptions.scale).toBeCloseTo(1.2, 1);
  expect(ratio(assumptions.unsavedPrompt * assumptions.scale, PI_PROMPT)).toBeLessThan(0.02);
});

test("a long session costs less under a policy that rebuilds, and keeps every prompt", async () => {
  const { unchanged, policies } = await run(long().save());
  expect(policies.full.cost).toBeCloseTo(unchanged.cost, 2);
  expect(policies.balanced.saving).toBeGreaterThan(0.1);
  expect(policies.balanced.saving).toBeCloseTo(1 - policies.balanced.cost / unchanged.cost);
  expect(policies.frugal.meanContext).toBeLessThan(policies.balanced.meanContext);
  expect(policies.balanced.folds + policies.balanced.checkpoints).toBeGreaterThan(0);
  expect(Object.values(policies).map(({ promptsKept }) => promptsKept)).toEqual([60, 60, 60]);
});

test("a replay gives the same figures every time", async () => {
  const file = long().save();
  expect(await run(file)).toEqual(await run(file));
});

test("misses that the provider caused are not counted as a saving", async () => {
  const clean = await run(long().save());
  const unlucky = await run(long((recording, turn) => turn % 10 === 5 && recording.loseCache()).save());
  expect(unlucky.recorded.cacheMisses).toBe(6);
  expect(unlucky.recorded.cost).toBeGreaterThan(clean.recorded.cost * 1.3);
  expect(unlucky.policies.balanced.saving).toBeCloseTo(clean.policies.balanced.saving as number, 2);
});

test("a pause expires the cache, unless pauses are ignored", async () => {
  const file = long((recording, turn) => turn % 10 === 5 && recording.loseCache(20)).save();
  const [idle, busy] = [await run(file), await run(file, { idle: false })];
  expect(ratio(idle.unchanged.cost, idle.recorded.cost)).toBeLessThan(0.02);
  expect(busy.unchanged.cost).toBeLessThan(idle.unchanged.cost * 0.8);
  expect(busy.policies.full.cost).toBeLessThan(idle.policies.full.cost);
  expect(busy.policies.full.refreshes).toBe(0);
});

test("weft's rows keep the cache warm through a pause as the agent would, and pay for it", async () => {
  const after = async (minutes: number) =>
    run(long((recording, turn) => turn % 10 === 5 && recording.loseCache(minutes)).save());
  const [short, endless] = [await after(12), await after(600)];
  expect([short.unchanged.refreshes, short.policies.full.refreshes]).toEqual([0, 12]);
  expect(short.policies.full.cost).toBeLessThan(short.unchanged.cost * 0.8);
  expect(endless.policies.full.cost).toBeGreaterThan(endless.unchanged.cost);
});

test.each(["chatgpt", "deepseek"])("there is no refresh for %s, which gets none from the agent", async (model) => {
  const file = long((recording, turn) => turn % 10 === 5 && recording.loseCache(model === "chatgpt" ? 35 : 6)).save();
  expect((await run(file, { model })).policies.full.refreshes).toBe(0);
});

test("a cache that outlasted its listed lifetime in the recording does so in the replay", async () => {
  const recording = long((session, turn) => {
    if (turn % 10 === 2) session.pause(20);
    if (turn % 20 === 5) session.loseCache(45);
  });
  const { recorded, unchanged, assumptions } = await run(recording.save());
  expect(assumptions).toMatchObject({ listedSeconds: 300, cacheSeconds: 20 * 60 + 5 });
  expect(ratio(unchanged.cost, recorded.cost)).toBeLessThan(0.02);
  expect(ratio(recorded.expiredCost, recorded.cost - long().totals.cost)).toBeLessThan(0.01);
});

test("no saving is larger than the bill bears out, however the simulation errs", async () => {
  // The cache is simulated as lost at each change of thinking level, and this provider kept it.
  const file = long((session, turn) => turn % 5 === 0 && session.think(turn % 2 ? "low" : "high")).save();
  const { recorded, unchanged, policies } = await run(file);
  expect(unchanged.cost).toBeGreaterThan(recorded.cost * 1.5);
  expect(policies.frugal.saved).toBeCloseTo(Math.max(0, recorded.cost - policies.frugal.cost));
  expect(policies.full.saving).toBeCloseTo(0, 2);
});

test("a patch of text that has left the context pays for reading it again", async () => {
  const recording = long((session, turn) => {
    if (turn !== 59) return;
    session.prompt("Now change the first part.");
    const patch = `*** Begin Patch\n*** Update File: part0.ts\n@@\n-${code("part0", 1)}\n*** End Patch`;
    session.call("apply_patch", { patch }, "Success.");
  });
  const { policies } = await run(recording.save());
  expect([policies.full.rereads, policies.frugal.rereads]).toEqual([0, 1]);
});

test("an edit of text that has left the context pays for reading it again", async () => {
  const recording = long((session, turn) => {
    if (turn !== 59) return;
    session.prompt("Now change the first part.");
    session.call("edit", { path: "part0.ts", edits: [{ oldText: code("part0", 2), newText: "" }] }, "Edited.");
    session.call("edit", { path: "unseen.ts", oldText: "never shown to the model", newText: "" }, "Edited.");
    session.answer("Done.");
  });
  const { policies } = await run(recording.save());
  expect([policies.full.rereads, policies.frugal.rereads]).toEqual([0, 1]);
});

test("pi's compactions stand in the unchanged session, and lose prompts there", async () => {
  const recording = piRecording();
  const ids = [0, 1, 2, 3].map((turn) => recording.turn(turn, 100));
  recording.compact("## Goal\nLook at the parts.", ids[3] as string);
  recording.turn(4, 100);
  const { recorded, unchanged, policies } = await run(recording.save());
  expect(unchanged).toMatchObject({ checkpoints: 1, promptsKept: 2 });
  expect(ratio(unchanged.meanContext, recorded.meanContext)).toBeLessThan(0.03);
  expect(policies.full).toMatchObject({ checkpoints: 0, promptsKept: 5 });
});

test("in a window that the session does not fit, every policy does, and full is the baseline", async () => {
  const { baseline, policies } = await run(long().save(), { contextWindow: 24_000 });
  expect(baseline).toBe("full");
  expect(policies.full.saving).toBe(0);
  for (const figures of Object.values(policies)) expect(figures.peakContext).toBeLessThan(24_000);
});

test("a window too small for the prompt gives a reason and no saving", async () => {
  const { policies } = await run(long().save(), { contextWindow: 2000 });
  expect(policies.balanced.stopped).toContain("too many for a window of 2,000");
  expect(policies.balanced.saving).toBeUndefined();
});

test("prices come from the caller, a model, the recording or its model, and are assumed only last", async () => {
  const free = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
  const short = (options = {}) => {
    const recording = piRecording(options);
    recording.turn(0, 50);
    return recording.save();
  };
  const double = { input: 6, output: 30, cacheRead: 0.6, cacheWrite: 7.5 };
  const [own, given] = [await run(short()), await run(short(), { prices: double })];
  expect(given.unchanged.cost).toBeCloseTo(2 * own.unchanged.cost, 8);
  expect(given.recorded.cost).toBe(own.recorded.cost);
  expect((await run(short(), { model: "anthropic/claude-opus-4-5" })).assumptions.prices.input).toBe(5);
  expect((await run(short({ prices: free }))).assumptions.pricesFrom).toBe("model");
  expect((await run(short({ prices: free, model: "home-made" }))).assumptions.pricesFrom).toBe("assumed");
});

test("thinking is billed unless it is left out", async () => {
  const recording = piRecording();
  recording.prompt("Think.");
  recording.answer("Yes.", code("thought", 100));
  const file = recording.save();
  expect((await run(file)).policies.full.tokens.output).toBeGreaterThan(1000);
  expect((await run(file, { thinking: false })).policies.full.tokens.output).toBeLessThan(20);
});

test("a session of weft's own is replayed without its recorded rebuilds", async () => {
  const files = Object.fromEntries([0, 1, 2, 3, 4, 5].map((n) => [`f${n}.ts`, code(`f${n}`, 250)]));
  const { weft, script, sessionFiles } = await stage(files, { window: 16_000 });
  script(...Object.keys(files).map((path) => call("read", { path })));
  await weft(["-p", "Read them all.", ...UNGUARDED]);
  const { stdout } = await weft(["replay", sessionFiles()[0] as string, "--json", "--context-window", "200k"]);
  const { recorded, policies, assumptions } = JSON.parse(stdout);
  expect(recorded.folds + recorded.checkpoints).toBeGreaterThan(0);
  expect(policies.full).toMatchObject({ folds: 0, checkpoints: 0, promptsKept: 1 });
  expect(policies.full.peakContext).toBeGreaterThan(recorded.peakContext);
  expect(assumptions.unsavedPrompt).toBe(0);
});

test("the command states the bill, the saving and its limits, and calls no model and changes no file", async () => {
  const recording = long();
  const file = recording.save();
  const before = readFileSync(file, "utf8");
  const { weft, requests, sessionFiles } = await stage();
  const { code: status, stdout } = await weft(["replay", file]);
  expect(status).toBe(0);
  expect(stdout).toMatch(new RegExp(`recorded +\\$${recording.totals.cost.toFixed(2)}`));
  expect(stdout).toMatch(/weft would have cost \$[\d.]+ \(\d+%\) less/);
  expect(stdout).toContain("price, not quality");
  expect([requests, sessionFiles(), readFileSync(file, "utf8")]).toEqual([[], [], before]);
});

test("a session that cannot be replayed is named, and the others still are", async () => {
  const empty = piRecording();
  empty.prompt("Anyone there?");
  const { code: status, stdout, stderr } = await (await stage()).weft(["replay", empty.save(), long().save()]);
  expect([status, stderr]).toEqual([2, expect.stringContaining("nothing to replay")]);
  expect(stdout).toContain("weft would have cost");
});

test("what a session did not record is missing, and not 0", async () => {
  const file = long().save();
  const counts = /"(input|output|cacheRead|cacheWrite|totalTokens|total)":[\d.e-]+/g;
  put(file, readFileSync(file, "utf8").replace(counts, '"$1":0'));
  expect((await (await stage()).weft(["replay", file])).stdout).toMatch(/recorded( +missing){4} /);
});

test("wrong usage names the remedy", async () => {
  const empty = piRecording();
  empty.prompt("Anyone there?");
  const file = long().save();
  const { weft } = await stage();
  for (const [args, remedy] of [
    [["--prices", "3,15,0.3"], "weft replay FILE"],
    [["--since", "03/04/2026"], "such as 2026-03-01"],
    [["--since", "2026-02-30"], "such as 2026-03-01"],
    [[file, "--since", "2026-03-01"], "takes no file"],
    [[empty.save()], "nothing to replay"],
    [[file, "--prices", "3,15"], "such as 3,15,0.3,3.75"],
    [[file, "--model", "nobody/nothing"], "--prices"],
    [[file, "--policy", "frugal"], "does not go with weft replay"],
  ] as const) {
    const { code: status, stderr } = await weft(["replay", ...args]);
    expect([status, stderr]).toEqual([2, expect.stringContaining(remedy)]);
  }
});
