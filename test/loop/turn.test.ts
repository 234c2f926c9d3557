import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, describe, expect, test, vi } from "vitest";
import { memoryStore } from "../../src/host/sessions/memory.ts";
import { scriptedProvider } from "../../src/library/testing/scripted-provider.ts";
import { textOf } from "../../src/model/messages.ts";
import type { Provider, Request } from "../../src/model/provider.ts";
import { NO_PRICES, priceUsage, type TokenCounts } from "../../src/model/usage.ts";
import { stopText } from "../../src/report/stop-text.ts";
import { calls, code, count, requestText, startAgent } from "../support/agent.ts";
import { put } from "../support/scratch.ts";

afterEach(() => vi.useRealTimers());

const results = ({ messages }: Request) =>
  messages.filter(({ role }) => role === "toolResult").map(({ content }) => textOf(content));

function expectExtends(later: Request, earlier: Request) {
  expect([later.system, later.tools]).toEqual([earlier.system, earlier.tools]);
  expect(requestText(later).startsWith(requestText(earlier))).toBe(true);
}

/** A model that reports whatever `report` makes of the true counts. */
function reporting(inner: Provider, report: (counts: TokenCounts, number: number) => Partial<TokenCounts>): Provider {
  let number = 0;
  return {
    model: inner.model,
    async complete(request, options) {
      const reply = await inner.complete(request, options);
      if ("failure" in reply) return reply;
      const { usage } = reply.message;
      return {
        message: { ...reply.message, usage: priceUsage({ ...usage, ...report(usage, ++number) }, inner.model.prices) },
      };
    },
  };
}

describe("tool calls", () => {
  test("a reply's first token is the start of its call, where it has no text", async () => {
    vi.useFakeTimers({ toFake: ["Date"] });
    const inner = scriptedProvider([calls("note", { text: "plan" })]);
    const model: Provider = {
      model: inner.model,
      complete(request, options) {
        for (const wait of [100, 900]) {
          vi.advanceTimersByTime(wait);
          options.onCall?.();
        }
        return inner.complete(request, options);
      },
    };
    const { session, events } = await startAgent({}, { model, maxSteps: 1 });
    await session.send("plan");
    expect(events.find(({ type }) => type === "reply")?.message).toMatchObject({ firstTokenMs: 100, elapsedMs: 1000 });
  });

  test("reads run together, and anything else alone and in order", async () => {
    const log: string[] = [];
    const tool = (name: string, readOnly: boolean) => ({
      name,
      description: name,
      readOnly,
      async run({ n }) {
        log.push(`start ${n}`);
        await new Promise((resolve) => setImmediate(resolve));
        log.push(`end ${n}`);
        return `result ${n}`;
      },
    });
    const { session, script, last } = await startAgent({}, { tools: [tool("look", true), tool("change", false)] });
    script({ calls: ["look", "look", "change", "change", "look"].map((name, n) => ({ name, arguments: { n } })) });
    await session.send("go");
    expect(log.join()).toBe("start 0,start 1,end 0,end 1,start 2,end 2,start 3,end 3,start 4,end 4");
    expect(results(last())).toEqual([0, 1, 2, 3, 4].map((n) => `<data>\nresult ${n}\n</data>`));
  });

  test("two edits to one file in one reply both take effect", async () => {
    const { session, script, workspace } = await startAgent({ "a.txt": "one\ntwo\n" });
    script(
      calls(
        "edit",
        { path: "a.txt", edits: [{ oldText: "one", newText: "uno" }] },
        { path: "a.txt", edits: [{ oldText: "two", newText: "dos" }] },
      ),
    );
    await session.send("go");
    expect(readFileSync(join(workspace, "a.txt"), "utf8")).toBe("uno\ndos\n");
  });

  test("a write is refused when the file changed since it was read, even across a checkpoint and a resume", async () => {
    const { session, script, workspace, open, lastText } = await startAgent({ "a.txt": "old" });
    script(calls("read", { path: "a.txt" }));
    await session.send("look");
    await session.compact();
    await session.close();
    put(join(workspace, "a.txt"), "the user's work");
    script(calls("write", { path: "a.txt", content: "new" }));
    await (await open({ resume: true })).send("write");
    expect(readFileSync(join(workspace, "a.txt"), "utf8")).toBe("the user's work");
    expect(lastText()).toMatch(/changed/);
  });

  test("wrong names and arguments go back to the model in words, and harmless slips are mended", async () => {
    const { session, script, last } = await startAgent({ "a.txt": "one\ntwo\n" });
    script({
      calls: [
        { name: "raed", arguments: { path: "a.txt" } },
        { name: "read", arguments: { path: 5 } },
        { name: "write", arguments: { path: "b.txt" } },
        { name: "read", arguments: { path: "a.txt", offset: "2", limit: null } },
      ],
    });
    await session.send("go");
    expect(results(last())).toEqual([
      expect.stringContaining("Did you mean read?"),
      expect.stringContaining("path must be a string"),
      expect.stringContaining("content is missing"),
      expect.stringMatching(/^<data>\ntwo/),
    ]);
  });

  test("a new file waits for its folder's rules, a shell path brings them too, and they arrive once", async () => {
    const { session, script, workspace, lastText } = await startAgent({
      "pkg/AGENTS.md": "Never round.",
      "lib/AGENTS.md": "Use tabs.",
      "lib/x.ts": "x",
    });
    const write = calls("write", { path: "pkg/new.ts", content: "x" });
    script(write, (request) => {
      expect(existsSync(join(workspace, "pkg/new.ts"))).toBe(false);
      expect(requestText(request)).toMatch(/Nothing was changed yet[\s\S]*Never round/);
      return write;
    });
    script(calls("bash", { command: "cat lib/x.ts" }), calls("read", { path: "pkg/new.ts" }, { path: "lib/x.ts" }));
    expect((await session.send("go")).text).toBe("Done.");
    expect(existsSync(join(workspace, "pkg/new.ts"))).toBe(true);
    expect([count(lastText(), "Never round."), count(lastText(), "Use tabs.")]).toEqual([1, 1]);
  });

  test("cancelling stops the running call, answers the rest, and keeps what was done", async () => {
    const { session, script, last, workspace } = await startAgent();
    session.runtime.events.subscribe((event) => event.type === "tool-output" && void session.abort());
    script(calls("bash", { command: "echo started; sleep 60" }, { command: "touch never" }));
    expect((await session.send("go")).stop.reason).toBe("cancelled");
    await session.send("what happened?");
    expect(results(last())).toEqual([
      expect.stringMatching(/started[\s\S]*Interrupted/),
      expect.stringContaining("was not run"),
    ]);
    expect(existsSync(join(workspace, "never"))).toBe(false);
  });

  test("a model key in a file reaches neither the model, the log nor a command's environment", async () => {
    const key = "sk-test-0123456789abcdefghij";
    const agent = await startAgent({ ".env": `KEY=${key}` });
    const session = await agent.open({}, { env: { PATH: process.env.PATH, HOME: agent.home, OPENAI_API_KEY: key } });
    agent.script(calls("read", { path: ".env" }), calls("bash", { command: "cat .env; echo; echo [$OPENAI_API_KEY]" }));
    await session.send("go");
    expect(agent.lastText()).toContain("[]");
    expect(
      agent.lastText() + readFileSync(session.log.file as string, "utf8") + JSON.stringify(agent.events),
    ).not.toContain(key);
  });
});

describe("limits", () => {
  test.each([
    [{ maxSteps: 2 }, "step-limit"],
    [{ maxCost: 2 }, "cost-limit"],
  ])("%j stops cleanly, and an empty prompt goes on", async (limit, reason) => {
    const prices = { ...NO_PRICES, input: 1000 };
    const { session, script, requests } = await startAgent({}, { ...limit, script: { model: { prices } } });
    script(...[1, 2, 3].map((n) => calls("note", { text: `step ${n}` })));
    expect((await session.send("go")).stop.reason).toBe(reason);
    expect(requests).toHaveLength(2);
    expect((await session.send("")).text).toBe("Done.");
    expectExtends(requests[2] as Request, requests[1] as Request);
  });

  test("on a plan, the cost limit is reached in notional dollars", async () => {
    const model = { prices: { ...NO_PRICES, input: 1000 }, planUsageUrl: "https://example.com/usage" };
    const { session, script } = await startAgent({}, { maxCost: 0.01, script: { model } });
    script(calls("note", { text: "step" }));
    expect(stopText((await session.send("go")).stop)).toMatch(/^Stopped at a notional \$\d/);
  });

  test("a log that cannot be written stops the turn with its reason, before any tool runs", async () => {
    const inner = memoryStore();
    let full = false;
    const create = (cwd: string) => {
      const log = inner.create(cwd);
      const append = log.append;
      return Object.assign(log, {
        append(draft) {
          if (full) throw new Error("The disk is full.");
          return append(draft);
        },
      });
    };
    const { session, script, workspace } = await startAgent({}, { store: { ...inner, create } });
    script(() => {
      full = true;
      return calls("write", { path: "a", content: "a" });
    });
    expect((await session.send("go")).stop).toEqual({ reason: "error", message: "The disk is full." });
    expect(existsSync(join(workspace, "a"))).toBe(false);
  });

  test("a refused image becomes a note, and the request is tried once more", async () => {
    const png = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
    const { session, script, lastText } = await startAgent();
    const refusal = { failure: { kind: "images", message: "Bad image." } } as const;
    script(refusal);
    expect((await session.send([{ type: "image", data: png, mimeType: "image/png" }])).text).toBe("Done.");
    expect(lastText()).toContain("The provider refused it");
    script(refusal);
    expect((await session.send("more")).stop.reason).toBe("provider-error");
    await expect(session.send([{ type: "image", data: btoa("<html>"), mimeType: "image/png" }])).rejects.toThrow(
      "cannot be sent",
    );
  });
});

describe("reported usage", () => {
  test("calibrates the estimate for that model alone", async () => {
    const agent = await startAgent();
    const session = await agent.open(
      {},
      {
        model: reporting(
          scriptedProvider(() => "Done."),
          ({ input }) => ({ input: input * 2 }),
        ),
      },
    );
    const before = (await session.context()).totalTokens;
    await session.send("hi");
    expect((await session.context()).totalTokens / before).toBeCloseTo(2, 0);
    await session.close();
    const other = await agent.open({ resume: true }, { model: scriptedProvider([], { model: { id: "other" } }) });
    expect((await other.context()).totalTokens / before).toBeCloseTo(1, 1);
  });

  test("of zeros does not turn compaction off, and from before a checkpoint does not set off another", async () => {
    for (const report of [() => ({ input: 0, output: 0 }), () => ({})]) {
      const steps = Array.from({ length: 9 }, (_, n) => ({
        text: code(`said${n}`, 120),
        ...calls("note", { text: `${n}` }),
      }));
      const inner = scriptedProvider([...steps, "Done.", "Done."], { model: { contextWindow: 16_000 } });
      const agent = await startAgent({}, { model: reporting(inner, report) });
      await agent.session.send("work");
      expect(agent.events.some(({ type }) => type === "rebuild")).toBe(true);
      await agent.session.compact();
      agent.events.length = 0;
      await agent.session.send("one more");
      expect(agent.events.map(({ type }) => type)).not.toContain("rebuild");
    }
  });

  test("far below the estimate warns that the server may be cutting the prompt", async () => {
    const { session, events } = await startAgent(
      {},
      { model: reporting(scriptedProvider(["Done."]), () => ({ input: 4096 })) },
    );
    await session.send(code("long", 800));
    expect(events).toContainEqual(
      expect.objectContaining({ type: "notice", text: expect.stringMatching(/counted 4,096 .* cutting the prompt/) }),
    );
    expect((await session.context()).budget.scale).toBe(1);
  });

  test("that is too low is warned of once, and not at all when only reasoning is missing from it", async () => {
    const warnings = async (first: { text?: string; thinking?: string }) => {
      const inner = scriptedProvider([{ text: "One.", ...first }, "Two.", "Three."]);
      const { session, events } = await startAgent({}, { model: reporting(inner, () => ({ input: 2000 })) });
      for (const prompt of ["one", "two", "three"]) await session.send(prompt);
      return events.filter(({ type }) => type === "notice").length;
    };
    expect(await warnings({ text: code("long", 800) })).toBe(1);
    expect(await warnings({ thinking: code("long", 800) })).toBe(0);
  });

  test("with no cost warns that --max-cost cannot hold", async () => {
    const { session, events } = await startAgent({}, { maxCost: 1 });
    await session.send("hi");
    expect(events).toContainEqual(expect.objectContaining({ text: expect.stringMatching(/--max-cost .* no prices/) }));
  });
});

describe("the cached prefix", () => {
  test("holds on resume after a new file, a new day and an edited AGENTS.md, which move into their layers at the next rebuild", async () => {
    vi.useFakeTimers({ toFake: ["Date"], now: new Date(2031, 4, 5, 12) });
    const { session, open, last, workspace } = await startAgent(
      { "AGENTS.md": "Old rule." },
      { instructions: "Be brief." },
    );
    await session.send("one");
    const first = last();
    await session.close();
    put(join(workspace, "new.ts"), "new");
    put(join(workspace, "AGENTS.md"), "New rule.");
    vi.setSystemTime(new Date(2031, 4, 6, 12));
    const resumed = await open({ resume: true }, { instructions: undefined });
    await resumed.send("two");
    const second = last();
    expectExtends(second, first);
    expect(requestText(second)).toMatch(/<weft>\nToday is 2031-05-06[\s\S]*AGENTS.md has changed[\s\S]*New rule/);
    resumed.approval = "always";
    await resumed.send("three");
    expectExtends(last(), second);
    await resumed.compact();
    await resumed.send("four");
    expect(last().system).toMatch(/2031-05-06[\s\S]*New rule[\s\S]*Be brief/);
    expect([count(requestText(last()), "New rule."), count(requestText(last()), "Old rule.")]).toEqual([1, 0]);
  });

  test("comes back byte for byte in a fork, and gives way at once to a new --system", async () => {
    const { session, open, last } = await startAgent();
    await session.send("one");
    const first = last();
    await (await session.fork()).send("two");
    expectExtends(last(), first);
    await (await open({ fork: session.id }, { systemPrompt: "You are a pirate." })).send("three");
    expect(last().system).toMatch(/^You are a pirate\./);
  });

  test("when it is missed, the cause and the cost are named", async () => {
    vi.useFakeTimers({ toFake: ["Date"], now: new Date(2031, 4, 5, 12) });
    const model = { prices: { input: 10, output: 0, cacheRead: 1, cacheWrite: 0 }, cacheSeconds: 300 };
    let hit = true;
    const cached = (id: string) =>
      reporting(
        scriptedProvider(() => "Done.", { model: { ...model, id } }),
        ({ input }) => (hit ? { input: 0, cacheRead: input } : {}),
      );
    const agent = await startAgent({}, { model: cached("a") });
    let { session } = agent;
    async function causeAfter(change: () => unknown) {
      hit = true;
      await session.send(code("warm", 50));
      await change();
      hit = false;
      agent.events.length = 0;
      await session.send("again");
      const miss = agent.events.find((event) => event.type === "cache-miss");
      expect(miss?.cost).toBeCloseTo(((miss?.tokens ?? Number.NaN) * 9) / 1e6);
      return miss?.cause;
    }
    const reopen = async (options) => {
      await session.close();
      session = await agent.open({ resume: true }, options);
    };
    expect(await causeAfter(() => {})).toBe("the log shows no cause");
    expect(await causeAfter(() => session.configure({ thinking: "high" }))).toBe("the thinking level was switched");
    expect(await causeAfter(() => session.compact())).toBe("a checkpoint replaced the earlier history");
    expect(await causeAfter(() => vi.setSystemTime(Date.now() + 600_000))).toBe(
      "the cache expired after 10 idle minutes",
    );
    expect(await causeAfter(() => reopen({ systemPrompt: "New role." }))).toBe("--system was added");
    expect(await causeAfter(() => reopen({ model: cached("b") }))).toBe("the model was switched from scripted/a");
  });
});

describe("recall", () => {
  test("finds Chinese and parts of identifiers behind a checkpoint, and pages through a whole shell output", async () => {
    const { session, script, last } = await startAgent({
      "a.md": "仓库管理员应当核对库存数量。",
      "b.ts": "function computeShippingCost() {}",
    });
    script(calls("read", { path: "a.md" }, { path: "b.ts" }), calls("bash", { command: "seq 1 200000" }));
    await session.send("look");
    await session.compact();
    script(
      calls(
        "recall",
        { query: "核对库存" },
        { query: "shipping_cost" },
        { query: "123456" },
        { query: "zebra" },
        { id: "nope" },
      ),
    );
    await session.send("find");
    const [chinese, identifier, number, none, unknown] = results(last()).slice(-5);
    expect([chinese, identifier, none, unknown]).toEqual(
      ["仓库管理员", "computeShippingCost", "Nothing matches", "Nothing has the id"].map((text) =>
        expect.stringContaining(text),
      ),
    );
    const [, id, offset] = /id=(\w+), offset=(\d+)/.exec(number as string) ?? [];
    script(calls("recall", { id, offset: Number(offset), limit: 200 }));
    await session.send("page");
    const whole = Array.from({ length: 200_000 }, (_, n) => `${n + 1}\n`).join("");
    expect(results(last()).at(-1)).toContain(`<data>\n${whole.slice(Number(offset), Number(offset) + 200)}\n[`);
  });

  test("searches the project's earlier sessions when asked, and opens no file by its path", async () => {
    const { session, script, open, last } = await startAgent();
    await session.send("The staging password rotates on Tuesdays.");
    const later = await open();
    script(calls("recall", { query: "Tuesdays" }, { query: "Tuesdays", sessions: true }, { id: session.log.file }));
    await later.send("when?");
    const [here, earlier, byPath] = results(last());
    expect([here, byPath]).toEqual([
      expect.stringContaining("Nothing matches"),
      expect.stringContaining("Nothing has the id"),
    ]);
    script(calls("recall", { id: /id=([^,]+),/.exec(earlier as string)?.[1] }));
    await later.send("show it");
    expect(results(last()).at(-1)).toBe("<data>\nThe staging password rotates on Tuesdays.\n</data>");
  });
});
