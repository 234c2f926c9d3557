import { expect, test } from "vitest";
import { call, stage, UNGUARDED } from "../../support/command.ts";
import { KEYS, terminal } from "./terminal.ts";

test("the model asks, its plan is edited in $EDITOR and accepted, and a key turns plan mode on again", async () => {
  const world = await stage();
  world.env.EDITOR = "perl -pi -e s/Red/Green/";
  world.script(call("ask", { question: "Which colour?", choices: ["Red", "Blue"] }), {
    text: "# Plan\n1. Paint it Red",
  });
  const ui = terminal(world, [...UNGUARDED, "--plan", "paint it"]);
  await ui.sees("→ Red");
  ui.type("\r");
  await ui.sees(/│ The user chose: Red.*\? Carry out this plan\?/s);
  ui.type("\x1b[B\r");
  await ui.sees("as you edited it?");
  await ui.enter("", "Done.");
  expect(world.last().text).toMatch(/The user chose: Red.*accepted this plan.*Paint it Green/s);
  expect(ui.screen()).toContain("approval: never");
  ui.type(KEYS.ctrl("p"));
  await ui.sees("· plan mode");
});
