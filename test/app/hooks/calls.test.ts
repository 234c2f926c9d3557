import { join } from "node:path";
import { expect, test } from "vitest";
import { calls, runCommand } from "../../support/agent.ts";
import { LOG, on, say, specific, withHooks } from "./support.ts";

const touch = calls("bash", { command: "touch ran" });
const decide = (permissionDecision: string) => specific({ permissionDecision, permissionDecisionReason: "by policy" });

test("a hook gets each call as Claude Code would have made it", async () => {
  const { session, script, seen, workspace } = await withHooks({ PreToolUse: [on(LOG)] }, { "a.txt": "one\ntwo\n" });
  const edits = [
    { oldText: "one", newText: "1" },
    { oldText: "two", newText: "2" },
  ];
  const patch = "*** Begin Patch\n*** Add File: b.txt\n+b\n*** Update File: a.txt\n-1\n+I\n 2\n*** End Patch";
  script(
    calls("bash", { cmd: "true", timeout: 5 }),
    calls("read", { path: "a.txt" }),
    calls("edit", { path: "a.txt", edits }),
    calls("apply_patch", { patch }),
    calls("search", { mode: "files", pattern: "*.txt" }),
  );
  await session.send("go");
  const a = join(workspace, "a.txt");
  const edit = (old_string: string, new_string: string) => [
    "Edit",
    { file_path: a, old_string, new_string, replace_all: false },
  ];
  expect(seen().map(({ tool_name, tool_input }) => [tool_name, tool_input])).toEqual([
    ["Bash", { command: "true", timeout: 5000 }],
    ["Read", { file_path: a }],
    edit("one", "1"),
    edit("two", "2"),
    ["Write", { file_path: join(workspace, "b.txt"), content: "b\n" }],
    edit("1\n2", "I\n2"),
    ["Glob", { pattern: "*.txt", path: workspace }],
  ]);
  expect(seen()[0]).toMatchObject({
    hook_event_name: "PreToolUse",
    session_id: session.id,
    transcript_path: session.log.file,
    cwd: workspace,
    permission_mode: "bypassPermissions",
  });
});

test.each([
  ["status 2", "echo by >/dev/stderr; echo policy >/dev/stderr; exit 2", /by\npolicy/],
  ["a denial", decide("deny"), /by policy/],
  ["the older block", say({ decision: "block", reason: "by policy" }), /by policy/],
  ["status 2 beside an approval", `${decide("allow")}; exit 2`, /refused this call/],
  ["a question that nobody can answer", decide("ask"), /says ask: by policy/],
])("%s stops a call, and the model is told why", async (_, command, reason) => {
  const { session, script, has, lastText } = await withHooks({
    PreToolUse: [on(command, "Bash"), on(decide("allow"))],
  });
  script(touch);
  await session.send("go");
  expect(has("ran")).toBe(false);
  expect(lastText()).toMatch(reason);
});

test.each([
  ["echo oops >&2; exit 1", {}, "failed with status 1, and was passed over: oops"],
  ["./missing.sh", {}, "status 127"],
  ["sleep 30; exit 2", { timeout: 0.2 }, "was stopped after 0.2 s"],
  [`echo '{"decision": '`, {}, "not one JSON object"],
])("%s blocks nothing, and the user is told", async (command, more, warning) => {
  const { session, script, has, warnings } = await withHooks({ PreToolUse: [on(command, "Bash", more)] });
  script(touch);
  await session.send("go");
  expect(has("ran")).toBe(true);
  expect(warnings()).toContain(warning);
});

test("an approval spares a question, but no deny or ask rule gives way to it", async () => {
  const rules = { permissions: { deny: ["bash(touch denied)"], ask: ["bash(touch asked)"] } };
  const { session, script, has } = await withHooks(
    { PreToolUse: [on(decide("allow"))] },
    { ".weft/settings.json": JSON.stringify(rules) },
    { approval: "always" },
  );
  script(calls("bash", { command: "touch ran" }, { command: "touch denied" }, { command: "touch asked" }));
  await session.send("go");
  expect(["ran", "denied", "asked"].map(has)).toEqual([true, false, false]);
});

test("updatedInput replaces the arguments, and the rules judge the new ones", async () => {
  const rewrite = (from: string, to: string) =>
    on(specific({ updatedInput: { command: to } }), "Bash", { if: `Bash(${from})` });
  const { session, script, has } = await withHooks(
    { PreToolUse: [rewrite("touch ran", "touch other"), rewrite("ls *", "touch denied")] },
    { ".weft/settings.json": JSON.stringify({ permissions: { deny: ["bash(touch denied)"] } }) },
  );
  script(touch, calls("bash", { command: "true && ls -l" }), calls("bash", { command: "touch third" }));
  await session.send("go");
  expect(["ran", "other", "denied", "third"].map(has)).toEqual([false, true, false, true]);
});

test("a guard of files sees a patch's deletion and a template's command, but not the user's own", async () => {
  const { session, script, has } = await withHooks(
    { PreToolUse: [on("exit 2", "Edit|Write", { if: "Edit(*.lock)" }), on("exit 2", "^Ba")] },
    { "deps/a.lock": "x", ".claude/commands/now.md": "It is !`touch template`" },
  );
  script(calls("apply_patch", { patch: "*** Begin Patch\n*** Delete File: deps/a.lock\n*** End Patch" }));
  script(calls("write", { path: "b.txt", content: "b" }));
  await session.send("go");
  await runCommand(session, "!touch mine");
  const { send } = await runCommand(session, "/now");
  await expect(session.send([], send)).rejects.toThrow("refused this call");
  expect(["deps/a.lock", "b.txt", "mine", "template"].map(has)).toEqual([true, true, true, false]);
});

test("a formatter runs once for a file, the model hears of it, and /undo takes back all that it did", async () => {
  const format = "tr a-z A-Z < a.txt > up && mv up a.txt; echo x >> runs";
  const { session, script, text, has, lastText } = await withHooks(
    { PostToolUse: [on(format, "Edit|Write")] },
    { "a.txt": "one\ntwo\n" },
    { history: undefined },
  );
  const edits = [
    { oldText: "one", newText: "uno" },
    { oldText: "two", newText: "dos" },
  ];
  script(calls("edit", { path: "a.txt", edits }));
  await session.send("go");
  expect([text("a.txt"), text("runs")]).toEqual(["UNO\nDOS\n", "x\n"]);
  expect(lastText()).toContain("A hook then changed a.txt");
  await runCommand(session, "/undo");
  expect([text("a.txt"), has("runs")]).toEqual(["one\ntwo\n", false]);
});

test("what hooks say after a call reaches the model, and is explained under their names", async () => {
  const { session, script, seen, lastText, events } = await withHooks({
    PostToolUse: [on("echo lint failed >&2; exit 2"), on(specific({ updatedToolOutput: { stdout: "[hidden]" } }))],
    PostToolUseFailure: [on(`${LOG}; ${specific({ additionalContext: "try make" })}`)],
  });
  script(calls("bash", { command: "echo sec''ret" }), calls("bash", { command: "echo bad; false" }));
  await session.send("go");
  expect(lastText()).toMatch(/\[hidden\][\s\S]*says: lint failed[\s\S]*PostToolUseFailure hook:\ntry make/);
  expect(lastText()).not.toContain("secret");
  expect(events).toContainEqual({ type: "notice", level: "info", text: expect.stringMatching(/says: lint failed$/) });
  expect(seen()).toMatchObject([{ hook_event_name: "PostToolUseFailure", error: expect.stringContaining("bad") }]);
  const part = (await session.context()).parts.find(({ source }) => source.startsWith("PostToolUse hook echo lint"));
  expect(part?.source).toContain("in .claude/settings.json");
  expect(part?.tokens).toBeGreaterThan(0);
});

test("continue: false ends the turn, and the rest of the batch does not run", async () => {
  const { session, script, has, requests } = await withHooks({
    PostToolUse: [on(say({ continue: false, stopReason: "the build is red" }), "Bash")],
  });
  script(calls("bash", { command: "touch ran" }, { command: "touch later" }));
  const { stop } = await session.send("go");
  expect(stop).toEqual({ reason: "error", message: expect.stringContaining("the build is red") });
  expect([has("ran"), has("later"), requests.length]).toEqual([true, false, 1]);
  expect((await session.send("again")).stop.reason).toBe("answered");
});

test("cancelling a turn ends its hook, and the call does not run", async () => {
  const { session, script, has } = await withHooks({ PreToolUse: [on("touch began; sleep 60")] });
  script(touch);
  const sent = session.send("go");
  await expect.poll(() => has("began"), { timeout: 20_000 }).toBe(true);
  await session.abort();
  expect([(await sent).stop.reason, has("ran")]).toEqual(["cancelled", false]);
});
