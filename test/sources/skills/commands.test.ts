import { execFileSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { findCommand, loadCommands } from "../../../src/sources/skills/commands.ts";
import { expandCommand } from "../../../src/sources/skills/template.ts";
import { SAVED_AS, scene } from "../scene.ts";

const session = { workspace: "/w", sessionId: "s3", rootSessionId: "s1", parentSessionId: "s2" };
const expand = (dialect, template, args, more = {}) =>
  expandCommand({ dialect, template, source: "c.md", argumentNames: ["issue"], folder: "/f" }, args, {
    ...session,
    ...more,
  });

test("commands of every tool are found with their descriptions, and the project's win", async () => {
  const { places } = scene({
    "home/.weft/commands/review.md": "Mine",
    "home/.pi/agent/prompts/plan.md": "\nPlan $1\nwell",
    "work/.ai4j/commands/Review.prompt": "# Reviews a file\nReview it",
    "work/.claude/commands/git/push.md": "---\ndescription: Pushes\nargument-hint: [remote]\n---\nPush",
    "work/.weft/commands/note.txt": "# Title\nText",
    "work/.weft/commands/picture.png": "",
  });
  const commands = await loadCommands(places);
  expect(commands).toMatchObject([
    { name: "Review", description: "Reviews a file", template: "Review it", dialect: "ai4j" },
    { name: "git:push", description: "Pushes", argumentHint: "[remote]", source: ".claude/commands/git/push.md" },
    { name: "note", description: "Title", template: "# Title\nText" },
    { name: "plan", description: "Plan $1", dialect: "pi" },
  ]);
  expect(["review", "push", "pus"].map((name) => findCommand(commands, name)?.name)).toEqual([
    "Review",
    "git:push",
    undefined,
  ]);
});

test.each(Object.entries(SAVED_AS))("a command saved as %s is the same", async (_, save) => {
  const { places } = scene({ "work/.pi/prompts/a.md": save("---\ndescription: 审查\n---\nOne\nTwo\n") });
  expect(await loadCommands(places)).toMatchObject([{ description: "审查", template: "One\nTwo" }]);
});

test("an empty command and a link out of an untrusted project are reported", async () => {
  const { at, places } = scene({ "work/.weft/commands/a.md": " ", "home/secret": "x" });
  symlinkSync(at("home/secret"), at("work/.weft/commands/b.md"));
  const warnings = [];
  expect(await loadCommands(places, { warn: (message) => warnings.push(message) })).toEqual([]);
  expect(warnings).toEqual([expect.stringContaining("it is empty"), expect.stringContaining("outside the project")]);
});

test.each([
  ["weft", "$1|$2|$3|$ARGUMENTS", `a "b c"`, `a|b c||a "b c"`],
  ["weft", "$1 $2 costs $100 or $0.50 in $HOME", "don't won't", "don't won't costs $100 or $0.50 in $HOME"],
  ["weft", "$WORKSPACE $SESSION_ID $ROOT_SESSION_ID $PARENT_SESSION_ID $WORKSPACES", "", "/w s3 s1 s2 $WORKSPACES"],
  ["pi", `$@|\${2:-x}|\${4:-x}|\${@:2}|\${@:1:2}`, "a b c", "a b c|b|x|b c|a b"],
  ["pi", `\${@:-nothing}`, "", "nothing"],
  ["pi", "Go", "fast", "Go\n\nArguments: fast"],
  ["claude", `$0 $1 $ARGUMENTS[1] $issue \${CLAUDE_SESSION_ID} $@`, "a b", "a b b a s3 $@"],
  ["claude", "$1 $2", "a b", "a b"],
  ["claude", "Go", "fast", "Go\n\nARGUMENTS: fast"],
  ["ai4j", "$1 in $WORKSPACE", "a", "$1 in /w\n\nArguments: a"],
])("%s expands %j with %j", async (dialect, template, args, expected) => {
  expect(await expand(dialect, template, args)).toBe(expected);
});

const tricky = fc
  .array(
    fc.constantFrom("$&", "$$", "$'", "$1", "$ARGUMENTS", "$WORKSPACE", " !`echo x`", "$(echo x)", ..."'\"\\;*\n a梨"),
    { minLength: 1 },
  )
  .map((pieces) => `<${pieces.join("")}>`);

test("arguments arrive as they were typed, whatever dollar signs they hold", async () => {
  await fc.assert(
    fc.asyncProperty(tricky, fc.constantFrom("weft", "claude", "pi", "ai4j"), async (args, dialect) => {
      expect(await expand(dialect, "[$ARGUMENTS]", args, { runShell: async () => "ran" })).toBe(`[${args}]`);
    }),
  );
});

describe("inline shell commands", () => {
  const runShell = async (command) => execFileSync("sh", ["-c", command]).toString();

  test("their output takes their place, and is not expanded", async () => {
    const template = "A !`printf '%s' '$'WORKSPACE` B !`echo x $1 | awk '{print $2}'`\n```!\necho two\n```";
    expect(await expand("claude", template, "one", { runShell })).toBe("A $WORKSPACE B one\ntwo");
  });

  test("they stay text, with a warning, when nothing may run", async () => {
    const warnings = [];
    expect(await expand("claude", "!`ls`", "", { warn: (message) => warnings.push(message) })).toBe("!`ls`");
    expect(warnings).toEqual(["c.md: 1 shell command not run, as this folder is not trusted"]);
  });

  test("arguments stay data in any quotes", async () => {
    await fc.assert(
      fc.asyncProperty(tricky, async (args) => {
        const template = `!\`printf '%s|' "it's $ARGUMENTS" '"$ARGUMENTS' $ARGUMENTS\``;
        const output = await expand("claude", template, args, { runShell });
        const start = `it's ${args}|"${args}|`;
        const bare = (text) => text.replace(/[\s|"']/g, "");
        expect([output.slice(0, start.length), bare(output.slice(start.length))]).toEqual([start, bare(args)]);
      }),
      { numRuns: 40 },
    );
  });

  test.each(['echo "$(echo $1)"', 'sh -c "echo $1"', "eval echo $1"])("%s takes only plain words", async (command) => {
    expect(await expand("claude", `!\`${command}\``, "src/a.ts", { runShell })).toBe("src/a.ts");
    await expect(expand("claude", `!\`${command}\``, "a;b", { runShell })).rejects.toThrow("cannot be quoted safely");
  });
});
