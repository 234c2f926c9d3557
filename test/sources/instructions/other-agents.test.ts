import { expect, test } from "vitest";
import { SAVED_AS, scene, textOf } from "../scene.ts";

const THEIRS = {
  "work/.cursorrules": "cursor legacy",
  "work/.cursor/rules/always.mdc": "---\ndescription:\nglobs:\nalwaysApply: true\n---\ncursor always",
  "work/.cursor/rules/web.mdc": "---\nglobs: *.{ts,tsx},web/**\nalwaysApply: false\n---\ncursor web",
  "work/.cursor/rules/ask.mdc": "---\ndescription: For releases\n---\ncursor on request",
  "work/.github/copilot-instructions.md": "copilot always",
  "work/.github/instructions/all.instructions.md": '---\napplyTo: "**"\n---\ncopilot all',
  "work/.github/instructions/py.instructions.md": '---\napplyTo: "*.py"\n---\ncopilot python',
  "work/GEMINI.md": "gemini top",
  "work/sub/GEMINI.md": "gemini below",
};
const touching = async (sources, path) => textOf((await sources.rulesFor([path], new Set())).notices);

test.each(Object.entries(SAVED_AS))(
  "a project with no AGENTS.md gets the other agents' instructions, saved as %s",
  async (_, save) => {
    const sources = await scene(
      Object.fromEntries(Object.entries(THEIRS).map(([path, text]) => [path, save(text)])),
    ).load();
    expect(sources.text.match(/^(cursor|copilot|gemini) .*/gm)).toEqual([
      "cursor legacy",
      "copilot always",
      "gemini top",
      "cursor always",
      "copilot all",
    ]);
    expect(sources.text).toContain("- ask (.cursor/rules/ask.mdc): For releases");
    expect(await touching(sources, "a/b.tsx")).toContain("cursor web");
    expect(await touching(sources, "a.py")).toContain("copilot python");
    expect(await touching(sources, "sub/a.py")).toMatch(/^[^\n]*\n\ngemini below$/);
    expect(sources.warnings).toEqual([]);
  },
);

test("beside an AGENTS.md they are listed with the setting that loads them", async () => {
  const { load } = scene({ ...THEIRS, "work/AGENTS.md": "ours" });
  const sources = await load();
  expect(sources.sent).toEqual(["AGENTS.md"]);
  expect(await touching(sources, "sub/a.ts")).toBe("");
  expect(sources.part(".cursor/rules/web.mdc")).toMatchObject({
    harmless: true,
    reason: expect.stringContaining("otherAgents.cursor to true"),
  });
  expect((await load({ others: { switches: { gemini: true } } })).sent).toEqual(["AGENTS.md", "GEMINI.md"]);
});

test("one setting turns off an agent's instructions and skills", async () => {
  const skill = "---\ndescription: d\n---\nx";
  const { load } = scene({
    "work/CLAUDE.md": "claude",
    "work/GEMINI.md": "gemini",
    "home/.claude/skills/a/SKILL.md": skill,
    "work/.github/skills/b/SKILL.md": skill,
  });
  const sources = await load({ others: { switches: { claudeCode: false } } });
  expect(sources.sent).toEqual(["skills", "GEMINI.md"]);
  expect(sources.skills.map(({ name }) => name)).toEqual(["b"]);
  expect(sources.part("CLAUDE.md").reason).toBe("otherAgents.claudeCode is false");
});

test("Codex's file is the user's own if there is no other, and Gemini CLI's name can be changed", async () => {
  const { load, at } = scene({
    "home/.codex/AGENTS.md": "codex",
    "moved/CLAUDE.md": "claude",
    "work/.gemini/settings.json": '{ "context": { "fileName": ["CONTEXT.md", ".env"] } }',
    "work/CONTEXT.md": "context",
    "work/.env": "KEY",
  });
  expect((await load()).sent).toEqual(["~/.codex/AGENTS.md", "CONTEXT.md"]);
  expect((await load({ others: { homes: { claudeCode: at("moved") } } })).sent).toEqual([
    at("moved/CLAUDE.md"),
    "CONTEXT.md",
  ]);
});
