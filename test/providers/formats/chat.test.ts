import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { callsOf, textOf } from "../../../src/model/messages.ts";
import { chatStream } from "../../support/servers/chat.ts";
import { sse } from "../../support/servers/server.ts";
import { answered, foreign, scripted, user } from "../calling.ts";

const piece = (place: object, name: string | undefined, json: unknown) => ({
  tool_calls: [{ ...place, function: { name, arguments: json } }],
});
const [A1, A2, B1, B2] = ['{"path":', '"a"}', '{"pa', 'th":"b"}'];

async function callsIn(deltas: object[], finish = "tool_calls") {
  const { reply } = await scripted([{ raw: chatStream(deltas, finish) }]);
  return callsOf(await reply());
}

describe("two calls are told apart", () => {
  const inTurn = (...places: object[]) => [
    piece(places[0], "read", A1),
    piece(places[1], undefined, A2),
    piece(places[2], "read", B1),
    piece(places[3], undefined, B2),
  ];
  test.each(
    Object.entries({
      "when the index is always 0": inTurn({ index: 0, id: "a" }, { index: 0 }, { index: 0, id: "b" }, { index: 0 }),
      "with no index": inTurn({ id: "a" }, {}, { id: "b" }, {}),
      "with no id": inTurn({ index: 0 }, { index: 0 }, { index: 1 }, { index: 1 }),
      "with neither": inTurn({}, {}, {}, {}),
      "when the id changes within a call": inTurn(
        { index: 0, id: "a" },
        { index: 0, id: "b" },
        { index: 1, id: "c" },
        { index: 1, id: "d" },
      ),
      "when they share an id": inTurn(
        { index: 0, id: "a" },
        { index: 0, id: "a" },
        { index: 1, id: "a" },
        { index: 1, id: "a" },
      ),
      "when the index counts fragments": inTurn(
        { index: 0, id: "a" },
        { index: 1 },
        { index: 2, id: "b" },
        { index: 3 },
      ),
      "when they are interleaved": [
        piece({ index: 0 }, "read", A1),
        piece({ index: 1 }, "read", B1),
        piece({ index: 0 }, "", A2),
        piece({ index: 1 }, "", B2),
      ],
      "when they are interleaved at one index": [
        piece({ index: 0, id: "a" }, "read", A1),
        piece({ index: 0, id: "b" }, "read", B1),
        piece({ index: 0, id: "a" }, "", A2),
        piece({ index: 0, id: "b" }, "", B2),
      ],
      "when every fragment repeats the name": [A1, A2, B1, B2].map((json) => piece({ index: 0 }, "read", json)),
      "when arguments come as objects": [
        piece({ index: 0 }, "read", { path: "a" }),
        piece({ index: 0 }, "read", { path: "b" }),
      ],
    }),
  )("%s", async (_name, deltas) => {
    const calls = await callsIn(deltas, "stop");
    expect(calls.map((call) => [call.name, call.arguments, call.fault])).toEqual([
      ["read", { path: "a" }, undefined],
      ["read", { path: "b" }, undefined],
    ]);
    expect(new Set(calls.map((call) => call.id).filter(Boolean)).size).toBe(2);
  });
});

test("a second set of arguments that names no tool makes the call ambiguous, and it does not run", async () => {
  const calls = await callsIn([piece({ index: 0 }, "read", A1 + A2), piece({ index: 0 }, undefined, B1 + B2)]);
  expect(calls).toMatchObject([{ arguments: {}, fault: expect.stringContaining("not valid JSON") }]);
});

test("an id that the history has used is replaced", async () => {
  const calls = [{ id: "call_0", name: "read", arguments: {} }];
  const { reply } = await scripted([{ calls }, { calls }]);
  const first = await reply();
  const second = await reply({ messages: [user("hi"), ...answered(first)] });
  expect(callsOf(first)[0].id).toBe("call_0");
  expect(callsOf(second)[0].id).toMatch(/^call_\w{8}$/);
});

test.each([
  ["end inside a string", '{"path":"touch half', "before their JSON is complete"],
  ["hold a stray backslash", '{"path":"\\usepackage \\begin"}', "not valid JSON"],
  ["are a list", "[1]", "not a JSON object"],
  ["are nested without end", `{"a":${"[".repeat(100_000)}${"]".repeat(100_000)}}`, "nested over 200"],
])("arguments that %s never run, and go back as valid JSON", async (_name, json, fault) => {
  const { reply, requests } = await scripted([{ calls: [{ name: "read", arguments: json }] }]);
  const message = await reply();
  expect(callsOf(message)).toMatchObject([{ arguments: {}, fault: expect.stringContaining(fault) }]);
  await reply({ messages: [user("hi"), ...answered(message)] });
  expect(requests[1].body.messages[2].tool_calls[0].function.arguments).toBe("{}");
});

test.each([
  ["a list sent as a string", '{"lines":"[1,2]","path":"[3]"}', { lines: [1, 2], path: "[3]" }],
  ["a raw line break in a string", '{\n"path":"a\n\tb\\"\\\\"\n}', { path: 'a\n\tb"\\' }],
  ["arguments encoded twice", JSON.stringify('{"path":"a"}'), { path: "a" }],
  ["no arguments", "", {}],
])("what loses nothing is repaired: %s", async (_name, json, expected) => {
  const [call] = await callsIn([piece({ index: 0 }, "read", json)]);
  expect([call.arguments, call.fault]).toEqual([expected, undefined]);
});

describe("reasoning", () => {
  const call = piece({ index: 0, id: "a" }, "read", "{}");
  async function sentBack(deltas: object[], setup = {}) {
    const { reply, requests } = await scripted([{ raw: chatStream(deltas, "tool_calls") }], setup);
    const saved = JSON.parse(JSON.stringify(await reply()));
    await reply({ messages: [user("hi"), ...answered(saved)] });
    return requests[1].body.messages[2];
  }

  test("goes back in the field that it came in, once", async () => {
    expect(await sentBack([{ reasoning: "a" }, { reasoning: "b" }, call])).toMatchObject({ reasoning: "ab" });
    expect(await sentBack([{ reasoning: "a", reasoning_content: "a" }, call])).toMatchObject({
      reasoning_content: "a",
    });
  });

  test("goes back to DeepSeek as empty text where there was none, or it was another model's", async () => {
    const { reply, requests } = await scripted([], { model: { provider: "deepseek", id: "deepseek-flash" } });
    await reply({
      messages: [
        user("hi"),
        foreign([
          { type: "thinking", thinking: "Hm." },
          { type: "text", text: "Yes." },
        ]),
        user("So?"),
      ],
    });
    expect(requests[0].body.messages[2]).toEqual({ role: "assistant", content: "Yes.", reasoning_content: "" });
  });

  test("goes back to OpenRouter as its details, with text joined and encrypted entries apart", async () => {
    const text = (words: string, signature = "") => ({ type: "reasoning.text", index: 0, text: words, signature });
    const sealed = (data: string) => ({ type: "reasoning.encrypted", index: 0, data });
    const deltas = [text("a"), text("b"), text("", "sig"), sealed("x"), sealed("y")].map((detail) => ({
      reasoning_details: [detail],
    }));
    expect((await sentBack([...deltas, call])).reasoning_details).toEqual([
      text("ab", "sig"),
      sealed("x"),
      sealed("y"),
    ]);
  });

  test("goes back to Gemini's compatible endpoint as a signature on the call", async () => {
    const extra_content = { google: { thought_signature: "sig" } };
    const sent = await sentBack([piece({ id: "a", extra_content }, "read", "{}")]);
    expect(sent.tool_calls[0].extra_content).toEqual(extra_content);
  });
});

test("there is one system message, and user messages are joined only for a local template", async () => {
  const messages = [user("one"), user("<notice>two</notice>")];
  const [plain, local] = [await scripted([]), await scripted([], { server: "llama.cpp" })];
  await plain.reply({ messages });
  await local.reply({ messages });
  expect(plain.requests[0].body.messages.map((message) => message.role)).toEqual(["system", "user", "user"]);
  expect(local.requests[0].body.messages).toEqual([
    { role: "system", content: "Be brief." },
    { role: "user", content: "one\n\n<notice>two</notice>" },
  ]);
});

test("each request's bytes extend the last", async () => {
  const { reply, requests } = await scripted([]);
  const turn = fc.tuple(
    fc.string({ unit: "binary" }),
    fc.array(fc.constantFrom("", "a", "b", "x|y", "z".repeat(50)), { maxLength: 3 }),
  );
  await fc.assert(
    fc.asyncProperty(fc.array(turn, { minLength: 1, maxLength: 4 }), async (turns) => {
      const messages = [user("hi")];
      await reply({ messages });
      for (const [text, ids] of turns) {
        messages.push(
          ...answered(
            foreign([
              { type: "text", text },
              ...ids.map((id) => ({ type: "toolCall" as const, id, name: "read", arguments: { text } })),
            ]),
          ),
          user(text),
        );
        await reply({ messages });
        expect(requests.at(-1)?.raw.startsWith(requests.at(-2)?.raw.slice(0, -2) ?? "")).toBe(true);
      }
    }),
    { numRuns: 25 },
  );
});

test.each([
  ["DeepSeek", { usage: { prompt_tokens: 100, completion_tokens: 7, prompt_cache_hit_tokens: 60 } }, [40, 60, 0]],
  ["llama.cpp", { usage: { prompt_tokens: 100, completion_tokens: 7 }, timings: { cache_n: 60 } }, [40, 60, 0]],
  [
    "OpenRouter",
    {
      usage: {
        prompt_tokens: 100,
        completion_tokens: 7,
        prompt_tokens_details: { cached_tokens: 60, cache_write_tokens: 30 },
      },
    },
    [10, 60, 30],
  ],
])("the usage of %s is read", async (_name, counts, [input, cacheRead, cacheWrite]) => {
  const raw = `: PROCESSING\n\n${sse({ choices: [{ delta: { content: "x" }, finish_reason: "stop" }] })}${sse({ choices: [], ...counts }).trimEnd()}`;
  expect((await (await scripted([{ raw }])).reply()).usage).toMatchObject({ input, cacheRead, cacheWrite, output: 7 });
});

test("a server that does not stream is understood", async () => {
  const tool_calls = ["a", "b"].map((path) => ({ function: { name: "read", arguments: JSON.stringify({ path }) } }));
  const raw = JSON.stringify(
    { choices: [{ message: { content: "Whole.", tool_calls }, finish_reason: "tool_calls" }] },
    null,
    2,
  );
  const message = await (await scripted([{ raw }])).reply();
  expect([textOf(message.content), callsOf(message).map((call) => call.arguments.path)]).toEqual([
    "Whole.",
    ["a", "b"],
  ]);
});

test.each([
  ["repeats it", '{"a":1}'],
  ["goes on from it", '"a":1}'],
])("a prefill is in the answer once when llama.cpp %s", async (_name, text) => {
  const { reply, requests } = await scripted([{ text }], { server: "llama.cpp", reasoning: false });
  expect(textOf((await reply({ prefill: "{" })).content)).toBe('{"a":1}');
  expect(requests[0].body.messages.at(-1)).toEqual({ role: "assistant", content: "{" });
});

test("reasoning that comes inside the text is shown as thinking, and goes back as it came", async () => {
  const text = "<think>\nHm.\n</think>\n\nFour.";
  const { reply, requests, progress } = await scripted([{ text }]);
  const first = await reply();
  expect(first.content).toMatchObject([{ thinking: "\nHm.\n" }, { text: "Four." }]);
  expect(progress.map((event) => (event.type === "text" ? event.text : "")).join("")).toBe("Four.");
  await reply({ messages: [user("hi"), first, user("and?")] });
  expect(requests[1].body.messages[2]).toEqual({ role: "assistant", content: text });
});

test("Kimi gets reasoning that is not empty with a call that had none", async () => {
  const { reply, requests } = await scripted([], { model: { provider: "moonshotai", id: "kimi-k2.7-code" } });
  const call = foreign([{ type: "toolCall", id: "a", name: "read", arguments: {} }]);
  await reply({ messages: [user("hi"), ...answered(call)] });
  expect(requests[0].body.messages[2].reasoning_content).toBe(" ");
});

test("a full window cuts a call off, and is an overflow if nothing was said", async () => {
  const full = (delta) => ({ raw: sse({ choices: [{ delta, finish_reason: "model_context_window_exceeded" }] }) });
  const { reply, failure } = await scripted([full(piece({ index: 0, id: "a" }, "read", A1 + A2)), full({})]);
  expect(await reply()).toMatchObject({
    stopReason: "length",
    content: [{ fault: expect.stringContaining("cut off") }],
  });
  expect(await failure()).toMatchObject({ kind: "overflow" });
});
