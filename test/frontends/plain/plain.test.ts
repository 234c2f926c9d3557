import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call, stage } from "../../support/command.ts";
import { terminal } from "../tui/terminal.ts";

test("with no terminal, each line is a prompt or a command, and the output is plain", async () => {
  const world = await stage({ "a.txt": "attached words" });
  world.script({ text: "One." }, { text: "Two." });
  const input = "\ufefffirst @a.txt\r\n\r\n!echo shell-$((1+1))\n/contxt\nsecond\n/session\n/quit\nnever sent\n";
  const { code, stdout, stderr } = await world.weft([], { input });
  expect(stdout).toMatch(/^One\.\nshell-2\nTwo\.\n.*2 prompts/s);
  expect(stderr).toContain("Did you mean /context?");
  expect(stdout + stderr).not.toContain("\x1b");
  expect(world.last().text).toContain("attached words");
  expect([code, world.requests.length]).toEqual([2, 2]);
});

test("a shell command that fails sets the exit status", async () => {
  const world = await stage();
  expect((await world.weft([], { input: "!true\n" })).code).toBe(0);
  expect((await world.weft([], { input: "!exit 3\n!true\n" })).code).toBe(1);
});

test("the next line answers a question, and one that is no answer refuses and is kept as a prompt", async () => {
  const world = await stage();
  const touch = (name: string) => call("bash", { command: `touch ${name}` });
  world.script(touch("a"), touch("b"), touch("c"), { text: "Over." }, touch("d"));
  const input = "go\ny\nno: it is taken\nyes we have more to do\n";
  const { code, stderr } = await world.weft(["--approval", "always", "--no-sandbox"], { input });
  expect(stderr).toContain("touch a\nRun this command?");
  expect(["a", "b", "c", "d"].filter((name) => existsSync(join(world.workspace, name)))).toEqual(["a"]);
  expect(world.last().text).toMatch(/it is taken.*yes we have more to do/s);
  expect(code).toBe(0);
});

test("a: saves a command's first words, and other words after it agree to nothing", async () => {
  const world = await stage();
  const run = (command: string) => call("bash", { command });
  world.script(run("mkdir -p a"), run("mkdir -p b"), run("touch c"));
  const input = "go\na: mkdir -p\na: mkdir\n";
  const { stderr } = await world.weft(["--approval", "always", "--no-sandbox"], { input });
  expect(stderr.match(/^.*(?=\nRun this command)/gm)).toEqual(["mkdir -p a", "touch c"]);
  expect(["a", "b", "c"].filter((name) => existsSync(join(world.workspace, name)))).toEqual(["a", "b"]);
});

test("text that is piped beside a prompt is data, and none of its lines is run", async () => {
  const world = await stage();
  const { stdout } = await world.weft(["review", "this"], { input: "!touch ran\n/quit\n" });
  expect([stdout, world.requests.length]).toEqual(["Done.\n", 1]);
  expect(world.last().text).toContain("!touch ran");
  expect(existsSync(join(world.workspace, "ran"))).toBe(false);
});

test("a dumb terminal gets plain lines", async () => {
  const ui = terminal(await stage(), [], { env: { TERM: "dumb" } });
  await ui.sees(">");
  ui.type("hello\r");
  await ui.sees("Done.");
  ui.type("\x04");
  expect(await ui.exited).toBe(0);
  expect(ui.raw()).not.toContain("\x1b");
});

test("a flag that is only for one task says so", async () => {
  const { code, stderr } = await (await stage()).weft(["--output", "json", "hello"]);
  expect([code, stderr]).toEqual([2, "weft: --output is for one task. Add -p\n"]);
});
