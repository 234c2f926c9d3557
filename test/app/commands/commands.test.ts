import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { commandIn } from "../../../src/app/commands/syntax.ts";
import { mentionedFiles } from "../../../src/app/prompt/mentions/mentions.ts";
import { calls, code, count, runCommand, startAgent } from "../../support/agent.ts";
import { put } from "../../support/scratch.ts";

const edit = (path: string, oldText: string, newText: string) => calls("edit", { path, edits: [{ oldText, newText }] });

test("a skill that is for the model alone is listed, and is no command", async () => {
  const { session } = await startAgent({
    ".weft/skills/inner/SKILL.md": "---\ndescription: Background\nuser-invocable: false\n---\nFacts.",
  });
  expect((await runCommand(session, "/skills")).text).toMatch(/^inner +Background/);
  await expect(runCommand(session, "/skill:inner")).rejects.toThrow("There is no command");
});

test("an unknown command gets a suggestion and is not sent, and a path is no command", async () => {
  const { session, requests } = await startAgent();
  await expect(runCommand(session, "/compcat")).rejects.toThrow("Did you mean /compact?");
  expect(requests).toEqual([]);
  expect(commandIn("/usr/bin/env fails")).toBeUndefined();
  expect(commandIn("/**\n * Pasted code\n */")).toBeUndefined();
  const { text } = await runCommand(session, "/HELP");
  for (const name of "context compact compacts checkpoint notes session model thinking new resume name processes copy quit pin drop tree fork clone undo reload skills memory remember mcp cmd".split(
    " ",
  )) {
    expect(text).toMatch(new RegExp(`^/${name} `, "m"));
  }
});

test("/compacts, /checkpoint, /notes, /name, /copy and /session show the state, after a resume too", async () => {
  const agent = await startAgent();
  agent.script({ text: code("plan", 80), ...calls("note", { text: "- [ ] ship" }) }, "The answer.");
  await agent.session.send("plan");
  await runCommand(agent.session, "/name Launch plan");
  expect((await runCommand(agent.session, "/compact the plan")).text).toMatch(
    /^Made a checkpoint as asked: [\d,]+ → [\d,]+ tokens/,
  );
  await agent.session.close();
  const session = await agent.open({ resume: true });
  const shown = async (line: string) => (await runCommand(session, line)).text;
  expect(await shown("/compacts")).toMatch(
    /why +manual\s+strategy +checkpoint\s+tokens .*\s+compactedToolResultCount +1\s+deltaItemCount +4\s+checkpointReused +false\s+fallback +no\s+cost +\$/,
  );
  expect(await shown("/checkpoint")).toContain("<user>\nplan\n</user>");
  expect(await shown("/notes")).toBe("- [ ] ship");
  expect(await shown("/session")).toMatch(
    /Launch plan[\s\S]*\.jsonl[\s\S]*scripted\/model[\s\S]*1 prompt, 2 replies, 1 tool result/,
  );
  expect((await runCommand(session, "/copy")).copy).toBe("The answer.");
});

test("a pinned item stays whole through rebuilds and a resume, and a dropped one folds at once", async () => {
  const agent = await startAgent({ "keep.ts": code("keep", 200), "junk.ts": code("junk", 200) });
  agent.script(calls("read", { path: "keep.ts" }, { path: "junk.ts" }));
  await agent.session.send("look");
  expect((await runCommand(agent.session, "/pin .ts")).choose?.options).toHaveLength(2);
  await runCommand(agent.session, "/pin keep.ts");
  await runCommand(agent.session, "/drop junk");
  await agent.session.send("next");
  expect(agent.lastText()).toMatch(/\[folded: read junk.ts/);
  for (const _ of [1, 2]) {
    await agent.session.compact();
    await agent.session.send("more");
    expect(agent.lastText()).not.toContain('lookUp("junk"');
  }
  await agent.session.close();
  await (await agent.open({ resume: true })).send("again");
  expect(count(agent.lastText(), code("keep", 200))).toBe(1);
});

describe("going back", () => {
  test("/undo puts back the turn's files, and spares what the user changed since", async () => {
    const { session, script, workspace, lastText } = await startAgent({
      "a.txt": "\ufeffone\r\n",
      "b.txt": "one\n",
      "c.txt": "one\n",
    });
    await session.send("first");
    script(
      edit("a.txt", "one", "two"),
      edit("a.txt", "two", "three"),
      edit("b.txt", "one", "two"),
      calls("write", { path: "new.txt", content: "n" }),
      calls("bash", { command: "touch made" }),
    );
    script(edit("c.txt", "one", "two"), () => {
      put(join(workspace, "c.txt"), "two\nmine\n");
      return edit("c.txt", "two", "three");
    });
    await session.send("second");
    put(join(workspace, "b.txt"), "the user's");
    const outcome = await runCommand(session, "/undo");
    expect(["a.txt", "b.txt", "c.txt"].map((name) => readFileSync(join(workspace, name), "utf8"))).toEqual([
      "\ufeffone\r\n",
      "the user's",
      "two\nmine\n",
    ]);
    expect(["new.txt", "made"].filter((name) => existsSync(join(workspace, name)))).toEqual([]);
    expect(outcome).toMatchObject({
      moved: true,
      draft: "second",
      text: expect.stringMatching(/Put back: a.txt, c.txt\nRemoved: made, new.txt\nStays changed.*: b.txt, c.txt/),
    });
    await session.send("third");
    expect(lastText()).toMatch(/first[\s\S]*third/);
    expect(lastText()).not.toContain("second");
  });

  test("/tree goes behind a checkpoint with a summary and the files, lasts, and can come back", async () => {
    const agent = await startAgent({ "a.txt": "one" }, { script: { summary: "## Progress\nTried the zebra way." } });
    agent.script("First answer.", edit("a.txt", "one", "two"), "Second answer.");
    await agent.session.send("first");
    await agent.session.send("second");
    await agent.session.compact();
    const commandFor = async (session, words: string) =>
      (await runCommand(session, "/tree")).choose?.options.find(({ label }) => label.includes(words))
        ?.command as string;
    const ask = vi.fn(async () => ({ chosen: [3], text: "" }));
    agent.session.configure({ ask });
    await runCommand(agent.session, await commandFor(agent.session, "First answer."));
    expect(ask.mock.calls[0][0].choices).toHaveLength(4);
    expect(readFileSync(join(agent.workspace, "a.txt"), "utf8")).toBe("one");
    await agent.session.close();

    const session = await agent.open({ resume: true });
    await session.send("third");
    expect(agent.lastText()).toMatch(/First answer[\s\S]*machine-written summary of a branch[\s\S]*zebra/);
    expect(agent.lastText()).not.toMatch(/Second answer|Checkpoint\./);
    await runCommand(session, `${await commandFor(session, "Second answer.")} go`);
    await session.send("fourth");
    expect(agent.lastText()).toContain("Second answer.");
    expect(agent.lastText()).not.toContain("third");
  });

  test("/fork starts from before a prompt, /clone copies the branch, /new is empty, and /resume lists them", async () => {
    const { session, lastText, open } = await startAgent();
    await session.send("apples");
    await session.send("pears");
    // A command that goes to another session closes this one.
    const again = async (line: string) => runCommand(await open({ resume: session.id }), line);
    const [newest] = (await runCommand(session, "/fork")).choose?.options ?? [];
    const forked = await runCommand(session, newest?.command as string);
    expect(forked.draft).toBe("pears");
    const seen = async (line: string, outcome = again(line)) => {
      await (await outcome).session?.send("plums");
      return ["apples", "pears"].filter((word) => lastText().includes(word));
    };
    expect(await seen("", Promise.resolve(forked))).toEqual(["apples"]);
    expect(await seen("/clone")).toEqual(["apples", "pears"]);
    expect(await seen("/new")).toEqual([]);
    expect((await again("/resume")).choose?.options).toHaveLength(3);
  });

  test("/new and /resume wait for the turn, which leaving the session would stop", async () => {
    const { session, script, open } = await startAgent();
    const other = await open();
    await other.send("apples");
    await other.close();
    script(calls("bash", { command: "sleep 0.2" }));
    let ended = false;
    void session.send("work").then(() => {
      ended = true;
    });
    const endedBefore = (line: string) => runCommand(session, line).then(() => ended);
    expect(await Promise.all(["/new", `/resume ${other.id}`].map(endedBefore))).toEqual([true, true]);
  });
});

describe("the user's files", () => {
  test("a template is an ordinary turn, and its shell commands run only in a trusted folder and under the rules", async () => {
    const files = {
      ".claude/commands/git/who.md": "Hello $ARGUMENTS in $SESSION_ID: !`echo ran-$((40+2))`",
      ".weft/commands/help.md": "My own help",
    };
    const agent = await startAgent(files);
    const input = async (session, line: string) => {
      const { send } = await runCommand(session, line);
      await session.send(send.input, send);
      return agent.last().messages.at(-1).content[0].text;
    };
    expect(await input(agent.session, "/who $WORKSPACE")).toBe(
      `Hello $WORKSPACE in ${agent.session.id}: !\`echo ran-$((40+2))\``,
    );
    expect(await input(agent.session, "/cmd help")).toBe("My own help");
    expect(await input(await agent.open({}, { trust: true }), "/git:who Ann")).toContain("<data>\nran-42\n</data>");
    put(join(agent.home, ".weft/settings.json"), '{ "permissions": { "deny": ["bash(echo *)"] } }');
    await expect(input(await agent.open({}, { trust: true }), "/who Ann")).rejects.toThrow("permissions.deny");
  });

  test("/reload lists what changed without breaking the cache, and a broken file keeps its old value and names its line", async () => {
    const { session, home, workspace, last, lastText, events } = await startAgent({
      "AGENTS.md": "Old.",
      ".weft/commands/gone.md": "x",
    });
    await session.send("one");
    const { system } = last();
    expect((await runCommand(session, "/reload")).text).toBe("Nothing has changed.");
    await runCommand(session, "/help");
    put(join(workspace, "AGENTS.md"), "Newer.");
    rmSync(join(workspace, ".weft/commands/gone.md"));
    put(join(home, ".weft/settings.json"), '{ "compaction": { "policy": "frugal" } }');
    put(join(home, ".weft/extensions/kit.mjs"), 'export default { apiVersion: 1, instructions: "Kit one." }');
    const { text } = await runCommand(session, "/reload");
    for (const line of [
      /changed +AGENTS.md/,
      /removed +command \/gone/,
      /added +setting compaction/,
      /added .*kit.mjs/,
      /the cache holds/,
    ])
      expect(text).toMatch(line);
    await session.send("two");
    expect(last().system).toBe(system);
    expect(lastText()).toMatch(/Newer\.[\s\S]*Kit one\./);

    put(join(home, ".weft/settings.json"), '{\n"compaction": {\n"policy": "thrifty" } }');
    put(join(home, ".weft/extensions/kit.mjs"), "export default {{");
    await runCommand(session, "/reload now");
    expect(JSON.stringify(events)).toContain("settings.json:3: compaction.policy must be balanced, frugal or full");
    expect(session.runtime.profile().compaction.policy).toBe("frugal");
    await session.send("three");
    expect(last().system).toMatch(/Newer\.[\s\S]*Kit one\./);
  });

  test("/trust takes up the project's settings, for later sessions too", async () => {
    const { session, open } = await startAgent({ ".weft/settings.json": '{ "compaction": { "policy": "full" } }' });
    expect(session.runtime.resources.untrusted).toHaveLength(1);
    await runCommand(session, "/trust");
    expect([session.runtime.profile().compaction.policy, (await open()).runtime.profile().compaction.policy]).toEqual([
      "full",
      "full",
    ]);
    await runCommand(session, "/trust no");
    expect(session.runtime.profile().compaction.policy).toBeUndefined();
  });

  test("/remember saves a memory that a later session retrieves once, as data, and /memory forgets it", async () => {
    const { session, open, lastText } = await startAgent();
    await runCommand(session, "/remember Deploys go through the orchard pipeline, never by hand.");
    const later = await open();
    await later.send("How do deploys reach the orchard pipeline?");
    await later.send("Tell me more about deploys and the orchard pipeline.");
    expect(count(lastText(), "From memory")).toBe(1);
    const [name] = (await runCommand(later, "/memory")).text?.split(" ") ?? [];
    await runCommand(later, `/memory forget ${name}`);
    expect((await runCommand(later, "/memory")).text).toContain("There are no memories.");
  });
});

test("/model says what the lost cache costs before it switches", async () => {
  const { session, home } = await startAgent();
  const models = [{ id: "big", contextWindow: 50_000, cost: { input: 100, output: 1, cacheRead: 1, cacheWrite: 0 } }];
  put(
    join(home, ".weft/models.json"),
    JSON.stringify({
      providers: { own: { baseUrl: "http://127.0.0.1:1/v1", api: "openai-completions", apiKey: "none", models } },
    }),
  );
  await session.send("hi");
  const { choose } = await runCommand(session, "/model own/big");
  expect(choose?.title).toMatch(/loses the cache: 1,\d+ tokens are sent afresh \(about \$0\.1\d/);
  expect(session.runtime.profile().model.model.id).toBe("model");
  await runCommand(session, choose?.options[0]?.command as string);
  expect((await session.context()).window).toBe(50_000);
});

test("the model sees a command that the user ran, and all of its output by recall, but not a hidden one", async () => {
  const { session, lastText, script, events } = await startAgent();
  await runCommand(session, "!!echo zebra");
  await runCommand(session, "!seq 1 100000");
  const { whole } = events.findLast((event) => event.type === "shell").message;
  script(calls("recall", { id: whole?.id, query: "54321" }, { query: "zebra" }));
  await session.send("look");
  expect(lastText()).toMatch(
    /The user ran this command \(exit status 0\): seq[\s\S]*54320\n54321[\s\S]*Nothing matches/,
  );
});

test("an @ before text that cannot be a file's name is only text", async () => {
  const { session } = await startAgent({ "a.ts": "a" });
  const mentioned = mentionedFiles(`@a.ts/inner @a.ts的${"请仔细检查".repeat(20)}`, {
    places: session.runtime.places,
    ignores: () => false,
  });
  expect([...mentioned.keys()]).toEqual(["a.ts"]);
});

test("recall finds a query with tabs and runs of spaces within one item", async () => {
  const { session, script, lastText } = await startAgent();
  await session.send("total\t=  42");
  script(calls("recall", { id: "user", query: "total\t=  42" }));
  await session.send("find it");
  expect(lastText()).toContain("[match, id=user");
});

test("/undo keeps the session's name", async () => {
  const { session } = await startAgent();
  await session.send("one");
  await runCommand(session, "/name Launch plan");
  await runCommand(session, "/undo");
  expect((await runCommand(session, "/name")).text).toContain("Launch plan");
});

test("steering that waits outlives a prompt that is rejected", async () => {
  const { session, lastText } = await startAgent();
  session.steer("Use tabs.");
  await expect(session.send([{ type: "image", data: btoa("<html>"), mimeType: "image/png" }])).rejects.toThrow();
  await session.send("go");
  expect(lastText()).toContain("Use tabs.");
});
