import fc from "fast-check";
import { expect } from "vitest";
import * as z from "zod/mini";
import { createHost } from "../../src/app/session/host.ts";
import { budget, POLICIES } from "../../src/context/budget.ts";
import { type View, view } from "../../src/context/view.ts";
import { defineTool } from "../../src/loop/tool.ts";
import { textOf } from "../../src/model/messages.ts";
import type { Provider, Reply, Request } from "../../src/model/provider.ts";
import { client, IMAGE } from "../providers/calling.ts";
import type { Format } from "../providers/formats.ts";
import { code, runCommand } from "../support/agent.ts";
import type { Script, Seen } from "../support/servers/server.ts";

// A story is a random session. It is played through the real engine and HTTP provider, against a strict server.

const lines = fc.oneof(
  { weight: 6, arbitrary: fc.integer({ min: 1, max: 60 }) },
  { weight: 2, arbitrary: fc.integer({ min: 60, max: 400 }) },
  { weight: 1, arbitrary: fc.integer({ min: 400, max: 1200 }) },
);
const call = fc.record({ name: fc.constantFrom("read", "write", "probe", "photo"), input: lines, output: lines });
const step = fc.record({
  said: fc.option(lines),
  thought: fc.option(lines, { freq: 2 }),
  calls: fc.array(call, { minLength: 1, maxLength: 3 }),
});
const turn = fc.record({
  prompt: lines,
  withImage: fc.boolean(),
  refuses: fc.constantFrom("", "", "", "", "tool", "images"),
  steps: fc.array(step, { maxLength: 8 }),
  /** The step before which the model gives an answer that `beforeStop` sends back. */
  sentBackAt: fc.option(fc.nat(4), { freq: 2 }),
  ending: fc.constantFrom("answer", "answer", "answer", "failure", "abort"),
  pins: fc.constantFrom("", "result", "result", "prompt", "reply"),
  after: fc.subarray(["compact", "drop", "switch", "resume"], { maxLength: 2 }),
});
export const stories = fc.record({
  window: fc.integer({ min: 6000, max: 36_000 }),
  overstated: fc.constantFrom(1, 1, 3),
  policy: fc.constantFrom(...POLICIES),
  summaries: fc.array(fc.constantFrom("good", "good", "long", "empty", "cut", "down", "call"), {
    minLength: 1,
    maxLength: 5,
  }),
  turns: fc.array(turn, { minLength: 1, maxLength: 6, size: "max" }),
});
export type Story = typeof stories extends fc.Arbitrary<infer Value> ? Value : never;

/** The files of the home folder in which stories are played. */
export const HOME = {
  ".weft/extensions/check.mjs": `export default {
    apiVersion: 1,
    beforeStop: ({ answer }) => (answer === "Nearly." ? { reason: "Go on." } : undefined),
  };`,
};

const DOWN: Script = { status: 503, message: "down" };
const SUMMARIES: Record<string, Script> = {
  good: { text: "## Goal\nFinish.\n## Next steps\n- go on" },
  long: { text: `## Progress\n${code("summary", 500)}` },
  empty: { text: "" },
  cut: { text: "## Go", length: true },
  down: DOWN,
  call: { calls: [{ name: "probe", arguments: {} }] },
};

const TOOLS = ["read", "write", "probe", "spare"].map((name) => ({
  name,
  description: `The ${name} tool.`,
  readOnly: name === "read",
  run: ({ tag, output }) => code(tag, output),
}));

/** A program's own tools give only text, so this one is added the way that a built-in one is made. */
const PHOTO = defineTool({
  name: "photo",
  description: "Gives an image.",
  schema: z.object({ tag: z.string(), output: z.number() }),
  describe: () => ({ kind: "read", title: "photo" }),
  run: async ({ tag, output }) => ({ content: [{ type: "text", text: code(tag, output) }, IMAGE] }),
});

/** One call of the provider: the request before it was adapted, and the bodies that the server received for it. */
export type Exchange = {
  request: Request;
  received: Seen[];
  reply: Reply;
  /** The newest entry, the window that weft believed in, and the text of each pinned item, when it was made. */
  leafId: string;
  window: number;
  pinned: string[];
  textOnly: boolean;
};

/** A view as plain data. An entry gains the store's offsets when it is saved, so only its id is compared. */
export const plain = ({ checkpoint, items, ...rest }: View) =>
  JSON.parse(
    JSON.stringify({ ...rest, checkpoint: checkpoint?.summary, items: items.map(({ entry: _, ...item }) => item) }),
  );

/** After each turn it checks that the live view equals a fresh fold of the log. */
export async function play({ window, overstated, policy, summaries, turns }: Story, format: Format, home: string) {
  const exchanges: Exchange[] = [];
  const pinned = new Map<string, string>();
  let serial = 0;
  let pending: (Script | "abort")[] = [];
  let refusing = "";
  let textOnly = false;

  const server = await format.start({
    window,
    respond({ summary, text }) {
      if (refusing === "tool" && text.includes("The spare tool."))
        return { status: 400, message: "Invalid schema for function 'spare'" };
      if (refusing === "images" && text.includes(IMAGE.data))
        return { status: 400, message: "Could not process image" };
      if (summary) return SUMMARIES[summaries[serial++ % summaries.length]];
      const next = pending.shift() ?? { text: "Done." };
      if (next !== "abort") return next;
      void session.abort();
      return { raw: () => {} };
    },
  });

  /** Each is new, and so knows only what the session's log holds. */
  function newProvider(): Provider {
    const id = format.setup.model?.id + (textOnly ? "-text" : "");
    const model = { ...format.setup.model, id, images: !textOnly, contextWindow: window * overstated };
    const { provider } = client(server.url, { ...format.setup, model, transport: { maxRetries: 0 } });
    return {
      model: provider.model,
      async complete(request, options) {
        const [leaf] = session.log.history();
        const believed = budget(session.view, { model: provider.model, compaction: {} }).window;
        const first = server.requests.length;
        const reply = await provider.complete(request, options);
        const received = server.requests.slice(first);
        exchanges.push({
          request,
          received,
          reply,
          leafId: leaf.id,
          window: believed,
          pinned: [...pinned.values()],
          textOnly,
        });
        return reply;
      },
    };
  }

  async function open(resume?: string) {
    const opened = await createHost({
      model: newProvider(),
      workspace: home,
      env: { HOME: home },
      tools: TOOLS,
      builtInTools: [],
      prependWorkspaceInstructions: false,
      approval: "never",
      thinking: "high",
      compaction: { policy },
    }).session({ resume });
    opened.runtime.resources.extensions.tools.push(PHOTO);
    return opened;
  }

  const scriptOf = ({ said, thought, calls }: Story["turns"][number]["steps"][number]): Script => ({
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
  });

  /** The largest item of this kind that is small enough for all of a story's pins to fit the window. */
  const smallItem = (wanted: string) =>
    session.view.items
      .filter(({ id, kind, folded, tokens }) => kind === wanted && !folded && tokens < window / 20 && !pinned.has(id))
      .sort((a, b) => b.tokens - a.tokens)[0];

  let session = await open();
  try {
    for (const { prompt, withImage, refuses, steps, sentBackAt, ending, pins, after } of turns) {
      refusing = refuses;
      pending = steps.map(scriptOf);
      if (sentBackAt !== null) pending.splice(sentBackAt, 0, { text: "Nearly." });
      if (ending !== "answer") pending.push(ending === "abort" ? "abort" : DOWN);
      const words = { type: "text", text: code(`asked${serial++}`, prompt) } as const;
      const { stop } = await session.send(withImage ? [words, IMAGE] : [words]);
      const reason = { answer: "answered", failure: "provider-error", abort: "cancelled" }[ending];
      expect({ stop, unplayed: pending.length }).toEqual({ stop: { ...stop, reason }, unplayed: 0 });

      const toPin = smallItem(pins);
      if (toPin?.entry.type === "message") {
        await runCommand(session, `/pin ${toPin.id}`);
        pinned.set(toPin.id, textOf(toPin.entry.message.content));
      }
      if (after.includes("compact")) await session.compact();
      const toDrop = after.includes("drop") && smallItem("result");
      if (toDrop) await runCommand(session, `/drop ${toDrop.id}`);
      if (after.includes("switch")) {
        textOnly = !textOnly;
        await session.useModel({ model: newProvider() });
      }
      const live = plain(session.view);
      expect(plain(view(session.log.recent()))).toEqual(live);
      if (after.includes("resume")) {
        await session.close();
        session = await open(session.log.file);
        expect(plain(session.view)).toEqual(live);
      }
    }
    return { exchanges, branch: [...session.log.history()].reverse(), live: session.view, blobs: session.log.blobs };
  } finally {
    await session.close();
    await server.close();
  }
}
