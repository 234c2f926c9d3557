import { expect, onTestFinished, test } from "vitest";
import { promptTokens } from "../../src/model/usage.ts";
import { scratch } from "../support/scratch.ts";
import { QUICK_MODEL, repository, startLlamaServer, UNHARMED, weft } from "./rig.ts";

const MOST_TURNS = 16;

function logOf(day: number) {
  return Array.from(
    { length: 60 },
    (_, line) => `Day ${day}: order ${day * 100 + line} was packed and sent to the harbour.`,
  ).join("\n");
}

test("an 8k window gets through several compactions", async () => {
  const server = await startLlamaServer(QUICK_MODEL);
  onTestFinished(server.stop);
  const days = Array.from({ length: MOST_TURNS }, (_, index) => index + 1);
  const { root } = repository(Object.fromEntries(days.map((day) => [`day-${day}.log`, logOf(day)])));
  // The window is left out, so that it comes from the server.
  const live = { baseUrl: `${server.url}/v1`, models: [{ id: "quick", maxTokens: 60 }] };
  const home = scratch({
    "models.json": JSON.stringify({ providers: { live } }),
    "settings.json": JSON.stringify({ compaction: { summaryMaxOutputTokens: 100 } }),
  });

  const rebuilds = [];
  for (const day of days) {
    const task = [`@day-${day}.log`, "In one sentence, where were these orders sent?"];
    const { events, replies, stop, stderr } = await weft(root, home, ["-c", "--max-steps", "1", ...task]);
    expect(UNHARMED, stderr).toContain(stop?.reason);
    for (const { usage } of replies) expect(promptTokens(usage)).toBeLessThan(8192);
    rebuilds.push(...events.flatMap((event) => (event.type === "rebuild" ? [event.rebuild] : [])));
    if (rebuilds.length >= 3) break;
  }

  console.log(rebuilds.map((rebuild) => JSON.stringify(rebuild)).join("\n"));
  expect(rebuilds.length).toBeGreaterThanOrEqual(3);
  for (const { tokensBefore, tokensAfter } of rebuilds) expect(tokensAfter).toBeLessThan(tokensBefore);
});

test("the model writes checkpoints, and answers after them", async () => {
  const server = await startLlamaServer(QUICK_MODEL);
  onTestFinished(server.stop);
  const { root } = repository({ "README.md": "A shop.\n" });
  const live = { baseUrl: `${server.url}/v1`, models: [{ id: "quick", maxTokens: 200 }] };
  const home = scratch({ "models.json": JSON.stringify({ providers: { live } }) });

  const wishes = ["What colour is a ripe banana?", "What is the capital of France?", "Name one fruit."];
  for (const wish of wishes) {
    const { stop, stderr } = await weft(root, home, ["-c", "--max-steps", "1", wish]);
    expect(UNHARMED, stderr).toContain(stop?.reason);
    const { events } = await weft(root, home, ["-c", "/compact"]);
    console.log(JSON.stringify(events.find(({ type }) => type === "rebuild")));
  }
  const { events } = await weft(root, home, ["-c", "/checkpoint"]);
  const shown = JSON.stringify(events);
  console.log(shown);
  for (const text of [wishes[0], "Machine-written"]) expect(shown).toContain(text);
});
