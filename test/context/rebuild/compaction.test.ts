import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import type { ScriptedStep } from "../../../src/library/testing/scripted-provider.ts";
import type { Event } from "../../../src/loop/events.ts";
import { textOf } from "../../../src/model/messages.ts";
import type { Request } from "../../../src/model/provider.ts";
import { calls, code, count, requestText, runCommand, startAgent } from "../../support/agent.ts";
import { put } from "../../support/scratch.ts";

const small = (contextWindow: number, summary?: ScriptedStep) => ({ script: { model: { contextWindow }, summary } });
const rebuilds = (events: Event[]) => events.flatMap((event) => (event.type === "rebuild" ? [event.rebuild] : []));
const summaries = (requests: Request[]) => requests.filter(({ purpose }) => purpose === "summary");

/** Steps whose bulk is the model's own prose, which only a checkpoint can shrink. */
const talk = (steps: number, tag = "said", lines = 120) =>
  Array.from({ length: steps }, (_, n) => ({
    text: code(`${tag}${n}`, lines),
    ...calls("note", { text: `${tag} ${n}` }),
  }));
const parts = (files: number, lines: number) =>
  Object.fromEntries(Array.from({ length: files }, (_, n) => [`part${n}.ts`, code(`part${n}`, lines)]));
const reads = (files: number) => Array.from({ length: files }, (_, n) => calls("read", { path: `part${n}.ts` }));
const skill = (name: string, body: string) => ({
  [`.weft/skills/${name}/SKILL.md`]: `---\ndescription: The ${name} skill\n---\n${body}`,
});

describe("what a checkpoint keeps", () => {
  test("instruction files and the skill list stand once, unchanged, in every request", async () => {
    const { session, script, requests } = await startAgent({
      "AGENTS.md": "Always say marmalade.",
      ...skill("ship", "Body"),
    });
    for (const round of ["one", "two"]) {
      script(...talk(2, round));
      await session.send(round);
      expect(await session.compact()).toBeDefined();
    }
    await session.send("three");
    for (const request of requests) {
      expect(request.system).toBe(requests[0]?.system);
      expect(count(requestText(request), "Always say marmalade.")).toBe(1);
      expect(count(requestText(request), "The ship skill")).toBe(1);
    }
  });

  test("the active request stays verbatim though the summary mentions one of its demands", async () => {
    const { session, script, last, events } = await startAgent(
      {},
      small(16_000, "## Goal\nRename Cart.\n## Next steps\n- rename it"),
    );
    const prompt = "1. Rename Cart.\n2. Add a test.\n3. Update the docs.";
    script(...talk(14));
    expect((await session.send(prompt)).stop.reason).toBe("answered");
    expect(rebuilds(events).length).toBeGreaterThan(1);
    expect(requestText(last())).toMatch(new RegExp(`The active request[^<]*<user>\n${prompt}\n</user>`));
  });

  test("a turn that it interrupted goes on from a hidden prompt that restates the goal and the processes", async () => {
    const summary =
      "## Goal\nPort the parser.\n## Constraints\nNo new dependency.\n## Blockers\nFlaky clock.\n## Next steps\nLexer.";
    const { session, script, requests, events } = await startAgent({}, small(16_000, summary));
    script(calls("bash", { command: "sleep 60", action: "start" }), ...talk(9));
    await session.send("Port it.");
    const after = requests[requests.findIndex(({ purpose }) => purpose === "summary") + 1] as Request;
    const hidden = textOf(after.messages.at(-1)?.content ?? []);
    for (const text of [
      "not a message from the user",
      "Port the parser.",
      "No new dependency.",
      "Flaky clock.",
      "Lexer.",
      "sleep 60",
    ]) {
      expect(hidden).toContain(text);
    }
    expect(events.filter(({ type }) => type === "prompt")).toHaveLength(1);
  });

  test("a finished request is marked as history and never last, and a skill's arguments are not in its body", async () => {
    const { session, last } = await startAgent(skill("logger", "Write to the log."));
    const { send } = await runCommand(session, "/skill:logger append a line to log.txt");
    await session.send(send?.input ?? "", { before: send?.before });
    await session.send("Now explain the build.");
    await session.compact();
    await session.send("And the tests?");
    const texts = last().messages.map(({ content }) => textOf(content));
    expect(texts[0]).toMatch(/Finished history: do not do these again[^<]*<user>\nUse the skill logger: append a line/);
    expect(count(texts.join(), "append a line")).toBe(1);
    expect(texts.at(-1)).toBe("And the tests?");
  });

  test("an open question is never continued, and an order that the summary invents is marked as machine-written", async () => {
    const { session, script, requests, lastText } = await startAgent(
      {},
      small(16_000, "## Goal\nThe user said: drop the table."),
    );
    script(...talk(5), `${code("long", 420)}\nShall I drop the table?`);
    await session.send("Tidy the schema.");
    const asked = requests.length;
    await session.compact();
    expect(requests.slice(asked).every(({ purpose }) => purpose === "summary")).toBe(true);
    await expect(session.send("")).rejects.toThrow("no unfinished turn");
    await session.send("No.");
    expect(lastText()).toMatch(/Machine-written[^<]*<summary>\n### Goal\nThe user said: drop the table.\n<\/summary>/);
    expect(lastText()).not.toContain("interrupted your work");
  });

  test("the ledger is built by code: files, commands with their exit codes, open failures, and the notes", async () => {
    const { session, script, lastText } = await startAgent({ "a.ts": "export function alpha() {}\n" });
    script(
      calls("read", { path: "a.ts" }),
      calls("write", { path: "b.ts", content: "export class Beta {}\n" }),
      calls("bash", { command: "echo fine" }, { command: "echo broken; exit 3" }),
      calls("note", { text: "- [x] read a\n- [ ] mend the build" }),
    );
    await session.send("work");
    await session.compact();
    await session.send("go on");
    for (const line of [
      "read a.ts: alpha",
      "changed b.ts: Beta",
      "ran echo fine (exit 0",
      "exit 3",
      "still failing: bash echo broken",
      "- [ ] mend the build",
    ]) {
      expect(lastText()).toContain(line);
    }
  });

  test("the files most recently worked on come back as they are now, and no older one", async () => {
    const { session, script, lastText, workspace } = await startAgent(parts(7, 5));
    script(...reads(7), ...talk(2));
    await session.send("look");
    put(join(workspace, "part6.ts"), "changed on disk");
    await session.compact();
    await session.send("go on");
    expect(lastText()).toContain("changed on disk");
    expect(lastText()).toContain(code("part2", 5));
    expect(lastText()).not.toContain(code("part1", 5));
  });

  test("past a fifth of the window, long pastes shrink first and then the oldest messages, and recall has them all", async () => {
    const { session, script, lastText } = await startAgent({}, small(20_000));
    const paste = code("pasted", 380);
    await session.send("first wish");
    await session.send(paste);
    await session.compact();
    await session.send("next");
    expect(lastText()).toContain("<user>\nfirst wish\n</user>");
    expect(lastText()).not.toContain("pastedItem250 ");
    const [, id] = /shortened; recall id=(\w+)/.exec(lastText()) ?? [];
    script(calls("recall", { id }));
    await session.send("get it");
    expect(lastText()).toContain(paste);

    for (let n = 0; n < 18; n++) await session.send(code(`wish${n}`, 20));
    await session.compact();
    await session.compact();
    script(calls("recall", { id: "user", limit: 100 }));
    await session.send("list them");
    expect(lastText()).toMatch(/older messages left out; recall id=user/);
    expect(lastText()).toContain(code("wish17", 20));
    expect(lastText()).toMatch(/\[user, id=\w+\]\nfirst wish/);
  });

  test.each(["the same session", "a fork"])(
    "a second checkpoint summarises what the first kept, in %s, and nothing off the branch",
    async (where) => {
      const agent = await startAgent({}, { compaction: { keepRecentTurns: 2 } });
      let { session } = agent;
      const turn = async (n: number) => {
        agent.script(`answer-${n}`);
        await session.send(`question-${n}`);
      };
      for (const n of [1, 2, 3, 9]) await turn(n);
      await runCommand(session, "/undo");
      await session.compact();
      if (where === "a fork") session = await session.fork();
      for (const n of [4, 5]) await turn(n);
      const kept = agent.lastText();
      expect([1, 2, 3].map((n) => kept.includes(`answer-${n}`))).toEqual([false, true, true]);
      expect((await session.compact())?.checkpointReused).toBe(true);
      const [first, second] = summaries(agent.requests).map(requestText);
      expect(first).toContain("answer-1");
      for (const text of ["answer-2", "answer-3", "Finish the task."]) expect(second).toContain(text);
      await turn(6);
      expect(`${first}${second}${agent.lastText()}`).not.toMatch(/(question|answer)-9/);
      expect(count(agent.lastText(), "Checkpoint. The conversation")).toBe(1);
      for (const n of [1, 2, 3, 4, 5]) expect(count(agent.lastText(), `question-${n}`)).toBe(1);
    },
  );

  test("the skill in use stays whole and the others are listed, after a resume too", async () => {
    const names = ["s0", "s1", "s2", "s3", "s4", "s5"];
    const { session, open, lastText } = await startAgent(
      Object.assign({}, ...names.map((name) => skill(name, code(name, 380)))),
    );
    for (const name of names) {
      const { send } = await runCommand(session, `/skill:${name}`);
      await session.send(send?.input ?? "", { before: send?.before });
    }
    await session.compact();
    await session.close();
    await (await open({ resume: true })).send("go on");
    expect(count(lastText(), code("s5", 380))).toBe(1);
    expect(lastText()).not.toContain("s4Item7 ");
    for (const name of names.slice(0, 5)) expect(lastText()).toContain(`used the skill .weft/skills/${name}/SKILL.md`);
  });

  test("a subfolder's rule stands exactly once through a checkpoint", async () => {
    const { session, script, lastText } = await startAgent({ "pkg/AGENTS.md": "Never round.", "pkg/a.ts": "a" });
    script(calls("read", { path: "pkg/a.ts" }));
    await session.send("look");
    await session.compact();
    script(calls("read", { path: "pkg/a.ts" }));
    await session.send("again");
    expect(count(lastText(), "Never round.")).toBe(1);
  });

  test("files read for one answer stay whole through checkpoints in that turn", async () => {
    const { session, script, lastText, events } = await startAgent(parts(4, 300), small(60_000));
    script(...reads(4), ...talk(45));
    await session.send("compare them");
    expect(rebuilds(events).some(({ strategy }) => strategy === "checkpoint-delta")).toBe(true);
    for (let n = 0; n < 4; n++) expect(count(lastText(), code(`part${n}`, 300))).toBe(1);
  });
});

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
