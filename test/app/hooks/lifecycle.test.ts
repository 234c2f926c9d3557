import { expect, test } from "vitest";
import { preview } from "../../../src/app/prompt/preview.ts";
import { calls, code, count, runCommand } from "../../support/agent.ts";
import { LOG, on, withHooks } from "./support.ts";

test("a prompt hook adds context, and one that it refuses is never logged or sent", async () => {
  const { session, script, lastText, warnings } = await withHooks({
    UserPromptSubmit: [on("grep -q hunter2 && { echo a password >&2; exit 2; }; echo On branch main")],
  });
  await expect(session.send("use hunter2")).rejects.toThrow("refused the prompt: a password");
  script(() => {
    session.steer("it is hunter2");
    return calls("bash", { command: "true" });
  });
  await session.send("go");
  expect(lastText()).toMatch(/On branch main[\s\S]*go/);
  expect(warnings()).toContain("refused your message");
  expect(JSON.stringify([...session.log.entries()].filter(({ type }) => type === "message"))).not.toContain("hunter2");
});

test("a Stop hook sends the model back until the tests pass", async () => {
  const { session, script, seen, lastText } = await withHooks({
    Stop: [on(`${LOG}; test -f fixed || { echo 1 test fails >&2; exit 2; }`)],
  });
  script("All good.", calls("write", { path: "fixed", content: "" }), "Fixed.");
  expect(await session.send("go")).toMatchObject({ text: "Fixed.", stop: { reason: "answered" } });
  expect(lastText()).toContain("1 test fails");
  expect(seen()).toMatchObject([
    { stop_hook_active: false, last_assistant_message: "All good." },
    { stop_hook_active: true, last_assistant_message: "Fixed." },
  ]);
});

test("a Stop hook that is never content fails the turn", async () => {
  const { session } = await withHooks({ Stop: [on("exit 2")] });
  expect((await session.send("go")).stop).toMatchObject({
    reason: "error",
    message: expect.stringContaining("8 times"),
  });
});

test("a subagent has the call hooks and SubagentStop, and not the main agent's", async () => {
  const events = [
    "PreToolUse",
    "UserPromptSubmit",
    "Stop",
    "SubagentStart",
    "SubagentStop",
    "SessionStart",
    "SessionEnd",
  ];
  const { session, script, seen } = await withHooks(Object.fromEntries(events.map((event) => [event, [on(LOG)]])));
  script(calls("delegate", { tasks: ["look"] }), calls("search", { pattern: "x" }));
  await session.send("go");
  await session.close();
  expect(
    seen().map((each) => [each.hook_event_name, each.tool_name, each.agent_type].filter(Boolean).join(" ")),
  ).toEqual([
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse Agent",
    "SubagentStart general-purpose",
    "PreToolUse Grep general-purpose",
    "SubagentStop general-purpose",
    "Stop",
    "SessionEnd",
  ]);
  expect(new Set(seen().map(({ session_id }) => session_id))).toEqual(new Set([session.id]));
});

test("SessionStart adds context once, and what it exports reaches commands", async () => {
  const start = `echo Sprint 12; echo 'export STAGE="$CLAUDE_PROJECT_DIR/x"' >> "$CLAUDE_ENV_FILE"`;
  const { session, script, lastText, workspace } = await withHooks({ SessionStart: [on(start, "startup")] });
  await session.send("one");
  script(calls("bash", { command: "echo is $STAGE" }));
  await session.send("two");
  expect(count(lastText(), "Sprint 12")).toBe(1);
  expect(lastText()).toContain(`is ${workspace}/x`);
});

test("sessions say how they began and ended", async () => {
  const { session, open, seen } = await withHooks({ SessionStart: [on(LOG)], SessionEnd: [on(LOG)] });
  await session.send("one");
  const { session: fresh } = await runCommand(session, "/new");
  await session.close();
  await fresh?.send("two");
  await (await open({ resume: session.id })).send("three");
  expect(seen().map(({ source, reason }) => source ?? `end ${reason}`)).toEqual([
    "startup",
    "end clear",
    "clear",
    "resume",
  ]);
});

test("PreCompact may refuse a checkpoint, and SessionStart speaks again after one", async () => {
  const { session, seen, lastText, warnings } = await withHooks({
    PreCompact: [on(`tee -a seen.jsonl | grep -q '"now"' || { echo not yet >&2; exit 2; }`, "manual")],
    SessionStart: [on("echo Remember the sprint", "compact")],
  });
  for (const tag of ["a", "b"]) await session.send(code(tag, 200));
  expect(await session.compact()).toBeUndefined();
  expect(warnings()).toContain("refused the compaction: not yet");
  expect(await session.compact("now")).toMatchObject({ strategy: "checkpoint" });
  await session.send("next");
  expect(lastText()).toContain("Remember the sprint");
  expect(seen().map(({ custom_instructions }) => custom_instructions)).toEqual(["", "now"]);
});

test("a turn whose automatic checkpoint is refused goes on", async () => {
  const { session, seen, script } = await withHooks(
    { PreCompact: [on(`${LOG}; exit 2`, "auto")] },
    {},
    { compaction: { maxHistoryTokens: 6000 } },
  );
  script(...["a", "b", "c", "d"].map((tag) => code(tag, 300)));
  for (const tag of ["a", "b", "c", "d"]) expect((await session.send(tag)).stop.reason).toBe("answered");
  expect(seen().length).toBeGreaterThan(0);
  expect(session.view.checkpoint).toBeUndefined();
});

test("a Notification hook runs while the question waits", async () => {
  const agent = await withHooks({ Notification: [on(LOG, "permission_prompt")] }, {}, { approval: "always" });
  agent.session.configure({
    async approve() {
      await expect.poll(() => agent.seen().length, { timeout: 20_000 }).toBe(1);
      return { allow: "once" };
    },
  });
  agent.script(calls("write", { path: "a", content: "" }));
  await agent.session.send("go");
  expect(agent.seen()).toMatchObject([
    { notification_type: "permission_prompt", message: expect.stringContaining("write a") },
  ]);
  expect(agent.has("a")).toBe(true);
});

test("an async hook blocks nothing", async () => {
  const { session, script, has } = await withHooks({ PreToolUse: [on("sleep 60; exit 2", "Bash", { async: true })] });
  script(calls("bash", { command: "touch ran" }));
  await session.send("go");
  expect(has("ran")).toBe(true);
});

test("a report runs no hook, and lists those of the prompt", async () => {
  const { session, has } = await withHooks({
    SessionStart: [on(LOG)],
    UserPromptSubmit: [on(LOG)],
    SessionEnd: [on(LOG)],
  });
  expect(await preview(session.runtime, { input: "hi" })).toEqual([
    `the SessionStart hook ${LOG} in .claude/settings.json`,
    `the UserPromptSubmit hook ${LOG} in .claude/settings.json`,
  ]);
  await session.close();
  expect(has("seen.jsonl")).toBe(false);
});
