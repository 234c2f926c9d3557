import { expect, test } from "vitest";
import { count } from "../../support/agent.ts";
import { put } from "../../support/scratch.ts";
import { scene, textOf } from "../scene.ts";

const sourcesOf = ({ notices }) => notices.map(({ source }) => source);

test("a subfolder's file arrives once, for a file that does not exist yet, and again if it has left the context", async () => {
  const { at, load } = scene({
    "work/AGENTS.md": "Top.",
    "work/pkg/AGENTS.md": "Never round.",
    "work/pkg/a/CLAUDE.md": "Deep.",
  });
  const { rulesFor, text } = await load();
  expect(text).not.toContain("Never round.");
  const first = await rulesFor([at("work/pkg/a/new.ts"), at("work/pkg/b.ts")], new Set());
  expect(sourcesOf(first)).toEqual(["pkg/AGENTS.md", "pkg/a/CLAUDE.md"]);
  expect(textOf(first.notices)).toContain("# Instructions from pkg/AGENTS.md, for work under pkg/\n\nNever round.");
  expect(sourcesOf(await rulesFor([at("work/pkg/a/c.ts")], new Set(sourcesOf(first))))).toEqual([]);
  expect(sourcesOf(await rulesFor([at("work/pkg")], new Set()))).toEqual(["pkg/AGENTS.md"]);
});

test("what the prompt has, dependencies and other projects bring no notice", async () => {
  const { at, load } = scene({
    "work/AGENTS.md": "@pkg/AGENTS.md",
    "work/pkg/AGENTS.md": "Imported.",
    "work/node_modules/x/AGENTS.md": "Theirs.",
    "other/AGENTS.md": "Elsewhere.",
  });
  const paths = ["work/a", "work/pkg/a", "work/node_modules/x/a", "other/a"].map(at);
  expect(await (await load()).rulesFor(paths, new Set())).toEqual({ notices: [], warnings: [] });
});

test("a subfolder's file that is written during the session is found", async () => {
  const { at, load } = scene({ "work/pkg/a.ts": "" });
  const { rulesFor } = await load();
  await rulesFor([at("work/pkg/AGENTS.md")], new Set());
  put(at("work/pkg/AGENTS.md"), "New.");
  expect(sourcesOf(await rulesFor([at("work/pkg/a.ts")], new Set()))).toEqual(["pkg/AGENTS.md"]);
});

test("a subfolder's cut is told once", async () => {
  const { at, load } = scene({ "work/pkg/AGENTS.md": "A rule.\n".repeat(20_000) });
  const { rulesFor } = await load();
  expect((await rulesFor([at("work/pkg/a")], new Set())).warnings).toEqual([
    expect.stringContaining("pkg/AGENTS.md was cut"),
  ]);
  expect((await rulesFor([at("work/pkg/a")], new Set())).warnings).toEqual([]);
});

test("rules with no paths are in the prompt, the user's first, and the others are deferred", async () => {
  const { load } = scene({
    "work/.claude/rules/style/a.md": "Project rule.",
    "work/.weft/rules/b.md": "---\nglobs: '*.py'\nalwaysApply: true\n---\nAlways.",
    "work/.weft/rules/c.md": "---\npaths: src/**\n---\nScoped.",
    "home/.claude/rules/a.md": "User rule.",
  });
  const { sent, part, text } = await load();
  expect(sent).toEqual(["~/.claude/rules/a.md", ".claude/rules/style/a.md", ".weft/rules/b.md"]);
  expect(count(text, "---")).toBe(0);
  expect(part(".weft/rules/c.md")).toMatchObject({ status: "deferred", reason: "arrives when a tool touches src/**" });
});

test.each([
  ['paths: "*.test.ts"', "a/b/c.test.ts", "a/b/c.ts"],
  ["globs: *.ts, src/**/*.{js,jsx}", "src/a/b.jsx", "lib/b.jsx"],
  ["paths:\n  - src/api/\n  - '!*.md'", "src/api/v1/a.ts", "src/api/a.md"],
  ['paths: ["./lib/*.ts"]', "lib/a.ts", "lib/deep/a.ts"],
  ["paths: [**/*.go, *.mod]", ".hidden/a.go", "a.rs"],
  ["paths: app/(shop)/[id]/*", "app/(shop)/[id]/page.tsx", "app/shop/[id]/page.tsx"],
  ["Paths: src\\db\\*.sql", "src/db/a.sql", "src/a.sql"],
])("%j matches %s and not %s", async (header, hit, miss) => {
  const { at, load } = scene({ "work/.claude/rules/r.md": `---\n${header}\n---\nThe rule.` });
  const { rulesFor } = await load();
  expect(sourcesOf(await rulesFor([at(`work/${miss}`)], new Set()))).toEqual([]);
  expect(textOf((await rulesFor([at(`work/${hit}`)], new Set())).notices)).toMatch(/^# Rule from .*\n\nThe rule\.$/);
});

test("from a package of a repository, the root's rules and a sibling's file still apply", async () => {
  const { at, load } = scene(
    {
      "repo/.git/HEAD": "",
      "repo/.claude/rules/r.md": "---\npaths: a/*.ts\n---\nRule.",
      "repo/b/AGENTS.md": "Sibling.",
    },
    "repo/a",
  );
  const { notices } = await (await load()).rulesFor([at("repo/a/x.ts"), at("repo/b/y.ts")], new Set());
  expect(textOf(notices)).toMatch(/Sibling\..*Rule\./s);
});

test("a pattern that could take for ever is not run, and its rule is not lost", async () => {
  const { text, warnings } = await scene({
    "work/.weft/rules/r.md": `---\npaths: "${"*a".repeat(30)}b"\n---\nRule.`,
  }).load();
  expect(text).toContain("Rule.");
  expect(warnings).toEqual([expect.stringContaining("applies everywhere")]);
});
