import { join } from "node:path";
import { expect, test } from "vitest";
import { call, stage, UNGUARDED } from "../../support/command.ts";
import { put } from "../../support/scratch.ts";
import { KEYS, terminal, trickle } from "./terminal.ts";

test("a task shows its reads folded, its edit as a diff, its command's output and its answer", async () => {
  const world = await stage({
    "package.json": '{ "name": "shop" }',
    "AGENTS.md": "Use tabs.",
    "sum.js": "// adds\nexport const sum = (a, b) => a - b;\n",
  });
  world.script(
    call("read", { path: "AGENTS.md" }),
    call("read", { path: "sum.js" }),
    call("edit", { path: "sum.js", edits: [{ oldText: "a - b", newText: "a + b" }] }),
    call("bash", { command: "seq 101 120" }),
    {
      text: "## Fixed\n\nIt **adds** now:\n\n```js\nconst three = sum(1, 2);\n```\n\n| a | b |\n|---|---|\n| 1 | 2 |\n",
    },
  );
  const ui = terminal(world, UNGUARDED, { cols: 120 });
  await ui.ready();
  expect(ui.text()).toMatch(/project +shop.*\n +loaded +AGENTS\.md/);
  await ui.enter("fix sum", "│ 1 │ 2 │");

  const text = ui.text();
  expect(text).toContain("● read sum.js  2 lines");
  expect(text).not.toContain("Use tabs.");
  expect(text).toContain("2 - export const sum = (a, b) => a - b;\n  2 + export const sum = (a, b) => a + b;");
  expect(text).toMatch(/15 earlier lines.*\n {2}│ 116/);
  expect(text).toContain("  Fixed\n\n  It adds now:\n\n    const three = sum(1, 2);");
  expect(ui.colourOf("const three")).not.toBe("default");
  expect(ui.screen()).toMatch(/\d+% of 200k · cache \d+% · \$0\.\d+ +model · approval: never · no sandbox$/);
  expect(world.read("sum.js")).toContain("a + b");
  ui.type("\x04");
  expect(await ui.exited).toBe(0);
});

test("words on the command line start the first turn, and what is typed before the session opens is kept", async () => {
  const world = await stage();
  world.script({ text: "First answer." }, { text: "Second answer." });
  const ui = terminal(world, ["say", "one"]);
  await ui.sees("›");
  await ui.enter(`say two${KEYS.altEnter}`, "Second answer.");
  expect(ui.text()).toMatch(/› say one\n\n {2}First answer.\n\n› say two\n\n {2}Second answer./);
});

test("Enter steers the turn, Alt+Enter waits for its end, and commands work meanwhile", async () => {
  const world = await stage();
  const reply = trickle();
  world.script(reply.script, { text: "Steered." }, { text: "Followed up." });
  const ui = terminal(world);
  await ui.ready();
  ui.type("begin\r");
  await reply.write("On my way");
  await ui.sees("On my way");
  ui.type(`afterwards${KEYS.altEnter}turn left\r`);
  await ui.sees(/steer +turn left\n +queue +afterwards/);
  ui.type("/session\r");
  await ui.sees("1 prompt");
  await reply.end();
  await ui.sees("Followed up.");

  expect(world.requests[1]?.text).toContain("turn left");
  expect(world.requests[1]?.text).not.toContain("afterwards");
  expect(ui.text()).toMatch(/› turn left\n\n {2}Steered.\n\n› afterwards/);
  expect(ui.count("On my way")).toBe(1);
});

test("Esc stops a command, keeps its output, and returns waiting messages to the editor", async () => {
  const world = await stage();
  world.script(call("bash", { command: "echo started-$((6*7)); sleep 600" }));
  const ui = terminal(world, UNGUARDED);
  await ui.ready();
  ui.type("run it\r");
  await ui.sees(/sleep 600 +\ds\n {2}│ started-42/);
  ui.type(`then this${KEYS.altEnter}`);
  await ui.sees(/queue +then this/);
  ui.type("\x1b");
  await ui.sees("Stopped. What was done is kept.");
  await ui.idle();
  expect(ui.screen()).toContain("› then this");
  expect(world.requests).toHaveLength(1);
  await ui.enter("", "Done.");
  expect(world.last().text).toContain("started-42");
});

test("a shell command that is taken back is not joined with a prompt", async () => {
  const world = await stage();
  world.script(call("bash", { command: "sleep 600" }));
  const ui = terminal(world, [...UNGUARDED, "run it"]);
  await ui.sees(/sleep 600 +\ds/);
  ui.type("!echo tested\rthen never run `touch made`");
  await ui.sees("touch made");
  ui.type(KEYS.escape);
  await ui.sees("Not run, and kept in the history: !echo tested");
  await ui.idle();
  await ui.enter("", "Done.");
  expect(world.last().text).toContain("then never run `touch made`");
  ui.type(KEYS.up + KEYS.up);
  await ui.until(() => ui.screen().includes("› !echo tested"));
});

test("a provider's error is a sentence, and escape codes in a reply or a file never reach the terminal", async () => {
  const attack = "\x1b]0;title\x07\x1b[2J\x1b[?1049h";
  const world = await stage({ "log.txt": `before${attack}after\n` });
  world.script(
    call("read", { path: "log.txt" }),
    { text: `safe${attack}text and \`&#27;[2J\` &#x1b;[2J [site](https://example.com/real)` },
    { status: 401, message: "Incorrect API key" },
  );
  const ui = terminal(world);
  await ui.ready();
  await ui.enter("look", "safetext");
  expect(ui.text()).toContain("site (https://example.com/real)");
  ui.type(KEYS.ctrl("o"));
  await ui.sees("beforeafter");
  ui.type("q");
  await ui.enter("again", /✗ .*Incorrect API key/s);
  expect(ui.text()).not.toContain('{"');
  expect(ui.raw()).not.toContain("\x1b]0;title");
  expect(ui.raw()).not.toContain("\x1b[2J");
});

test("Ctrl+O shows folded output in full, and leaves the scrollback as it was", async () => {
  const world = await stage();
  world.script(call("bash", { command: "seq 1001 1100" }));
  const ui = terminal(world, UNGUARDED);
  await ui.ready();
  await ui.enter("count", "Done.");
  const before = ui.text();
  expect(before).not.toContain("│ 1001");
  ui.type(KEYS.ctrl("o"));
  await ui.sees("│ 1080");
  ui.type("g");
  await ui.sees("│ 1001");
  ui.type(KEYS.ctrl("o"));
  await ui.idle();
  expect(ui.text()).toBe(before);
});

test("hideThinkingBlock hides thinking until Ctrl+T shows it", async () => {
  const world = await stage();
  put(join(world.home, ".weft/settings.json"), '{ "hideThinkingBlock": true }');
  world.script({ thinking: "first musing", text: "One." }, { thinking: "second musing", text: "Two." });
  const ui = terminal(world);
  await ui.ready();
  await ui.enter("go", "One.");
  expect(ui.text()).not.toContain("musing");
  ui.type(KEYS.ctrl("t"));
  await ui.sees("first musing");
  await ui.enter(`${KEYS.ctrl("t")}more`, "Two.");
  expect(ui.text()).not.toContain("second musing");
});

test("the notes show as a checklist when they change", async () => {
  const world = await stage();
  world.script(call("note", { text: "- [x] find it\n- [ ] fix it" }));
  const ui = terminal(world);
  await ui.ready();
  await ui.enter("plan", "Done.");
  expect(ui.text()).toContain("● notes\n  ✓ find it\n  ○ fix it");
});

test("! shows a command's output to the model, and !! keeps it back", async () => {
  const world = await stage();
  const ui = terminal(world);
  await ui.ready();
  await ui.enter("!echo told-$((1+1))", "│ told-2");
  await ui.enter("!!echo secret-$((1+2)); exit 3", /✗ !! echo.*\n {2}│ secret-3\n.*Exit code 3/);
  await ui.enter("well?", "Done.");
  expect(world.last().text).toContain("told-2");
  expect(world.last().text).not.toContain("secret-");
});
