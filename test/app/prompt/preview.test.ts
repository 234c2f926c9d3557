import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call, stage, UNGUARDED } from "../../support/command.ts";
import { PNG } from "../../support/images.ts";
import { put } from "../../support/scratch.ts";

/** The texts of the messages that `weft context --raw` shows, and of those that a server received. */
const shown = (stdout: string) =>
  JSON.parse(stdout).messages.map(({ content }) => content.map(({ text }) => text).join("\n"));
const received = ({ body }) =>
  body.messages
    .slice(1)
    .map(({ content }) => (typeof content === "string" ? content : content.map(({ text }) => text).join("\n")));

test.each([
  ["the memory that it retrieves", ["When is cider pressed?"], "drawer nine"],
  ["a file that it attaches", ["Read", "@a.txt"], "alpha"],
  ["a template", ["/review a.txt"], "Review a.txt harshly"],
  ["a skill", ["/skill:prune now"], "Cut above a bud"],
])("weft context shows a prompt as it is sent, with %s", async (_, words, expected) => {
  const { weft, script, last } = await stage({
    "a.txt": "alpha",
    ".weft/commands/review.md": "Review $ARGUMENTS harshly.",
    ".weft/skills/prune/SKILL.md": "---\nname: prune\ndescription: Pruning\n---\nCut above a bud.",
  });
  script(
    call("memory", { save: `Cider is pressed on Thursdays. ${"It needs two people. ".repeat(15)}Key in drawer nine.` }),
  );
  await weft(["-p", "remember", ...UNGUARDED]);
  const { stdout } = await weft(["context", "--raw", ...words]);
  await weft(["-p", ...words]);
  expect(last().text).toContain(expected);
  expect(shown(stdout)).toEqual(received(last()));
});

test("a report runs no command and no hook, and lists them", async () => {
  const { weft, workspace, sessionFiles } = await stage({
    ".claude/commands/mark.md": "Here: !`touch marked`",
    ".weft/extensions/kit.mjs": `import { writeFileSync } from "node:fs";
      const mark = () => writeFileSync("marked", "");
      export default { apiVersion: 1, beforeTurn: mark, commands: [{ name: "kit", description: "", run: mark }] };`,
  });
  const notRun = async (line: string) => {
    const { parts } = JSON.parse((await weft(["context", "--json", "--trust", ...UNGUARDED, line])).stdout);
    return parts.filter(({ reason }) => reason === "not run for a report").map(({ source }) => source);
  };
  expect(await notRun("/mark")).toEqual([
    "the template's command touch marked",
    expect.stringMatching(/^beforeTurn of .*kit/),
  ]);
  expect(await notRun("/kit")).toEqual(["the command /kit"]);
  expect(await notRun("/remember this")).toEqual(["the command /remember this"]);
  expect([existsSync(join(workspace, "marked")), sessionFiles()]).toEqual([false, []]);
});

const tool = (description: string) =>
  `export default { apiVersion: 1, tools: [{ name: "draw", description: "${description}", run: () => "" }] };`;
const offered = ({ body }) => body.tools.map((each) => each.function.name);

test("a tool that the provider refused is shown as left out, stays out after a resume, and is tried again once changed", async () => {
  const { weft, script, last, home } = await stage();
  put(join(home, ".weft/extensions/draw.mjs"), tool("Old"));
  script({ status: 400, message: "Invalid schema for function 'draw'" });
  expect((await weft(["-p", "hi"])).stderr).toContain("The tool draw is set aside");
  for (const when of [["-c"], ["--request", "1"]]) {
    const { tools } = JSON.parse((await weft(["context", "--raw", ...when])).stdout);
    expect(tools.map(({ name }) => name)).toEqual(offered(last()));
  }
  const { parts } = JSON.parse((await weft(["context", "-c", "--json"])).stdout);
  expect(parts.filter(({ source }) => source === "draw")).toEqual([
    { layer: "tools", source: "draw", tokens: 0, status: "skipped", reason: "the server refused its schema" },
  ]);
  script({ text: "Much to say. ".repeat(300) });
  await weft(["-c", "-p", "say more"]);
  expect((await weft(["-c", "-p", "/compact"])).stdout).toContain("Made a checkpoint");
  await weft(["-c", "-p", "again"]);
  expect(offered(last())).not.toContain("draw");

  put(join(home, ".weft/extensions/draw.mjs"), tool("Mended"));
  await weft(["-c", "-p", "and again"]);
  expect(last().body.tools.at(-1).function).toMatchObject({ name: "draw", description: "Mended" });
});

test("a model that takes text only is sent a note for each image, the report says so, and another model gets them", async () => {
  const { weft, script, last, home, server } = await stage({ "dot.png": Buffer.from(PNG, "base64") });
  const models = [{ id: "blind" }, { id: "seeing", input: ["text", "image"] }].map((model) => ({
    ...model,
    contextWindow: 50_000,
  }));
  const test = { baseUrl: server.url, api: "openai-completions", apiKey: "none", models };
  put(join(home, ".weft/models.json"), JSON.stringify({ providers: { test } }));
  script(call("read", { path: "dot.png" }));
  await weft(["-p", "Look", "@dot.png", "--model", "test/blind"]);
  expect([last().text.split("An image is left out").length - 1, last().text.includes(PNG)]).toEqual([2, false]);
  expect((await weft(["context", "-c", "--raw"])).stdout).not.toContain(PNG);
  const { parts } = JSON.parse((await weft(["context", "-c", "--json"])).stdout);
  expect(parts.filter(({ reason }) => reason.includes("images are left out"))).toHaveLength(2);
  await weft(["-c", "-p", "Now you", "--model", "test/seeing"]);
  expect(last().text.split(PNG)).toHaveLength(3);
});

test("a request that fails anyway sets no tool aside, and /reload tries a refused one again", async () => {
  const { weft, script, last } = await stage();
  const refuse = (name: string) => ({ status: 400, message: `Invalid schema for function '${name}'` });
  script(refuse("bash"), { status: 400, message: "No." });
  expect((await weft(["-p", "hi"])).code).toBe(1);
  await weft(["-c", "-p"]);
  expect(offered(last())).toContain("bash");

  script(refuse("bash"));
  await weft(["-c", "-p", "more"]);
  expect((await weft(["-c", "-p", "more"])).stderr).toContain("bash is set aside");
  await weft(["-c", "-p", "/reload"]);
  await weft(["-c", "-p", "more"]);
  expect(offered(last())).toContain("bash");
});
