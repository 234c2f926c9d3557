import { join } from "node:path";
import { expect, test } from "vitest";
import { commandNamed, listCommands } from "../../../src/app/commands/catalogue.ts";
import { startAgent } from "../../support/agent.ts";
import { put } from "../../support/scratch.ts";

const builtIn = (name: string) => ({ name, description: "Built in", run: () => ({}) });

test("a user's template, skill or extension command wins over a built-in one whose name is not reserved", async () => {
  const { home, open } = await startAgent({
    ".weft/commands/Plant.md": "A template",
    ".weft/commands/garden/weed.md": "A template in a folder",
    ".weft/skills/prune/SKILL.md": "---\ndescription: A skill\n---\nCut.",
    ".weft/commands/undo.md": "Not reached",
  });
  const commands = '[{ name: "water", description: "An extension", run() {} }]';
  put(join(home, ".weft/extensions/kit.mjs"), `export default { apiVersion: 1, commands: ${commands} }`);
  const { runtime } = await open();
  const added = ["plant", "weed", "prune", "water", "pick"].map(builtIn);
  const reached = await Promise.all([...added, builtIn("undo")].map(({ name }) => commandNamed(runtime, name, added)));
  expect(reached.map(({ description }) => description)).toEqual([
    "A template",
    "A template in a folder",
    "A skill",
    "An extension",
    "Built in",
    expect.stringMatching(/^Take back/),
  ]);
  const listed = (await listCommands(runtime, added)).filter(({ description }) => description === "Built in");
  expect(listed.map(({ name }) => name)).toEqual(["pick"]);
});
