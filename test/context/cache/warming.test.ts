import fc from "fast-check";
import { beforeEach, describe, expect, test, vi } from "vitest";
import type { HostOptions } from "../../../src/app/settings/options.ts";
import { createContext } from "../../../src/library/context/index.ts";
import { type ScriptedStep, scriptedProvider } from "../../../src/library/testing/scripted-provider.ts";
import type { Model } from "../../../src/model/model.ts";
import type { Provider, Request } from "../../../src/model/provider.ts";
import { priceUsage, promptTokens } from "../../../src/model/usage.ts";
import { calls, code, runCommand, startAgent } from "../../support/agent.ts";
import "../../support/seed.ts";

const MINUTE = 60_000;
const PRICES = { input: 4, output: 20, cacheRead: 0.4, cacheWrite: 5 };
const TIERED = { ...PRICES, tiers: [{ ...PRICES, cacheRead: 400, inputTokensAbove: 1000 }] };
const PASTE = code("paste", 800);

beforeEach(() => {
  // A pause that passed midnight would add a notice of the new date.
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "Date"], now: new Date(2031, 4, 5, 6) });
  return () => void vi.useRealTimers();
});

const pass = (minutes: number) => vi.advanceTimersByTimeAsync(minutes * MINUTE);

/** An agent whose model has a cache that lasts five minutes from its last use, or an hour if that was asked for. */
async function start(options: HostOptions = {}, traits: Partial<Model> = {}, files = {}) {
  const steps: ScriptedStep[] = [];
  const model = { prices: PRICES, cacheSeconds: 300, refreshable: "always", ...traits } as const;
  const server = { refuses: false };
  const scripted = scriptedProvider(
    ({ purpose }) => {
      if (purpose === "turn") return (steps.shift() as string) ?? "Done.";
      return server.refuses ? { failure: { kind: "invalid", message: "No, thank you." } } : ".";
    },
    { model },
  );
  const caches = new Map<string, { tokens: number; until: number }>();
  const provider: Provider = {
    model: scripted.model,
    async complete(request, call) {
      const reply = await scripted.complete(request, call);
      if ("failure" in reply) return reply;
      const tokens = promptTokens(reply.message.usage);
      const cache = caches.get(request.cacheKey) ?? { tokens: 0, until: 0 };
      const cacheRead = Date.now() < cache.until ? Math.min(tokens, cache.tokens) : 0;
      caches.set(request.cacheKey, { tokens, until: Date.now() + (request.cacheSeconds ?? 300) * 1000 });
      const counts = { input: 0, output: 16, cacheRead, cacheWrite: tokens - cacheRead };
      return { message: { ...reply.message, usage: priceUsage(counts, scripted.model.prices) } };
    },
  };
  const agent = await startAgent(files, { model: provider, attended: true, ...options });
  const sent = (purpose: Request["purpose"]) => scripted.requests.filter((request) => request.purpose === purpose);
  const misses = () => agent.events.filter(({ type }) => type === "cache-miss");
  return { ...agent, server, sent, misses, script: (...more: ScriptedStep[]) => steps.push(...more) };
}

describe("between prompts", () => {
  test("a refresh repeats the last request, is paid for, and is no part of the conversation", async () => {
    const { session, sent, misses, open } = await start();
    await session.send(PASTE);
    const { cost } = session.view.tally.usage;
    await pass(12);
    const [turn] = sent("turn");
    expect(sent("warm")).toEqual(Array(2).fill({ ...turn, purpose: "warm", maxOutputTokens: 16 }));
    expect(session.view.tally.usage.cost.total).toBeGreaterThan(cost.total);
    expect((await runCommand(session, "/session")).text).toMatch(/of which \$0\.0\d+ for 2 refreshes of the cache/);

    await session.send("Go on.");
    expect(misses()).toEqual([]);
    expect(sent("turn")[1]?.messages).toHaveLength(3);
    const { tally } = session.view;
    await session.close();
    expect((await open({ resume: true })).view.tally).toEqual(tally);
  });

  test("whatever the prices, one pause never costs more than its miss, and the refreshes end", async () => {
    await fc.assert(
      fc.asyncProperty(fc.integer({ min: 2, max: 60 }), fc.integer({ min: 100, max: 200 }), async (read, write) => {
        const prices = { input: 100, output: 500, cacheRead: read, cacheWrite: write };
        const { session } = await start({}, { prices });
        await session.send(PASTE);
        const { usage, cache } = session.view.tally;
        await pass(24 * 60);
        const spent = session.view.tally.usage.cost.total - usage.cost.total;
        expect(spent).toBeLessThanOrEqual(((cache?.tokens ?? 0) * (write - read)) / 1e6);
        expect(vi.getTimerCount()).toBe(0);
      }),
      { numRuns: 8 },
    );
  });

  test("a user who stays away for hours gets no more refreshes, in the next session too", async () => {
    const { session, sent, open } = await start();
    const refreshesIn = async (each: typeof session) => {
      await each.send(PASTE.slice(0, 3000));
      const before = sent("warm").length;
      await pass(180);
      return sent("warm").length - before;
    };
    const counts: number[] = [];
    for (let pause = 0; pause < 24; pause++) counts.push(await refreshesIn(session));
    expect(counts[0]).toBeGreaterThan(3);
    expect(counts.at(-1)).toBe(0);
    await session.close();
    expect(await refreshesIn(await open())).toBe(0);
  });

  test.each<[string, HostOptions, Partial<Model>]>([
    ["it is turned off", { cacheWarming: "off" }, {}],
    ["it is only for running turns", { cacheWarming: "streaming" }, {}],
    ["nobody is there to send another prompt", { attended: false }, {}],
    ["the prompt's cost limit would be passed", { maxCost: 0.01 }, {}],
    ["it would be passed at the prices of a long context", { maxCost: 1 }, { prices: TIERED }],
    ["the model has no prices", {}, { prices: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 } }],
    ["the provider takes none", {}, { refreshable: undefined }],
    ["the thinking budget leaves no short reply", { thinking: "low" }, { refreshable: "without-thinking" }],
  ])("there is none if %s", async (_, options, traits) => {
    const { session, sent } = await start(options, traits);
    await session.send(PASTE);
    await pass(30);
    expect(sent("warm")).toEqual([]);
  });

  test("the setting turns it off", async () => {
    const { session, sent } = await start({ trust: true }, {}, { ".weft/settings.json": '{"cacheWarming":"off"}' });
    await session.send(PASTE);
    await pass(30);
    expect(sent("warm")).toEqual([]);
  });

  test("there is none after a sleep that outlasted the cache, a change that loses it, or the session's end", async () => {
    const { session, sent, misses } = await start();
    await session.send(PASTE);
    vi.setSystemTime(Date.now() + 60 * MINUTE);
    await pass(10);
    await session.send("Back.");
    expect(misses()).toMatchObject([{ cause: "the cache expired after 70 idle minutes" }]);
    session.configure({ thinking: "high" });
    await pass(10);
    await session.send("Again.");
    await session.close();
    await pass(10);
    expect(sent("warm")).toEqual([]);
  });

  test("a refusal ends the refreshes of that pause, and is reported once", async () => {
    const { session, sent, server, events } = await start();
    server.refuses = true;
    for (const words of [PASTE, "More."]) {
      await session.send(words);
      await pass(30);
    }
    expect(sent("warm")).toHaveLength(2);
    expect(events.filter(({ type }) => type === "notice")).toMatchObject([
      { text: "The prompt cache could not be kept warm: No, thank you. To stop trying, set cacheWarming to off." },
    ]);
  });
});

describe("within a turn", () => {
  const slow = { name: "slow", description: "Takes long.", parameters: { type: "object" }, readOnly: true };

  test("the cache outlasts a long call, and the prompt's usage includes that", async () => {
    const run = () => pass(21).then(() => "ok");
    const { session, sent, misses, script } = await start({ attended: false, tools: [{ ...slow, run }] });
    script(calls("slow", {}));
    const { usage } = await session.send(PASTE);
    expect([sent("warm").length, misses()]).toEqual([4, []]);
    expect(usage).toEqual(session.view.tally.usage);
  });

  test("it outlasts the wait for an approval", async () => {
    const approve = () => pass(11).then(() => true);
    const { session, sent, misses, script } = await start({ approval: "always", approve });
    script(calls("write", { path: "a.txt", content: "a" }));
    await session.send(PASTE);
    expect([sent("warm").length, misses()]).toEqual([2, []]);
  });

  test("it outlasts a subagent's work", async () => {
    const run = () => pass(11).then(() => "ok");
    const { session, sent, script } = await start({ tools: [{ ...slow, run }] });
    script(calls("delegate", { tasks: ["Look."] }), calls("slow", {}));
    await session.send(PASTE);
    expect(sent("warm").filter(({ cacheKey }) => cacheKey === session.id)).toHaveLength(2);
  });

  test("what that costs leaves less for the subagent to spend", async () => {
    const run = () => pass(21).then(() => "ok");
    const delegated = async (maxCost?: number) => {
      const { session, sent, script } = await start({ maxCost, tools: [{ ...slow, run }] });
      script(calls("delegate", { tasks: ["Look."] }), calls("slow", {}));
      await session.send(PASTE);
      const steps = sent("turn").filter(({ cacheKey }) => cacheKey !== session.id).length;
      return { steps, total: session.view.tally.usage.cost.total };
    };
    const free = await delegated();
    const limited = await delegated(free.total * 0.85);
    expect([free.steps, limited.steps]).toEqual([2, 1]);
  });
});

describe("the long lifetime", () => {
  async function lifetimesWith(pauseMinutes: number, options: HostOptions) {
    const { session, sent, misses } = await start(options, { longCacheSeconds: 3600 });
    await session.send(PASTE);
    for (let turn = 0; turn < 6; turn++) {
      await pass(pauseMinutes);
      await session.send("Go on.");
    }
    return { last: sent("turn").at(-1)?.cacheSeconds, first: sent("turn")[0]?.cacheSeconds, misses: misses().length };
  }

  test("is asked for once the pauses show that it pays, as in a process that exits between prompts", async () => {
    expect(await lifetimesWith(20, { attended: false })).toEqual({ first: undefined, last: 3600, misses: 1 });
    expect((await lifetimesWith(40, {})).last).toBe(3600);
  });

  test("is not asked for if the pauses are short or longer than it, or if warming is off", async () => {
    expect((await lifetimesWith(6, {})).last).toBeUndefined();
    expect((await lifetimesWith(90, { attended: false })).last).toBeUndefined();
    expect((await lifetimesWith(20, { cacheWarming: "off" })).last).toBeUndefined();
  });
});

test("the library's engine says when to refresh, for a bounded time, and when to ask for the long lifetime", async () => {
  const options = { window: 200_000, prices: PRICES, cacheSeconds: 300, longCacheSeconds: 3600 };
  const context = createContext({ format: "anthropic", ...options, summarise: async () => "" });
  const history = [{ role: "user", content: PASTE }];
  const startedAt = Date.now();
  expect((await context.prepare(history)).cacheSeconds).toBeUndefined();
  expect(context.nextRefresh("work")).toBe(startedAt + 285_000);
  let refreshes = 0;
  for (let at = context.nextRefresh("work"); at !== undefined; at = context.nextRefresh("work")) {
    vi.setSystemTime(at);
    context.refreshed();
    refreshes++;
  }
  expect(refreshes).toBe(10);

  const lifetimes: unknown[] = [];
  for (let turn = 0; turn < 5; turn++) {
    context.report({ input_tokens: 0, output_tokens: 5, cache_creation_input_tokens: 12_000 });
    history.push({ role: "assistant", content: "Done." }, { role: "user", content: "Go on." });
    lifetimes.push((await context.prepare(history)).cacheSeconds);
    vi.setSystemTime(Date.now() + 40 * MINUTE);
  }
  expect(lifetimes.at(-1)).toBe(3600);
  expect(() => context.nextRefresh("tea" as "work")).toThrow('nextRefresh takes "work" or "user"');
});
