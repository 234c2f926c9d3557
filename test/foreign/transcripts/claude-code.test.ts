import fc from "fast-check";
import { expect, test } from "vitest";
import "../../support/seed.ts";
import { claudeTranscript, toolUse } from "../../support/transcripts.ts";
import { read } from "./reading.ts";

test("a reply that is split over lines is one request, with the usage of its last line and all of its results", () => {
  const claude = claudeTranscript();
  claude.user("Look.");
  claude.block("m1", { type: "thinking", thinking: "", signature: "sealed" }, { output_tokens: 1 });
  const first = claude.block("m1", toolUse("a", "Bash", { command: "ls" }), { output_tokens: 1 });
  claude.line({ type: "progress", data: {} });
  const hour = { output_tokens: 40, cache_creation: { ephemeral_1h_input_tokens: 20 } };
  claude.block("m1", toolUse("b", "Bash", { command: "pwd" }), hour);
  claude.result("b", "/project");
  claude.result("a", "a.txt", { parentUuid: first });
  claude.reply("Seen.");
  const { story, totals, replies, header } = read(claude.text());
  expect(story).toEqual([
    "user: Look.",
    "assistant: [call bash] command: ls [call bash] command: pwd",
    "toolResult: /project",
    "toolResult: a.txt",
    "assistant: Seen.",
  ]);
  expect(totals).toEqual({ requests: 2, input: 20, cacheRead: 200, cacheWrite: 40, output: 45 });
  expect(replies[0]).toMatchObject({ stopReason: "toolUse", usage: { cacheWrite1h: 20 } });
  expect(header).toMatchObject({ agent: "claude-code", id: "c1a0de00", cwd: "/project" });
});

test("calls become calls of weft's tools, and a read loses its line numbers", () => {
  const claude = claudeTranscript();
  claude.user("Work.");
  const numbered = "     1→one\n     2→\n     3→  3\tthree\n\n<system-reminder>\nMind it.\n</system-reminder>\n";
  claude.call("Read", { file_path: "/a", limit: 3 }, numbered);
  claude.call("Read", { file_path: "/b" }, [{ type: "text", text: "9\tnine\n10\tten" }]);
  claude.call("Edit", { file_path: "/a", old_string: "one", new_string: "1" }, "ok");
  claude.call("MultiEdit", { file_path: "/a", edits: [{ old_string: "1", new_string: "" }] }, "ok");
  claude.call("Bash", { command: "serve", timeout: 1500, run_in_background: true, description: "Serve" }, "ok");
  claude.call("Glob", { pattern: "*.ts" }, "a.ts");
  claude.call("Agent", { prompt: "Find it.", subagent_type: "Explore" }, "Found.");
  claude.call("TodoWrite", { todos: [{ content: "Test", status: "completed" }, { content: "Ship" }] }, "ok");
  claude.call("mcp__docs__find", { query: "x" }, [{ type: "document" }]);
  const { calls, results } = read(claude.text());
  expect(calls).toEqual([
    ["read", { path: "/a", limit: 3 }],
    ["read", { path: "/b" }],
    ["edit", { path: "/a", edits: [{ oldText: "one", newText: "1" }] }],
    ["edit", { path: "/a", edits: [{ oldText: "1", newText: "" }] }],
    ["bash", { command: "serve", timeout: 2, action: "start" }],
    ["search", { mode: "files", pattern: "*.ts" }],
    ["delegate", { tasks: ["Find it."] }],
    ["note", { text: "- [x] Test\n- [ ] Ship" }],
    ["mcp__docs__find", { query: "x" }],
  ]);
  expect(results.slice(0, 2).map(({ content }) => content)).toMatchObject([
    [{ text: "one\n\n  3\tthree" }],
    [{ text: "nine\nten" }],
  ]);
  expect(results[7]?.details?.notes).toBe("- [x] Test\n- [ ] Ship");
  expect(results[8]?.content).toMatchObject([{ text: expect.stringContaining('"document"') }]);
});

test("only what the user typed to the model is a prompt", () => {
  const claude = claudeTranscript();
  claude.user("<local-command-caveat>Ignore these.</local-command-caveat>", { isMeta: true });
  claude.user("<command-name>/model</command-name>\n<command-args></command-args>");
  claude.user("<local-command-stdout>Set.</local-command-stdout>");
  claude.user("<command-message>fix</command-message><command-name>/fix</command-name><command-args>7</command-args>");
  claude.user("Fix bug 7.", { isMeta: true });
  claude.reply("On it.");
  claude.line({ type: "attachment", attachment: { type: "queued_command", prompt: "And 8." } });
  claude.line({ type: "attachment", attachment: { type: "skill_listing", content: "- skills" } });
  claude.user([{ type: "text", text: "[Request interrupted by user]" }]);
  claude.line({ type: "assistant", message: { id: "x", model: "<synthetic>", content: "API Error" } });
  claude.lines.push({ type: "of-a-later-version" });
  claude.user("<task-notification>Built.</task-notification>");
  claude.user([
    { type: "text", text: "<ide_opened_file>a.ts</ide_opened_file>" },
    { type: "text", text: "<div> is wrong here." },
    { type: "image", source: { type: "base64", media_type: "image/png", data: "AAAA" } },
  ]);
  const { story, warnings } = read(claude.text());
  expect(story).toEqual([
    "user: /fix 7",
    "custom_message: Fix bug 7.",
    "assistant: On it.",
    "user: And 8.",
    "custom_message: <task-notification>Built.</task-notification>",
    "user: <div> is wrong here. [image]",
    "custom_message: <ide_opened_file>a.ts</ide_opened_file>",
  ]);
  expect(warnings).toEqual([]);
});

test("what a rewind left behind is paid for, and is not in the conversation", () => {
  const claude = claudeTranscript();
  claude.user("One.");
  const kept = claude.reply("1");
  claude.user("Wrong turn.");
  claude.reply("Lost.");
  claude.line({ type: "attachment", attachment: {}, parentUuid: kept });
  claude.user("Two.");
  claude.reply("2");
  const { story, totals } = read(claude.text());
  expect(story).toEqual(["user: One.", "assistant: 1", "discarded:", "user: Two.", "assistant: 2"]);
  expect(totals.requests).toBe(3);
});

test("a missing parent, an error that was written late and lines that were written twice lose nothing", () => {
  const claude = claudeTranscript();
  const prompt = claude.user("One.");
  claude.reply("1");
  claude.line({ type: "system", subtype: "api_error", parentUuid: prompt });
  claude.user("Two.");
  claude.reply("2", {}, { parentUuid: "never-written" });
  claude.lines.push(...claude.lines);
  claude.user("Three.");
  expect(read(claude.text()).story).toEqual([
    "user: One.",
    "assistant: 1",
    "user: Two.",
    "assistant: 2",
    "user: Three.",
  ]);
});

test.each(["under its summary", "from the line before it", "with no logical parent"])(
  "a compaction cuts the context and keeps the history, when the session goes on %s",
  (shape) => {
    const claude = claudeTranscript();
    claude.user("Old.");
    claude.reply("Older.");
    const headUuid = claude.user("Kept.");
    const tail = claude.reply("Kept too.");
    claude.compact("In short.", { preservedSegment: { headUuid, tailUuid: tail } });
    if (shape === "with no logical parent") Object.assign(claude.lines.at(-2) ?? {}, { logicalParentUuid: "gone" });
    claude.user("New.", shape === "from the line before it" ? { parentUuid: tail } : {});
    const { story, context } = read(claude.text());
    expect(context).toEqual(["compaction: In short.", "user: Kept.", "assistant: Kept too.", "user: New."]);
    expect(story.slice(0, 2)).toEqual(["user: Old.", "assistant: Older."]);
  },
);

test("subagents are paid for once, whether they are in the file, beside it or in its folder", () => {
  const child = (id: string) => {
    const claude = claudeTranscript({ id });
    claude.user("Search.", { isSidechain: true });
    claude.reply("Found.", {}, { isSidechain: true });
    return claude;
  };
  const claude = claudeTranscript();
  claude.lines.push(...child("early").lines);
  claude.user("Delegate.");
  claude.block("shared", toolUse("t", "Task", { prompt: "Search." }));
  claude.lines.push(...child("inline").lines);
  claude.result("t", "Found.", { toolUseResult: { agentId: "beside" } });
  const summariser = child("summariser");
  summariser.block("shared", "The parent's reply again.", {}, { isSidechain: true });
  const { story } = read(claude.text(), {
    "agent-beside.jsonl": child("beside").text(),
    "agent-of-another-session.jsonl": child("other").text(),
    "session/subagents/agent-acompact-1.jsonl": summariser.text(),
    "session/subagents/workflows/w1/agent-deep.jsonl": child("deep").text(),
  });
  expect(story).toEqual([
    "subagent:",
    "user: Delegate.",
    "assistant: [call delegate] tasks.0: Search.",
    "toolResult: Found.",
    "subagent:",
    ...Array(3).fill("subagent-file:"),
  ]);
  const alone = read(child("alone").text());
  expect([alone.header?.subagent, alone.story]).toEqual([true, ["user: Search.", "assistant: Found."]]);
});

test("however the lines are linked, each request counts once and the entries form one branch", () => {
  const line = fc.record({
    kind: fc.constantFrom("prompt", "block", "result", "compact", "progress"),
    id: fc.nat(5),
    parent: fc.option(fc.nat(30), { freq: 3 }),
    isSidechain: fc.boolean(),
  });
  fc.assert(
    fc.property(fc.array(line, { maxLength: 30 }), (lines) => {
      const claude = claudeTranscript();
      claude.user("Start.");
      for (const { kind, id, parent, isSidechain } of lines) {
        const more = { isSidechain, parentUuid: parent && `c1a0de00-${parent}` };
        if (kind === "prompt") claude.user("More.", more);
        if (kind === "block") claude.block(`m${id}`, toolUse(`t${id}`, "Bash", { command: "ls" }), {}, more);
        if (kind === "result") claude.result(`t${id}`, "ok", more);
        if (kind === "compact") claude.compact("Short.", { preservedSegment: { headUuid: more.parentUuid } });
        if (kind === "progress") claude.line({ type: "progress", ...more });
      }
      const { totals, entries } = read(claude.text());
      const requests = new Set(lines.filter(({ kind }) => kind === "block").map(({ id }) => id)).size;
      expect(totals).toMatchObject({ requests, cacheRead: 100 * requests });
      expect(entries.map(({ parentId }) => parentId)).toEqual(entries.map((_, at) => entries[at - 1]?.id ?? null));
    }),
  );
});

test("an advisor's call is paid for at its own model, once, and does not swell the reply's context", () => {
  const claude = claudeTranscript();
  const half = { type: "message", input_tokens: 5, cache_read_input_tokens: 50, cache_creation_input_tokens: 10 };
  const advisor = { type: "advisor_message", model: "claude-opus-4-7", input_tokens: 900, output_tokens: 70 };
  const iterations = [{ ...half, output_tokens: 2 }, advisor, { ...half, output_tokens: 3 }];
  claude.user("Decide.");
  for (const text of ["Asking.", "Decided."]) claude.block("m1", text, { iterations });
  const { totals, entries, replies } = read(claude.text());
  expect(totals).toEqual({ requests: 3, input: 910, cacheRead: 100, cacheWrite: 20, output: 75 });
  expect(replies).toMatchObject([{ usage: { cacheRead: 50 } }]);
  expect(entries.at(-2)).toMatchObject({ type: "usage", model: "claude-opus-4-7" });
});

test("counts that were exported as text are still counts", () => {
  const claude = claudeTranscript();
  claude.user("Hello.");
  claude.reply("Hello.", { output_tokens: "40" });
  expect(read(claude.text()).totals.output).toBe(40);
});
