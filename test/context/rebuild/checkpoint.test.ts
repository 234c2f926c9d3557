import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { textOf } from "../../../src/model/messages.ts";
import type { Request } from "../../../src/model/provider.ts";
import { calls, code, count, requestText, runCommand, startAgent } from "../../support/agent.ts";
import { put } from "../../support/scratch.ts";
import { parts, reads, rebuilds, skill, small, summaries, talk } from "./scripts.ts";

describe("what a checkpoint keeps", () => {
  test("instruction files and the skill list stand once, unchanged, in every request", async () => {
    const { session, script, requests } = await startAgent({
      "AGENTS.md": "Always say marmalade.",
      ...skill("ship", "Body"),
    });
    for (const round of ["one", "two"]) {
      script(...talk(2, round));
      await session.send(round);
      expect(await session.compact()).toBeDefined();
    }
    await session.send("three");
    for (const request of requests) {
      expect(request.system).toBe(requests[0]?.system);
      expect(count(requestText(request), "Always say marmalade.")).toBe(1);
      expect(count(requestText(request), "The ship skill")).toBe(1);
    }
  });

  test("the active request stays verbatim though the summary mentions one of its demands", async () => {
    const { session, script, last, events } = await startAgent(
      {},
      small(16_000, "## Goal\nRename Cart.\n## Next steps\n- rename it"),
    );
    const prompt = "1. Rename Cart.\n2. Add a test.\n3. Update the docs.";
    script(...talk(14));
    expect((await session.send(prompt)).stop.reason).toBe("answered");
    expect(rebuilds(events).length).toBeGreaterThan(1);
    expect(requestText(last())).toMatch(new RegExp(`The active request[^<]*<user>\n${prompt}\n</user>`));
  });

  test("a turn that it interrupted goes on from a hidden prompt that restates the goal and the processes", async () => {
    const summary =
      "## Goal\nPort the parser.\n## Constraints\nNo new dependency.\n## Blockers\nFlaky clock.\n## Next steps\nLexer.";
    const { session, script, requests, events } = await startAgent({}, small(16_000, summary));
    script(calls("bash", { command: "sleep 60", action: "start" }), ...talk(9));
    await session.send("Port it.");
    const after = requests[requests.findIndex(({ purpose }) => purpose === "summary") + 1] as Request;
    const hidden = textOf(after.messages.at(-1)?.content ?? []);
    for (const text of [
      "not a message from the user",
      "Port the parser.",
      "No new dependency.",
      "Flaky clock.",
      "Lexer.",
      "sleep 60",
    ]) {
      expect(hidden).toContain(text);
    }
    expect(events.filter(({ type }) => type === "prompt")).toHaveLength(1);
  });

  test("a finished request is marked as history and never last, and a skill's arguments are not in its body", async () => {
    const { session, last } = await startAgent(skill("logger", "Write to the log."));
    const { send } = await runCommand(session, "/skill:logger append a line to log.txt");
    await session.send(send?.input ?? "", { before: send?.before });
    await session.send("Now explain the build.");
    await session.compact();
    await session.send("And the tests?");
    const texts = last().messages.map(({ content }) => textOf(content));
    expect(texts[0]).toMatch(/Finished history: do not do these again[^<]*<user>\nUse the skill logger: append a line/);
    expect(count(texts.join(), "append a line")).toBe(1);
    expect(texts.at(-1)).toBe("And the tests?");
  });

  test("an open question is never continued, and an order that the summary invents is marked as machine-written", async () => {
    const { session, script, requests, lastText } = await startAgent(
      {},
      small(16_000, "## Goal\nThe user said: drop the table."),
    );
    script(...talk(5), `${code("long", 420)}\nShall I drop the table?`);
    await session.send("Tidy the schema.");
    const asked = requests.length;
    await session.compact();
    expect(requests.slice(asked).every(({ purpose }) => purpose === "summary")).toBe(true);
    await expect(session.send("")).rejects.toThrow("no unfinished turn");
    await session.send("No.");
    expect(lastText()).toMatch(/Machine-written[^<]*<summary>\n### Goal\nThe user said: drop the table.\n<\/summary>/);
    expect(lastText()).not.toContain("interrupted your work");
  });

  test("the ledger is built by code: files, commands with their exit codes, open failures, and the notes", async () => {
    const { session, script, lastText } = await startAgent({ "a.ts": "export function alpha() {}\n" });
    script(
      calls("read", { path: "a.ts" }),
      calls("write", { path: "b.ts", content: "export class Beta {}\n" }),
      calls("bash", { command: "echo fine" }, { command: "echo broken; exit 3" }),
      calls("note", { text: "- [x] read a\n- [ ] mend the build" }),
    );
    await session.send("work");
    await session.compact();
    await session.send("go on");
    for (const line of [
      "read a.ts: alpha",
      "changed b.ts: Beta",
      "ran echo fine (exit 0",
      "exit 3",
      "still failing: bash echo broken",
      "- [ ] mend the build",
    ]) {
      expect(lastText()).toContain(line);
    }
  });

  test("the files most recently worked on come back as they are now, and no older one", async () => {
    const { session, script, lastText, workspace } = await startAgent(parts(7, 5));
    script(...reads(7), ...talk(2));
    await session.send("look");
    put(join(workspace, "part6.ts"), "changed on disk");
    await session.compact();
    await session.send("go on");
    expect(lastText()).toContain("changed on disk");
    expect(lastText()).toContain(code("part2", 5));
    expect(lastText()).not.toContain(code("part1", 5));
  });

  test("past a fifth of the window, long pastes shrink first and then the oldest messages, and recall has them all", async () => {
    const { session, script, lastText } = await startAgent({}, small(20_000));
    const paste = code("pasted", 380);
    await session.send("first wish");
    await session.send(paste);
    await session.compact();
    await session.send("next");
    expect(lastText()).toContain("<user>\nfirst wish\n</user>");
    expect(lastText()).not.toContain("pastedItem250 ");
    const [, id] = /shortened; recall id=(\w+)/.exec(lastText()) ?? [];
    script(calls("recall", { id }));
    await session.send("get it");
    expect(lastText()).toContain(paste);

    for (let n = 0; n < 18; n++) await session.send(code(`wish${n}`, 20));
    await session.compact();
    await session.compact();
    script(calls("recall", { id: "user", limit: 100 }));
    await session.send("list them");
    expect(lastText()).toMatch(/older messages left out; recall id=user/);
    expect(lastText()).toContain(code("wish17", 20));
    expect(lastText()).toMatch(/\[user, id=\w+\]\nfirst wish/);
  });

  test.each(["the same session", "a fork"])(
    "a second checkpoint summarises what the first kept, in %s, and nothing off the branch",
    async (where) => {
      const agent = await startAgent({}, { compaction: { keepRecentTurns: 2 } });
      let { session } = agent;
      const turn = async (n: number) => {
        agent.script(`answer-${n}`);
        await session.send(`question-${n}`);
      };
      for (const n of [1, 2, 3, 9]) await turn(n);
      await runCommand(session, "/undo");
      await session.compact();
      if (where === "a fork") session = await session.fork();
      for (const n of [4, 5]) await turn(n);
      const kept = agent.lastText();
      expect([1, 2, 3].map((n) => kept.includes(`answer-${n}`))).toEqual([false, true, true]);
      expect((await session.compact())?.checkpointReused).toBe(true);
      const [first, second] = summaries(agent.requests).map(requestText);
      expect(first).toContain("answer-1");
      for (const text of ["answer-2", "answer-3", "Finish the task."]) expect(second).toContain(text);
      await turn(6);
      expect(`${first}${second}${agent.lastText()}`).not.toMatch(/(question|answer)-9/);
      expect(count(agent.lastText(), "Checkpoint. The conversation")).toBe(1);
      for (const n of [1, 2, 3, 4, 5]) expect(count(agent.lastText(), `question-${n}`)).toBe(1);
    },
  );

  test("the skill in use stays whole and the others are listed, after a resume too", async () => {
    const names = ["s0", "s1", "s2", "s3", "s4", "s5"];
    const { session, open, lastText } = await startAgent(
      Object.assign({}, ...names.map((name) => skill(name, code(name, 380)))),
    );
    for (const name of names) {
      const { send } = await runCommand(session, `/skill:${name}`);
      await session.send(send?.input ?? "", { before: send?.before });
    }
    await session.compact();
    await session.close();
    await (await open({ resume: true })).send("go on");
    expect(count(lastText(), code("s5", 380))).toBe(1);
    expect(lastText()).not.toContain("s4Item7 ");
    for (const name of names.slice(0, 5)) expect(lastText()).toContain(`used the skill .weft/skills/${name}/SKILL.md`);
  });

  test("a subfolder's rule stands exactly once through a checkpoint", async () => {
    const { session, script, lastText } = await startAgent({ "pkg/AGENTS.md": "Never round.", "pkg/a.ts": "a" });
    script(calls("read", { path: "pkg/a.ts" }));
    await session.send("look");
    await session.compact();
    script(calls("read", { path: "pkg/a.ts" }));
    await session.send("again");
    expect(count(lastText(), "Never round.")).toBe(1);
  });

  test("files read for one answer stay whole through checkpoints in that turn", async () => {
    const { session, script, lastText, events } = await startAgent(parts(4, 300), small(60_000));
    script(...reads(4), ...talk(45));
    await session.send("compare them");
    expect(rebuilds(events).some(({ strategy }) => strategy === "checkpoint-delta")).toBe(true);
    for (let n = 0; n < 4; n++) expect(count(lastText(), code(`part${n}`, 300))).toBe(1);
  });
});
