import { expect, test } from "vitest";
import { NO_COLOURS } from "../../../src/frontends/tui/draw/theme.ts";
import { Transcript } from "../../../src/frontends/tui/transcript.ts";

const LOOK = { theme: NO_COLOURS, width: 100, expanded: false };

test("the progress of a download, or of reading the prompt, is the status, and prints nothing", () => {
  const transcript = new Transcript();
  transcript.onEvent({ type: "download", label: "Downloading org/tiny", done: 425, total: 1000 });
  expect([transcript.status, transcript.takeFinished(LOOK)]).toEqual(["42% · Downloading org/tiny", []]);
  transcript.onEvent({ type: "reading", done: 64, total: 1280 });
  expect([transcript.status, transcript.takeFinished(LOOK)]).toEqual(["5% · Reading the prompt", []]);
});

test.each([
  [false, []],
  [true, ["", "! Cache miss on 9,000 tokens ($0.50): the log shows no cause."]],
])("with showCacheMissNotices %s, a cache miss prints %j", (showCosts, lines) => {
  const transcript = Object.assign(new Transcript(), { showCosts });
  transcript.onEvent({ type: "cache-miss", tokens: 9000, cost: 0.5, cause: "the log shows no cause" });
  expect(transcript.takeFinished(LOOK)).toEqual(lines);
});

test("a retry says that the answer so far is void, and the new one starts outside its code block", () => {
  const transcript = new Transcript();
  transcript.onEvent({ type: "text", text: "```\nhalf" });
  transcript.onEvent({ type: "retry", attempt: 1, delayMs: 1000, reason: "The connection broke" });
  transcript.onEvent({ type: "text", text: "- whole\n" });
  expect(transcript.takeFinished(LOOK).filter(Boolean)).toEqual([
    "    half",
    "! The connection broke. Trying again in 1 s. The answer starts over.",
    "  • whole",
  ]);
});

test("the full view has the finished lines of a reply that is still arriving", () => {
  const transcript = new Transcript();
  transcript.onEvent({ type: "text", text: "one\ntwo\npart" });
  expect(transcript.blocks.flatMap((block) => block.lines(LOOK))).toEqual(["  one", "  two"]);
});
