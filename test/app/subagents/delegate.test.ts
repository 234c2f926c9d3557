import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { encode } from "gpt-tokenizer/encoding/o200k_base";
import { expect, test } from "vitest";
import { messageText } from "../../../src/context/entry-text.ts";
import { estimateTokens } from "../../../src/context/tokens/estimate.ts";
import { scriptedProvider } from "../../../src/library/testing/scripted-provider.ts";
import { planned } from "../../mcp/support.ts";
import { calls, requestText, startAgent } from "../../support/agent.ts";
import { commitAll } from "../../support/repository.ts";
import { put, scratch } from "../../support/scratch.ts";

/** An agent whose model follows, in each conversation, the script that is filed under its first prompt. */
async function cast(files, scripts, options = {}, modelOptions = {}) {
  const requests = {};
  const model = scriptedProvider((request, signal) => {
    const prompt = request.messages.map(messageText).find((text) => text in scripts);
    requests[prompt] = [...(requests[prompt] ?? []), request];
    const step = scripts[prompt][requests[prompt].length - 1] ?? "Done.";
    return typeof step === "function" ? step(request, signal) : step;
  }, modelOptions);
  const agent = await startAgent(files, { model, history: false, ...options });
  const results = (prompt) =>
    requests[prompt]
      .at(-1)
      .messages.filter(({ role }) => role === "toolResult")
      .map(messageText);
  return { ...agent, requests, results, read: (path) => readFileSync(join(agent.workspace, path), "utf8") };
}

const delegating = (tasks, write = undefined) => calls("delegate", { tasks, write });
const lastText = (request) => messageText(request.messages.at(-1));

/** A step that is answered only once `count` conversations have reached it. */
function meeting(count, reply) {
  const waiting = [];
  return () =>
    new Promise((resolve) => {
      if (waiting.push(resolve) >= count) for (const release of waiting) release(reply);
    });
}

test("children run together with a clean context, and only their checked reports come back", async () => {
  const together = meeting(2, calls("read", { path: "a.ts" }));
  const { session, requests, results } = await cast(
    { "a.ts": "const answer = 42;\n// okapi\n", "AGENTS.md": "Mind the gap." },
    {
      "secret plan": [
        delegating(["first", "second"]),
        calls("recall", { query: "okapi" }),
        (request) => calls("recall", { id: /recall id (\S+)/.exec(requestText(request))[1] }),
      ],
      first: [together, "It is a.ts:1 `answer = 42`."],
      second: [together, "It is a.ts:9."],
    },
    { instructions: "Never guess." },
  );
  await session.send("secret plan");
  const [report, search, log] = results("secret plan");
  expect(report).toMatch(/Subagent 1 \(2 steps.*1 of 1 citation found.*Subagent 2.*a\.ts:9 \(the file has 2 lines\)/s);
  expect(report).not.toContain("okapi");
  expect(search).toContain("okapi");
  expect(log).toContain("a.ts");

  const [request] = requests.first;
  expect(requestText(request)).not.toMatch(/secret plan|second/);
  expect(request.system).toMatch(/Mind the gap.*Never guess/s);
  expect(request.tools.map(({ name }) => name)).not.toContain("delegate");
  expect(session.runtime.store.list().map(({ id }) => id)).toEqual([session.id]);
  expect(session.runtime.store.peek(/recall id (\S+)/.exec(report)[1]).header.ancestors).toEqual([session.id]);
});

test("the tool's schema takes under 150 tokens", async () => {
  const { session } = await startAgent();
  const { name, description, parameters } = session.runtime.tools().find(({ name }) => name === "delegate");
  expect(encode(JSON.stringify({ name, description, parameters })).length).toBeLessThan(150);
});

test("a child changes nothing by default, by a tool, the shell or a server", async () => {
  const tools = [{ name: "put", inputSchema: { type: "object" } }];
  const { session, results, read } = await cast(
    { "a.txt": "old" },
    {
      go: [delegating(["child"]), calls("mcp__s__put", {})],
      child: [
        calls("write", { path: "a.txt", content: "new" }),
        calls("bash", { command: "sed -i s/old/new/ a.txt" }),
        calls("mcp", { tool: "put", arguments: {} }),
      ],
    },
    { mcpServers: { s: planned(scratch(), "s", { tools }) } },
  );
  await session.runtime.resources.mcp.ready(20_000);
  await session.send("go");
  expect(read("a.txt")).toBe("old");
  expect(results("child")).toEqual(
    ["no such tool", "read-only", "read-only"].map((text) => expect.stringContaining(text)),
  );
  expect(results("go")[1]).toContain('"ran":"put"');
});

test("a read-only parent cannot ask for a child that writes", async () => {
  const { session, results } = await cast({}, { go: [delegating(["child"], true)] }, { readOnly: true });
  await session.send("go");
  expect(results("go")).toEqual([expect.stringContaining("read-only")]);
});

test("children that write work on copies, and the parent applies their patches", async () => {
  const apply = (request) => {
    expect(read("a.txt")).toBe("uncommitted\n");
    return calls("bash", {
      command: lastText(request)
        .match(/git apply .*/g)
        .join(" && "),
    });
  };
  const { session, workspace, home, results, read } = await cast(
    { "a.txt": "committed\n" },
    {
      go: [
        delegating(["edit", "add", "idle"], true),
        apply,
        (request) => calls("read", { path: /git apply '(.*)'/.exec(requestText(request))[1] }),
      ],
      edit: [calls("edit", { path: "a.txt", oldText: "uncommitted", newText: "edited" }), "See a.txt:1 `edited`"],
      add: [calls("bash", { command: "echo added > b.txt" }), { failure: { kind: "invalid", message: "Refused." } }],
      idle: [],
    },
  );
  const git = commitAll(workspace);
  put(join(workspace, "a.txt"), "uncommitted\n");
  await session.send("go");
  expect([read("a.txt"), read("b.txt")]).toEqual(["edited\n", "added\n"]);
  expect(results("go")[0]).toMatch(/1 of 1 citation found.*did not finish. Refused.*changed no file/s);
  expect(results("go")[2]).toContain("+edited");
  expect(git("worktree", "list").trim().split("\n")).toHaveLength(1);
  expect(readdirSync(join(home, ".weft/worktrees"))).toEqual([]);
});

test("the parent's rules, ignore file and extensions hold in a copy, and its own files are out of reach", async () => {
  const scripts = { go: [delegating(["child"], true)] };
  const { open, home, workspace, results } = await cast(
    { "a.txt": "a", "b.txt": "b", "hidden.txt": "h", ".weftignore": "hidden.txt", ".gitignore": ".weftignore" },
    scripts,
  );
  commitAll(workspace);
  const deny = ["read(a.txt)", `edit(${workspace}/b.txt)`];
  put(join(home, ".weft/settings.json"), JSON.stringify({ permissions: { deny } }));
  put(
    join(home, ".weft/extensions/a.ts"),
    'export default { apiVersion: 1, beforeCall: ({ name }) => name === "bash" ? { veto: "no shell" } : undefined }',
  );
  scripts.child = [
    calls("read", { path: "a.txt" }, { path: "hidden.txt" }),
    calls("write", { path: "b.txt", content: "" }, { path: join(workspace, "c.txt"), content: "" }),
    calls("bash", { command: "true" }),
  ];
  await (await open()).send("go");
  expect(results("child")).toEqual(
    ["read(a.txt)", ".weftignore", "edit(", "outside the workspace", "no shell"].map((text) =>
      expect.stringContaining(text),
    ),
  );
  expect(existsSync(join(workspace, "c.txt"))).toBe(false);
});

test("children's questions reach the user one at a time, under the parent's call", async () => {
  const questions = [];
  let open = 0;
  async function approve(question) {
    questions.push({ ...question, others: open++ });
    await new Promise((resolve) => setTimeout(resolve, 20));
    open--;
    return { allow: "no" };
  }
  const write = meeting(2, calls("write", { path: "b.txt", content: "" }));
  const scripts = { go: [delegating(["x", "y"], true)], x: [write], y: [write] };
  const { session, workspace, events, results } = await cast({ "a.txt": "" }, scripts, { approval: "always", approve });
  commitAll(workspace);
  await session.send("go");
  const asked = { callId: events.find(({ type }) => type === "tool-start").call.id, others: 0 };
  expect(questions).toMatchObject([asked, asked]);
  expect(results("x")).toEqual([expect.stringContaining("The user said no")]);
});

test("what children spend counts, and together they stop at the parent's cost limit", async () => {
  const endless = Array.from({ length: 50 }, (_, n) => calls("read", { path: `${n}.txt` }));
  const scripts = {
    go: [delegating(["a", "b", "c", "d", "e", "f"])],
    ...Object.fromEntries([..."abcdef"].map((name) => [name, endless])),
  };
  const prices = { input: 100, output: 0, cacheRead: 0, cacheWrite: 0 };
  const { session, requests } = await cast({}, scripts, { maxCost: 2 }, { model: { prices } });
  const { stop, usage } = await session.send("go");
  expect(stop.reason).toBe("cost-limit");
  // Each of the four that run at once may have one request under way, at under 20 cents.
  expect(usage.cost.total).toBeGreaterThanOrEqual(2);
  expect(usage.cost.total).toBeLessThan(2.8);
  expect(Object.keys(requests).sort()).toEqual(["a", "b", "c", "d", "go"]);
});

test("cancelling stops every child, and keeps what one had changed", async () => {
  const { session, workspace, events } = await cast(
    { "a.txt": "" },
    {
      go: [delegating(["child"], true)],
      child: [calls("write", { path: "b.txt", content: "b" }), calls("bash", { command: "sleep 600" })],
    },
  );
  commitAll(workspace);
  session.runtime.events.subscribe(
    (event) => event.type === "tool-output" && event.text.includes("sleep") && setTimeout(() => session.abort(), 50),
  );
  expect((await session.send("go")).stop.reason).toBe("cancelled");
  const { result } = events.find(({ type }) => type === "tool-end");
  expect(messageText(result)).toMatch(/did not finish.*b\.txt.*git apply/s);
});

test("a long report is cut, and too many or empty tasks are refused", async () => {
  const { session, results } = await cast(
    {},
    {
      go: [calls("delegate", { task: "child" }), delegating(Array(9).fill("child")), delegating([" "])],
      child: ["word ".repeat(10_000)],
    },
  );
  await session.send("go");
  expect(results("go")).toEqual(
    ["rest of the report is in its log", "at most 8", "must say"].map((text) => expect.stringContaining(text)),
  );
  expect(estimateTokens(results("go")[0])).toBeLessThan(1600);
});
