import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { PLAN } from "../../../src/context/wording.ts";
import { calls, code, count, requestText, runCommand, startAgent } from "../../support/agent.ts";

const FIRST = "# Plan\n1. Write a.txt";
const write = calls("write", { path: "a.txt", content: "made\n" });
const [ACCEPT, EDIT, KEEP] = [0, 1, 2].map((index) => ({ chosen: [index], text: "" }));
const typed = (text: string) => ({ chosen: [], text });

/** `answers` are given in turn, and then nobody answers. */
async function planning(answers = [], options = {}, files = {}) {
  const asked = [];
  const ask = async (inquiry) => (asked.push(inquiry) && answers.shift()) || "unanswered";
  const agent = await startAgent(files, { plan: true, ask, ...options });
  return { ...agent, asked, has: (name: string) => existsSync(join(agent.workspace, name)) };
}

test("nothing changes by a tool, a command or a subagent until the plan is accepted, and then the turn goes on", async () => {
  const { session, script, has, lastText, asked } = await planning([ACCEPT]);
  script(
    write,
    calls("bash", { command: "touch b.txt" }),
    calls("delegate", { tasks: ["go"], write: true }),
    calls("delegate", { tasks: ["go"] }),
    calls("bash", { command: "touch c.txt" }),
    "I could not.",
    () => (["a.txt", "b.txt", "c.txt"].some(has) ? "Something was changed." : FIRST),
    write,
  );
  expect((await session.send("Make a.txt")).text).toBe("Done.");
  expect(asked).toHaveLength(1);
  expect(count(lastText(), "Plan mode is on, and the call")).toBe(2);
  expect(lastText()).toContain("read-only in plan mode");
  expect(lastText()).toContain(PLAN.accepted(FIRST));
  expect([has("a.txt"), session.view.tally.planning]).toEqual([true, false]);
});

test("a switch keeps the cache, even while a reply is streaming, and takes effect at once", async () => {
  const { session, script, requests, has } = await planning([ACCEPT], { plan: undefined, answersQuestions: true });
  await session.send("Hello");
  script(() => {
    session.configure({ plan: true });
    return write;
  }, "Refused.");
  await session.send("Make a.txt");
  expect(has("a.txt")).toBe(false);
  await runCommand(session, "/plan off");
  await session.send("Hello again");
  script(FIRST);
  await session.send((await runCommand(session, "/plan edit the header")).send.input);
  expect(requests).toHaveLength(6);
  for (const [index, { system, tools, messages }] of requests.slice(1).entries()) {
    const before = requests[index];
    expect([system, tools]).toEqual([before.system, before.tools]);
    expect(messages.slice(0, before.messages.length)).toEqual(before.messages);
  }
  expect([PLAN.mode, PLAN.ended].map((text) => count(requestText(requests[5]), text))).toEqual([2, 2]);
});

test("a plan is sent back with the user's own message, edited, and accepted as edited", async () => {
  const mine = "# Plan\n1. Write c.txt";
  const { session, script, requests, asked, lastText } = await planning([
    typed("Use b.txt"),
    EDIT,
    typed(mine),
    ACCEPT,
  ]);
  script(FIRST, "# Plan\n1. Write b.txt");
  await session.send("Make a file");
  expect(requests[1].messages.at(-1).content).toEqual([{ type: "text", text: "Use b.txt" }]);
  expect(asked[2].draft).toBe("# Plan\n1. Write b.txt");
  expect(lastText()).toContain(PLAN.accepted(mine));
  expect((await runCommand(session, "/plan show")).markdown).toBe(mine);
});

test("an edit that is not accepted is kept, and /plan accept takes it, whatever was said since", async () => {
  const { session, script, lastText, asked } = await planning([EDIT, typed("My way"), KEEP]);
  await expect(runCommand(session, "/plan accept")).rejects.toThrow("No plan is waiting");
  script(FIRST, "Because it is short.");
  await session.send("Make a file");
  await session.send("Why?");
  expect(asked).toHaveLength(3);
  await session.send((await runCommand(session, "/plan accept")).send.input);
  expect(lastText()).toContain(PLAN.accepted("My way"));
});

test("the mode outlasts a checkpoint, a restart and /undo, and a plan can be accepted after them", async () => {
  const { session, script, open, has, lastText } = await planning();
  script(FIRST);
  expect((await session.send("Make a.txt")).text).toBe(FIRST);
  await session.compact();
  await session.close();
  const resumed = await open({ resume: true }, { plan: undefined });
  script(write);
  await resumed.send("Just do it");
  expect([has("a.txt"), count(lastText(), PLAN.mode)]).toEqual([false, 1]);
  expect((await runCommand(resumed, "/plan show")).markdown).toBe(FIRST);

  script(write);
  await resumed.send((await runCommand(resumed, "/plan accept\r\nMine")).send.input);
  expect([has("a.txt"), lastText().includes(PLAN.accepted("Mine"))]).toEqual([true, true]);
  await runCommand(resumed, "/plan");
  await runCommand(resumed, "/undo");
  expect([has("a.txt"), resumed.view.tally.planning]).toEqual([false, true]);
});

test("the accepted plan is whole in every request through every rebuild, until another takes its place", async () => {
  const plan = `# Plan\n${code("step", 30)}`;
  const names = Array.from({ length: 25 }, (_, index) => `f${index}.ts`);
  const files = Object.fromEntries(names.map((name) => [name, code(name, 150)]));
  const agent = await planning([ACCEPT, ACCEPT], { script: { model: { contextWindow: 12_000 } } }, files);
  const { session, script, requests, events, lastText } = agent;
  const turnStep = (request) =>
    request.purpose === "turn" && names[0] ? calls("read", { path: names.pop() }) : "Done.";
  script(plan, ...Array.from({ length: 60 }, () => turnStep));
  expect((await session.send("Read it all")).stop.reason).toBe("answered");
  await session.compact();
  await session.send("Go on");
  expect(events.filter(({ type }) => type === "rebuild").length).toBeGreaterThan(3);
  const turns = requests.filter(({ purpose }) => purpose === "turn").slice(1);
  expect(turns.filter((request) => !requestText(request).includes(PLAN.accepted(plan)))).toEqual([]);
  expect(lastText()).not.toContain(PLAN.mode);

  await runCommand(session, "/plan accept\nAnother");
  await session.compact();
  await session.send("Go on");
  expect([PLAN.accepted(plan), PLAN.accepted("Another")].map((text) => count(lastText(), text))).toEqual([0, 1]);
});

test("the model cannot type into a process that started before plan mode", async () => {
  const { session, script, lastText } = await planning([], { plan: undefined });
  script(calls("bash", { action: "start", command: "cat > typed.txt" }));
  await session.send("Start it");
  session.configure({ plan: true });
  script(calls("bash", { action: "write", id: "p1", input: "ls" }));
  await session.send("Type");
  expect(lastText()).toContain("Plan mode is on, and the call");
});

test("the model asks with choices, and is offered that only where someone answers", async () => {
  const { session, script, open, last, lastText, asked } = await planning(
    [{ chosen: [1], text: "" }, typed("Neither"), "declined"],
    { answersQuestions: true },
  );
  script(...["Which?", "And?", "So?"].map((question) => calls("ask", { question, choices: ["Red", "Blue"] })));
  await session.send("Paint it");
  expect(asked[0]).toEqual({ title: "Which?", choices: [{ label: "Red" }, { label: "Blue" }], freeText: true });
  expect(lastText()).toMatch(/The user chose: Blue.*answer follows.\n<\/data>\nNeither.*gave no answer/s);
  const offered = () => last().tools.some(({ name }) => name === "ask");
  expect(offered()).toBe(true);
  await (await open({}, { answersQuestions: undefined })).send("Hello");
  expect(offered()).toBe(false);
});
