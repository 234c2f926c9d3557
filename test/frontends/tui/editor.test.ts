import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { stage } from "../../support/command.ts";
import { PNG } from "../../support/images.ts";
import { scratch } from "../../support/scratch.ts";
import { KEYS, terminal, trickle } from "./terminal.ts";

const PIXEL = Buffer.from(PNG, "base64");
const numbered = (name: string, count: number) => Array.from({ length: count }, (_, n) => `\t${name} ${n} `).join("\n");

async function opened(files: Record<string, string | Uint8Array> = {}, options: Parameters<typeof terminal>[2] = {}) {
  const world = await stage(files);
  const ui = terminal(world, [], options);
  await ui.ready();
  const lastPrompt = () => {
    const { content } = world.last().body.messages.findLast(({ role }) => role === "user");
    return typeof content === "string" ? content : content[0].text;
  };
  return { world, ui, lastPrompt };
}

test("a short paste is one prompt, even where it looks like key codes", async () => {
  const { world, ui, lastPrompt } = await opened();
  const pasted = "90:62:3F:A5\nstate:3u\nlast:3~";
  ui.paste(pasted);
  await ui.sees("last:3~");
  expect(world.requests).toHaveLength(0);
  await ui.enter("", "Done.");
  expect(lastPrompt()).toBe(pasted);
});

test("a paste of 2,000 lines is folded to a marker and sent unchanged, and again from the history", async () => {
  const { world, ui, lastPrompt } = await opened();
  const pasted = `${numbered("line", 1999)}\n$& [paste #1 +2,000 lines] 你好\n`;
  world.script({ text: "First." }, { text: "Second." });
  ui.paste(pasted);
  await ui.sees("› [paste #1 +2,000 lines]");
  await ui.enter("", "First.");
  expect(lastPrompt()).toBe(pasted);
  expect(ui.text()).not.toContain("line 5");
  await ui.enter(KEYS.up, "Second.");
  expect(lastPrompt()).toBe(pasted);
});

test("a marker is deleted whole, and the other pastes keep their text through the queue", async () => {
  const { world, ui, lastPrompt } = await opened();
  const reply = trickle();
  world.script(reply.script);
  ui.type("begin\r");
  await reply.write("Working on it");
  for (const name of ["first", "second", "third"]) ui.paste(numbered(name, 20));
  ui.type(`${KEYS.ctrl("w")}${KEYS.left}${KEYS.backspace}see:${KEYS.altEnter}`);
  await ui.sees("queue  see:[paste #2 +20 lines]\n");
  ui.type(KEYS.altUp);
  await ui.sees("› see:[paste #2 +20 lines]\n");
  await reply.end();
  await ui.idle();
  await ui.enter("", "Done.");
  expect(lastPrompt()).toBe(`see:${numbered("second", 20)}`);
});

test("wide characters wrap at the edge, and the terminal's own cursor stands at the caret", async () => {
  const { ui, lastPrompt } = await opened({}, { cols: 80 });
  const caret = () => {
    const { baseY, cursorX, cursorY } = ui.term.buffer.active;
    return [ui.term.buffer.active.getLine(baseY + cursorY)?.translateToString(true), cursorX];
  };
  ui.type(`${"a".repeat(79)}汉`);
  await ui.sees("汉");
  expect(caret()).toEqual(["  aaa汉", 7]);
  ui.type(`字${KEYS.left}们`);
  await ui.sees("汉们字");
  expect(caret()).toEqual(["  aaa汉们字", 9]);
  await ui.enter(`👨‍👩‍👧${KEYS.backspace}👩‍💻`, "Done.");
  expect(lastPrompt()).toBe(`${"a".repeat(79)}汉们👩‍💻字`);
});

test("Ctrl+J and a backslash before Enter start new lines", async () => {
  const { ui, lastPrompt } = await opened();
  await ui.enter("one\ntwo\\\rthree", "Done.");
  expect(lastPrompt()).toBe("one\ntwo\nthree");
});

test("@ completes a file from scattered letters, and attaches text and images", async () => {
  const { world, ui } = await opened({
    "src/shopping cart.ts": "const inTheCart = 1;",
    "pixel.png": PIXEL,
    "secret-chart.ts": "",
    ".gitignore": "secret-chart.ts",
  });
  ui.type("explain @scart");
  await ui.sees("→ src/shopping cart.ts");
  expect(ui.text()).not.toContain("secret-chart");
  await ui.enter(`${KEYS.tab}and @pixel.png, not @decorator`, "Done.");
  expect(ui.text()).toContain("+ src/shopping cart.ts\n  + pixel.png");
  expect(world.last().text).toContain("const inTheCart = 1;");
  expect(world.last().text).toContain(PIXEL.toString("base64"));
});

test("a file that cannot be attached is named, and the prompt stays in the editor", async () => {
  const { world, ui } = await opened({ "app.bin": Buffer.alloc(64, Buffer.from([0, 1, 2, 0, 0, 255, 3])) });
  await ui.enter("read @app.bin now", "app.bin is neither text nor an image");
  expect(ui.screen()).toContain("› read @app.bin now");
  expect(world.requests).toHaveLength(0);
});

test("commands complete, and an unknown one gets a suggestion and never reaches the model", async () => {
  const { world, ui } = await opened();
  ui.type("/cont");
  await ui.sees("→ /context");
  await ui.enter("", "kept for the reply");
  await ui.enter("/contxt", "There is no command /contxt. Did you mean /context?");
  await ui.enter("/help", /\/hotkeys.*List the keys/);
  expect(world.requests).toHaveLength(0);
});

test("Ctrl+G lends the prompt to the user's editor", async () => {
  const folder = scratch({ "edit.sh": 'printf " and more\\n" >> "$1"' });
  const { ui, lastPrompt } = await opened({}, { env: { EDITOR: `sh ${join(folder, "edit.sh")}` } });
  ui.type(`some${KEYS.ctrl("g")}`);
  await ui.sees("› some and more");
  await ui.enter("", "Done.");
  expect(lastPrompt()).toBe("some and more");
});

test("Ctrl+C in the user's editor ends only that, and the prompt is kept", async () => {
  // One process prints and waits. A shell could get the signal just before it starts `sleep`, which would then miss it.
  const folder = scratch({ "edit.cjs": 'console.log("editing"); setTimeout(() => {}, 600_000);' });
  const { ui, lastPrompt } = await opened({}, { env: { EDITOR: `"${process.execPath}" ${join(folder, "edit.cjs")}` } });
  ui.type(`some${KEYS.ctrl("g")}`);
  await ui.sees("editing");
  ui.type(KEYS.ctrl("c"));
  await ui.sees(/editing.*› some/s);
  await ui.enter("", "Done.");
  expect(lastPrompt()).toBe("some");
});

test("a draft that is folded to a marker still attaches its files, and a paste does not", async () => {
  const folder = scratch({ "edit.sh": 'printf "see\\t@a.txt" > "$1"' });
  const files = { "a.txt": "first words", "b.txt": "second words" };
  const { world, ui } = await opened(files, { env: { EDITOR: `sh ${join(folder, "edit.sh")}` } });
  ui.type(KEYS.ctrl("g"));
  await ui.sees("[paste #1");
  ui.paste("\t@b.txt");
  await ui.enter("", "Done.");
  expect(["first words", "second words"].map((words) => world.last().text.includes(words))).toEqual([true, false]);
});

test.runIf(process.platform === "linux")("Ctrl+V attaches the image that the clipboard program gives", async () => {
  const folder = scratch({ "wl-paste": '#!/bin/sh\ncat "$(dirname "$0")/held.png"', "held.png": PIXEL });
  chmodSync(join(folder, "wl-paste"), 0o755);
  const { world, ui } = await opened({}, { env: { PATH: `${folder}:${process.env.PATH}` } });
  await ui.enter(`what is${KEYS.ctrl("v")}`, "Done.");
  expect(world.last().text).toContain(PIXEL.toString("base64"));
});

test("mentions may run into a Chinese sentence of any length", async () => {
  const { world, ui } = await opened({ "a.txt": "first words", "b.txt": "second words" });
  await ui.enter(`请看@a.txt和@b.txt${"的内容".repeat(40)}`, "Done.");
  expect(world.last().text).toMatch(/first words.*second words/s);
});

test("prompts that arrive in one read keep their order", async () => {
  const { world, ui } = await opened();
  world.script({ text: "One." }, { text: "Two." });
  await ui.enter("alpha\rbeta", "Two.");
  expect(world.last().text).toMatch(/alpha.*beta/s);
});
