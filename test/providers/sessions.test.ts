import { describe, expect, onTestFinished, test } from "vitest";
import { createHost } from "../../src/app/session/host.ts";
import type { Event } from "../../src/loop/events.ts";
import { code } from "../support/agent.ts";
import { PNG } from "../support/images.ts";
import { scratch } from "../support/scratch.ts";
import type { Script } from "../support/servers/server.ts";
import { client } from "./calling.ts";
import { ANTHROPIC, FORMATS, type Format } from "./formats.ts";

// The real engine, tools and session files, against each strict server.

const SUMMARY = "## Goal\nRead the parts.\n\n## Progress\nSome are read.\n\n## Next steps\nRead the rest.";
const read = (...paths: string[]): Script => ({
  thinking: `I need ${paths.join(" and ")}.`,
  calls: paths.map((path) => ({ name: "read", arguments: { path } })),
});

/** Steps that each say something at length and read another file. */
const steps = (count: number, words: number) =>
  Array.from({ length: count }, (_, n) => ({ ...read(`part${n}.ts`), text: code(`said${n}`, words) }));

function project(parts = 0, size = 0) {
  const files = Object.fromEntries(Array.from({ length: parts }, (_, n) => [`part${n}.ts`, code(`part${n}`, size)]));
  const workspace = scratch({ "a.txt": "alpha", "b.txt": "beta", "dot.png": Buffer.from(PNG, "base64"), ...files });
  return { workspace, env: { HOME: scratch(), PATH: process.env.PATH } };
}

async function stage(
  format: Format,
  place = project(),
  { window = 200_000, declared = window }: { window?: number; declared?: number } = {},
) {
  let scripts: Script[] = [];
  const server = await format.start({
    window,
    respond: ({ summary }) =>
      summary ? { text: SUMMARY } : (scripts.shift() ?? { thinking: "That is all.", text: "Done." }),
  });
  onTestFinished(server.close);
  const events: Event[] = [];
  return {
    requests: server.requests,
    refusals: () => server.requests.flatMap((request) => request.refused ?? []),
    rebuilds: () => events.filter((event) => event.type === "rebuild").length,
    /** Each turn has a new agent and provider, which know only what was saved. */
    async turn(prompt: string, replies: Script[] = [], { compact = false } = {}) {
      scripts = replies;
      const { provider } = client(server.url, {
        ...format.setup,
        model: { ...format.setup.model, contextWindow: declared },
      });
      const agent = createHost({
        ...place,
        model: provider,
        thinking: "high",
        approval: "never",
        sandbox: false,
        maxSteps: 200,
      });
      try {
        const session = await agent.session({ resume: true });
        session.runtime.events.subscribe((event) => events.push(event));
        if (compact) await session.compact();
        const result = await session.send(prompt);
        expect(result).toMatchObject({ stop: { reason: "answered" }, text: "Done." });
        expect(scripts).toEqual([]);
        return result;
      } finally {
        await agent.close();
      }
    },
  };
}

test("what the server counted for a reply that broke off is part of the turn's usage", async () => {
  const { turn, requests } = await stage(ANTHROPIC);
  const { usage } = await turn("Look around.", [{ text: "VOID", cut: true }]);
  expect(requests).toHaveLength(2);
  expect(usage.input + usage.cacheRead + usage.cacheWrite).toBe(requests[0].input + requests[1].input);
});

describe.each(FORMATS)("$name", (format) => {
  test("a turn with thinking, parallel calls, an image and a cut stream, then a resume from the cache", async () => {
    const { turn, requests, refusals } = await stage(format, project(1, 700));
    await turn("Look around.", [
      read("a.txt", "b.txt"),
      { ...read("b.txt"), text: "VOID", cut: true },
      read("dot.png", "part0.ts"),
    ]);
    const before = requests.length - 1;
    await turn("And again.", [read("a.txt")]);
    for (const part of ["alpha", "beta", PNG, "And again."]) expect(requests.at(-1)?.text).toContain(part);
    expect(requests.at(-1)?.text).not.toContain("VOID");
    expect(requests[before + 1].cached).toBeGreaterThan(requests[before].input - 128);
    expect(refusals()).toEqual([]);
  });

  test("rebuilds in mid-round and between turns are accepted, after a resume too", async () => {
    const { turn, requests, refusals, rebuilds } = await stage(format, project(30, 60), { window: 24_000 });
    await turn("Read every part, and leave the migrations alone.", steps(30, 60));
    expect(rebuilds()).toBeGreaterThanOrEqual(2);
    await turn("Go on.", [read("a.txt")]);
    await turn("Once more.", [read("b.txt")], { compact: true });
    expect(requests.at(-1)?.text).toContain("leave the migrations alone");
    expect(refusals()).toEqual([]);
  });

  test("a window smaller than was declared is learnt from the overflow", async () => {
    const { turn, refusals, rebuilds } = await stage(format, project(20, 60), { window: 20_000, declared: 200_000 });
    await turn("Read every part.", steps(20, 60));
    expect(refusals()).toEqual([expect.stringMatching(/context|too long|exceeds/)]);
    expect(rebuilds()).toBeGreaterThan(0);
  });

  test("over 90% of the input of a 100-step task comes from the cache, rebuilds included", async () => {
    const { turn, requests, refusals, rebuilds } = await stage(format, project(100, 40), { window: 48_000 });
    await turn("Read every part.", steps(100, 5));
    const total = (field: "input" | "cached") => requests.reduce((sum, request) => sum + request[field], 0);
    expect(total("cached") / total("input")).toBeGreaterThan(0.9);
    expect(rebuilds()).toBeGreaterThan(0);
    expect(refusals()).toEqual([]);
  });

  test.each(FORMATS.filter((other) => other !== format))("a session is handed to $name, and back", async (other) => {
    const place = project();
    const [first, second] = [await stage(format, place), await stage(other, place)];
    await first.turn("Look.", [read("a.txt", "dot.png")]);
    await second.turn("Look again.", [read("b.txt", "a.txt")]);
    await first.turn("Once more.", [read("a.txt")]);
    expect(second.requests[0].text).toContain("alpha");
    expect(second.requests[0].text).not.toContain("I need a.txt");
    expect(first.requests.at(-1)?.text).toContain("beta");
    expect([...first.refusals(), ...second.refusals()]).toEqual([]);
  });
});
