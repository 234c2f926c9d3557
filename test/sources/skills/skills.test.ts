import { mkdirSync, rmSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { estimateTokens } from "../../../src/context/tokens/estimate.ts";
import { skillNotice } from "../../../src/sources/skills/skills.ts";
import { scene, textOf } from "../scene.ts";

const skill = (description, more = "") => `---\ndescription: ${description}\n${more}---\nSecret body\n`;

test("skills of every tool are listed by name, path and description, and their bodies are not", async () => {
  const project = [".weft", ".agents", ".claude", ".pi", ".ai4j"].map((folder) => `work/${folder}/skills`);
  const user = [".weft", ".agents", ".claude", ".pi/agent", ".ai4j"].map((folder) => `home/${folder}/skills`);
  const folders = [...project, "home/more/group", ...user];
  const { load, at } = scene(
    Object.fromEntries(folders.map((folder, n) => [`${folder}/s${n}/SKILL.md`, skill(`Does ${n}`)])),
  );
  const { skills, text, readable, warnings } = await load({ skillDirectories: ["~/more", "gone"] });
  expect(skills.map(({ name }) => name)).toEqual(folders.map((_, n) => `s${n}`));
  expect(text).toContain("- s8 (~/.claude/skills/s8/SKILL.md): Does 8");
  expect(text).not.toContain("Secret body");
  expect(readable).toEqual(expect.arrayContaining([at("home/more"), at("home/.claude/skills")]));
  expect(warnings).toEqual(["gone was left out: skillDirectories names it, but it is no folder"]);
});

test("the project's skill wins a name, and the other is accounted for", async () => {
  const { load } = scene({
    "work/.pi/skills/a/SKILL.md": skill("Ours"),
    "home/.weft/skills/b/skill.md": skill("Mine", "name: A\n"),
  });
  const { skills, parts } = await load();
  expect(skills.map(({ description }) => description)).toEqual(["Ours"]);
  expect(parts.at(-1)).toMatchObject({ status: "skipped", reason: "the skill a comes from .pi/skills/a/SKILL.md" });
});

test.each([
  ["description: Use when: deploying", "Use when: deploying", 1],
  ["description: Deploys\nargument-hint: [a] [b]", "Deploys", 1],
  ["description: >\n  Folded over\n  two lines\nargument-hint: [a] [b]", "Folded over two lines", 1],
  ["description: >-\n  Folded over\n  two lines", "Folded over two lines", 0],
  ["description: Deploys\nwhen_to_use: On Fridays\nnovel:\n  deep: [1]", "Deploys On Fridays", 0],
  ["description：部署应用", "部署应用", 1],
  ["description:\u00a0Pasted\u00a0text  ", "Pasted text", 0],
  ['description: "\\e[31mRed"', "Red", 0],
  ["license: MIT", "First paragraph.", 0],
])("front matter %j gives a skill", async (header, description, warned) => {
  const text = `---\n${header}\n---\n# Title\n\nFirst paragraph.\n\nSecond.`;
  const { skills, warnings } = await scene({ "work/.claude/skills/s/SKILL.md": text }).load();
  expect(skills).toMatchObject([{ name: "s", description }]);
  expect(warnings).toHaveLength(warned);
});

test.each([
  [5, "in full"],
  [60, "with short descriptions"],
  [400, "by name only"],
  [1500, "by folder only"],
])("%i long skills are listed %s, within the budget", async (size, form) => {
  const files = Array.from({ length: size }, (_, n) => [
    `home/.claude/skills/a-skill-for-${n}/SKILL.md`,
    skill(`${"Some words. ".repeat(41)}End`),
  ]);
  const { part, skills, warnings } = await scene(Object.fromEntries(files)).load();
  expect(skills).toHaveLength(size);
  expect(part("skills").reason).toContain(form);
  expect(part("skills").text).toContain("~/.claude/skills");
  expect(estimateTokens(part("skills").text)).toBeLessThanOrEqual(128_000 * 0.03);
  expect(warnings).toHaveLength(size === 5 ? 0 : 1);
});

test("a skill that is kept from the model is still the user's to load", async () => {
  const { skills, text, parts } = await scene({
    "work/.weft/skills/s/SKILL.md": skill("x", "disable-model-invocation: true\n"),
  }).load();
  expect([skills.length, text]).toEqual([1, ""]);
  expect(parts).toMatchObject([{ status: "deferred", reason: "only /skill:s loads it" }]);
});

test("links are followed without looping, and a project's lead outside it only once it is trusted", async () => {
  const { at, load } = scene({ "shelf/a/SKILL.md": skill("Linked") });
  mkdirSync(at("work/.claude/skills"), { recursive: true });
  symlinkSync(at("shelf/a"), at("work/.claude/skills/a"));
  symlinkSync(".", at("work/.claude/skills/loop"));
  expect(await load()).toMatchObject({ skills: [], untrusted: [".claude/skills/a"] });
  const { skills, readable } = await load({ trusted: true });
  expect(skills).toHaveLength(1);
  expect(readable).toContain(at("shelf/a"));
});

test("a skill's notice holds its body and folder, with dollar signs as they are", async () => {
  const { at, load } = scene({
    "work/.weft/skills/$&/SKILL.md": `${skill("x")}Run \${CLAUDE_SKILL_DIR}/go $$ $ARGUMENTS`,
  });
  const [found] = (await load()).skills;
  const notice = skillNotice(found);
  expect(notice).toMatchObject({ kind: "skill", source: ".weft/skills/$&/SKILL.md" });
  expect(textOf([notice])).toContain(
    `user's message.\n\nSecret body\nRun ${at("work/.weft/skills/$&")}/go $$ $ARGUMENTS`,
  );
  rmSync(found.path);
  expect(() => skillNotice(found)).toThrow("it is gone");
});
