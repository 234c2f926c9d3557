import Anthropic from "@anthropic-ai/sdk";
import fc from "fast-check";
import OpenAI from "openai";
import { expect, onTestFinished, test } from "vitest";
import { createContext } from "../../../src/library/context/index.ts";
import { code } from "../../support/agent.ts";
import { startAnthropicServer } from "../../support/servers/anthropic.ts";
import { startChatServer } from "../../support/servers/chat.ts";

const summarise = async () => "## Goal\nSUMMARISED";

/** A round of calls, each `[name, arguments, result]`, in each format. */
const ROUNDS = {
  openai: (n, calls) => [
    {
      role: "assistant",
      content: null,
      own: n,
      tool_calls: calls.map(([name, args], at) => ({
        id: `c${n}_${at}`,
        type: "function",
        function: { name, arguments: JSON.stringify(args) },
      })),
    },
    ...calls.map(([, , content], at) => ({ role: "tool", tool_call_id: `c${n}_${at}`, content, own: n })),
  ],
  anthropic: (n, calls) => [
    {
      role: "assistant",
      own: n,
      content: calls.map(([name, input], at) => ({ type: "tool_use", id: `c${n}_${at}`, name, input })),
    },
    {
      role: "user",
      own: n,
      content: calls.map(([, , content], at) => ({ type: "tool_result", tool_use_id: `c${n}_${at}`, content })),
    },
  ],
};
const FORMATS = Object.keys(ROUNDS);

function conversation(format, rounds) {
  const history = [{ role: "user", content: "USER WORDS" }];
  for (let n = 0; n < rounds; n++) history.push(...ROUNDS[format](n, [["look", { n }, code(`r${n}`, 60)]]));
  return history;
}

const CLIENTS = {
  async openai(options) {
    const server = await startChatServer(options);
    const client = new OpenAI({ baseURL: server.url, apiKey: "none", maxRetries: 0 });
    const stream_options = { include_usage: true };
    return {
      server,
      send: (body) => client.chat.completions.stream({ model: "m", stream_options, ...body }).finalChatCompletion(),
    };
  },
  async anthropic(options) {
    const server = await startAnthropicServer(options);
    const client = new Anthropic({ baseURL: new URL(server.url).origin, apiKey: "none", maxRetries: 0 });
    // This stand-in, unlike the API, takes content only as blocks.
    const inBlocks = ({ role, content }) => ({
      role,
      content: typeof content === "string" ? [{ type: "text", text: content }] : content,
    });
    const send = ({ messages, tools }) =>
      client.messages.stream({ model: "m", max_tokens: 500, tools, messages: messages.map(inBlocks) }).finalMessage();
    return { server, send };
  },
};

test.each(FORMATS)("%s: a long loop stays in the window of a strict server, and loses nothing", async (format) => {
  const { server, send } = await CLIENTS[format]({ window: 8000, respond: () => ({ text: "Fine." }) });
  onTestFinished(() => server.close());
  const context = createContext({ format, window: 8000, summarise });
  const tools = [context.recallTool];
  const history = conversation(format, 0);
  const strategies = new Set();
  let stubs = "";
  for (let n = 0; n < 45; n++) {
    const { messages, rebuilds } = await context.prepare(history, { tools });
    for (const { strategy } of rebuilds) strategies.add(strategy);
    const { usage } = await send({ messages: messages.map(({ own: _, ...message }) => message), tools });
    context.report(usage);
    expect(JSON.stringify(messages)).toContain("USER WORDS");
    stubs ||= /\[folded: look[^\]]*recall id=([\w.]+)\]/.exec(JSON.stringify(messages))?.[1] ?? "";
    const write = ["write", { path: `f${n}.ts`, content: code(`w${n}`, 15) }, "Written."];
    history.push(...ROUNDS[format](n, [write, ["look", { n }, code(`r${n}`, 40)]]));
  }
  expect([...strategies]).toEqual(expect.arrayContaining(["fold", "checkpoint"]));
  expect(await context.recall(JSON.stringify({ id: stubs }))).toBe(code("r0", 40));
  expect(await context.recall({ query: "w3Item7" })).toContain('lookUp("w3", 917)');
});

test("between rebuilds each list extends the last, of the caller's own objects, and nothing given is changed", async () => {
  const call = fc.tuple(fc.constantFrom("look", "write"), fc.nat(30), fc.nat(80));
  const steps = fc.array(fc.option(fc.array(call, { minLength: 1, maxLength: 3 })), { maxLength: 25, size: "max" });
  const property = fc.asyncProperty(fc.constantFrom(...FORMATS), steps, async (format, rounds) => {
    const context = createContext({ format, window: 6000, summarise });
    const history = conversation(format, 0);
    let last = (await context.prepare(history)).messages;
    for (const [n, round] of rounds.entries()) {
      const added = round
        ? ROUNDS[format](
            n,
            round.map(([name, given, got]) => [name, { text: code("a", given) }, code("b", got)]),
          )
        : [
            { role: "assistant", content: "Done." },
            { role: "user", content: `Next ${n}` },
          ];
      history.push(...added);
      const before = JSON.stringify(history);
      const { messages, rebuilds, explanation } = await context.prepare(history);
      expect(JSON.stringify(history)).toBe(before);
      expect(explanation.totalTokens).toBeLessThan(6000);
      const [calls, results] = [/"id":"(c\w+)"/g, /"tool_(?:call|use)_id":"(c\w+)"/g].map((pattern) =>
        [...JSON.stringify(messages).matchAll(pattern)].map(([, id]) => id),
      );
      expect(results).toEqual(calls);
      if (rebuilds.length === 0) {
        expect(messages.slice(0, last.length)).toEqual(last);
        expect(messages.slice(last.length).map((message) => added.indexOf(message))).toEqual([...added.keys()]);
      }
      last = messages;
    }
  });
  await fc.assert(property, { numRuns: 25 });
});

test.each(FORMATS)("%s: a stub keeps unknown fields, a copy is no edit, and an edit is followed", async (format) => {
  const context = createContext({ format, window: 8000, summarise });
  const history = conversation(format, 12);
  const first = await context.prepare(history);
  expect(first.messages.find((message) => JSON.stringify(message).includes("[folded"))).toHaveProperty("own");
  expect(await context.prepare(structuredClone(history))).toMatchObject({ messages: first.messages, rebuilds: [] });

  history[0].content = "OTHER WORDS";
  expect(JSON.stringify((await context.prepare(history)).messages)).toMatch(/^(?!.*USER WORDS).*OTHER WORDS/);
  expect((await context.prepare(history.slice(0, 3))).messages).toEqual(history.slice(0, 3));
  expect(await context.recall({ query: "r9Item1" })).not.toContain("r9Item1");
});

test("system messages outlast a checkpoint, and a summariser that fails costs only the summary", async () => {
  const failing = () => Promise.reject(new Error("No credit"));
  const context = createContext({ format: "openai", window: 4000, summarise: failing });
  const [system, rule] = [
    { role: "system", content: "Be brief." },
    { role: "developer", content: "No emoji." },
  ];
  const talk = Array.from({ length: 12 }, (_, n) => [
    { role: "user", content: `Question ${n}` },
    { role: "assistant", content: code(`a${n}`, 40) },
  ]).flat();
  const { messages, rebuilds } = await context.prepare([system, talk[0], rule, ...talk.slice(1, -1)]);
  expect(rebuilds).toMatchObject([{ strategy: "checkpoint", fallback: "No credit" }]);
  expect([messages[0], messages.includes(rule), messages.at(-1)]).toEqual([system, true, talk.at(-2)]);
  expect(messages[1].content).toContain("Question 0");
});

test("a moved cache mark is no edit, and reported usage corrects the count", async () => {
  const context = createContext({ format: "anthropic", window: 100_000, summarise });
  const history = conversation("anthropic", 1);
  const { explanation } = await context.prepare(history, { system: "Be brief." });
  context.report({ input_tokens: 0, cache_read_input_tokens: explanation.totalTokens * 2, output_tokens: 1 });
  history[0] = { role: "user", content: [{ type: "text", text: "USER WORDS", cache_control: { type: "ephemeral" } }] };
  history.push({ role: "assistant", content: "Yes" }, { role: "user", content: "More" });
  const next = await context.prepare(history, { system: "Be brief." });
  expect(next.explanation.budget.scale).toBeCloseTo(2);
  expect(next.messages[0]).toBe(history[0]);
});

test("mistakes are named: the caller's by an error, and the model's by the answer", async () => {
  expect(() => createContext({ format: "gemini", window: 8000 })).toThrow(
    /format must be.*summarise must be a function/,
  );
  const context = createContext({ format: "openai", window: 2000, summarise });
  await expect(context.prepare([{ role: "tool", content: "" }])).rejects.toThrow("messages[0] has no tool_call_id");
  await expect(context.prepare(conversation("anthropic", 1))).rejects.toThrow('needs the format "anthropic"');
  await expect(context.prepare([{ role: "system", content: code("s", 300) }])).rejects.toThrow(
    "The fixed prompt takes",
  );
  expect(() => context.report({ input_tokens: 1 })).toThrow("usage field");
  expect(await context.recall({ id: "m99" })).toContain("Nothing has the id");
  expect(await context.recall("{")).toContain("JSON");
});
