import { expect, test, vi } from "vitest";
import { answerIn } from "../../src/frontends/acp/inquiry.ts";
import { inquireByLine } from "../../src/frontends/plain/questions.ts";
import { inquiryDialog } from "../../src/frontends/tui/dialogs/dialogs.ts";
import { NO_COLOURS } from "../../src/frontends/tui/draw/theme.ts";
import { bindKeys } from "../../src/frontends/tui/input/keys.ts";
import { startAgent } from "../support/agent.ts";

const [DOWN, ENTER, ESCAPE] = ["\x1b[B", "\r", "\x1b[27u"];
const choices = [{ label: "Quince" }, { label: "Pear\x1b]0;x\x07", description: "Soft" }, { label: "Fig" }];
const signal = new AbortController().signal;
const picked = (...chosen: number[]) => ({ chosen, text: "" });

function inTerminal(inquiry, keys: string[]) {
  bindKeys();
  const done = vi.fn();
  const dialog = inquiryDialog(inquiry)(done);
  for (const key of keys) dialog.key(key);
  expect(dialog.lines({ width: 40, height: 10 }, NO_COLOURS).join("\n")).not.toContain("\x1b]");
  return done.mock.calls[0]?.[0];
}

function byLine(inquiry, lines: string[]) {
  return inquireByLine({ next: async () => lines.shift(), putBack: (line) => lines.unshift(line) })(inquiry, signal);
}

test.each([
  ["one choice", { choices }, [DOWN, "x", ENTER], ["4", "1,2", "2"], { choice: "1" }, picked(1)],
  [
    "several",
    { choices, several: true },
    [" ", DOWN, " ", " ", DOWN, " ", ENTER],
    ["3, 1"],
    { choice: ["2", "0"] },
    picked(0, 2),
  ],
  ["none of several", { choices, several: true }, [ENTER], ["0"], {}, picked()],
  [
    "text",
    { choices, freeText: true },
    [..."a b", ENTER],
    ["a: a b"],
    { choice: "0", text: "a b" },
    { chosen: [], text: "a b" },
  ],
  ["empty text", { freeText: true }, [ENTER], ["a:"], {}, picked()],
  ["declining", { choices }, [ESCAPE], ["n"], { choice: "7" }, "declined"],
])("every front end gives the same answer for %s", async (_, form, keys, lines, content, answer) => {
  const inquiry = { title: "Which?", ...form };
  expect(inTerminal(inquiry, keys)).toEqual(answer);
  expect(await byLine(inquiry, lines)).toEqual(answer);
  expect(answerIn({ action: "accept", content }, inquiry)).toEqual(answer);
});

test("a script's next prompt is never taken as an answer", async () => {
  const lines = ["now fix the tests"];
  expect(await byLine({ title: "Name?", freeText: true }, lines)).toBe("unanswered");
  expect(lines).toEqual(["now fix the tests"]);
});

test("questions take turns, and go unanswered with nobody to ask or once cancelled", async () => {
  const { session } = await startAgent();
  const { askUser } = session.runtime;
  expect(await askUser({ title: "Nobody", choices }, signal)).toBe("unanswered");

  const shown: string[] = [];
  session.configure({ ask: ({ title }) => (shown.push(title) === 1 ? new Promise(() => {}) : picked(0)) });
  const cancel = new AbortController();
  const answers = [askUser({ title: "First", choices }, cancel.signal), askUser({ title: "Second", choices }, signal)];
  await expect.poll(() => shown).toEqual(["First"]);
  cancel.abort();
  expect(await Promise.all(answers)).toEqual(["unanswered", picked(0)]);
});
