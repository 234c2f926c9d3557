import { expect, test } from "vitest";
import { check } from "../../../src/report/check.ts";
import { setUp, typed } from "../../foreign/settings/support.ts";

test("a template attaches the files that it names, but none that the model may not read", async () => {
  const agent = await setUp({
    ".claude/commands/go.md": "See @Makefile, @$1, `@code.txt`, @pay.csv, @.env, @~/far.txt and @gone.md, @someone",
    ".claude/settings.json": { permissions: { deny: ["Read(pay.csv)"] } },
    ...Object.fromEntries(
      ["Makefile", "arg.txt", "code.txt", "pay.csv", ".env", "~/far.txt"].map((name) => [name, `IN<${name}>`]),
    ),
  });
  expect((await typed(agent, "/go arg.txt")).match(/IN<.*>/g)).toEqual(["IN<Makefile>", "IN<arg.txt>"]);
  expect(agent.warnings().map((text) => /@(\S+) is not attached/.exec(text)?.[1])).toEqual([
    "pay.csv",
    ".env",
    "~/far.txt",
    "gone.md",
  ]);
});

test.each([
  ["`awk '{print $2}'` $1", "a b", "`awk '{print $2}'` a"],
  ["```\nawk -F':' '\n$1 > 0 { print $0 }' $1\n```", "a", "```\nawk -F':' '\n$1 > 0 { print $0 }' a\n```"],
  ["`echo $1 $2` and $2.", "a", "`echo a $2` and ."],
  ["`post '{\"id\": $1}'`", "7", "`post '{\"id\": 7}'`"],
  ["\\$0 or \\$ARGUMENTS: $1", "a", "$0 or $ARGUMENTS: a"],
])("the template %j with %j gives %j", async (template, args, expected) => {
  expect(await typed(await setUp({ ".claude/commands/go.md": template }), `/go ${args}`)).toBe(expected);
});

test("the report lists each command and skill, and the check finds no fault in harmless things", async () => {
  const shared =
    "## How to build and test this project locally\n\n| The command that you type | What it does for you |\n|---|---|\n";
  const { session, parts } = await setUp({
    ".weft/commands/go.md": "Ours",
    ".claude/commands/go.md": "Theirs",
    ".claude/skills/README.md": "About",
    ".claude/skills/a/SKILL.md": "Skill",
    "AGENTS.md": `${shared}one`,
    "CLAUDE.md": `${shared}two`,
  });
  expect(await parts()).toMatchObject({
    ".weft/commands/go.md": "deferred: the command /go",
    ".claude/commands/go.md": "skipped: /go comes from .weft/commands/go.md",
    ".claude/skills/a/SKILL.md": expect.stringContaining("the skill a"),
  });
  const findings = check({ view: session.view, branch: [], explanation: await session.context() });
  expect(findings.filter(({ level }) => level === "warning")).toEqual([]);
});
