import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { messageText } from "../../src/context/entry-text.ts";
import { type Entry, REFRESH_KIND, replyOf } from "../../src/log/entries.ts";
import { callsOf } from "../../src/model/messages.ts";
import { NO_PRICES, priceUsage, promptTokens } from "../../src/model/usage.ts";
import { fittedSizes, sum } from "../../src/report/apportion.ts";
import { explainPast } from "../../src/report/explain.ts";
import { reportOf } from "../../src/report/page/data.ts";
import { type PageData, piecesAt } from "../../src/report/page/types.ts";
import { sizedRequests } from "../../src/report/sizes.ts";
import { type Exchange, HOME, play, stories } from "../context/story.ts";
import { FORMATS } from "../providers/formats.ts";
import { calls, code, runCommand, startAgent } from "../support/agent.ts";
import { stage } from "../support/command.ts";
import { PNG } from "../support/images.ts";
import { PRICES, piRecording } from "../support/recording.ts";
import { scratch } from "../support/scratch.ts";
import { SEED } from "../support/seed.ts";
import { claudeTranscript, toolUse } from "../support/transcripts.ts";
import { dataIn, pageFor } from "./pages.ts";

const HEADER = { type: "session", version: 3, id: "story", timestamp: "2026-01-01", cwd: "/" } as const;
const SETUP = {
  model: { provider: "a", id: "b", contextWindow: 200_000, maxOutputTokens: 1, prices: NO_PRICES },
  compaction: {},
};

/** The exchange that each reply came from: the last one before it. */
function answered(exchanges: Exchange[], branch: Entry[]) {
  const at = new Map(branch.map(({ id }, index) => [id, index]));
  const turns = exchanges.filter(({ request }) => request.purpose === "turn");
  return branch.flatMap((entry, index) =>
    replyOf(entry) ? (turns.findLast(({ leafId }) => (at.get(leafId) as number) < index) as Exchange) : [],
  );
}

/** Returns the forms in which rows were shown, so that the test can tell that the stories reached them all. */
function expectAsReceived(data: PageData, exchanges: Exchange[], branch: Entry[]) {
  const { rows, steps, uses } = data;
  const forms = new Set<string>();
  const sent = rows.map(() => 0);
  const times = rows.map(() => 0);
  const terminal = Array.from(sizedRequests(branch), (request) => explainPast(request, SETUP));
  expect(steps.length).toBe(exchanges.length);
  for (const [index, { request, received }] of exchanges.entries()) {
    const { fitting, sizes, tokens } = steps[index];
    const wire = received.at(-1);
    const pieces = piecesAt(data, index + 1).map((at) => data.pieces[at]);
    const texts = pieces.map(({ before, quotes, row, after = "" }) => before + (quotes ? rows[row].text : "") + after);
    // Images may be refused during the request, and are then sent as notes.
    const isAsAsked =
      wire.raw.includes(PNG) || !request.messages.some((message) => messageText(message).includes("[image]"));
    if (isAsAsked) expect(texts.slice(-request.messages.length)).toEqual(request.messages.map(messageText));

    const fitted = fittedSizes(pieces, fitting);
    if (sum(tokens) > 0) expect(fitting.total).toBe(wire.input);
    expect([sum(fitted), sum(sizes), terminal[index].totalTokens]).toEqual(Array(3).fill(fitting.total));
    expect(Math.min(...fitted, ...sizes)).toBeGreaterThanOrEqual(0);
    expect(terminal[index].parts.flatMap((part) => part.tokens || [])).toEqual(fitted.filter(Boolean));

    const shown = new Map(pieces.flatMap(({ holds = [] }) => holds));
    for (const [at, { row, form }] of pieces.entries()) {
      shown.set(row, form);
      if (row !== undefined) sent[row] += fitted[at];
    }
    for (const [at, { id, kind, text }] of rows.entries()) {
      const entry = branch.find((each) => each.id === id);
      const form = shown.get(at);
      forms.add(form);
      // In a story each of these texts is unlike any other.
      const made = kind === "reply" ? callsOf(replyOf(entry)).map((call) => `"${call.arguments.tag}"`) : [];
      const wanted = kind === "user" ? text.replace("\n[image]", "") : undefined;
      if (wanted === undefined && made.length === 0) continue;
      const isThere = wanted
        ? wire.text.includes(wanted)
        : made.every((tag) => wire.raw.replaceAll("\\", "").includes(`"tag":${tag}`));
      expect(["whole", "no-reasoning", "quoted"].includes(form), `${kind} ${id} as ${form}`).toBe(isThere);
      if (isThere) times[at]++;
    }
  }
  const input = sum(steps.map(({ fitting }) => fitting.total));
  expect(sum(uses.map((use) => use.sent))).toBeLessThanOrEqual(input);
  expect(Math.abs(sum(uses.map((use) => use.sent)) - sum(sent))).toBeLessThanOrEqual(rows.length + steps.length);
  for (const use of uses) {
    const { kind, text } = rows[use.row];
    // A checkpoint shares its size with the messages that it quotes.
    if (kind !== "user" && kind !== "checkpoint")
      expect(Math.abs(use.sent - sent[use.row])).toBeLessThanOrEqual(steps.length);
    if (kind === "user" || (text.includes("[call ") && kind === "reply" && !text.includes("[thinking]")))
      expect(use.times).toBe(times[use.row]);
  }
  return forms;
}

test("in every wire format, the page's data tells what the server received and billed", async () => {
  const home = scratch(HOME);
  const forms = new Set<string>();
  for (const [index, format] of FORMATS.entries()) {
    const property = fc.asyncProperty(stories, async (story) => {
      const { exchanges, branch } = await play(story, format, home);
      if (!branch.some(replyOf)) return;
      const data = reportOf({ header: HEADER, branch, abandoned: [] }, new Map());
      for (const form of expectAsReceived(data, answered(exchanges, branch), branch)) forms.add(form);

      const paid = exchanges.flatMap(({ reply }) => [reply.discarded, reply.message?.usage].filter(Boolean));
      expect(sum(data.bill.tokens.slice(0, 3))).toBe(sum(paid.map(promptTokens)));
      expect(data.bill.cost).toBeCloseTo(sum(paid.map(({ cost }) => cost.total)), 7);
      expect(sum(data.bill.lines.map(({ cost }) => cost))).toBeCloseTo(data.bill.cost, 7);
      const rebuilds = branch.filter((entry) => entry.type === "compaction" || entry.data?.kind === "fold");
      expect(data.rebuilds.length).toBe(rebuilds.length);
    });
    await fc.assert(property, { numRuns: Number(process.env.RUNS ?? 2), seed: SEED + index, endOnFailure: true });
  }
  expect([...forms]).toEqual(expect.arrayContaining(["whole", "no-reasoning", "partial", "stub", "quoted"]));
});

test("a write that was folded away stops counting, and the checkpoint's copy of a prompt counts", async () => {
  const { session, script, workspace, requests } = await startAgent({}, { script: { model: { prices: PRICES } } });
  script({ text: "Writing it.", ...calls("write", { path: "big.ts", content: code("big", 600) }) });
  for (const prompt of ["Write big.ts, and never use tabs.", "Two", "Three"]) await session.send(prompt);
  await runCommand(session, `/drop ${session.view.items.find(({ kind }) => kind === "result").id}`);
  for (const prompt of ["Four", "Five"]) await session.send(prompt);
  await session.compact();
  await session.send("Six");
  await runCommand(session, "/export page.html");
  const { rows, uses, rebuilds } = dataIn(`${workspace}/page.html`);
  const labelsOf = (held = []) => held.map((row) => rows[row].label);
  const timesOf = (label: string) => uses.find(({ row }) => rows[row].label === label).times;
  expect(timesOf("write big.ts; Writing it.")).toBe(3);
  expect(timesOf("Write big.ts, and never use tabs.")).toBe(
    requests.filter(({ purpose }) => purpose === "turn").length,
  );
  expect(labelsOf(rebuilds[0].changes.stub)).toEqual(["write big.ts"]);
  expect(labelsOf(rebuilds[0].changes.partial)).toEqual(["write big.ts; Writing it."]);
  expect(labelsOf(rebuilds[1].changes.quoted)).toContain("Write big.ts, and never use tabs.");
  expect(labelsOf(rebuilds[1].changes.left)).toContain("write big.ts; Writing it.");

  const { weft } = await stage();
  const told = async (...args: string[]) => (await weft(["context", "--session", session.log.file, ...args])).stdout;
  expect(await told("--request", "5")).toMatch(/reply: Writing it\. +clipped: .*without some of its calls/);
  expect(await told("--request", "last", "--diff")).toMatch(
    /history +user: Write big\.ts.*word for word in the checkpoint/,
  );
});

test("the bill has a line for refreshes, for a summary after the last request, and for a branch that was left", async () => {
  const { session, workspace } = await startAgent({}, { script: { model: { prices: PRICES } } });
  await session.send(code("first", 100));
  const [fork] = session.log.history();
  await session.send("A wrong turn");
  session.runtime.journal.moveTo(fork.id);
  await session.send("Second");
  const usage = priceUsage({ input: 0, output: 0, cacheRead: 1e6, cacheWrite: 0 }, PRICES);
  session.runtime.journal.append({ type: "usage", kind: REFRESH_KIND, provider: "scripted", model: "model", usage });
  await session.compact();
  await runCommand(session, "/export page.html");
  const { bill, steps, rebuilds, findings } = dataIn(`${workspace}/page.html`);
  const lines = Object.fromEntries(bill.lines.map(({ label, cost }) => [label, cost]));
  expect(lines).toEqual({
    "2 requests": expect.closeTo(sum(steps.map(({ cost }) => cost)), 8),
    "1 refresh of the cache": 0.3,
    "1 summary": rebuilds[0].summaryCost,
    "Branches that were left": expect.any(Number),
  });
  expect(rebuilds).toMatchObject([{ request: 3 }]);
  expect(findings[0]).toMatchObject({ cost: 0.3, advice: expect.stringContaining("cacheWarming") });
  const { text } = await runCommand(session, "/session");
  expect(text).toContain(`$${bill.cost.toFixed(2)}, of which $0.30 for 1 refresh of the cache`);
  expect(text).toMatch(/for 1 summary$/);
});

test("on a model that the catalogue lacks, a miss has the log's price, and its cause is not overstated", async () => {
  const recording = piRecording({ model: "house-model" });
  recording.turn(0, 400);
  recording.loseCache(120);
  recording.turn(1, 20);
  recording.loseCache();
  recording.turn(2, 20);
  const file = recording.save();
  const { steps, findings } = dataIn(await pageFor(file));
  const misses = steps.flatMap(({ miss }) => miss ?? []);
  expect(misses.map(({ cause }) => cause)).toEqual([
    "the cache probably expired after 120 idle minutes, though its lifetime is not known",
    "the log shows no cause",
  ]);
  for (const { tokens, cost } of misses) expect(cost).toBeCloseTo((tokens * (3.75 - 0.3)) / 1e6, 8);
  expect(findings).toEqual(expect.arrayContaining(misses.map(({ cost }) => expect.objectContaining({ cost }))));
  const { weft } = await stage();
  const { stdout } = await weft(["context", "--session", file, "--request", "3"]);
  expect(stdout).toContain(`($${misses[0].cost.toFixed(4)}): the cache probably expired`);
});

test("another agent's summary is searched for the user's words", async () => {
  const recording = piRecording();
  const ids = [0, 1, 2].map((turn) => recording.turn(turn, 20));
  recording.compact("The user said: Look at part 1 and say what it exports.", ids[2]);
  recording.turn(3, 20);
  const file = recording.save();
  const { rows, rebuilds } = dataIn(await pageFor(file));
  expect(rebuilds[0].changes.quoted.map((row) => rows[row].id)).toEqual([ids[1]]);
  const { weft } = await stage();
  const { stdout } = await weft(["context", "--session", file, "--request", "last", "--check"]);
  expect(stdout).toContain("no longer sees 1 of your messages");
});

test("a reply has its reported size, and a result the size by which the request grew", async () => {
  const recording = piRecording({ scale: 1.7 });
  for (const turn of [0, 1, 2]) recording.turn(turn, 100);
  const { rows, steps } = dataIn(await pageFor(recording.save()));
  const replies = rows.filter(({ kind }) => kind === "reply");
  expect(replies.map(({ tokens }) => tokens)).toEqual(steps.map(({ tokens }) => tokens.at(-1)));
  expect(rows[2].tokens).toBe(steps[1].fitting.total - steps[0].fitting.total - rows[1].tokens);
});

test("Claude Code's compaction has a price, its prompt is a finding, and a count from a stream's start is not believed", async () => {
  const cwd = `/${"deep/".repeat(30)}project`;
  const claude = claudeTranscript({ cwd });
  const usage = (read: number, written: number) => ({
    input_tokens: 0,
    cache_read_input_tokens: read,
    cache_creation_input_tokens: written,
    output_tokens: 1,
  });
  claude.user("Read it.");
  claude.call("Read", { file_path: `${cwd}/src/main.ts` }, code("main", 300), usage(0, 50_000));
  claude.reply("Done.", usage(50_000, 4000));
  claude.compact("It was read.");
  claude.user("Go on.");
  claude.reply("Done.", usage(30_000, 20_000));
  const { rows, rebuilds, findings } = dataIn(await pageFor(join(scratch({ "a.jsonl": claude.text() }), "a.jsonl")));
  expect(rebuilds).toMatchObject([{ request: 3, rewriteCost: expect.closeTo((20_000 * (6.25 - 0.5)) / 1e6, 6) }]);
  expect(findings[0].text).toContain("does not save took more than 20,000 tokens in 3 requests");
  expect([rows[1].label, rows[2].label]).toEqual(["read src/main.ts", "read src/main.ts"]);
  expect(rows[1].tokens).toBeGreaterThan(30);
});

test("a bill that is mostly subagents' work says so", async () => {
  const claude = claudeTranscript();
  claude.user("Delegate it.");
  const parentUuid = claude.reply(toolUse("task", "Task", { prompt: "Write." }));
  claude.user("Write.", { isSidechain: true, parentUuid: null });
  claude.reply("Written.", { output_tokens: 40_000 }, { isSidechain: true });
  claude.result("task", "Written.", { parentUuid });
  claude.reply("Done.");
  const { findings } = dataIn(await pageFor(join(scratch({ "a.jsonl": claude.text() }), "a.jsonl")));
  expect(findings).toMatchObject([{ cost: expect.closeTo(1, 2), text: expect.stringContaining("subagents") }]);
});
