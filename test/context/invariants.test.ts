import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { entryText } from "../../src/context/entry-text.ts";
import { recallById } from "../../src/context/recall/lookup.ts";
import { render } from "../../src/context/render.ts";
import { view } from "../../src/context/view.ts";
import type { Entry } from "../../src/log/entries.ts";
import type { Blobs } from "../../src/log/store.ts";
import { callsOf, type Message } from "../../src/model/messages.ts";
import { ANTHROPIC, CHAT, FORMATS, type Format } from "../providers/formats.ts";
import { code, count } from "../support/agent.ts";
import { PNG } from "../support/images.ts";
import { scratch } from "../support/scratch.ts";
import { SEED } from "../support/seed.ts";
import type { Seen } from "../support/servers/server.ts";
import { type Exchange, HOME, plain, play, type Story, stories } from "./story.ts";

/** `compaction`, or the kind of a fact or a notice. */
const kindOf = (entry?: Entry) =>
  entry?.type === "custom" ? entry.data.kind : entry?.type === "custom_message" ? entry.details?.source : entry?.type;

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

/** The servers check pairing and size. A request may be too long only while the real window is still unknown. */
function expectAccepted({ received, window: believed }: Exchange, window: number) {
  const refusals = received.filter(({ refused, input }) => refused && !(input > window && believed > window));
  expect(refusals.map(({ refused }) => refused)).toEqual([]);
}

/** What a cache would read of a body, in any format, without the markers that move from one request to the next. */
function cacheable({ body }: Seen) {
  const { tools, system, systemInstruction, instructions, messages, contents, input } = body;
  // Ollama lists a message's images after its text, which may still grow. They are counted apart.
  const ignored = ["cache_control", "prompt_cache_breakpoint", "images"];
  return JSON.stringify(
    [tools, system ?? systemInstruction ?? instructions, messages ?? contents ?? input],
    (key, value) => (ignored.includes(key) ? undefined : value),
  );
}

function extendsBody(later: Seen, earlier: Seen) {
  const unclosed = cacheable(earlier).replace(/["\]}]+$/, "");
  return cacheable(later).startsWith(unclosed) && count(later.raw, PNG) >= count(earlier.raw, PNG);
}

function expectEachExtendsTheLast(turns: Exchange[], branch: Entry[]) {
  let last: { seen: Seen; end: number } | undefined;
  for (const [number, { received, leafId }] of turns.entries()) {
    const seen = received.at(-1) as Seen;
    let end = branch.findIndex(({ id }) => id === leafId) + 1;
    // What the provider had to leave out of this request is logged as soon as it returns.
    if (kindOf(branch[end]) === "concession") end++;
    const logged = branch.slice(last?.end, end).map(kindOf);
    const excused = ["fold", "compaction", "concession", "images-refused"].some((kind) => logged.includes(kind));
    if (last && !excused) expect(extendsBody(seen, last.seen), `request ${number} extends the last`).toBe(true);
    last = { seen, end };
  }
}

async function expectAllRecalled(branch: Entry[], blobs: Blobs) {
  const whole = async (id: string) => String(await blobs.get(id));
  const messages = branch.flatMap((entry) => (entry.type === "message" ? [entry] : []));
  let calls: ReturnType<typeof callsOf> = [];
  for (const entry of messages) {
    const { message } = entry;
    const { text = "" } = (await recallById(branch.toReversed(), entry.id, whole)) ?? {};
    if (message.role === "assistant") calls = callsOf(message);
    if (message.role !== "toolResult") expect(text).toBe(entryText(entry));
    else if (!message.details?.rejected) {
      const { tag, output } = calls.find(({ id }) => id === message.toolCallId)?.arguments ?? {};
      expect(text.startsWith(code(String(tag), Number(output)))).toBe(true);
    }
  }
}

/** Plays a story and checks every invariant. Returns the kinds of the entries that were logged. */
async function check(story: Story, format: Format, home = scratch(HOME)) {
  const { exchanges, branch, live, blobs } = await play(story, format, home);
  for (const exchange of exchanges) {
    expectPaired(exchange.request.messages);
    expectAccepted(exchange, story.window);
    if (exchange.textOnly) expect(exchange.received.some(({ raw }) => raw.includes(PNG))).toBe(false);
  }
  const turns = exchanges.filter(({ request }) => request.purpose === "turn");
  expectEachExtendsTheLast(turns, branch);
  for (const { received, pinned } of turns) {
    const missing = pinned.filter((text) => !received.every((seen) => seen.text.includes(text)));
    expect(missing, "pinned texts that were not sent whole").toEqual([]);
  }
  expect(plain(view(branch))).toEqual(plain(live));
  await expectAllRecalled(branch, blobs);
  for (let end = 1; end < branch.length; end += 3) expectPaired(render(view(branch.slice(0, end))).messages);
  return branch.map(kindOf);
}

test("in every wire format, each request is accepted and extends the last, and nothing is lost", async () => {
  const home = scratch(HOME);
  const logged: unknown[] = [];
  for (const [index, format] of FORMATS.entries()) {
    const property = fc.asyncProperty(fc.constant(format.name), stories, async (_, story) => {
      logged.push(...(await check(story, format, home)));
    });
    // Each format gets other stories. Shrinking a failed one would take longer than a test may.
    await fc.assert(property, { numRuns: Number(process.env.RUNS ?? 5), seed: SEED + index, endOnFailure: true });
  }
  const sendBack = expect.stringContaining("check.mjs");
  expect(logged).toEqual(
    expect.arrayContaining(["fold", "compaction", "concession", "images-refused", "pin", sendBack]),
  );
  expect(logged.filter((kind) => kind === "fold" || kind === "compaction").length).toBeGreaterThan(40);
});

describe("stories that once broke an invariant", () => {
  const usual = { prompt: 1, withImage: false, refuses: "", steps: [], sentBackAt: null, ending: "answer", pins: "" };
  const storyOf = (turns: object[], rest = {}) =>
    ({
      ...{ window: 60_000, overstated: 1, policy: "balanced", summaries: ["good"], ...rest },
      turns: turns.map((turn) => ({ ...usual, after: [], ...turn })),
    }) as Story;
  const step = (name: string, output: number) => ({ said: output, thought: 1, calls: [{ name, input: 1, output }] });

  test("a tool is refused after the model has reasoned with it in the prompt", async () => {
    const turn = { steps: [step("probe", 1)] };
    expect(await check(storyOf([turn, { ...turn, refuses: "tool" }, turn]), ANTHROPIC)).toContain("concession");
  });

  test("a summary made in pieces comes back far too long for the next piece", async () => {
    const steps = [step("probe", 20), step("probe", 60), step("probe", 2000), step("probe", 60)];
    const story = storyOf([{ steps }, { steps }], { window: 6000, summaries: ["long"] });
    expect(await check(story, CHAT)).toContain("compaction");
  });

  test("a result is folded while its image is hidden, and then kept through a checkpoint", async () => {
    const turns = [
      { steps: [step("probe", 300)], after: ["switch"] },
      { steps: Array.from({ length: 24 }, () => step("probe", 25)) },
      { steps: [step("photo", 100)], after: ["drop"] },
      { after: ["compact"] },
    ];
    expect(await check(storyOf(turns), CHAT)).toEqual(expect.arrayContaining(["fold", "compaction"]));
  });
});
