import { join } from "node:path";
import { expect, test } from "vitest";
import { stage } from "../../support/command.ts";
import { put } from "../../support/scratch.ts";
import { KEYS, terminal } from "./terminal.ts";

test("the theme follows the terminal's background, until /theme chooses", async () => {
  const ui = terminal(await stage(), [], { background: "ffff/ffff/ffff" });
  await ui.ready();
  expect(ui.colourOf("Type a task", "bg")).toBe("#eceef2");
  ui.type("/theme\r");
  await ui.sees("→ auto ✓");
  await ui.enter(KEYS.down, "The theme is dark.");
  expect(ui.colourOf("Type a task", "bg")).toBe("#2a2f39");
});

test("NO_COLOR leaves no colour, and code in a sentence keeps its marks", async () => {
  const world = await stage();
  world.script({ text: "Run `make`.\n```js\nlet a = 1;\n```" });
  const ui = terminal(world, ["go"], { env: { NO_COLOR: "1" } });
  await ui.sees("let a = 1;");
  expect(ui.text()).toContain("Run `make`.");
  expect(ui.raw()).not.toMatch(/\[(3[0-8]|4[0-8]|9[0-7])[;m]/);
});

test("/reload takes up a theme and key bindings, and a broken file keeps its old value and names the line", async () => {
  const world = await stage();
  const save = (name: string, text: string | Uint8Array) => put(join(world.home, ".weft", name), text);
  const theme = (colour: string) =>
    `{\r\n"vars": { "ink": "${colour}" }, // mine\r\n"colors": { "accent": "ink", "scrollbarThumb": 4 }\r\n}`;
  save("settings.json", '{ "theme": "mine" }');
  save("themes/Mine.json", Buffer.from(`\ufeff${theme("#ff0000")}`, "utf16le"));
  const ui = terminal(world);
  await ui.ready();
  expect(ui.colourOf("› Type")).toBe("#ff0000");

  save("themes/Mine.json", theme("#00ff00"));
  save("keybindings.json", '{ "app.tools.expand": ["Ctrl+R"], "app.tree.editLabel": "l" }');
  await ui.enter("/reload", "theme mine, key bindings");
  expect(ui.colourOf("› Type")).toBe("#00ff00");

  save("themes/Mine.json", theme("grene"));
  save("keybindings.json", '{\n"app.tools.expand": "control-r" }');
  await ui.enter("/reload", /keybindings\.json:2: "control-r" is no key/);
  expect(ui.text()).toMatch(/Mine\.json:3: "grene" is no colour/);
  expect(ui.colourOf("› Type")).toBe("#00ff00");
  ui.type(KEYS.ctrl("r"));
  await ui.sees("esc returns");
});
