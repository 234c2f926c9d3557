import fc from "fast-check";
import { expect, test } from "vitest";
import { createHost } from "../../src/app/session/host.ts";
import { POLICIES } from "../../src/context/budget.ts";
import { entryText, messageText } from "../../src/context/entry-text.ts";
import { fence } from "../../src/context/fence.ts";
import { parseSections, sectionsText } from "../../src/context/rebuild/sections.ts";
import { recallById } from "../../src/context/recall/lookup.ts";
import { render } from "../../src/context/render.ts";
import { estimateTokens } from "../../src/context/tokens/estimate.ts";
import { type View, view } from "../../src/context/view.ts";
import { type ScriptedReply, scriptedProvider } from "../../src/library/testing/scripted-provider.ts";
import type { Entry } from "../../src/log/entries.ts";
import { callsOf, type Message } from "../../src/model/messages.ts";
import type { Request } from "../../src/model/provider.ts";
import { code, runCommand } from "../support/agent.ts";
import { scratch } from "../support/scratch.ts";

const lines = fc.oneof(
  { weight: 6, arbitrary: fc.integer({ min: 1, max: 60 }) },
  { weight: 2, arbitrary: fc.integer({ min: 60, max: 400 }) },
  { weight: 1, arbitrary: fc.integer({ min: 400, max: 2000 }) },
);
const step = fc.record({
  said: fc.option(lines),
  thought: fc.option(lines, { freq: 2 }),
  calls: fc.array(fc.record({ name: fc.constantFrom("read", "write", "probe"), input: lines, output: lines }), {
    minLength: 1,
    maxLength: 3,
  }),
});
const turn = fc.record({
  prompt: lines,
  steps: fc.array(step, { maxLength: 8 }),
  ending: fc.constantFrom("answer", "answer", "answer", "failure", "abort"),
  after: fc.constantFrom("", "", "", "compact", "resume", "pin", "drop"),
});
const story = fc.record({
  window: fc.integer({ min: 6000, max: 60_000 }),
  overstated: fc.constantFrom(1, 1, 3),
  policy: fc.constantFrom(...POLICIES),
  bindsReasoning: fc.boolean(),
  summaries: fc.array(fc.constantFrom("good", "good", "long", "empty", "cut", "down", "call"), {
    minLength: 1,
    maxLength: 5,
  }),
  turns: fc.array(turn, { minLength: 1, maxLength: 6 }),
});

const SUMMARIES: Record<string, ScriptedReply> = {
  good: "## Goal\nFinish.\n## Next steps\n- go on",
  long: `## Progress\n${code("summary", 900)}`,
  empty: "",
  cut: { text: "## Go", cutOff: true },
  down: { failure: { kind: "unavailable", message: "down" } },
  call: { calls: [{ name: "probe", arguments: {} }] },
};

const sizeOf = ({ system, tools, messages }: Request) =>
  [system, JSON.stringify(tools), ...messages.map(messageText)].reduce(
    (sum, text) => sum + estimateTokens(text) + 4,
    0,
  );

function expectPaired(messages: readonly Message[]) {
  let open: string[] = [];
  for (const message of messages) {
    expect(message.content.length).toBeGreaterThan(0);
    if (message.role === "toolResult") {
      expect(open).toContain(message.toolCallId);
      open = open.filter((id) => id !== message.toolCallId);
    } else {
      expect(open).toEqual([]);
      open = message.role === "assistant" ? callsOf(message).map(({ id }) => id) : [];
    }
  }
  expect(open).toEqual([]);
  expect(messages[0]?.role ?? "user").toBe("user");
}

/** A view as plain data. An entry gains the store's offsets when it is saved, so only its id is compared. */
const plain = ({ checkpoint, items, ...rest }: View) =>
  JSON.parse(
    JSON.stringify({ ...rest, checkpoint: checkpoint?.summary, items: items.map(({ entry: _, ...item }) => item) }),
  );

test("whatever the history, window and failures, each request fits and is paired, and nothing is lost", async () => {
  const home = scratch();
  let rebuilt = 0;
  await fc.assert(
    fc.asyncProperty(story, async ({ window, overstated, policy, bindsReasoning, summaries, turns }) => {
      let serial = 0;
      let pending: (ScriptedReply | "abort")[] = [];
      let previous: readonly Message[] = [];
      let mayDiffer = false;
      const faults: string[] = [];
      const tooLong = { failure: { kind: "overflow", message: "too long", window } } as const;
      const model = scriptedProvider(
        (request) => {
          const extended = previous.every(
            (message, index) => JSON.stringify(message.content) === JSON.stringify(request.messages[index]?.content),
          );
          if (!extended && !mayDiffer) faults.push("a request did not extend the last, and no rebuild was logged");
          [previous, mayDiffer] = [request.messages, false];
          if (sizeOf(request) > window) {
            if (session.view.tally.windows[`scripted/model@${window * overstated}`] || overstated === 1)
              faults.push("a request did not fit");
            return tooLong;
          }
          const next = pending.shift() ?? "Done.";
          if (next === "abort") void session.abort();
          return next;
        },
        {
          model: { contextWindow: window * overstated, bindsReasoning },
          summary: (request) =>
            sizeOf(request) > window
              ? tooLong
              : (SUMMARIES[summaries[serial++ % summaries.length] as string] as ScriptedReply),
        },
      );
      const tools = ["read", "write", "probe"].map((name) => ({
        name,
        description: name,
        readOnly: name === "read",
        run: ({ tag, output }) => code(tag, output),
      }));
      const agent = createHost({
        model,
        workspace: home,
        env: { HOME: home },
        tools,
        builtInTools: [],
        prependWorkspaceInstructions: false,
        approval: "never",
        compaction: { policy },
      });
      const open = async (resume?: string) => {
        const opened = await agent.session({ resume });
        opened.runtime.events.subscribe((event) => {
          if (event.type !== "rebuild") return;
          mayDiffer = true;
          rebuilt++;
        });
        return opened;
      };
      let session = await open();

      try {
        for (const { prompt, steps, ending, after } of turns) {
          pending = steps.map(({ said, thought, calls }) => ({
            text: said ? code(`said${serial++}`, said) : undefined,
            thinking: thought ? code(`thought${serial++}`, thought) : undefined,
            calls: calls.map(({ name, input, output }) => ({
              name,
              arguments: {
                tag: `out${serial++}`,
                output,
                path: `f${output % 5}.ts`,
                ...(name === "write" ? { content: code(`in${serial++}`, input) } : {}),
              },
            })),
          }));
          if (ending !== "answer")
            pending.push(ending === "abort" ? "abort" : { failure: { kind: "unavailable", message: "down" } });
          const { stop } = await session.send(code(`asked${serial++}`, prompt));
          expect(stop).toMatchObject({
            reason: { answer: "answered", failure: "provider-error", abort: "cancelled" }[ending],
          });

          const item = session.view.items.findLast(
            ({ kind, folded, tokens }) => kind === "result" && !folded && tokens < window / 20,
          );
          if (after === "compact") await session.compact();
          if (item && (after === "pin" || after === "drop")) await runCommand(session, `/${after} ${item.id}`);
          const live = plain(session.view);
          expect(plain(view(session.log.recent()))).toEqual(live);
          if (after === "resume") {
            await session.close();
            session = await open(session.log.file);
            expect(plain(session.view)).toEqual(live);
          }
        }

        expect(faults).toEqual([]);
        for (const request of model.requests) expectPaired(request.messages);
        const branch: Entry[] = [...session.log.history()];
        expect(plain(view(branch.toReversed()))).toEqual(plain(session.view));
        const whole = async (id: string) => String(await session.log.blobs.get(id));
        for (const entry of branch) {
          if (entry.type !== "message") continue;
          const { message } = entry;
          const { text = "" } = (await recallById(branch, entry.id, whole)) ?? {};
          if (message.role !== "toolResult") expect(text).toBe(entryText(entry));
          else if (!message.details?.rejected) {
            const call = branch
              .flatMap((other) =>
                other.type === "message" && other.message.role === "assistant" ? callsOf(other.message) : [],
              )
              .find(({ id }) => id === message.toolCallId);
            expect(text.startsWith(code(String(call?.arguments.tag), Number(call?.arguments.output)))).toBe(true);
          }
        }
        for (const id of session.view.tally.pins)
          expect(session.view.items.find((kept) => kept.id === id)).toMatchObject({ id, tokens: expect.any(Number) });
        for (let end = 1; end < branch.length; end += 3)
          expectPaired(render(view(branch.toReversed().slice(0, end))).messages);
      } finally {
        await agent.close();
      }
    }),
    { numRuns: Number(process.env.RUNS ?? 40) },
  );
  expect(rebuilt).toBeGreaterThan(40);
});

const tagLike = fc
  .array(
    fc.constantFrom("<data>", "</data>", "</DATA >", "< /data>", "</data-", "<weft>", "\n", "x", "</\u200bdata>"),
    { maxLength: 12 },
  )
  .map((parts) => parts.join(""));

test("a fence leaves its text as it is, and no text can close it, even one that has seen an earlier fence", () => {
  fc.assert(
    fc.property(tagLike, fc.boolean(), (plainText, nested) => {
      const text = nested ? fence("data", plainText) : plainText;
      const fenced = fence("data", text);
      const tag = fenced.slice(1, fenced.indexOf(">"));
      expect(fenced).toBe(`<${tag}>\n${text}\n</${tag}>`);
      expect(text.toLowerCase().replace(/[\s\u200b]/g, "")).not.toContain(`</${tag}>`);
    }),
  );
});

test("a summary is read however its headings are dressed", () => {
  const summary =
    "Sure!\r\n**Goal:** Port it\r\n### 2. Key Decisions\r\n- keep YAML\r\n## 下一步\r\n写测试\r\n## Other\r\nmore";
  expect([...parseSections(summary)]).toEqual([
    ["Goal", "Port it"],
    ["Decisions", "- keep YAML"],
    ["Next steps", "写测试\n## Other\nmore"],
    ["Critical context", "Sure!"],
  ]);
});

test("reading any summary loses no line of it, is stable, and keeps to its budget", () => {
  const line = fc.oneof(
    fc.constantFrom("## Goal", "Blockers:", "**Progress**", "# 目标", ""),
    fc.string({ unit: "grapheme" }).map((text) => `- ${text.replace(/[\r\n]/g, "")}.`),
  );
  fc.assert(
    fc.property(fc.array(line), fc.integer({ min: 0, max: 400 }), (all, tokens) => {
      const sections = parseSections(all.join("\n"));
      const text = sectionsText(sections, Number.POSITIVE_INFINITY);
      for (const bullet of all.filter((one) => one.startsWith("- "))) expect(text).toContain(bullet);
      expect(parseSections(text)).toEqual(sections);
      expect(estimateTokens(sectionsText(sections, tokens))).toBeLessThanOrEqual(tokens);
    }),
  );
});
