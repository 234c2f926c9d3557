import { expect, test } from "vitest";
import { put, scratch } from "../../support/scratch.ts";
import { setUp } from "./support.ts";

test.each([true, false])("Claude Code's memory follows CLAUDE_CONFIG_DIR and its switch, here %s", async (on) => {
  const moved = scratch();
  const { session, lastText } = await setUp(
    (at) => {
      const folder = `${moved}/projects/${at(".").replace(/[^A-Za-z0-9]/g, "-")}/memory`;
      put(`${folder}/MEMORY.md`, "- The index names an okapi");
      put(`${folder}/deploy.md`, "Deploy the quagga service with make ship");
      return { "~/.weft/settings.json": { otherAgents: { claudeCode: on } } };
    },
    { env: { CLAUDE_CONFIG_DIR: moved } },
  );
  await session.send("How do I deploy the quagga service?");
  expect(["okapi", "make ship"].map((text) => lastText().includes(text))).toEqual([on, on]);
});
