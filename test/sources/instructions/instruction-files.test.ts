import { symlinkSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { estimateTokens } from "../../../src/context/tokens/estimate.ts";
import { fit } from "../../../src/sources/instructions/fit.ts";
import { count } from "../../support/agent.ts";
import { put } from "../../support/scratch.ts";
import { SAVED_AS, scene } from "../scene.ts";

const lines = (word, length) => Array.from({ length }, (_, index) => `${word} number ${index + 1}.`).join("\n");

describe("discovery", () => {
  test("an empty folder adds nothing and says nothing", async () => {
    expect(await scene().load()).toMatchObject({ parts: [], warnings: [], untrusted: [], skills: [] });
  });

  test("files come general first and nearest last, each under a heading that names it", async () => {
    const names = ["AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md", ".ling.md"];
    const files = ["home/.pi/agent/AGENTS.md", "home/.claude/CLAUDE.md", "home/code/AGENTS.md"];
    files.push(...names.map((name) => `home/code/app/${name}`));
    const { load } = scene(Object.fromEntries(files.map((path) => [path, `In ${path}\n`])), "home/code/app");
    const { sent, part, warnings } = await load();
    expect(sent).toEqual(["~/.pi/agent/AGENTS.md", "~/code/AGENTS.md", ...names]);
    expect(part("AGENTS.md").text).toBe("# Instructions from AGENTS.md\n\nIn home/code/app/AGENTS.md");
    expect(part("~/.claude/CLAUDE.md").reason).toBe("~/.pi/agent/AGENTS.md is used in its place");
    expect(warnings).toEqual([]);
  });

  test("an override replaces AGENTS.md and CLAUDE.md", async () => {
    const { load } = scene({ "work/AGENTS.override.md": "a", "work/AGENTS.md": "b", "work/CLAUDE.md": "c" });
    const { sent, part } = await load();
    expect(sent).toEqual(["AGENTS.override.md"]);
    expect(part("CLAUDE.md").status).toBe("skipped");
  });

  test("a file whose encoding was guessed is listed with the guess", async () => {
    const { part } = await scene({ "work/AGENTS.md": Buffer.from("d6d0cec4b9e6d4f2", "hex") }).load();
    expect(part("AGENTS.md").text).toContain("中文规则");
    expect(part("AGENTS.md").reason).toBe("in the workspace; encoding guessed: gb18030");
  });

  test.each(Object.entries(SAVED_AS))("a file saved as %s gives the same prompt", async (_, save) => {
    const files = {
      "work/AGENTS.md": "# Money\n\nPrices are whole cents. 价格以分计。\n",
      "work/.claude/skills/ship/SKILL.md": "---\nname: ship\ndescription: Ships the app\n---\nBody\n",
      "work/.claude/rules/a.md": "---\npaths:\n  - '*.ts'\n---\nRule\n",
    };
    const saved = Object.fromEntries(Object.entries(files).map(([path, text]) => [path, save(text)]));
    const { parts, warnings } = await scene(saved).load();
    expect(parts).toEqual((await scene(files).load()).parts);
    expect(parts).toHaveLength(3);
    expect(warnings).toEqual([]);
  });

  test("a folder, a binary file and a broken link are each reported with the reason", async () => {
    const { at, load } = scene({
      "work/AGENTS.md/x": "",
      "work/CLAUDE.md": Buffer.from([0x89, 0, 0, 0, 1, 2, 0, 0, 3]),
    });
    symlinkSync("nowhere", at("work/.ling.md"));
    expect((await load()).warnings).toEqual([
      "AGENTS.md was left out: it is a folder",
      "CLAUDE.md was left out: it is not text",
      ".ling.md was left out: it is a link that leads nowhere",
    ]);
  });

  test("a link, a copy and an import of one file give exactly one copy", async () => {
    const { at, load } = scene({
      "work/AGENTS.md": "Cents.\n",
      "work/.ling.md": "Cents.",
      "work/CLAUDE.local.md": "@AGENTS.md",
    });
    symlinkSync("AGENTS.md", at("work/CLAUDE.md"));
    const { text, part, parts } = await load();
    expect(count(text, "Cents.")).toBe(1);
    expect(part("CLAUDE.md").reason).toBe("the same file as AGENTS.md");
    expect(part(".ling.md").reason).toBe("the same text as AGENTS.md");
    expect(parts).toHaveLength(4);
  });

  test.each(["AGENTS.MD", "agents.md", "Claude.md", ".agents/AGENTS.md"])("%s is found", async (name) => {
    expect(count((await scene({ [`work/${name}`]: "Cents." }).load()).text, "Cents.")).toBe(1);
  });

  test("a worktree inside its repository has exactly its own copy, links and all", async () => {
    const { at, load, git, commit, places } = scene({ "work/AGENTS.md": "Old rule." });
    symlinkSync("AGENTS.md", at("work/CLAUDE.md"));
    commit("work", "Start");
    git("work", "worktree", "add", "trees/next");
    put(at("work/CLAUDE.local.md"), "Local rule.");
    const inTree = { places: { ...places, workspace: at("work/trees/next") } };
    expect(count((await load(inTree)).text, "Old rule.")).toBe(1);
    put(at("work/trees/next/AGENTS.md"), "New rule.");
    const { text } = await load(inTree);
    expect(["Old rule.", "New rule.", "Local rule."].map((rule) => count(text, rule))).toEqual([0, 1, 1]);
  });

  test("comments in CLAUDE.md are not sent, except in code", async () => {
    const { load } = scene({ "work/CLAUDE.md": "<!-- private\nnote -->\nKeep.\n```\n<!-- sample -->\n```\n<!-- open" });
    expect((await load()).text).toBe("# Instructions from CLAUDE.md\n\nKeep.\n```\n<!-- sample -->\n```\n<!-- open");
  });

  test("without context files only skills and the system prompt are read", async () => {
    const { at, load } = scene({
      "work/AGENTS.md": "a",
      "work/pkg/AGENTS.md": "b",
      "work/.weft/rules/a.md": "c",
      "work/.weft/skills/s/SKILL.md": "d",
    });
    const { sent, rulesFor } = await load({ contextFiles: false });
    expect(sent).toEqual(["skills"]);
    expect((await rulesFor([at("work/pkg/a.ts")], new Set())).notices).toEqual([]);
  });
});

describe("limits", () => {
  test("a long root file is cut at a section, and the one-line package file stays whole", async () => {
    const sections = Array.from({ length: 80 }, (_, index) => `## Part ${index}\n\n${lines("Rule", 28)}\n`).join("\n");
    const { load } = scene(
      { "home/repo/AGENTS.md": sections, "home/repo/pkg/AGENTS.md": "Never round." },
      "home/repo/pkg",
    );
    const { part, warnings, text } = await load({ window: 32_000 });
    expect(part("AGENTS.md").status).toBe("included");
    const [, line] = /number 28\.\n\n\[Cut for length\. The rest is in ~\/repo\/AGENTS\.md, from line (\d+)\.\]/.exec(
      text,
    );
    expect(sections.split("\n")[line - 1]).toMatch(/^## Part/);
    expect(warnings).toEqual([expect.stringMatching(/^~\/repo\/AGENTS\.md was cut at line .* 15% of the window/)]);
  });

  test("a huge nearest file does not push out the user's short one", async () => {
    const { load } = scene({ "home/.weft/AGENTS.md": "Be brief.", "work/AGENTS.md": lines("Rule", 300_000) });
    const { part } = await load({ window: 16_000 });
    expect([part("~/.weft/AGENTS.md").status, part("AGENTS.md").status]).toEqual(["included", "clipped"]);
  });

  test(".ling.md is cut at 200 lines, and other files at 64 KB between characters", async () => {
    const { load } = scene({ "work/.ling.md": lines("Ling", 201), "work/AGENTS.md": `a${"😀".repeat(20_000)}` });
    const { part } = await load({ window: 1_000_000 });
    expect(part(".ling.md").text).toMatch(/number 200\.\n\n\[Cut .* from line 201\.\]$/);
    expect(part("AGENTS.md").text).toContain(`a${"😀".repeat(16_383)}\n\n[Cut`);
    expect((await scene({ "work/.ling.md": `${lines("Ling", 200)}\n` }).load()).warnings).toEqual([]);
  });

  test("whatever the files, they keep to their share, and each loss is told", () => {
    const file = fc.record({ size: fc.nat(600), rank: fc.nat(3), word: fc.constantFrom("Rule", "规则", "# 😀\n") });
    fc.assert(
      fc.property(fc.array(file, { maxLength: 12 }), fc.integer({ min: 2000, max: 60_000 }), (files, window) => {
        const documents = files.map(({ size, rank, word }, index) => ({
          ...{ source: `f${index}.md`, real: "", text: lines(word, size + 1), cut: false },
          ...{ title: "From", reason: "", rank, limit: { kilobytes: 64 } },
        }));
        const warnings = [];
        const parts = fit(documents, window, warnings).slice(0, files.length);
        expect(parts.reduce((sum, { text }) => sum + estimateTokens(text), 0)).toBeLessThanOrEqual(window * 0.15);
        expect(parts.every(({ text }) => text.isWellFormed())).toBe(true);
        expect(warnings.length > 0).toBe(parts.some(({ status }) => status !== "included"));
      }),
    );
  });
});

describe("imports", () => {
  test("they resolve from the importing file, and stop at a cycle and after four hops", async () => {
    const chain = Object.fromEntries(
      [1, 2, 3, 4, 5].map((n) => [`work/docs/${n}.md`, `See @${n + 1}.md, @../AGENTS.md.`]),
    );
    const { sent, warnings } = await scene({ "work/AGENTS.md": "请看：@docs/1.md。", ...chain }).load();
    expect(sent).toEqual(["AGENTS.md", "docs/1.md", "docs/2.md", "docs/3.md", "docs/4.md"]);
    expect(warnings).toContain("docs/5.md was left out: it is more than 4 imports deep");
  });

  test("tags, package names, addresses and code are not imports", async () => {
    const prose =
      "Use @param and @scope/pkg, @/ui/x.tsx, me@a.md, `@a.md`, `` @a.md ``.\n````py\n```\n@a.md\n````\n@README";
    const { load } = scene({ "work/AGENTS.md": prose, "work/param": "x", "work/a.md": "y", "work/README": "z" });
    expect(await load()).toMatchObject({ sent: ["AGENTS.md", "README"], warnings: [] });
  });

  test("a missing document is reported", async () => {
    const { warnings } = await scene({ "work/AGENTS.md": "@docs/gone.md" }).load();
    expect(warnings).toEqual(["docs/gone.md was left out: AGENTS.md imports it, but there is no such file"]);
  });
});

describe("trust", () => {
  test("a project's imports and links reach outside it, or its secrets, only once it is trusted", async () => {
    const { at, load } = scene({
      "work/AGENTS.md": "@~/a.md @.env",
      "work/.env": "SECRET",
      "home/a.md": "SECRET a",
      "home/b": "SECRET b",
    });
    symlinkSync(at("home/b"), at("work/CLAUDE.md"));
    const wary = await load();
    expect(wary.text).not.toContain("SECRET");
    expect(wary.untrusted).toEqual(["~/a.md", ".env", "CLAUDE.md"]);
    expect(wary.readable).not.toContain(at("home/a.md"));
    const trusting = await load({ trusted: true });
    expect(count(trusting.text, "SECRET")).toBe(3);
    expect(trusting.readable).toContain(at("home/a.md"));
  });

  test("a file that the user hides is not imported", async () => {
    const { at, load } = scene({ "work/AGENTS.md": "@keys.txt", "work/keys.txt": "SECRET" });
    const { part } = await load({ trusted: true, ignores: (path) => path === at("work/keys.txt") && ".weftignore" });
    expect(part("keys.txt")).toMatchObject({ text: "", reason: ".weftignore hides it" });
  });

  test("the user's own file may import from anywhere", async () => {
    const { load } = scene({ "home/.claude/CLAUDE.md": "@../../team/style.md", "team/style.md": "Tabs." });
    expect((await load()).text).toContain("Tabs.");
  });

  test("the project's system prompt waits for trust, and the user's serves until then", async () => {
    const { load } = scene({
      "work/.pi/SYSTEM.md": "Project.\n",
      "home/.weft/SYSTEM.md": "Mine.",
      "home/.pi/agent/SYSTEM.md": "For pi.",
      "home/.pi/agent/APPEND_SYSTEM.md": "More.",
    });
    expect(await load()).toMatchObject({
      system: { source: "~/.weft/SYSTEM.md", text: "Mine." },
      appendSystem: { text: "More." },
      untrusted: [".pi/SYSTEM.md"],
    });
    expect(await load({ trusted: true })).toMatchObject({ system: { text: "Project." }, untrusted: [], warnings: [] });
  });
});
