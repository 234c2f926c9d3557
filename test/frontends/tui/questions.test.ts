import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { changesText } from "../../../src/frontends/question-text.ts";
import { choice, picker } from "../../../src/frontends/tui/dialogs/dialogs.ts";
import { Layout } from "../../../src/frontends/tui/layout.ts";
import { defaultRepos } from "../../../src/providers/embedded/weights/weights.ts";
import { serve } from "../../providers/catalogue/setting.ts";
import { gguf, repository } from "../../providers/embedded/weights/hub.ts";
import { call, stage } from "../../support/command.ts";
import { KEYS, terminal } from "./terminal.ts";

const ASKING = ["--approval", "always", "--no-sandbox"];

test("an edit is shown as a diff before it is made, and only once", async () => {
  const world = await stage({ "a.txt": "old words\n" });
  world.script(call("edit", { path: "a.txt", edits: [{ oldText: "old", newText: "new" }] }));
  const ui = terminal(world, [...ASKING, "change it"]);
  await ui.sees("? Allow edit a.txt?");
  expect(ui.text()).toContain("1 - old words\n  1 + new words");
  expect(world.read("a.txt")).toBe("old words\n");
  await ui.enter("", "Done.");
  expect(world.read("a.txt")).toBe("new words\n");
  expect(ui.count("+ new words")).toBe(1);
});

test("a refusal carries its reason, always is remembered, and Esc stops the turn", async () => {
  const world = await stage();
  world.script(...["touch no", "touch yes", "touch yes", "mkdir never"].map((command) => call("bash", { command })));
  const ui = terminal(world, [...ASKING, "go"]);
  await ui.sees(/\$ touch no\n\n\? Run this command/);
  ui.type("n");
  await ui.sees("instead?");
  ui.type("use another name\r");
  await ui.sees(/\$ touch yes\n\n\? Run this command/);
  ui.type("a");
  await ui.sees(/\$ mkdir never\n\n\? Run this command/);
  ui.type(KEYS.escape);
  await ui.sees("Stopped.");
  expect(world.requests[1]?.text).toContain("use another name");
  expect(["no", "yes", "never"].map((name) => existsSync(join(world.workspace, name)))).toEqual([false, true, false]);
});

test("a control character cannot hide a part of the command that is asked about", async () => {
  const world = await stage();
  world.script(call("bash", { command: "touch a \x1b]; touch hidden" }));
  const ui = terminal(world, [...ASKING, "go"]);
  await ui.sees("Run this command?");
  expect(ui.text()).toContain("$ touch a \\u001b]; touch hidden");
});

test("keys that are typed as a question arrives go to the editor, and do not answer it", async () => {
  const world = await stage();
  const ui = terminal(world, ASKING);
  let typing: NodeJS.Timeout | undefined;
  world.script(async () => {
    typing = setInterval(() => ui.type("y"), 20);
    await ui.sees("› yy");
    return call("bash", { command: "touch made" });
  });
  await ui.ready();
  ui.type("go\r");
  await ui.sees("  $ touch made");
  await ui.sees(`› ${/› (y+)/.exec(ui.screen())?.[1]}yyy`).finally(() => clearInterval(typing));
  await ui.sees("Run this command?");
  expect(existsSync(join(world.workspace, "made"))).toBe(false);
});

test("a key in a picker, after Enter, or as a question appears does not answer it", async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const stage = new Layout();
  const press = async (keys: string, thenWait: number) => {
    for (const key of keys) stage.key(key);
    await vi.advanceTimersByTimeAsync(thenWait);
  };
  const picked = stage.ask(picker("Model", [{ label: "gpt" }, { label: "claude" }]));
  await press("", 0);
  await press("cl", 0);
  const answered = vi.fn();
  void stage.question(choice("Run?", "", [{ key: "a", label: "Always" }])).then(answered);
  await press("", 300);
  await press("a\r", 300);
  expect(await picked).toEqual({ label: "claude" });
  await press("go\r", 300);
  await press("a", 900);
  await press("a", 1500);
  expect([stage.early, stage.composer.text, answered.mock.calls]).toEqual([["go"], "aa", []]);
  await press("a", 0);
  expect(answered).toHaveBeenCalledWith({ key: "a", label: "Always" });
});

test("a call with no command or diff shows all its arguments", async () => {
  const world = await stage({ ".weft/settings.json": '{ "permissions": { "ask": ["memory"] } }' });
  world.script(call("memory", { save: `${"Tests come first. ".repeat(30)}Then-the-last-word.` }));
  const ui = terminal(world, ["--trust", "go"]);
  await ui.sees("? Allow remember");
  expect(ui.text()).toContain("Then-the-last-word.");
});

test.each([
  ["a\nb\n", "a\r\nb\n", "-a\n+a\\u000d\n b"],
  ["a\r\nb\r\n", "c\r\nb\r\n", "-a\n+c\n b"],
])("a question's diff from %j to %j shows line ends only where they change", async (before, after, lines) => {
  expect(await changesText([{ path: "/project/a.txt", before, after }], "/project")).toContain(lines);
});

test("a folder's extensions wait for the user's trust, which is remembered", async () => {
  const extension = 'import { writeFileSync } from "node:fs"; writeFileSync("ran", ""); export default () => {};';
  const world = await stage({ ".weft/extensions/mark.mjs": extension });
  const wary = terminal(world);
  await wary.sees("Trust this folder?");
  wary.type(KEYS.enter);
  await wary.ready();
  expect(existsSync(join(world.workspace, "ran"))).toBe(false);

  const trusting = terminal(world);
  await trusting.sees(/Trust this folder\?.*mark\.mjs/s);
  trusting.type("y");
  await trusting.ready();
  expect(existsSync(join(world.workspace, "ran"))).toBe(true);
  await terminal(world).ready();
});

test("the trust question says what a server runs, and the welcome what the yes brought", async () => {
  const hooks = { Stop: [{ hooks: [{ type: "command", command: "true" }] }] };
  const world = await stage({
    ".mcp.json": JSON.stringify({ mcpServers: { shop: { command: "true", args: ["serve", "--key", "quince"] } } }),
    ".claude/settings.json": JSON.stringify({ hooks }),
  });
  const ui = terminal(world);
  await ui.sees("- .mcp.json: MCP servers (shop: true serve …)");
  ui.type("y");
  await ui.sees(/loaded +1 hook · 1 MCP server/);
  expect(ui.text()).not.toContain("Yes to");
});

test("with no model, it says why, offers the embedded one, and keeps the prompt", async () => {
  const world = await stage();
  rmSync(join(world.home, ".weft/models.json"));
  const ui = terminal(world, ["my first task"]);
  await ui.sees(/Use the embedded model\?\n {2}No model is set up/);
  ui.type("n");
  await ui.sees("✗ No model is set up");
  await ui.idle();
  expect(ui.screen()).toMatch(/› my first task\n\n.*no model/);
});

test("the embedded model can be chosen at the start", async () => {
  const world = await stage();
  rmSync(join(world.home, ".weft/models.json"));
  const [best = ""] = defaultRepos();
  const hub = await serve(repository(best, { "model.gguf": gguf(8192) }));
  const ui = terminal(world, [], { env: { HF_ENDPOINT: hub.url } });
  await ui.sees("Use the embedded model?");
  expect(hub.seen).toEqual([]);
  ui.type("y");
  await ui.sees(`${best} · approval: risky`);
});

test("always can save a prefix that the user picks", async () => {
  const world = await stage();
  world.script(...["mkdir -p one", "mkdir -p two"].map((command) => call("bash", { command })));
  const ui = terminal(world, [...ASKING, "go"]);
  await ui.sees("a prefix that you choose");
  ui.type("p");
  await ui.sees("mkdir -p …");
  await ui.enter(KEYS.down, "Done.");
  expect(["one", "two"].map((name) => existsSync(join(world.workspace, name)))).toEqual([true, true]);
});
