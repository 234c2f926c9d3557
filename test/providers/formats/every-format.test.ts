import { describe, expect, onTestFinished, test } from "vitest";
import { callsOf, type Message, textContent, textOf } from "../../../src/model/messages.ts";
import { priceUsage, promptTokens } from "../../../src/model/usage.ts";
import { PNG } from "../../support/images.ts";
import { inOrder, type Script } from "../../support/servers/server.ts";
import { answered, client, foreign, IMAGE, PRICES, READ, scripted, user } from "../calling.ts";
import { FORMATS } from "../formats.ts";

const read = (path: string) => ({ name: "read", arguments: { path } });
const LONG = "All work and no play. ".repeat(1000);

describe.each(FORMATS)("$name", ({ start, setup }) => {
  const talk = (scripts: Script[], more = {}) => scripted(scripts, { ...setup, ...more }, start);

  test("streams thinking, text and parallel calls, and takes them back over the same socket", async () => {
    const script = {
      thinking: "Two files, so two calls at once.",
      text: "I will read both: 你好 😀.",
      calls: [read("a"), read("b")],
    };
    const { reply, progress, requests, server } = await talk([script]);
    const first = await reply({ thinking: "high" });
    expect(first).toMatchObject({
      stopReason: "toolUse",
      content: [{ thinking: script.thinking }, { text: script.text }, read("a"), read("b")],
    });
    const streamed = (type: string) => progress.map((event) => (event.type === type ? event.text : "")).join("");
    expect([streamed("thinking"), streamed("text")]).toEqual([script.thinking, script.text]);

    const second = await reply({ thinking: "high", messages: [user("hi"), ...answered(first), user("A notice.")] });
    expect([second.stopReason, textOf(second.content)]).toEqual(["stop", "Done."]);
    expect([requests.length, server.connections()]).toEqual([2, 1]);
  });

  test("tells when a call begins, though the reply never ends, and not of text", async () => {
    const { provider } = await talk([{ text: "Hello" }, { calls: [read("a")], cut: true }]);
    const request = { system: "", tools: [READ], messages: [user("hi")], maxOutputTokens: 8000, staleMessages: 0 };
    const control = new AbortController();
    const options = { signal: control.signal, onProgress() {}, onCall: () => control.abort() };
    for (const stopReason of ["stop", "aborted"])
      expect(await provider.complete({ ...request, purpose: "turn", cacheKey: "" }, options)).toMatchObject({
        message: { stopReason },
      });
  });

  test("reports the server's usage, priced, and reads the last request from the cache", async () => {
    const { reply, requests } = await talk([{ thinking: "Hm.", calls: [read("a")] }]);
    const first = await reply({ system: LONG });
    const { usage } = await reply({ system: LONG, messages: [user("hi"), ...answered(first)] });
    expect([promptTokens(usage), usage.cacheRead, usage.cacheWrite]).toEqual([
      requests[1].input,
      requests[1].cached,
      requests[1].written,
    ]);
    expect(usage.cacheRead).toBeGreaterThan(requests[0].input - 128);
    expect(usage.output).toBeGreaterThan(1);
    expect(usage.cost).toEqual(priceUsage(usage, PRICES).cost);
  });

  test("a summary reads the cache, writes nothing to it, and says what it is", async () => {
    const { reply, requests } = await talk([{ calls: [read("a")] }]);
    const first = await reply({ messages: [user(LONG)] });
    await reply({
      purpose: "summary",
      messages: [user(LONG), ...answered(first, textContent(LONG)), user("Summarise.")],
    });
    expect(requests.map((request) => request.summary)).toEqual([false, true]);
    expect(requests[1].cached).toBeGreaterThan(requests[0].input - 128);
    expect(requests[1].written).toBe(0);
  });

  test("sends the images of the user and of tools", async () => {
    const calls = foreign([
      { type: "toolCall", id: "a", ...read("a") },
      { type: "toolCall", id: "b", ...read("b") },
    ]);
    const results = answered(calls, [IMAGE]).map((message) => ({ ...message, isError: true }));
    const messages = [{ role: "user", content: [IMAGE], timestamp: 0 } as Message, ...results];
    const seeing = await talk([]);
    await seeing.reply({ messages });
    expect(seeing.requests[0].text.split(PNG)).toHaveLength(4);
  });

  test("a cut stream is void, and is asked for again", async () => {
    const { reply, progress } = await talk([{ text: "Half", calls: [read("a")], cut: true }]);
    const message = await reply();
    expect([textOf(message.content), callsOf(message)]).toEqual(["Done.", []]);
    expect(progress.map((event) => event.type)).toEqual(["text", "retry", "text"]);
  });

  test("the call that the output limit stopped never runs", async () => {
    const { reply } = await talk([{ calls: [read("a"), read("b")], length: true }]);
    const message = await reply();
    expect(message.stopReason).toBe("length");
    expect(callsOf(message)).toMatchObject([read("a"), { arguments: {}, fault: expect.stringContaining("cut off") }]);
    await reply({ messages: [user("hi"), ...answered(message)] });
  });

  test("a reply that is only thinking, or is empty, can be sent back", async () => {
    const { reply, requests } = await talk([{ thinking: "Hm.", length: true }, {}]);
    const messages = [user("hi"), await reply(), user("Go on.")];
    messages.push(await reply({ messages }), user("Go on."));
    await reply({ messages });
    expect(requests.map((request) => request.refused)).toEqual([undefined, undefined, undefined]);
  });

  test("overflow and a wrong key are told apart, and neither is tried again", async () => {
    const server = await start({ window: 1000, key: "right-key", respond: inOrder() });
    onTestFinished(server.close);
    expect((await client(server.url, { ...setup, apiKey: "right-key" }).failure({ system: LONG })).kind).toBe(
      "overflow",
    );
    expect((await client(server.url, { ...setup, apiKey: "wrong-key" }).failure()).kind).toBe("bad-key");
    expect(server.requests).toHaveLength(2);
  });

  test("another program's untidy history is made valid, the same way each time", async () => {
    const call = (id: string) => ({
      type: "toolCall" as const,
      id,
      name: "9 odd.name/".repeat(9),
      arguments: { $x: "\ud83d" },
    });
    const messages = [
      user("half an emoji \ud83d, and the text \\ud83d"),
      ...answered(
        foreign([
          { type: "thinking", thinking: "SECRET", thinkingSignature: "x" },
          { type: "text", text: " " },
          call("0"),
          call("0"),
        ]),
        [],
      ),
      ...answered(
        foreign([call("0"), call(""), call(`call_a|${"fc+/=".repeat(90)}`), call("functions.read:0")]),
        textContent("\n"),
      ),
      foreign([{ type: "text", text: "One." }]),
      ...answered(foreign([call("x".repeat(100))])),
    ];
    const [first, second] = [await talk([]), await talk([])];
    await first.reply({ messages, system: "\udc00" });
    await second.reply({ messages: structuredClone(messages), system: "\udc00" });
    expect(second.requests[0].raw).toBe(first.requests[0].raw);
    expect(first.requests[0].text).toContain("half an emoji \ufffd, and the text \\ud83d");
    expect(first.requests[0].text).not.toContain("SECRET");
  });

  test("awkward tools are adapted, and their calls come back under their own names", async () => {
    const parameters = {
      $defs: { node: { type: "object", properties: { next: { $ref: "#/$defs/node" }, depth: { type: "integer" } } } },
      anyOf: [
        { properties: { $x: { $ref: "#/$defs/node" } }, required: ["$x"] },
        { properties: { $x: { type: "null" } }, required: ["$x"] },
      ],
    };
    const name = `server.${"long-".repeat(14)}`;
    const server = await start({
      respond({ raw }) {
        const key = /"required":\["([^"]+)"\]/.exec(raw)?.[1] ?? "";
        return { calls: [{ name: /"(server_[\w-]+)"/.exec(raw)?.[1] ?? "", arguments: { [key]: null } }] };
      },
    });
    onTestFinished(server.close);
    const message = await client(server.url, setup).reply({ tools: [READ, { name, description: "Odd.", parameters }] });
    expect(callsOf(message)).toMatchObject([{ name, arguments: { $x: null } }]);
    expect(server.requests[0].raw).toContain('"depth":{"type":"integer"}');
    expect(server.requests[0].raw).not.toMatch(/\$ref|\$defs/);
  });

  test("a prefill that the model does not take becomes an instruction, which then keeps its place", async () => {
    const { reply, requests } = await talk([{ thinking: "Hm.", text: "{}" }]);
    const messages = [user(LONG)];
    messages.push(await reply({ messages, prefill: "{" }), user("Thanks."));
    await reply({ messages });
    expect(requests.map((request) => request.text.split("exactly this text: {").length)).toEqual([2, 2]);
  });

  test("after a rebuild in mid-round, stale reasoning is not refused", async () => {
    const { reply, requests } = await talk([
      { thinking: "Hm.", calls: [read("a")] },
      { thinking: "So.", calls: [read("b")] },
    ]);
    const messages = [user("A checkpoint."), ...answered(await reply())];
    messages.push(...answered(await reply({ messages, staleMessages: 3 })));
    await reply({ messages, staleMessages: 3 });
    expect(requests.map((request) => request.refused)).toEqual([undefined, undefined, undefined]);
  });
});
