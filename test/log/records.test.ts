import fc from "fast-check";
import { expect, test } from "vitest";
import { type Draft, factDraft, noticeDraft } from "../../src/log/entries.ts";
import { nextEntryId } from "../../src/log/ids.ts";
import { formatRecord, parseEntry, parseRecord } from "../../src/log/records.ts";
import { textContent } from "../../src/model/messages.ts";
import { NO_USAGE } from "../../src/model/usage.ts";
import { checkpoint, said } from "../host/sessions/drafts.ts";

const LINK = { id: "b", parentId: "a", timestamp: "2026-03-04T08:00:00.000Z" };
const read = (fields: object) => parseEntry(parseRecord(formatRecord({ ...LINK, ...fields })));
const message = (fields: object) => read({ type: "message", message: fields });

const OURS: Draft[] = [
  said("Count the pears."),
  checkpoint("a", ["p"]),
  {
    type: "message",
    message: {
      role: "assistant",
      content: [
        { type: "thinking", thinking: "", thinkingSignature: "sig", redacted: true },
        { type: "toolCall", id: "c", name: "read", arguments: { z: 1, a: [] }, fault: "cut off" },
      ],
      api: "openai-completions",
      provider: "local",
      model: "demo",
      usage: NO_USAGE,
      stopReason: "length",
      responseId: "r",
      timestamp: 1,
    },
  },
  {
    type: "message",
    message: {
      role: "toolResult",
      toolCallId: "c",
      toolName: "edit",
      content: [{ type: "image", data: "AAAA", mimeType: "image/png" }],
      isError: false,
      details: {
        files: [{ path: "/a", action: "changed", before: null }],
        diff: "--- a\n+++ a\n",
        exitCode: null,
        rejected: "held",
      },
      timestamp: 1,
    },
  },
  {
    type: "message",
    message: {
      role: "bashExecution",
      command: "ls",
      output: "",
      cancelled: false,
      truncated: false,
      excludeFromContext: true,
      timestamp: 1,
    },
  },
  { type: "model_change", provider: "local", modelId: "demo" },
  { type: "thinking_level_change", thinkingLevel: "high" },
  { type: "usage", kind: "summary", provider: "local", model: "demo", usage: NO_USAGE },
  { type: "branch_summary", fromId: "a", summary: "Tried plums." },
  { type: "context_edit", targetId: "a", replacement: null },
  { type: "session_info", name: "Pears" },
  noticeDraft({ kind: "rule", source: "AGENTS.md", content: textContent("Be brief.") }),
  factDraft({
    kind: "prompt",
    pending: true,
    prompt: { tools: [{ name: "read", description: "", parameters: {}, source: "built-in" }], parts: [] },
  }),
  factDraft({ kind: "stop", stop: { reason: "step-limit", steps: 3 } }),
  factDraft({ kind: "move" }),
];

test("what weft writes reads back unchanged", () => {
  for (const draft of OURS) expect(read(draft)).toStrictEqual({ ...LINK, ...draft });
});

test("a reply gets blocks, a whole usage and a known stop reason, whatever it lacked", () => {
  expect(message({ role: "assistant", content: "Twelve.", stopReason: "deferred" })).toMatchObject({
    message: { content: textContent("Twelve."), usage: NO_USAGE, stopReason: "stop", model: "" },
  });
  expect(message({ role: "assistant", content: [], usage: { input: 9, output: 2 } })).toMatchObject({
    message: { usage: { ...NO_USAGE, input: 9, output: 2, totalTokens: 11 } },
  });
});

test("a block of an unknown kind leaves a note, and the rest of its message is kept", () => {
  expect(message({ role: "user", content: [{ type: "audio" }, ...textContent("Hear this.")] })).toMatchObject({
    message: { content: [{ text: expect.stringContaining("unknown kind") }, { text: "Hear this." }] },
  });
});

test("details that are not weft's are not taken for weft's", () => {
  for (const details of [{ files: ["a.ts"] }, { diff: "  1 a\n- 2 b\n+ 2 c" }, "text", null]) {
    expect(message({ role: "toolResult", toolCallId: "c", content: [], details })).toHaveProperty(
      "message.details",
      undefined,
    );
  }
  expect(read({ type: "compaction", summary: "", details: { version: 7, readFiles: [] } })).not.toHaveProperty(
    "details",
  );
  expect(
    read({ type: "custom_message", customType: "plan", content: "Go.", details: { version: 7 } }),
  ).not.toHaveProperty("details");
});

test.each([
  { type: "label", targetId: "a" },
  { type: "message", message: { role: "system", content: "" } },
  { type: "custom", customType: "plan", data: { version: 7 } },
  { type: "custom", customType: "weft", data: { version: 1, kind: "constructor" } },
  { type: "custom", customType: "weft", data: { version: 1, kind: "fold", ids: 3 } },
])("%j is foreign, and kept whole", (fields) => {
  expect(read(fields)).toEqual({ ...LINK, type: "foreign", raw: { ...LINK, ...fields } });
});

test("a later format of weft's is refused", () => {
  expect(() => read({ type: "custom", customType: "weft", data: { version: 2, kind: "move" } })).toThrow(/newer weft/);
});

test("an entry keeps its place in the tree, whichever of its values is replaced", () => {
  fc.assert(
    fc.property(fc.constantFrom(...OURS), fc.nat(60), fc.jsonValue({ maxDepth: 2 }), (draft, target, junk) => {
      let visited = 0;
      const json = JSON.stringify(draft, (key, value) =>
        key !== "" && key !== "version" && visited++ === target ? junk : value,
      );
      expect(read({ ...JSON.parse(json), type: draft.type })).toMatchObject(LINK);
    }),
    { numRuns: 1000 },
  );
});

test("entry ids have eight hex digits, and do not repeat in a long session", () => {
  const ids = new Set<string>();
  for (let count = 0, id = "not hex"; count < 200_000; count++) {
    id = nextEntryId(id);
    if (/^[0-9a-f]{8}$/.test(id)) ids.add(id);
  }
  expect(ids.size).toBe(200_000);
});
