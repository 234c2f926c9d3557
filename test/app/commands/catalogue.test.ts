import { join } from "node:path";
import { expect, test } from "vitest";
import { commandNamed, listCommands } from "../../../src/app/commands/catalogue.ts";
import { runCommand, startAgent } from "../../support/agent.ts";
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

test("Claude Code's /clear, /cost and /rewind lead to ours", async () => {
  const { session } = await startAgent();
  await session.send("hello");
  expect(await runCommand(session, "/cost")).toEqual(await runCommand(session, "/session"));
  expect(await runCommand(session, "/rewind")).toEqual(await runCommand(session, "/tree"));
  expect((await runCommand(session, "/clear")).session.view.items).toEqual([]);
});

test("/init asks for a short AGENTS.md, and gives way to the user's own, as the other new names do", async () => {
  const { session } = await startAgent();
  expect((await runCommand(session, "/init in French")).send.input[0].text).toMatch(/^Draft AGENTS.md.*\nin French$/s);
  const names = ["init", "add-dir", "clear", "cost", "rewind"];
  const own = await startAgent(Object.fromEntries(names.map((name) => [`.weft/commands/${name}.md`, "Mine"])));
  for (const name of names) expect((await commandNamed(own.session.runtime, name, [])).description).toBe("Mine");
});
