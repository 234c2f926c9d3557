import { expect, test } from "vitest";
import { call, stage } from "../../support/command.ts";
import { startEditor } from "./editor.ts";

const PLAN = { text: "# Plan\n1. Write a.txt" };
const write = call("write", { path: "a.txt", content: "made\n" });
const offersAsk = (world) => world.last().body.tools.some((tool) => tool.function.name === "ask");

test("with no forms, a plan is a permission request, and a yes leaves the mode before the work starts", async () => {
  const world = await stage();
  const editor = await startEditor(world);
  const sessionId = await editor.open();
  await editor.agent.request("session/set_mode", { sessionId, modeId: "plan" });
  editor.answer = () => "no";
  world.script(write, PLAN);
  await editor.prompt(sessionId, "Make a.txt");
  expect(world.last().text).toContain("Plan mode is on, and the call");
  expect(editor.questions.map(({ toolCall }) => toolCall.kind)).toEqual(["switch_mode"]);
  expect(offersAsk(world)).toBe(false);

  editor.answer = () => "once";
  world.script(PLAN, write);
  await editor.prompt(sessionId, "Think again");
  expect(world.read("a.txt")).toBe("made\n");
  const order = editor.updates().flatMap((update) => update.currentModeId ?? update.kind ?? []);
  expect(order).toEqual(["plan", "edit", "switch_mode", "switch_mode", "risky", "edit"]);
});

test("with forms, a plan is sent back, edited and accepted", async () => {
  const world = await stage();
  const editor = await startEditor(world, {
    args: ["--no-sandbox", "--plan"],
    capabilities: { elicitation: { form: {} } },
  });
  const contents = [{ text: "Shorter" }, { choice: "1" }, { text: "# Plan\n1. My step" }, { choice: "0" }];
  editor.formAnswers = contents.map((content) => ({ action: "accept", content }));
  world.script(PLAN, PLAN);
  await editor.prompt(await editor.open(), "Make a.txt");
  expect(editor.forms[2].requestedSchema.properties.text.default).toBe(PLAN.text);
  expect(world.last().text).toMatch(/Shorter.*accepted this plan.*1\. My step/s);
  expect(offersAsk(world)).toBe(true);
});
