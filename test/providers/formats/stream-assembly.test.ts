import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { callsOf, textOf } from "../../../src/model/messages.ts";
import { readArguments } from "../../../src/providers/arguments.ts";
import { messageFrom, newDraft } from "../../../src/providers/draft.ts";
import { callAssembler } from "../../../src/providers/formats/chat-calls.ts";
import { inlineThinking } from "../../../src/providers/inline-thinking.ts";
import type { Script } from "../../support/servers/server.ts";
import { client, PRICES } from "../calling.ts";
import { FORMATS } from "../formats.ts";

const words = fc.string({ unit: fc.constantFrom(...'ab \n\r"\\{}[]:,é你😀\u2028') });
const args = fc.dictionary(words, fc.oneof(words, fc.integer(), fc.array(words, { maxLength: 2 })), {
  maxKeys: 3,
  noNullPrototype: true,
});
const calls = fc.array(
  fc.record({ name: fc.constantFrom("read", "bash"), arguments: args }, { noNullPrototype: true }),
  { maxLength: 3 },
);
const places = fc.array(fc.nat(), { maxLength: 6 });

function split<Whole extends { length: number; slice(from: number, to?: number): Whole }>(whole: Whole, at: number[]) {
  const starts = [...new Set([0, ...at.map((place) => place % whole.length)])].sort((a, b) => a - b);
  return starts.map((start, index) => whole.slice(start, starts[index + 1]));
}

test("calls come out whole, however a server numbers, names and splits them", () => {
  const manner = fc.record({
    index: fc.constantFrom("true", "zero", "none"),
    id: fc.constantFrom("first", "each", "none", "shared", "changing"),
    repeatsName: fc.boolean(),
  });
  fc.assert(
    fc.property(calls, manner, places, (given, { index, id, repeatsName }, at) => {
      const draft = newDraft(() => {});
      const add = callAssembler(draft);
      for (const [n, call] of given.entries()) {
        for (const [k, json] of split(JSON.stringify(call.arguments), at).entries()) {
          add({
            index: { true: n, zero: 0 }[index],
            id: { first: k ? "" : `c${n}`, each: `c${n}`, shared: "c", changing: `c${n}_${k}` }[id],
            // A new id together with a name is how a call opens, so these two habits are not mixed.
            function: { name: k && (!repeatsName || id === "changing") ? undefined : call.name, arguments: json },
          });
        }
      }
      const message = messageFrom(
        { ...draft, stop: "stop" },
        { messages: [], tools: [] },
        { model: { prices: PRICES } },
        0,
      );
      expect(callsOf(message).map((call) => ({ name: call.name, arguments: call.arguments }))).toEqual(given);
      expect(new Set(callsOf(message).map((call) => call.id)).size).toBe(given.length);
    }),
    { numRuns: 1000 },
  );
});

test.each([
  ["\n<think>\na < b </thin\n</think>\n\nUse <think>.", "\na < b </thin\n", "Use <think>."],
  ["<think>cut at </th", "cut at </th", ""],
  [" <thin ice", "", " <thin ice"],
  ["<", "", "<"],
  ["Write <think>a</think>", "", "Write <think>a</think>"],
])("only a leading think tag is reasoning, wherever %j is split", (whole, thinking, answer) => {
  fc.assert(
    fc.property(places, (at) => {
      const got = { thinking: "", answer: "" };
      const splitter = inlineThinking(
        (text) => (got.thinking += text),
        (text) => (got.answer += text),
      );
      for (const piece of split(whole, at)) splitter.add(piece);
      splitter.end();
      expect(got).toEqual({ thinking, answer });
    }),
  );
});

test("no proper start of a call's arguments is taken for whole", () => {
  fc.assert(
    fc.property(args, (given) => {
      const json = JSON.stringify(given);
      for (let end = 1; end < json.length; end++) expect(readArguments(json.slice(0, end)).fault).toBeDefined();
    }),
  );
});

describe.each(FORMATS)("$name", ({ start, setup }) => {
  /** A server that can give the bytes of a scripted reply, and then play any bytes in any pieces. */
  async function player() {
    let next: Script = {};
    const server = await start({ respond: () => next });
    onTestFinished(server.close);
    const { complete } = client(server.url, { ...setup, transport: { maxRetries: 0 } });
    await complete();
    const [{ url, headers, raw: body }] = server.requests;
    return {
      async record(script: Script) {
        next = script;
        const response = await fetch(new URL(url, server.url), {
          method: "POST",
          body,
          headers: { "anthropic-version": `${headers["anthropic-version"]}` },
        });
        return new Uint8Array(await response.arrayBuffer());
      },
      play(chunks: (Uint8Array | string)[]) {
        next = {
          raw(response) {
            response.setHeader("content-type", "text/event-stream");
            for (const chunk of chunks) response.write(chunk);
            response.end();
          },
        };
        return complete();
      },
    };
  }

  test("a stream gives the same reply wherever it is split, and none if it stops short", async () => {
    const { record, play } = await player();
    await fc.assert(
      fc.asyncProperty(words, calls, places, fc.nat(), async (text, given, at, end) => {
        const bytes = await record({ text, thinking: text, calls: given });
        for (const chunks of [split(bytes, at), [bytes.slice(0, end % bytes.length)]]) {
          const reply = await play(chunks);
          const whole = Buffer.concat(chunks).length === bytes.length;
          if ("failure" in reply && !whole) expect(reply.failure.kind).toBe("unavailable");
          else expect([textOf(reply.message.content), callsOf(reply.message)]).toMatchObject([text, given]);
        }
      }),
      { numRuns: 30 },
    );
  });

  test("events with fields of the wrong type give a reply or a passing failure, never a crash", async () => {
    const { record, play } = await player();
    const lines = Buffer.from(
      await record({ text: "a", thinking: "b", calls: [{ name: "read", arguments: {} }] }),
    ).toString();
    await fc.assert(
      fc.asyncProperty(fc.nat(12), fc.jsonValue({ maxDepth: 1 }), async (every, junk) => {
        let seen = 0;
        const spoil = (key: string, value: unknown) => (key && seen++ % 13 === every ? junk : value);
        const reply = await play([lines.replace(/\{.*\}/g, (json) => JSON.stringify(JSON.parse(json, spoil)))]);
        if ("failure" in reply) expect(reply.failure.kind).toBe("unavailable");
        else expect(reply.message.usage.cost.total).toBeGreaterThanOrEqual(0);
      }),
      { numRuns: 40 },
    );
  });
});
