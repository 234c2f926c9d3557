import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { encode } from "gpt-tokenizer/encoding/o200k_base";
import { describe, expect, test } from "vitest";
import { openMemory } from "../../../src/sources/memory/memory.ts";
import { memoryTool } from "../../../src/sources/memory/tool.ts";
import { put } from "../../support/scratch.ts";
import { SAVED_AS, scene, textOf } from "../scene.ts";

const FACTS = ["Deploys go out on Tuesdays.", "Prices are stored as whole cents.", "数据库迁移必须先备份。"];

async function filled(places, embed?, warn?) {
  const memory = openMemory(places, embed, warn);
  for (const fact of FACTS) await memory.save(fact);
  return memory;
}

const ask = async (memory, prompt, options = {}) =>
  textOf(await memory.retrieve(prompt, { tokens: 1000, loaded: new Set(), ...options }));

describe("keeping", () => {
  test("a saved memory is a private file, and the next session's prompt has its line", async () => {
    const { places, load } = scene();
    const memory = openMemory(places);
    const { name, path } = await memory.save("Prices are whole cents.");
    await memory.save("Prices are whole cents.");
    await memory.save("Answer in German.", "user");
    expect([name, readFileSync(path, "utf8"), statSync(path).mode & 0o777]).toEqual([
      "prices-are-whole-cents",
      "Prices are whole cents.\n",
      0o600,
    ]);
    expect(await memory.list()).toHaveLength(2);
    const { text, readable } = await load();
    expect(text).toMatch(/German\.\n\n# Memory index .*\n\n- prices-are-whole-cents\.md: Prices are whole cents\.$/);
    expect(readable).toContain(memory.folders.project);
  });

  test("forgetting removes the file and its line, and keeps what the user wrote", async () => {
    const memory = openMemory(scene().places);
    const index = join(memory.folders.project, "MEMORY.md");
    put(index, SAVED_AS["UTF-16LE"]("我的笔记"));
    const [first] = await Promise.all(
      ["a b c d one", "a b c d two", "Memory", "../../x"].map((text) => memory.save(text)),
    );
    await memory.forget("A-B-C-D.md");
    expect(existsSync(first.path)).toBe(false);
    expect(readFileSync(index, "utf8")).toBe(
      "我的笔记\n- a-b-c-d-2.md: a b c d two\n- memory-2.md: Memory\n- x.md: ../../x\n",
    );
    await expect(memory.forget("memory2")).rejects.toThrow("Did you mean memory-2?");
  });

  test("an index of a later format is not changed", async () => {
    const memory = openMemory(scene().places);
    put(join(memory.folders.project, "MEMORY.md"), "<!-- weft memory, format 2 -->");
    await expect(memory.save("x")).rejects.toThrow("Upgrade weft");
    expect(await memory.list()).toEqual([]);
  });

  test("worktrees share a memory, and look-alike or pretending projects do not", () => {
    const { at, places, git, commit } = scene();
    commit("work", "Start");
    git("work", "worktree", "add", at("tree"));
    put(at("fake/.git"), readFileSync(at("tree/.git")));
    const folderOf = (path) => openMemory({ ...places, workspace: at(path) }).folders.project;
    expect([folderOf("tree"), folderOf("work/src")]).toEqual([folderOf("work"), folderOf("work")]);
    const others = ["work", "fake", "x/a-b", "x/a/b", "x/项目", "x/工程"];
    expect(new Set(others.map(folderOf)).size).toBe(others.length);
  });

  test("Claude Code's memory is read and never written", async () => {
    const { at, places, load } = scene();
    const folder = at(`home/.claude/projects/${places.workspace.replace(/[^a-z\d]/gi, "-")}/memory`);
    put(join(folder, "MEMORY.md"), "- [Proxy](proxy.md)\n".repeat(201));
    put(join(folder, "proxy.md"), "---\ndescription: The staging proxy\ntype: project\n---\nIt listens on 8443.");
    expect((await load()).parts).toMatchObject([{ status: "clipped", reason: expect.stringContaining("line 201") }]);
    const memory = openMemory(places);
    expect(await ask(memory, "which port is the proxy on?")).toBe("The staging proxy\n\nIt listens on 8443.");
    await expect(memory.forget("proxy")).rejects.toThrow("Claude Code's");
    expect(existsSync(at("home/.weft"))).toBe(false);
  });

  test("the tool saves, corrects and forgets, in few tokens", async () => {
    const memory = openMemory(scene().places);
    const tool = memoryTool(memory);
    expect(await tool.run({ save: "Use tabs." })).toEqual({ content: "Saved as use-tabs.md." });
    await tool.run({ save: "Use spaces.", forget: "use-tabs.md" });
    expect(await memory.list()).toMatchObject([{ text: "Use spaces." }]);
    await expect(tool.run({})).rejects.toThrow("Give save");
    expect(encode(JSON.stringify(tool)).length).toBeLessThanOrEqual(110);
  });
});

describe("retrieval", () => {
  test("it gives what bears on the prompt, in English and Chinese, and otherwise nothing", async () => {
    const memory = await filled(scene().places);
    expect(await ask(memory, "When can we be deploying this?")).toBe(FACTS[0]);
    expect(await ask(memory, "帮我写一个迁移")).toBe(FACTS[2]);
    for (const prompt of ["hi", "What are the colours on this page?", ""]) expect(await ask(memory, prompt)).toBe("");
  });

  test("it keeps to the budget, skips what is loaded, and sees the user's edits", async () => {
    const memory = await filled(scene().places);
    const { source, path } = (await memory.list()).find(({ text }) => text === FACTS[0]);
    expect(await ask(memory, "deploy", { tokens: 3 })).toBe("");
    expect(await ask(memory, "deploy", { loaded: new Set([source]) })).toBe("");
    put(path, `${"Something else entirely. ".repeat(100)}\n\n## Deploys\n\nOn Mondays now.`);
    expect(await ask(memory, "deploy")).toMatch(/^.{0,500}## Deploys\n\nOn Mondays now\.$/s);
  });

  /** Stands in for a model: one axis for each subject, and one for everything else. */
  function subjects(...patterns) {
    const seen = [];
    const embed = async (texts) => {
      seen.push(...texts);
      return texts.map((text) => [...patterns.map((pattern) => (pattern.test(text) ? 1 : 0)), 0.1]);
    };
    return { seen, embed };
  }

  test("embeddings find another wording, are cached across sessions, and are made anew for another model", async () => {
    const { places } = scene();
    const rest = /meeting|item|receipt|施工|迁移/;
    const model = subjects(/deploy|release/i, /price|money/i, rest);
    expect(await ask(await filled(places, model.embed), "money")).toBe(FACTS[1]);
    model.seen.length = 0;
    expect(await ask(openMemory(places, model.embed), "release")).toBe(FACTS[0]);
    expect(model.seen).not.toContain(FACTS[0]);
    const other = subjects(rest, /deploy|release/i, /price|money/i);
    expect(await ask(openMemory(places, other.embed), "money")).toBe(FACTS[1]);
  });

  test.each([
    ["refuses", () => Promise.reject(new Error("refused"))],
    ["gives too few vectors", async () => [[1]]],
    ["gives no numbers", async (texts) => texts.map(() => [Number.NaN])],
  ])("when the embedding model %s, keywords serve and the user is told once", async (_, embed) => {
    const warnings = [];
    const memory = await filled(scene().places, embed, (message) => warnings.push(message));
    expect([await ask(memory, "deploy"), await ask(memory, "price")]).toEqual(FACTS.slice(0, 2));
    expect(warnings).toEqual([expect.stringContaining("by keyword only")]);
  });

  test("with no memories the embedding model is not called", async () => {
    const model = subjects();
    expect([await ask(openMemory(scene().places, model.embed), "deploy"), model.seen]).toEqual(["", []]);
  });
});
