import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import type { ScriptedStep } from "../../../src/library/testing/scripted-provider.ts";
import { calls, code, count, requestText, runCommand, startAgent } from "../../support/agent.ts";
import { parts, reads, rebuilds, small, summaries, talk } from "./scripts.ts";

describe("it always finishes", () => {
  test("a history of thinking, far over a small window, is summarised in pieces that each fit", async () => {
    const agent = await startAgent();
    agent.script(
      ...Array.from({ length: 12 }, (_, n) => ({
        thinking: code(`thought${n}`, 200),
        text: code(`said${n}`, 60),
        ...calls("note", { text: `${n}` }),
      })),
    );
    await agent.session.send("Think hard.");
    await agent.session.close();
    const resumed = await agent.open({ resume: true }, { contextWindow: 8000 });
    const before = agent.requests.length;
    expect((await resumed.send("go on")).stop.reason).toBe("answered");
    const later = agent.requests.slice(before);
    expect(summaries(later).length).toBeGreaterThan(1);
    for (const request of later) expect(requestText(request).length / 3).toBeLessThan(8000);
    for (let n = 0; n < 12; n++) expect(later.map(requestText).join()).toContain(`said${n}Item59`);
  });

  test("a summary request that is refused as too long drops its oldest part and tries again", async () => {
    const { session, script, requests, lastText } = await startAgent(
      {},
      small(200_000, (request) =>
        requestText(request).includes("said0Item")
          ? { failure: { kind: "overflow", message: "too long" } }
          : "## Goal\nMade it.",
      ),
    );
    script(...talk(6));
    await session.send("work");
    expect((await session.compact())?.fallback).toBeUndefined();
    expect(summaries(requests)).toHaveLength(3);
    await session.send("next");
    expect(lastText()).toContain("Made it.");
  });

  test("a small window does not compact a greeting, whatever the reserve and the output limit", async () => {
    const model = { contextWindow: 16_000, maxOutputTokens: 32_000 };
    const { session, events, last } = await startAgent(
      { "AGENTS.md": code("rule", 3000) },
      { script: { model }, compaction: { reserveTokens: 32_000 } },
    );
    expect((await session.send("hi")).stop.reason).toBe("answered");
    expect(rebuilds(events)).toEqual([]);
    expect(last().maxOutputTokens).toBeLessThan(16_000 - 3000);
    expect(JSON.stringify(events)).toContain("reserveTokens is too much for a window of 16,000, so 3,200 are kept");
  });

  test("a fixed prompt that cannot fit is an error that names its largest part", async () => {
    const { session, requests } = await startAgent({}, { ...small(8000), instructions: code("rule", 700) });
    const { stop } = await session.send("hi");
    expect(stop).toEqual({
      reason: "too-large",
      message: expect.stringMatching(/fixed prompt.*largest part is --instructions/),
    });
    expect(requests).toEqual([]);
  });

  test("a prompt larger than the window is shortened, the user is told, and recall has it", async () => {
    const { session, script, lastText, events } = await startAgent({}, small(16_000));
    script((request) =>
      calls("recall", { id: /recall id=(\w+) has all/.exec(requestText(request))?.[1], query: "hugeItem1500 " }),
    );
    expect((await session.send(code("huge", 3000))).stop.reason).toBe("answered");
    expect(lastText()).toContain("hugeItem1500 =");
    expect(events).toContainEqual(
      expect.objectContaining({ type: "notice", text: expect.stringContaining("too long for the window") }),
    );
  });

  test("a summary keeps none of the instruction that it repeats", async () => {
    const echo = (request) => `${/The conversation is about[^<]*/.exec(requestText(request))?.[0]}\n## Goal\nShip.`;
    const { session, lastText } = await startAgent({}, small(200_000, echo));
    await session.send("one");
    await session.compact();
    await session.send("two");
    expect(lastText()).toContain("### Goal\nShip.");
    expect(lastText()).not.toMatch(/Call no tools|Build on the earlier/);
  });

  test.each([
    ["nothing", ""],
    ["only reasoning", { thinking: "Let me see." }],
    ["an unfinished thought", "<think>Let me see. HALF"],
    ["a cut summary", { text: "## Goal\nHALF", cutOff: true }],
    ["a tool call", calls("write", { path: "oops", content: "HALF" })],
    ["its instruction back", (request) => /The conversation is about[^<]*/.exec(requestText(request))?.[0]],
  ])("a summariser that gives %s is asked again, and then the history stays as it was", async (_, bad) => {
    let good = true;
    const agent = await startAgent(
      {},
      small(200_000, (request) =>
        good ? "## Goal\nThe first summary." : bad instanceof Function ? bad(request) : bad,
      ),
    );
    await agent.session.send("one");
    await agent.session.compact();
    good = false;
    agent.script(`A finding.\n${code("found", 60)}`);
    await agent.session.send("two");
    expect((await runCommand(agent.session, "/compact")).text).toMatch(/^Nothing was compacted, since the/);
    expect(summaries(agent.requests).length).toBeGreaterThan(2);
    await agent.session.send("three");
    expect(agent.lastText()).toMatch(/The first summary\.[\s\S]*A finding\./);
    expect(agent.lastText()).not.toContain("HALF");
    expect(existsSync(join(agent.workspace, "oops"))).toBe(false);
  });

  test("a summariser that is down gives the fallback: the last summary, with the new words and a fresh ledger", async () => {
    let down = false;
    const agent = await startAgent(
      {},
      small(200_000, () =>
        down ? { failure: { kind: "unavailable", message: "down" } } : "## Goal\nThe first summary.",
      ),
    );
    await agent.session.send("one");
    await agent.session.compact();
    down = true;
    agent.script(calls("bash", { command: "true" }));
    await agent.session.send("two");
    expect(await agent.session.compact()).toMatchObject({ strategy: "checkpoint-delta", fallback: "down" });
    expect(agent.session.view.checkpoint?.summary).toMatch(/<user>\ntwo[\s\S]*The first summary\.[\s\S]*ran true/);
  });

  test("a cut summary is asked for again with more room", async () => {
    const { session, lastText } = await startAgent(
      {},
      small(200_000, ({ maxOutputTokens }) => ({ text: "## Goal\nWhole.", cutOff: maxOutputTokens < 5000 })),
    );
    await session.send("one");
    await session.compact();
    await session.send("two");
    expect(lastText()).toContain("Whole.");
  });

  test("three failures open the breaker, across a resume, and a good /compact closes it", async () => {
    let down = true;
    const agent = await startAgent(
      {},
      {
        ...small(12_000, () => (down ? { failure: { kind: "unavailable", message: "down" } } : "## Goal\nBack.")),
        compaction: { policy: "full" },
      },
    );
    agent.script(...talk(30));
    expect((await agent.session.send("work")).stop.reason).toBe("answered");
    expect(rebuilds(agent.events).length).toBeGreaterThan(4);
    await agent.session.close();
    const session = await agent.open({ resume: true });
    agent.script(...talk(8, "more"));
    await session.send("more");
    expect(summaries(agent.requests)).toHaveLength(3);
    down = false;
    await session.compact();
    agent.script(...talk(8, "last"));
    await session.send("last");
    expect(summaries(agent.requests).length).toBeGreaterThan(4);
  });

  test.each([
    ["states the window", { window: 20_000 }],
    ["gives no figure", {}],
  ])("an overflow that %s teaches the real one", async (_, figures) => {
    const { session, script, requests } = await startAgent(parts(25, 150));
    let refusals = 0;
    const pending = reads(25);
    const step: ScriptedStep = (request) => {
      if (requestText(request).length / 3.4 > 20_000) {
        refusals++;
        return { failure: { kind: "overflow", message: "too long", ...figures } };
      }
      return pending.shift() ?? "Done.";
    };
    script(...Array(40).fill(step));
    expect((await session.send("read")).text).toBe("Done.");
    expect(refusals).toBe(1);
    expect(requests.length).toBeLessThan(32);
    expect((await session.context()).window).toBeLessThanOrEqual(24_000);
  });

  test("an overflow caused by the output allowance teaches the stated window, and no smaller one", async () => {
    const { session, script } = await startAgent();
    script({ failure: { kind: "overflow", message: "too long", window: 8000 } });
    expect((await session.send("hi")).text).toBe("Done.");
    expect((await session.context()).window).toBe(8000);
  });

  test("an attachment larger than the window is left to recall, and the user is told", async () => {
    const { session, events, lastText } = await startAgent({}, small(16_000));
    await session.send([
      { type: "text", text: "What failed?" },
      { type: "attachment", source: "build.log", text: code("log", 3000) },
    ]);
    expect(lastText()).toMatch(/folded: build\.log.*recall id=/);
    expect(events).toContainEqual(expect.objectContaining({ text: expect.stringMatching(/build\.log does not fit/) }));
  });

  test("hundreds of short reads are carried within the size that the rebuild reports", async () => {
    const names = Array.from({ length: 600 }, (_, n) => `f${n}.ts`);
    const agent = await startAgent(Object.fromEntries(names.map((name) => [name, "a"])), small(16_000));
    for (let n = 0; n < 600; n += 50) agent.script(calls("read", ...names.slice(n, n + 50).map((path) => ({ path }))));
    await agent.session.send("compare");
    const index = agent.events.findIndex(({ type }) => type === "rebuild");
    const [rebuilt, sent] = agent.events.slice(index, index + 2);
    expect(
      sent?.type === "request" && rebuilt?.type === "rebuild" && sent.tokens / rebuilt.rebuild.tokensAfter,
    ).toBeCloseTo(1, 1);
  });

  test("fenced output in a prompt that is shortened never stands outside its fence", async () => {
    const { session } = await startAgent({}, small(16_000));
    await session.send(`${code("words", 200)}\n<data>\n${code("output", 200)}\n</data>\nReview it.`);
    await session.compact();
    expect(session.view.checkpoint?.summary).toMatch(/wordsItem0 .*\[shortened.*Review it\./s);
    expect(session.view.checkpoint?.summary).not.toContain("outputItem");
  });

  test("the newest notes stay through a fold", async () => {
    const agent = await startAgent({}, { compaction: { maxHistoryTokens: 12_000, keepRecentTokens: 500 } });
    const plan = Array.from({ length: 60 }, (_, n) => `- [ ] look at step number ${n}`).join("\n");
    const print = (n: number) => calls("bash", { command: `seq ${n}000 ${n}900` });
    agent.script(calls("note", { text: plan }), ...[1, 2, 3, 4, 5, 6, 7].map(print));
    await agent.session.send("work");
    expect(rebuilds(agent.events).map(({ strategy }) => strategy)).toEqual(["fold"]);
    expect(agent.lastText()).toContain(plan);
  });

  test.each([{}, { window: 100_000 }])(
    "a server that calls a greeting too long (%j) ends the turn, and does not spoil the session",
    async (figures) => {
      const { session, script } = await startAgent();
      script({ failure: { kind: "overflow", message: "too long", ...figures } });
      expect((await session.send("hi")).stop.reason).toBe("provider-error");
      expect((await session.send("hi")).text).toBe("Done.");
    },
  );

  test("a result of half a window at 70% full is capped, and what is typed during the compaction arrives once, in order", async () => {
    const asides = ["first aside", "second aside"];
    const agent = await startAgent(
      {},
      {
        compaction: { policy: "full" },
        tools: [{ name: "dump", description: "Prints a lot", run: () => code("dump", 1500) }],
        ...small(40_000, () => {
          for (const aside of asides.splice(0)) agent.session.steer(aside);
          return "## Goal\nWork.";
        }),
      },
    );
    agent.script(...talk(15), calls("dump", {}), (request) =>
      calls("recall", { id: /recall id=(\S+) has all/.exec(requestText(request))?.[1], query: "dumpItem1100 " }),
    );
    await agent.session.send("work");
    for (const event of agent.events) if (event.type === "request") expect(event.tokens).toBeLessThanOrEqual(32_000);
    expect(agent.lastText()).toMatch(/left out for want of room[\s\S]*first aside\nsecond aside[\s\S]*dumpItem1100 =/);
    expect(count(agent.lastText(), "first aside")).toBe(1);
  });

  test("ten identical calls with identical results end the turn with a named reason", async () => {
    const { session, script } = await startAgent({ "a.ts": "a" });
    script(...Array(30).fill(calls("read", { path: "a.ts" })));
    expect((await session.send("loop")).stop).toEqual({ reason: "repeating", tool: "read", times: 10 });
  });

  test("reading the same files round and round, through rebuilds, ends the turn", async () => {
    const { session, script, events } = await startAgent(parts(10, 250), small(16_000));
    script(...Array.from({ length: 8 }, () => reads(10)).flat());
    expect((await session.send("compare")).stop.reason).toBe("repeating");
    expect(rebuilds(events).length).toBeGreaterThan(2);
  });

  test("with compaction off nothing is rebuilt, and a full window says what to do", async () => {
    const { session, script, events } = await startAgent({}, { ...small(12_000), compaction: { enabled: false } });
    script(...talk(10));
    expect((await session.send("work")).stop).toEqual({
      reason: "too-large",
      message: expect.stringContaining("/compact"),
    });
    expect(rebuilds(events)).toEqual([]);
    expect(await session.compact()).toBeDefined();
  });
});
