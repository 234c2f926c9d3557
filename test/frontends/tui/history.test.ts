import { expect, test } from "vitest";
import { actionOf, bindKeys } from "../../../src/frontends/tui/input/keys.ts";
import { stage } from "../../support/command.ts";
import { KEYS, terminal } from "./terminal.ts";

test("Up and Ctrl+R reach the prompts of earlier sessions, but none of a session that saves nothing", async () => {
  const world = await stage();
  for (const [flags, lines] of [
    [[], ["ripe pears", "plums", "green pears"]],
    [["--no-session"], ["secret pears"]],
  ]) {
    const earlier = terminal(world, flags);
    await earlier.ready();
    world.script(...lines.map((line) => ({ text: `Saw ${line}` })));
    for (const line of lines) await earlier.enter(line, `Saw ${line}`);
  }
  const ui = terminal(world);
  await ui.ready();
  ui.type(KEYS.up);
  await ui.sees("› green pears");
  ui.type(`${KEYS.ctrl("r")}pears${KEYS.ctrl("r")}`);
  await ui.sees(/green pears\n→ ripe pears/);
  ui.type(KEYS.enter);
  await ui.sees("› ripe pears");
  await ui.enter(" again", "Done.");
  expect(world.last().text).toContain("ripe pears again");
});

test("a user's own use of Ctrl+R wins", () => {
  bindKeys({ "tui.editor.yank": ["ctrl+r"] });
  expect(actionOf(KEYS.ctrl("r"))).toBeUndefined();
  bindKeys();
  expect(actionOf(KEYS.ctrl("r"))).toBe("app.history.search");
});
