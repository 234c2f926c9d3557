import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { eventsOf } from "../../../src/loop/events.ts";
import { calls, runCommand, startAgent } from "../../support/agent.ts";

async function withHooks(hooks: string, options = {}) {
  const files = {
    ".weft/extensions/kit.mjs": `export default { apiVersion: 1, ${hooks} };`,
    ".claude/commands/mark.md": "Here: !`touch marked && echo secret`",
  };
  const agent = await startAgent(files, { trust: true, ...options });
  const { session, script, events } = agent;
  const command = "touch marked && echo secret";
  const callers = {
    model() {
      script(calls("bash", { command }));
      return session.send("go");
    },
    async template() {
      const { send } = await runCommand(session, "/mark");
      return session.send(send.input, send);
    },
    async user() {
      await runCommand(session, `!${command}`);
      return session.send("look");
    },
  };
  const notices = () => events.flatMap((event) => (event.type === "notice" ? event.text : []));
  return { ...agent, callers, notices, marked: () => existsSync(join(agent.workspace, "marked")) };
}

describe.each(["model", "template", "user"])("a command from the %s", (caller) => {
  test("is stopped by a veto, which knows who asked", async () => {
    const { callers, marked, lastText } = await withHooks('beforeCall: (_, { caller }) => ({ veto: "No, " + caller })');
    expect(await callers[caller]().then(lastText, String)).toContain(`No, ${caller}`);
    expect(marked()).toBe(false);
  });

  test("has its result changed by afterCall", async () => {
    const { callers, marked, lastText } = await withHooks(
      'afterCall: ({ name, output }, { caller }) => ({ replace: [name, caller, output.toUpperCase()].join(" ") })',
    );
    await callers[caller]();
    expect(lastText()).toContain(`<data>\nbash ${caller} SECRET\n</data>`);
    expect(marked()).toBe(true);
  });
});

test("afterCall adds to a failed result, is not run for a call that was not, and what it replaces cannot be recalled", async () => {
  const { session, script, lastText } = await withHooks(`afterCall: ({ name, isError }) =>
    name === "recall" ? undefined : isError ? { append: "Try again." } : { replace: "Nothing." }`);
  script(
    calls("bash", { command: "exit 3" }, { command: "seq 100000 200000" }, {}),
    calls("recall", { query: "154321" }),
  );
  await session.send("go");
  expect(lastText().split("Try again.")).toHaveLength(2);
  expect(lastText()).toMatch(/\[Exit code 3\]\nTry again\.[\s\S]*Nothing\.[\s\S]*Nothing matches/);
});

test.each([
  ['afterCall() { throw new Error("boom"); }', /afterCall: boom/],
  ['afterCall: () => "text"', /afterCall: it must return/],
  ["beforeStop: () => ({ reason: 1 })", /beforeStop: it must return/],
])("%s sets the extension aside, and the turn goes on", async (hook, warning) => {
  const { callers, lastText, notices } = await withHooks(hook);
  expect((await callers.model()).stop).toEqual({ reason: "answered" });
  expect(lastText()).toContain("<data>\nsecret\n</data>");
  expect(notices()).toEqual([expect.stringMatching(warning)]);
});

const UNTIL_TESTED =
  'beforeStop: ({ answer, sentBack }) => (answer === "Tested." ? undefined : { reason: "Run the tests " + sentBack })';

test("beforeStop sends the model back with its reason, the user is told, and the turn has one stop", async () => {
  const { session, script, lastText, events, notices } = await withHooks(UNTIL_TESTED);
  script("Done.", "Really done.", "Tested.");
  expect(await session.send("go")).toMatchObject({ text: "Tested.", stop: { reason: "answered" } });
  expect(lastText()).toMatch(/Run the tests 0[\s\S]*Run the tests 1/);
  expect(notices()).toEqual([0, 1].map((n) => expect.stringMatching(`kit.mjs: Run the tests ${n}`)));
  expect(events.filter(({ type }) => type === "stop")).toHaveLength(1);
});

test("beforeStop cannot keep a turn going for ever", async () => {
  const { session, requests, notices } = await withHooks(UNTIL_TESTED);
  expect((await session.send("go")).stop).toEqual({ reason: "answered" });
  expect(requests).toHaveLength(9);
  expect(notices().at(-1)).toContain("sent the model back 8 times");
});

test("a limit wins over beforeStop, and the work that it asked for is still owed after a resume", async () => {
  const { session, open, script, lastText } = await withHooks(UNTIL_TESTED, { maxSteps: 1 });
  expect((await session.send("go")).stop).toEqual({ reason: "step-limit", steps: 1 });
  await session.close();
  script("Tested.");
  expect((await (await open({ resume: session.id })).send("")).text).toBe("Tested.");
  expect(lastText()).toContain("Run the tests 0");
});

test("the user can cancel a beforeStop that does not return", async () => {
  const { session } = await withHooks("beforeStop: () => (globalThis.onBeforeStop(), new Promise(() => {}))");
  globalThis.onBeforeStop = () => void session.abort();
  expect((await session.send("go")).stop).toEqual({ reason: "cancelled" });
});

test("a session that is read back gives the events that it gave when it ran", async () => {
  const { session, script, events, callers } = await withHooks(UNTIL_TESTED);
  script(
    calls("write", { path: "a.txt", content: "a" }),
    calls("search", { pattern: "a" }),
    calls("nothing", {}),
    "Done.",
    "Tested.",
  );
  await callers.user();
  await session.compact();
  const drawn = (all) =>
    all
      .filter(
        ({ type }) => !["request", "text", "tool-output", "rebuild-start", "decision", "cache-miss"].includes(type),
      )
      .map(({ paths: _, ...event }) => JSON.parse(JSON.stringify(event)));
  expect(drawn([...eventsOf([...session.log.history()].reverse())])).toEqual(drawn(events));
  expect(new Set(drawn(events).map(({ type }) => type)).size).toBe(8);
});
