import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { fitWords, wordsText } from "../../../src/context/rebuild/words.ts";
import { estimateTokens } from "../../../src/context/tokens/estimate.ts";
import { calls, code, count, runCommand, startAgent } from "../../support/agent.ts";

const inWindow = (contextWindow: number) => ({ script: { model: { contextWindow } } });
const DESIGNS = "Three designs for the basket.\n1. A plain list.\n2. A grid named quinceGrid.\n3. A wheel of fruit.";

/** A session in which `answer` has left the context, behind later answers. */
async function afterAnswer(question: string, answer: string) {
  const agent = await startAgent();
  agent.script(answer, `The deploy takes these steps.\n1. Build.\n2. Upload.\n${code("deploy", 80)}`);
  await agent.session.send(question);
  await agent.session.send("How is it deployed?");
  await agent.session.compact();
  return agent;
}

describe("an earlier answer", () => {
  test("is listed in the checkpoint by its subject, with an id that recalls it", async () => {
    const { session, script, lastText } = await afterAnswer("Propose designs.", DESIGNS);
    await session.send("Thanks.");
    expect(lastText()).not.toContain(DESIGNS);
    const [, id] = /^(\w+): Three designs for the basket/m.exec(lastText()) ?? [];
    script(calls("recall", { id }));
    await session.send("Carry on.");
    expect(lastText()).toContain(DESIGNS);
  });

  test.each([
    ["Build design 2.", DESIGNS],
    ["Go for the second design", DESIGNS],
    ["What did you say about the basket's wheel?", DESIGNS],
    ["实现方案二", `购物篮有三个方案。\n方案一：列表。\n方案二：网格。\n方案三：转盘。\n${"各有优劣。".repeat(20)}`],
  ])("comes back for the prompt %s, once, after more checkpoints and a resume", async (prompt, answer) => {
    const agent = await afterAnswer("Any ideas?", answer);
    await agent.session.send("Rename the cart.");
    await agent.session.compact();
    await agent.session.close();
    const session = await agent.open({ resume: true });
    await session.send(prompt);
    await session.send(prompt);
    expect(count(agent.lastText(), answer)).toBe(1);
    expect(agent.lastText()).not.toContain("deployItem70");
  });

  test.each(["Upgrade to Python 3 now.", "Fix the failing test."])("stays away for the prompt %s", async (prompt) => {
    const { session, lastText } = await afterAnswer("Propose designs.", DESIGNS);
    await session.send(prompt);
    expect(lastText()).not.toMatch(/A wheel of fruit\.|deployItem70/);
  });

  test("stays whole through the checkpoints of the turn that works on it", async () => {
    const { session, script, lastText } = await startAgent({}, inWindow(16_000));
    script(DESIGNS);
    await session.send("Propose designs.");
    script(...Array.from({ length: 14 }, (_, n) => ({ text: code(`s${n}`, 120), ...calls("note", { text: `${n}` }) })));
    await session.send("Build design 2.");
    expect(session.view.checkpoint).toBeDefined();
    expect(count(lastText(), DESIGNS)).toBe(1);
  });
});

describe("the user's words", () => {
  test("a short order outlives pastes, and the user is told that those were cut", async () => {
    const { session, lastText, events } = await startAgent({}, inWindow(16_000));
    await session.send("Never touch the migrations.");
    for (let n = 0; n < 14; n++) await session.send(`Why?\n${code(`log${n}`, 250)}`);
    expect(lastText()).toContain("<user>\nNever touch the migrations.\n</user>");
    expect(JSON.stringify(events)).toMatch(/earlier messages? of yours had to be shortened or left out/);
  });

  test("they keep to their room and their order, and no short message leaves while a piece of a paste stays", () => {
    const lines = fc.array(fc.constantFrom(1, 2, 60, 150), { maxLength: 20 });
    const property = fc.property(lines, fc.integer({ min: 200, max: 4000 }), (sizes, tokens) => {
      const all = sizes.map((size, n) => ({ id: `${n}`, text: code(`m${n}`, size) }));
      const kept = fitWords(all, tokens);
      const ids = kept.map(({ id }) => Number(id));
      expect(estimateTokens(wordsText(kept))).toBeLessThanOrEqual(tokens);
      expect(ids).toEqual(ids.toSorted((a, b) => a - b));
      if (ids.some((n) => sizes[n] > 2))
        expect(kept).toEqual(expect.arrayContaining(all.filter((_, n) => sizes[n] <= 2)));
    });
    fc.assert(property, { seed: 15, numRuns: 40 });
  });
});

test("recall's matches are not copies in checkpoints", async () => {
  const { session, script, last } = await startAgent({ "deploy.log": "Since May, the staging port has been 4200." });
  script(calls("read", { path: "deploy.log" }));
  await session.send("The staging port is 4100.");
  for (let n = 0; n < 9; n++) {
    await session.send(`work ${n}`);
    await session.compact();
  }
  script(calls("recall", { query: "staging port" }));
  await session.send("Which?");
  const result = JSON.stringify(last().messages.at(-1)?.content);
  expect([count(result, "4100"), count(result, "4200")]).toEqual([1, 1]);
});

test("path rules that are larger than the window hold an edit once, and buy no summary", async () => {
  const rules = Array.from({ length: 8 }, (_, n) => [
    `.weft/rules/r${n}.md`,
    `---\npaths: "*.ts"\n---\n${code(`rule${n}`, 300)}`,
  ]);
  const { session, script, requests, lastText } = await startAgent(Object.fromEntries(rules), inWindow(16_000));
  const write = calls("write", { path: "a.ts", content: "one" });
  script(write, write, calls("bash", { command: "cat a.ts; echo ' was written'" }));
  await session.send("Write it.");
  expect(lastText()).toContain("one was written");
  for (let n = 0; n < 8; n++) expect(lastText()).toContain(`r${n}.md`);
  expect(requests.filter(({ purpose }) => purpose === "summary")).toEqual([]);
});

describe("/compact", () => {
  test("pays for no summary that cannot help", async () => {
    const { session, requests } = await startAgent();
    await session.send("One.");
    await session.send(code("pasted", 200));
    expect((await runCommand(session, "/compact")).text).toContain("would not make the context smaller");
    expect([requests.length, session.view.checkpoint]).toEqual([2, undefined]);
  });

  test("frees large attachments that are still recent", async () => {
    const { session } = await startAgent({}, { compaction: { policy: "full" } });
    for (let n = 0; n < 25; n++) await session.send(`short ${n}`);
    for (const label of ["a.ts", "b.ts"])
      await session.send([
        { type: "text", text: "Look." },
        { type: "attachment", source: label, text: code(label[0], 700) },
      ]);
    for (let n = 0; n < 6; n++) await session.send(`more ${n}`);
    const before = session.view.itemTokens;
    await runCommand(session, "/compact");
    expect(session.view.itemTokens).toBeLessThan(before / 4);
  });

  test.each([10, 30, 40, 80, 400])("never adds, with a wordy summariser and a file of %d lines", async (lines) => {
    const summary = `## Goal\n${code("goal", 500)}`;
    const { session, script } = await startAgent({ "a.ts": code("a", lines) }, { script: { summary } });
    script(calls("read", { path: "a.ts" }));
    await session.send("Read it.");
    const before = session.view.itemTokens;
    await runCommand(session, "/compact");
    expect(session.view.itemTokens).toBeLessThanOrEqual(before);
  });
});
