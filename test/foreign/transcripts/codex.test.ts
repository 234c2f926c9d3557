import { expect, test } from "vitest";
import { codexRollout, jsonLines } from "../../support/transcripts.ts";
import { read } from "./reading.ts";

const ran = (code: number, text: string) =>
  `Chunk ID: 1\nWall time: 0.1 seconds\nProcess exited with code ${code}\nOutput:\n${text}`;

test.each(["before its items", "after its items", "after their outputs"])(
  "a reply is one request when its usage comes %s",
  (order) => {
    const codex = codexRollout();
    codex.prompt("Look.");
    if (order === "before its items") codex.count(130, 0, 7);
    codex.answer("Looking.");
    codex.call("a", "exec_command", { cmd: "ls" });
    if (order !== "after its items") codex.output("a", ran(0, "a.txt"));
    codex.call("b", "exec_command", { cmd: "pwd" });
    if (order === "after its items") {
      codex.count(130, 0, 7);
      codex.output("a", ran(0, "a.txt"));
    }
    codex.output("b", ran(0, "/project"));
    if (order === "after their outputs") codex.count(130, 0, 7);
    if (order === "before its items") codex.count(200, 128, 3);
    codex.answer("Seen.");
    if (order !== "before its items") codex.count(200, 128, 3);
    const { story, replies, header } = read(codex.text());
    expect(story).toEqual([
      "user: Look.",
      "assistant: Looking. [call bash] command: ls [call bash] command: pwd",
      "toolResult: a.txt",
      "toolResult: /project",
      "assistant: Seen.",
    ]);
    expect(replies).toMatchObject([
      { model: "gpt-5.4", stopReason: "toolUse", usage: { input: 130, cacheRead: 0, output: 7 } },
      { stopReason: "stop", usage: { input: 72, cacheRead: 128, output: 3 } },
    ]);
    expect(header).toMatchObject({ agent: "codex", id: "0c0dec00", cwd: "/project" });
  },
);

test("usage that is written in two forms counts once, and a request that left no reply counts too", () => {
  const codex = codexRollout();
  const record = (id: string, input: number) =>
    codex.line("token_usage_record", {
      response_id: id,
      usage: { input_tokens: input, cached_input_tokens: 100, output_tokens: 5 },
    });
  codex.prompt("One.");
  codex.answer("1");
  codex.count(130);
  record("r1", 130);
  codex.prompt("Two.");
  codex.answer("2");
  record("r2", 140);
  codex.count(140);
  record("summary", 150);
  expect(read(codex.text()).totals).toEqual({ requests: 3, input: 120, cacheRead: 300, cacheWrite: 0, output: 15 });
});

test("calls become calls of weft's tools, with their exit statuses and the files that they changed", () => {
  const codex = codexRollout();
  const patch = "*** Begin Patch\n*** Add File: src/a.ts\n+a\n*** Delete File: /old.ts\n*** End Patch";
  codex.prompt("Work.");
  codex.call("1", "exec_command", { cmd: "make", workdir: "/project/it's" });
  codex.output("1", ran(2, "no rule\n"));
  codex.call("2", "shell", { command: ["bash", "-lc", "ls | wc"], workdir: "/project" });
  codex.output("2", JSON.stringify({ output: "3", metadata: { exit_code: 0 } }));
  codex.item({ type: "local_shell_call", call_id: "3", action: { command: ["echo", "a b"] } });
  codex.call("4", "write_stdin", { session_id: 7, chars: "" });
  codex.item({ type: "custom_tool_call", call_id: "5", name: "apply_patch", input: patch });
  codex.item({ type: "custom_tool_call_output", call_id: "5", output: [{ type: "input_text", text: "Success." }] });
  codex.call("6", "update_plan", { plan: [{ step: "Test", status: "completed" }] });
  codex.item({ type: "custom_tool_call", call_id: "7", name: "exec", input: "await tools.ls()" });
  codex.item({ type: "function_call", call_id: "8", name: "find", arguments: '{"cut' });
  const { calls, results } = read(codex.text());
  expect(calls).toEqual([
    ["bash", { command: "cd '/project/it'\\''s' && make" }],
    ["bash", { command: "ls | wc" }],
    ["bash", { command: "'echo' 'a b'" }],
    ["bash", { action: "logs", id: "7" }],
    ["apply_patch", { patch }],
    ["note", { text: "- [x] Test" }],
    ["exec", { input: "await tools.ls()" }],
    ["find", { input: '{"cut' }],
  ]);
  const files = [
    { path: "/project/src/a.ts", action: "changed" },
    { path: "/old.ts", action: "deleted" },
  ];
  expect(results).toMatchObject([
    { isError: true, details: { exitCode: 2 }, content: [{ text: "no rule\n[Process exited with code 2]" }] },
    { isError: false, details: { exitCode: 0 }, content: [{ text: "3" }] },
    { isError: false, details: { files } },
  ]);
});

test("a compaction leaves the messages that Codex kept, and says that its summary cannot be read", () => {
  const codex = codexRollout();
  codex.prompt("Use tabs.");
  codex.answer("Old.");
  codex.count();
  const kept = codex.lines.map(({ payload }) => payload).filter(({ role }) => role && role !== "assistant");
  codex.line("compacted", { message: "", replacement_history: [...kept, { type: "compaction" }] });
  codex.message("user", "<subagent_notification>Done.</subagent_notification>");
  codex.prompt("Go on.");
  const { context, story } = read(codex.text());
  expect(context).toEqual([
    expect.stringMatching(/^compaction: user: Use tabs\. +\[.*encrypted/),
    "custom_message: <subagent_notification>Done.</subagent_notification>",
    "user: Go on.",
  ]);
  expect(story).toContain("assistant: Old.");
});

test("turns that were rolled back are paid for, and are not in the conversation", () => {
  const codex = codexRollout();
  for (const word of ["a", "b", "c"]) {
    codex.prompt(word);
    codex.answer(word);
    codex.count();
  }
  for (const _ of [1, 2]) codex.event("thread_rolled_back", { num_turns: 1 });
  expect(read(codex.text()).story).toEqual(["user: a", "assistant: a", "discarded:", "discarded:"]);
});

test("a fork keeps its own id, and gives its parent's requests the same ids", () => {
  const parent = codexRollout();
  parent.prompt("One.");
  parent.answer("1");
  parent.count();
  const fork = codexRollout({ id: "f0", meta: { forked_from_id: "0c0dec00" } });
  fork.lines.push(...parent.lines.map((line) => ({ ...line, timestamp: new Date() })));
  const { header, replies } = read(fork.text());
  expect(header?.id).toBe("f0");
  expect(replies.map((reply) => reply.responseId)).toEqual([read(parent.text()).replies[0]?.responseId]);
});

test("a rollout that points at the start of another is read with it, or says that it is missing", () => {
  const numbered = (lines: object[]) => jsonLines(lines.map((line, ordinal) => ({ ...line, ordinal })));
  const base = codexRollout({ id: "ba5e" });
  base.prompt("Shared.");
  const history_base = { thread_id: "ba5e", end_ordinal_exclusive: base.lines.length };
  base.prompt("Only in the base.");
  const fork = codexRollout({ meta: { history_base } });
  fork.prompt("Own.");
  const others = { ".codex/sessions/2026/03/01/rollout-2026-03-01T00-00-00-ba5e.jsonl": numbered(base.lines) };
  expect(read(fork.text(), others).story).toEqual(["user: Shared.", "user: Own."]);
  expect(read(fork.text()).warnings).toEqual([expect.stringContaining("ba5e, which was not found")]);
});

test("the first versions' lines, which have no envelope and no usage, are read too", () => {
  const codex = codexRollout();
  codex.prompt("Look.");
  for (const id of ["a", "b"]) {
    codex.call(id, "shell", { command: ["sh", "-c", id] });
    codex.output(id, id);
  }
  const items = codex.lines.filter(({ type }) => type === "response_item").map(({ payload }) => payload);
  const { header, replies } = read(
    jsonLines([{ id: "01d", timestamp: "2025-08-01T00:00:00Z" }, { record_type: "state" }, ...items]),
  );
  expect([header?.id, header?.cwd, replies.length]).toEqual(["01d", "/project", 2]);
});
