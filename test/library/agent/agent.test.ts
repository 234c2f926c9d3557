import { readdirSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import * as z from "zod";
import { createAgent, defineTool, fileStore, UsageError } from "../../../src/library/agent/index.ts";
import { memoryStore, scriptedProvider } from "../../../src/library/testing/index.ts";
import { calls, requestText } from "../../support/agent.ts";
import { scratch } from "../../support/scratch.ts";

function start(steps, options = {}) {
  const model = scriptedProvider(steps);
  const env = { PATH: process.env.PATH, HOME: scratch() };
  const agent = createAgent({ model, workspace: scratch(), env, sandbox: false, store: memoryStore(), ...options });
  onTestFinished(() => agent.close());
  return { agent, model, env };
}

async function all(run) {
  const events = [];
  for await (const event of run) events.push(event);
  return events;
}

const untilAborted = (_, signal) => new Promise((resolve) => signal.addEventListener("abort", () => resolve("")));

test("a prompt gives its events and its result, with the program's tool and a typed value", async () => {
  const double = defineTool({
    name: "double",
    description: "",
    schema: z.object({ n: z.number() }),
    run: ({ n }) => n * 2,
  });
  const asked = [];
  const approve = ({ title }) => asked.push(title) && { allow: "once" };
  const { agent, model, env } = start([calls("double", { n: 21 }), '{"n": 42}'], { tools: [double], approve });
  const run = (await agent.session()).prompt("Go", { schema: z.object({ n: z.number() }) });
  expect((await all(run)).map(({ type }) => type).join(" ")).toBe(
    "prompt request reply tool-start decision tool-end request text reply stop",
  );
  expect(await run).toMatchObject({ value: { n: 42 }, stop: { reason: "answered" } });
  expect(asked).toEqual(['double {"n":21}']);
  expect(requestText(model.requests[1])).toContain("42");
  expect(readdirSync(env.HOME)).toEqual([]);
  await expect(all(run)).rejects.toThrow("only once");
});

test("prompts that queue hear only their own events, and a changed event changes no request", async () => {
  const { agent, model } = start(["first", "second", "third"]);
  const session = await agent.session();
  const heard = await Promise.all([session.prompt("1"), session.prompt("2")].map(all));
  expect(heard.map((events) => events.flatMap(({ text }) => text ?? []))).toEqual([["first"], ["second"]]);
  heard[0].find(({ type }) => type === "reply").message.content[0].text = "forged";
  await session.prompt("3");
  expect(requestText(model.requests[2])).not.toContain("forged");
});

test("leaving the loop, a signal and abort each cancel a prompt, and the session goes on", async () => {
  const { agent, model } = start([untilAborted, untilAborted, untilAborted, "Back"]);
  const session = await agent.session();
  const left = session.prompt("1");
  for await (const { type } of left) if (type === "request") break;
  const controller = new AbortController();
  const [signalled, aborted] = [session.prompt("2", { signal: controller.signal }), session.prompt("3")];
  await expect.poll(() => model.requests.length).toBe(2);
  controller.abort();
  await expect.poll(() => model.requests.length).toBe(3);
  await session.abort();
  for (const run of [left, signalled, aborted]) expect((await run).stop).toEqual({ reason: "cancelled" });
  expect((await session.prompt("4")).text).toBe("Back");
});

test("events that nobody reads take bounded room, and a late reader is told of the gap", async () => {
  const { model, complete } = scriptedProvider(["End"]);
  const chatty = (request, options) => {
    for (let n = 0; n < 1000; n++) options.onProgress({ type: "thinking", text: "x".repeat(100_000) });
    return complete(request, options);
  };
  const run = (await start([], { model: { model, complete: chatty } }).agent.session()).prompt("Go");
  await run;
  const events = await all(run);
  expect(events.length).toBeLessThan(100);
  expect([events[0].text, events.at(-1).type]).toEqual([expect.stringContaining("not read in time"), "stop"]);
});

test("a mistake rejects for whoever awaits or iterates, and is never an unhandled rejection", async () => {
  const session = await start([]).agent.session();
  session.prompt(42);
  await expect(session.prompt([{ type: "text" }])).rejects.toThrow("0.text is missing");
  await expect(all(session.prompt("Go", { shema: {} }))).rejects.toThrow("Did you mean schema?");
  await session.close();
  await expect(session.prompt("Go")).rejects.toThrow(UsageError);
});

const tool = { name: "a", description: "", run() {} };

test.each([
  [null, "takes an object"],
  [{ systemPromt: "x" }, "Did you mean systemPrompt?"],
  [{ offline: true }, "has no option offline"],
  [{ approval: "yolo" }, "approval must be always, risky or never"],
  [{ sandbox: "false" }, "sandbox must be true or false"],
  [{ maxSteps: 0 }, "maxSteps must be at least 1"],
  [{ compaction: { polcy: "full" } }, "compaction has no key polcy"],
  [{ model: { complete() {} } }, "model.model is missing"],
  [{ approve: true }, "approve must be a function"],
  [{ store: {} }, "fileStore() or memoryStore()"],
  [{ tools: [tool, tool] }, "two tools are named a"],
  [{ tools: [{ ...tool, name: "a b" }] }, "The tool name"],
  [{ workspace: "/no/such/folder" }, "is not a folder"],
])("the options %j are refused at once", (options, message) => {
  expect(() => createAgent(options)).toThrow(message);
});

test("a session is steered, compacted, explained, forked and resumed from a folder", async () => {
  const store = fileStore(scratch());
  const { agent, model } = start(() => "Yes", { store, prependWorkspaceInstructions: false });
  const session = await agent.session();
  session.steer("STEERED");
  await session.prompt("ASKED");
  expect(await session.compact()).toMatchObject({ strategy: "checkpoint" });
  expect(new Set((await session.context()).parts.map(({ layer }) => layer))).toContain("checkpoint");
  await (await session.fork()).prompt("FORKED");
  await session.close();
  const again = await agent.session({ resume: session.id });
  await again.prompt("RESUMED");
  expect(again.file).toBe(session.file);
  expect(requestText(model.requests.at(-1))).toMatch(/STEERED.*ASKED.*RESUMED/s);
  expect(requestText(model.requests.at(-1))).not.toContain("FORKED");
  expect(agent.sessions()).toHaveLength(2);
});

test("a warning from the start is heard outside any turn", async () => {
  const env = { HOME: scratch({ ".weft/settings.json": '{"compation": {}}' }) };
  const heard = [];
  (await start([], { env }).agent.session()).onNotice(({ text }) => heard.push(text));
  expect(heard).toEqual([expect.stringContaining("compation")]);
});
