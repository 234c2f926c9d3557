import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { scriptedProvider } from "../../../src/library/testing/scripted-provider.ts";
import { calls, code, runCommand, startAgent } from "../../support/agent.ts";
import { put } from "../../support/scratch.ts";
import { startChatServer } from "../../support/servers/chat.ts";

test("a new role takes effect, and is shown, when the context is looked at before the prompt", async () => {
  const agent = await startAgent();
  await agent.session.send("one");
  await agent.session.close();
  const resumed = await agent.open({ resume: true }, { systemPrompt: "You are a poet." });
  expect((await resumed.context()).parts).toContainEqual(expect.objectContaining({ source: "--system" }));
  await resumed.send("two");
  expect(agent.last().system).toContain("You are a poet.");
});

test("a session with large instruction files goes on in a window that its saved prompt would not fit", async () => {
  const agent = await startAgent({ "AGENTS.md": code("rule", 1000) });
  await agent.session.send("one");
  await agent.session.close();
  const resumed = await agent.open({ resume: true }, { contextWindow: 8000 });
  expect((await resumed.send("two")).text).toBe("Done.");
  expect(agent.last().system).toContain("ruleItem0 ");
});

test("a turn that stopped short goes on after a /compact that took all of it", async () => {
  const agent = await startAgent({}, { maxSteps: 1 });
  agent.script(calls("note", { text: "- [ ] ship" }));
  expect((await agent.session.send("work")).stop.reason).toBe("step-limit");
  await agent.session.compact();
  expect((await agent.session.send("")).text).toBe("Done.");
  await agent.session.compact();
  await expect(agent.session.send("")).rejects.toThrow("no unfinished turn");
});

test("a model chosen in mid-turn is the one that the session remembers", async () => {
  const agent = await startAgent();
  agent.script(async () => {
    await agent.session.useModel({ model: scriptedProvider([], { model: { id: "other" } }) });
    return "Done.";
  });
  await agent.session.send("one");
  await agent.session.close();
  expect((await agent.open({ resume: true })).view.tally.model?.id).toBe("other");
});

test("/reload takes up another compaction.model", async () => {
  const agent = await startAgent();
  const models = ["first", "second"].map((id) => ({ id, contextWindow: 8000 }));
  const server = await startChatServer({ respond: () => ({ text: "Done." }) });
  onTestFinished(() => server.close());
  const own = { baseUrl: server.url, api: "openai-completions", apiKey: "none", models };
  put(join(agent.home, ".weft/models.json"), JSON.stringify({ providers: { own } }));
  for (const { id } of models) {
    put(join(agent.home, ".weft/settings.json"), JSON.stringify({ compaction: { model: `own/${id}` } }));
    await runCommand(agent.session, "/reload");
    expect((await agent.session.runtime.summariser())?.model.id).toBe(id);
  }
});

test("/trust no says so when a flag keeps this session trusted", async () => {
  const { session } = await startAgent({}, { trust: true });
  expect((await runCommand(session, "/trust no")).text).toContain("this session stays trusted");
});

test("a read-only turn finishes read-only, and the user is told that the next prompt is not", async () => {
  const agent = await startAgent({}, { readOnly: true, maxSteps: 1 });
  agent.script(calls("note", { text: "- [ ] look" }));
  await agent.session.send("only plan");
  await agent.session.compact();
  await agent.session.close();
  const resumed = await agent.open({ resume: true }, { readOnly: false, maxSteps: undefined });
  expect(agent.events).toContainEqual(
    expect.objectContaining({ type: "notice", text: expect.stringMatching(/was read-only.*--read-only.*finishes/) }),
  );
  const [write, file] = [calls("write", { path: "a.txt", content: "x" }), join(agent.workspace, "a.txt")];
  agent.script(write);
  await resumed.send("");
  expect(existsSync(file)).toBe(false);
  agent.script(write);
  await resumed.send("now do it");
  expect(existsSync(file)).toBe(true);
  await resumed.close();
  agent.events.length = 0;
  await agent.open({ resume: true }, { readOnly: false });
  expect(agent.events).toEqual([]);
});
