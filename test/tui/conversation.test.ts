import { expect, test } from "vitest";
import { call, stage, UNGUARDED } from "../support/command.ts";
import { terminal } from "./terminal.ts";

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
  const ui = terminal(world, UNGUARDED);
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
  expect(ui.screen()).toMatch(/\d+% of 200k · cache \d+% · \$0\.\d+ +model · ask: never · no sandbox$/);
  expect(world.read("sum.js")).toContain("a + b");
  ui.type("\x04");
  expect(await ui.exited).toBe(0);
});
