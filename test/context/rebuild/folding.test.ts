import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { textOf } from "../../../src/model/messages.ts";
import type { Request } from "../../../src/model/provider.ts";
import { calls, code, requestText, startAgent } from "../../support/agent.ts";
import { rebuilds, small, summaries, talk } from "./scripts.ts";

describe("folding", () => {
  const edits = (steps: number) =>
    Array.from({ length: steps }, (_, n) => calls("write", { path: `out${n}.ts`, content: code(`out${n}`, 150) }));

  test("an old write leaves with its result as one line, and recall gives its arguments back exactly", async () => {
    const { session, script, last, lastText, requests } = await startAgent(
      {},
      { compaction: { maxHistoryTokens: 20_000 } },
    );
    script(...edits(12));
    await session.send("write");
    expect(summaries(requests)).toEqual([]);
    const [stub, id] =
      /\[folded: you ran write out0.ts; declares out0Item0, .*recall id=(\w+)\]/.exec(lastText()) ?? [];
    expect(JSON.stringify(last().messages.filter(({ role }) => role === "assistant"))).not.toMatch(/folded|out0Item/);
    script(
      calls("recall", { id }),
      calls("write", { path: "copy.ts", content: `// ${stub}` }),
      calls("write", { path: "doc.md", content: "[folded: a stub; recall id=x]" }),
    );
    await session.send("again");
    expect(lastText()).toContain(code("out0", 150));
    expect(lastText()).toContain("hold a [folded] stub");
    expect(["copy.ts", "doc.md"].map((name) => existsSync(join(session.runtime.places.workspace, name)))).toEqual([
      false,
      true,
    ]);
  });

  test.each([
    ["a write premium", { input: 1, output: 5, cacheRead: 0.1, cacheWrite: 1.25 }],
    ["no write price", { input: 1, output: 5, cacheRead: 0.1, cacheWrite: 0 }],
    ["no prices", { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 }],
  ])("with %s, rebuilds are rare and deep, and between them each request extends the last", async (_, prices) => {
    const { session, script, requests, events } = await startAgent({}, { script: { model: { prices } } });
    script(...edits(120));
    await session.send("write");
    const done = rebuilds(events);
    expect(done.length).toBeGreaterThan(1);
    expect(done.length).toBeLessThanOrEqual(5);
    for (const { tokensBefore, tokensAfter } of done) expect(tokensAfter).toBeLessThan(tokensBefore * 0.7);
    const turns = requests.filter(({ purpose }) => purpose === "turn");
    const breaks = turns.filter(({ messages }, n) =>
      turns[n - 1]?.messages.some((message, index) => message !== messages[index]),
    );
    expect(breaks).toHaveLength(done.length);
    for (let n = 100; n < 120; n++) expect(JSON.stringify(turns.at(-1)?.messages)).toContain(`out${n}Item149`);
  });

  test("the full policy waits for the window, and frugal keeps less than balanced", async () => {
    const sizes = [];
    for (const policy of ["frugal", "balanced", "full"] as const) {
      const { session, script, events } = await startAgent({}, { compaction: { policy } });
      script(...edits(70));
      await session.send("write");
      sizes.push(events.reduce((sum, event) => sum + (event.type === "request" ? event.tokens : 0), 0));
      expect(rebuilds(events).length === 0).toBe(policy === "full");
    }
    expect(sizes).toEqual(sizes.toSorted((a, b) => a - b));
  });

  test("once the cache has expired a fold is free, and no summary is bought", async () => {
    const agent = await startAgent({}, { compaction: { policy: "full" } });
    agent.script(...edits(30));
    await agent.session.send("write");
    await agent.session.close();
    const cold = {
      ...agent.session.runtime.profile().model.provider,
      model: { ...agent.session.runtime.profile().model.model, cacheSeconds: -1 },
    };
    await (await agent.open({ resume: true }, { compaction: {}, model: cold })).send("later");
    expect(rebuilds(agent.events)).toMatchObject([
      { trigger: "cache-expired", strategy: "fold", compactedToolResultCount: 11 },
    ]);
  });

  test("a model that binds its reasoning loses it at the start of a turn, and is told of it in mid-round", async () => {
    const thinking = (tag: string) => talk(6, tag).map((step) => ({ ...step, thinking: `secret of ${tag}` }));
    const options = {
      script: { model: { bindsReasoning: true } },
      compaction: { keepRecentTokens: 4000, maxHistoryTokens: 14_000 },
    };
    const { session, script, last, lastText, requests } = await startAgent({}, options);
    script(...thinking("one"));
    await session.send("one");
    await session.compact();
    await session.send("next");
    expect(lastText()).toContain("one5Item0");
    expect(lastText()).not.toContain("secret");
    expect(last().staleMessages).toBe(0);
    script(...thinking("two"), ...thinking("three"));
    await session.send("two");
    const rebuilt = requests.find(({ purpose, staleMessages }) => purpose === "turn" && staleMessages > 0) as Request;
    expect(rebuilt.staleMessages).toBe(rebuilt.messages.length);
    expect(requestText(rebuilt)).toContain("secret of");
  });
});

describe("the summary request", () => {
  test("extends the last request, so that the cache pays for it", async () => {
    const { session, script, requests, last } = await startAgent();
    script(...talk(3));
    await session.send("work");
    await session.compact("the lexer");
    const [summary] = summaries(requests) as [Request];
    expect([summary.system, summary.tools]).toEqual([last().system, last().tools]);
    expect(summary.messages.slice(0, last().messages.length)).toEqual(last().messages);
    expect(textOf(summary.messages.at(-1)?.content ?? [])).toMatch(/Call no tools[\s\S]*the lexer/);
  });

  test("a cancelled one leaves the context as it was", async () => {
    const agent = await startAgent(
      {},
      small(200_000, () => {
        void agent.session.abort();
        return "## Goal\nHalf";
      }),
    );
    await agent.session.send("work");
    expect(await agent.session.compact()).toBeUndefined();
    expect(agent.session.view.checkpoint).toBeUndefined();
  });
});

test("a rebuild comes before a dearer tier does, unless the policy is full", async () => {
  const prices = { input: 1, output: 5, cacheRead: 0.001, cacheWrite: 0 };
  const tiers = [{ inputTokensAbove: 60_000, input: 5, output: 25, cacheRead: 0.005, cacheWrite: 0 }];
  async function largest(prices, policy) {
    const options = { script: { model: { contextWindow: 500_000, prices } }, compaction: { policy } };
    const { session, script, events } = await startAgent({}, options);
    script(...talk(50));
    await session.send("Go.");
    return Math.max(...events.map((event) => (event.type === "request" ? event.tokens : 0)));
  }
  expect(await largest({ ...prices, tiers }, "balanced")).toBeLessThan(60_000);
  expect(await largest({ ...prices, tiers }, "full")).toBeGreaterThan(70_000);
  expect(await largest(prices, "balanced")).toBeGreaterThan(70_000);
});

test("a model that thinks unasked gets room for that beside its summary", async () => {
  const limits: number[] = [];
  for (const thinks of [false, true]) {
    const { session, script, requests } = await startAgent(
      {},
      { script: { model: { thinks, maxOutputTokens: 64_000 } } },
    );
    script(...talk(2));
    await session.send("Go.");
    await session.compact();
    limits.push(summaries(requests)[0].maxOutputTokens);
  }
  expect(limits[1]).toBe(4 * limits[0]);
});
