import { expect, test } from "vitest";
import { CLI, stage } from "../../support/command.ts";
import { KEYS, terminal, trickle } from "./terminal.ts";

const widest = (text: string) => Math.max(...text.split("\n").map((line) => line.length));

test("100 streamed lines and six resizes leave each line in the scrollback once", async () => {
  const world = await stage();
  const reply = trickle();
  world.script(reply.script);
  const ui = terminal(world, [], { cols: 120, rows: 24 });
  await ui.ready();
  ui.type("go\r");
  const widths = [40, 120, 60, 90, 40, 120];
  for (let line = 0; line < 100; line++) {
    await reply.write(`<${line}> ${"word ".repeat(line % 22)}end${line}.`);
    const width = line % 15 === 14 && widths.shift();
    if (width) {
      await ui.sees(`end${line}.`);
      await ui.resize(width);
    }
    await reply.write("\n");
  }
  await reply.end();
  await ui.sees("end99.");
  await ui.idle();

  for (let line = 0; line < 100; line++)
    expect([line, ui.count(`<${line}>`), ui.count(`end${line}.`)]).toEqual([line, 1, 1]);
  expect([ui.count("› go"), ui.count("approval: risky"), ui.count("Working")]).toEqual([1, 1, 0]);
  for (const clear of ["\x1b[2J", "\x1b[3J", "\x1b[?1049h"]) expect(ui.raw()).not.toContain(clear);
});

test("from 120 columns to 40, a long draft and the footer are laid out again, and nothing is lost or left over", async () => {
  const world = await stage();
  world.script({ text: "这是最后一行。" });
  const ui = terminal(world, [], { cols: 120, rows: 24 });
  await ui.ready();
  await ui.enter("你好", "这是最后一行。");
  ui.type(`draft ${"word ".repeat(18)}caret`);
  await ui.sees("caret");
  await ui.resize(40);

  expect([ui.count("这是最后一行。"), ui.count("draft"), ui.count("caret"), ui.count("approval")]).toEqual([
    1, 1, 1, 1,
  ]);
  const live = ui.screen().slice(ui.screen().indexOf("这是最后一行。"));
  expect(live).toMatch(/^这是最后一行。\n\n\n› draft/);
  expect(widest(live)).toBeLessThanOrEqual(40);
  expect(live).toMatch(/\d% · cache \d+% · \$.*\n {2}model · approval: risky$/);
});

test("a line taller than the screen is printed once, when it is whole", async () => {
  const world = await stage();
  const reply = trickle();
  world.script(reply.script);
  const ui = terminal(world, [], { cols: 40, rows: 12 });
  await ui.ready();
  ui.type("go\r");
  for (const part of ["alpha", "beta", "gamma"]) {
    await reply.write(`${"words ".repeat(80)}${part} `);
    await ui.sees(part);
  }
  await reply.end();
  await ui.idle();
  expect([ui.count("alpha"), ui.count("beta"), ui.count("words")]).toEqual([1, 1, 240]);
});

const CRASH = "data:text/javascript,process.on(`SIGUSR2`, () => { throw new Error(`boom`) })";

test.each([
  ["Ctrl+C twice", "\x03\x03", 0],
  ["/quit", "/quit\r", 0],
  ["SIGTERM", "SIGTERM", 143],
  ["a crash", "SIGUSR2", 1],
])("the terminal is restored after %s", async (_, how, status) => {
  const world = await stage();
  const script = `stty -g; sh -c 'echo "pid $$"; exec "$@"' sh "$@"; echo "status $?"; stty -g; echo over; read wait`;
  const ui = terminal(world, [], {
    cols: 200,
    program: ["sh", "-c", script, "sh", process.execPath, "--import", CRASH, CLI],
  });
  await ui.ready();
  ui.type(KEYS.ctrl("o"));
  await ui.sees("esc returns");
  if (how.startsWith("SIG")) process.kill(Number(/pid (\d+)/.exec(ui.raw())?.[1]), how);
  else ui.type(`q${how}`);
  await ui.sees(/^over$/m);

  const lines = ui.text().split("\n");
  expect(lines.slice(-3)).toEqual([`status ${status}`, lines[0], "over"]);
  expect(ui.text()).not.toContain("approval");
  expect(ui.term.buffer.active.type).toBe("normal");
  expect(ui.term.modes).toMatchObject({ bracketedPasteMode: false, wraparoundMode: true });
  expect(ui.raw().lastIndexOf("\x1b[?25h")).toBeGreaterThan(ui.raw().lastIndexOf("\x1b[?25l"));
});

test("a mistake in the flags is all that is left on the screen", async () => {
  const ui = terminal(await stage(), ["--thinking", "hihg"]);
  expect(await ui.exited).toBe(2);
  expect(ui.text()).toMatch(/^weft: --thinking must be [^\n]*$/);
});
