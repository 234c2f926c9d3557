import { expect, test } from "vitest";
import { json, setUp } from "./support.ts";

const SECRETS = ["ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY", "AWS_BEARER_TOKEN_BEDROCK", "DB_PASSWORD"];
const env = {
  ...Object.fromEntries(SECRETS.map((name, index) => [name, `quince-0123456789-${index}`])),
  PROJECT_KEY: "orchard-and-barn",
};

test.each([
  ["the user's", "~/.claude/settings.json", json({ env }), {}],
  ["an untrusted project's", ".claude/settings.local.json", json({ env }), {}],
  ["a broken", "~/.claude/settings.json", json({ env }).slice(0, -1), {}],
  ["an unused", "~/.claude/settings.json", json({ env }), { otherAgents: { claudeCode: false } }],
])("the credentials in %s settings file do not reach the model", async (_, path, text, settings) => {
  const { call } = await setUp({ [path]: text, "~/.weft/settings.json": settings });
  const shown = await call("bash", { command: `cat ${path}` });
  for (const name of SECRETS) expect(shown).toContain(`"${name}": "[`);
  expect(shown).not.toContain("quince");
  expect(shown).toContain("orchard-and-barn");
});
