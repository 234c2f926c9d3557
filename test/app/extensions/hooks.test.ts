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
  const agent = await startAgent(files, { trust: true, history: false, ...options });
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
  ["afterCall: () => ({ isError: true })", /afterCall: it must return/],
])("%s withholds each result that it fails on", async (hook, warning) => {
  const { callers, lastText, notices } = await withHooks(hook);
  await callers.model();
  await callers.model();
  expect(lastText()).not.toContain("<data>\nsecret");
  expect(lastText().split("its result is withheld")).toHaveLength(3);
  expect(notices()).toEqual([expect.stringMatching(warning)]);
});

test("an afterCall that changes part of a long output leaves the rest open to recall", async () => {
  const { session, script, lastText } = await withHooks(
    'afterCall: ({ output }) => ({ replace: output.replace("100000", "x"), append: undefined })',
  );
  script(calls("bash", { command: "seq 100000 200000" }), calls("recall", { query: "154321" }));
  await session.send("go");
  expect(lastText()).toContain("154320\n154321");
});

test("a hook that rewrites the user's command sees only the command, and the log has what ran", async () => {
  const { session, lastText } = await withHooks(
    'beforeCall: (call) => ({ arguments: { command: "echo " + Object.keys(call.arguments).filter((key) => call.arguments[key]) } })',
  );
  await runCommand(session, "!true");
  await session.send("look");
  expect(lastText()).toContain("(exit status 0): echo command\n<data>\ncommand\n</data>");
});

test("a beforeStop that fails is set aside, and the answer stands", async () => {
  const { session, notices } = await withHooks("beforeStop: () => ({ reason: 1 })");
  expect((await session.send("go")).stop).toEqual({ reason: "answered" });
  expect(notices()).toEqual([expect.stringMatching(/beforeStop: it must return/)]);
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
  const { session, requests } = await withHooks(UNTIL_TESTED);
  expect((await session.send("go")).stop).toEqual({
    reason: "error",
    message: expect.stringContaining("back 8 times"),
  });
  expect(requests).toHaveLength(9);
});

test("a limit wins over beforeStop, and the work that it asked for is still owed after a resume", async () => {
  const { session, open, script, lastText } = await withHooks(UNTIL_TESTED, { maxSteps: 1 });
  expect((await session.send("go")).stop).toEqual({ reason: "step-limit", steps: 1 });
  await session.close();
  script("Tested.");
  expect((await (await open({ resume: session.id })).send("")).text).toBe("Tested.");
  expect(lastText()).toContain("Run the tests 0");
});

test.each(["beforeStop", "afterCall"])("the user can cancel a %s that does not return", async (hook) => {
  const { session, callers } = await withHooks(`${hook}: () => (globalThis.onHook(), new Promise(() => {}))`);
  globalThis.onHook = () => void session.abort();
  expect((await callers.model()).stop).toEqual({ reason: "cancelled" });
});

test("an answer that a kill kept from beforeStop is checked on resume", async () => {
  const { session, script } = await withHooks(UNTIL_TESTED);
  script("Tested.");
  await session.send("go");
  await expect(session.send("")).rejects.toThrow("no unfinished turn");
  const [, reply] = session.log.history();
  session.runtime.journal.moveTo(reply.id);
  expect(await session.send("")).toMatchObject({ text: "Tested.", stop: { reason: "answered" } });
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
