import { join } from "node:path";
import { expect, test } from "vitest";
import { call, stage, UNGUARDED } from "../../support/command.ts";
import { put } from "../../support/scratch.ts";
import { KEYS, terminal } from "./terminal.ts";

test("the tree is searched, reaches a point before a compaction, and repeats nothing", async () => {
  const world = await stage();
  world.script({ text: "About apples." }, { text: `About pears. ${"pear ".repeat(800)}` }, { text: "About plums." });
  const ui = terminal(world);
  await ui.ready();
  await ui.enter("first question", "About apples.");
  await ui.enter("second question", "About pears.");
  await ui.enter("third question", "About plums.");
  await ui.enter("/compact", "Made a checkpoint");
  ui.type(KEYS.escape + KEYS.escape);
  await ui.sees("? Go to");
  ui.type("second quest\r");
  await ui.sees("→ Just go there");
  await ui.enter("", 'As above, up to the turn "first question".');
  expect(ui.count("About apples.")).toBe(1);
  await ui.enter(" again", "Done.");
  expect(world.last().text).toMatch(/About apples.\n.*second question again/s);
  expect(world.last().text).not.toContain("pears");
});

test("/diff shows the changes, and /undo puts the file back, and the prompt in the editor, where /redo replaces it", async () => {
  const world = await stage({ "a.txt": "old\n" });
  world.script(
    call("write", { path: "b.txt", content: "made\n" }),
    call("edit", { path: "a.txt", edits: [{ oldText: "old", newText: "new" }] }),
  );
  const ui = terminal(world, UNGUARDED);
  await ui.ready();
  await ui.enter("change it", "Done.");
  expect(ui.text()).toContain("● write b.txt  +1\n  1 + made");
  await ui.enter("/diff", "● b.txt  new +1");
  expect(ui.text()).toContain("● a.txt  +1 -1\n  1 - old\n  1 + new");
  ui.type("/undo\r");
  await ui.sees("→ Files and conversation");
  expect(ui.screen()).toMatch(/Put back: a.txt\s+Remove: b.txt/);
  await ui.enter("", "moved in the tree");
  expect(world.read("a.txt")).toBe("old\n");
  expect(ui.screen()).toMatch(/› change it\n\n.*\d%/);

  await ui.enter("/redo", /› \/redo\n.*a\.txt/s);
  expect(world.read("a.txt")).toBe("new\n");
});

test("-r picks a session and draws it, and leaving says how to come back", async () => {
  const world = await stage({ "a.txt": "one\ntwo\n" });
  world.script(call("read", { path: "a.txt" }), { text: "Apples **read**." }, { text: "Pears." });
  await world.weft(["-p", "about apples"]);
  await world.weft(["-p", "about pears"]);
  const ui = terminal(world, ["-r"]);
  await ui.sees("? Resume");
  await ui.enter("apples", "Apples read.");
  expect(ui.text()).toContain("› about apples\n\n● read a.txt  2 lines");
  ui.type(KEYS.ctrl("x"));
  await ui.sees("Copied.");
  expect(ui.raw()).toContain(`\x1b]52;c;${btoa("Apples **read**.")}\x07`);
  await ui.enter("/new", "new session");
  await ui.enter("fresh start", "Done.");
  expect(world.last().text).not.toContain("apples");
  ui.type("/quit\r");
  expect(await ui.exited).toBe(0);
  expect(ui.text()).toMatch(/To go on: weft --session \S+$/);
});

test("of 5,000 entries only the end is drawn, and a key redraws one line", async () => {
  const world = await stage();
  const timestamp = "2026-01-01T00:00:00.000Z";
  const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, total: 0 };
  const reply = {
    api: "openai-completions",
    provider: "test",
    model: "model",
    stopReason: "stop",
    usage: { ...cost, totalTokens: 0, cost },
  };
  const entries = Array.from({ length: 5000 }, (_, n) => ({
    type: "message",
    id: `e${n}`,
    parentId: n === 0 ? null : `e${n - 1}`,
    timestamp,
    message: {
      content: [{ type: "text", text: `message ${n}.` }],
      timestamp: 0,
      ...(n % 2 ? { role: "assistant", ...reply } : { role: "user" }),
    },
  }));
  const file = join(world.home, "long.jsonl");
  const header = { type: "session", version: 3, id: "long", timestamp, cwd: world.workspace };
  put(file, [header, ...entries].map((entry) => `${JSON.stringify(entry)}\n`).join(""));
  const ui = terminal(world, ["--session", file]);
  await ui.sees("message 4999.");
  await ui.idle();
  expect(ui.text()).toContain("Only the end of this long session is shown");
  expect(ui.text()).not.toContain("message 4000.");

  const before = ui.raw().length;
  ui.type("z");
  await ui.sees("› z");
  expect(ui.raw().slice(before).split("\x1b[2K")).toHaveLength(2);
});

test("a rebuild in the middle of a turn gets a line, with its sizes", async () => {
  const files = Object.fromEntries(
    [0, 1, 2, 3, 4, 5].map((n) => [`${n}.txt`, `file ${n} has these words\n`.repeat(400)]),
  );
  const world = await stage(files, { window: 12_000 });
  world.script(...Object.keys(files).map((path) => call("read", { path })));
  const ui = terminal(world);
  await ui.ready();
  await ui.enter("read them", "Done.");
  expect(ui.text()).toMatch(/◆ (Folded|Made a checkpoint).*: [\d,]+ → [\d,]+ tokens/);
});
