import { join } from "node:path";
import { expect, test } from "vitest";
import { call, stage, UNGUARDED } from "../../support/command.ts";
import { put } from "../../support/scratch.ts";
import { KEYS, terminal } from "./terminal.ts";

test("Ctrl+B moves a running command to the background, and is otherwise the editor's", async () => {
  const world = await stage();
  world.script(call("bash", { command: "until [ -e go ]; do sleep 0.02; done; echo broke-$((6*7)); exit 1" }));
  const weft = terminal(world, [...UNGUARDED, "build"]);
  await weft.sees("ctrl+b backgrounds");
  weft.type(KEYS.ctrl("b"));
  await weft.sees(/moved it to the background.*Done\..*1 in background/s);
  await weft.idle();
  put(join(world.workspace, "go"), "");
  await weft.sees(/p1 exited with code 1.*\n +│ broke-42/s);
  expect(weft.screen()).not.toContain("1 in background");
  weft.type(`ac${KEYS.ctrl("b")}b`);
  await weft.sees("abc");
  expect(weft.raw()).not.toContain("has stopped short");
});

test("the title and notifications say when weft works, needs the user and has finished", async () => {
  const world = await stage();
  put(join(world.home, ".weft/settings.json"), '{"notifyAfterSeconds": 0}');
  world.script(call("write", { path: "a.txt", content: "a" }));
  const weft = terminal(world, ["--approval", "always"]);
  const titles: string[] = [];
  weft.term.onTitleChange((title) => titles.push(title));
  await weft.ready();
  await weft.enter("/name orchard", "is named");
  weft.type("write it\r");
  await weft.until(() => weft.raw().includes("\x1b]9;weft · orchard needs you\x07\x07"));
  expect(titles.at(-1)).toBe("Needs you · weft · orchard");
  weft.type("y");
  await weft.until(() => weft.raw().includes("orchard has finished\x07") && titles.at(-1) === "weft · orchard");
  expect(titles).toContain("Working · weft · orchard");

  put(join(world.home, ".weft/settings.json"), '{"notifyAfterSeconds":0,"notifications":false,"terminalTitle":false}');
  weft.type("/reload\r");
  await weft.until(() => weft.raw().includes("\x1b[23;0t"));
  await weft.idle();
  const before = weft.raw().length;
  world.script({ text: "Quietly." });
  await weft.enter("again", "Quietly.");
  expect(weft.raw().slice(before)).not.toContain("\x07");
});
