import { join } from "node:path";
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { expect, test } from "vitest";
import { code } from "../../support/agent.ts";
import { call, stage, UNGUARDED } from "../../support/command.ts";
import { PNG } from "../../support/images.ts";
import { put } from "../../support/scratch.ts";
import type { Seen } from "../../support/servers/server.ts";

// What the built command sends to a loopback server, in files that a reviewer can read.

/** Replaces what differs between machines and runs. Ids are numbered, so that equal ones stay equal. */
function stable(text: string, { workspace, home }: { workspace: string; home: string }) {
  const ids: string[] = [];
  return text
    .replaceAll(workspace, "WORKSPACE")
    .replaceAll(home, "HOME")
    .replace(/weft-test-\w+(-[0-9a-f]{16})?/g, "NAME")
    .replace(/\((Linux|macOS), \w+\)/g, "(SYSTEM, SHELL)")
    .replace(/manual in .*docs/g, "manual in DOCS")
    .replace(/\d{4}-\d\d-\d\d/g, "DATE")
    .replace(/\b(main|master)\b/g, "BRANCH")
    .replace(/\b([0-9a-f]{8}|call_\d+)\b/g, (id) => `ID${ids.includes(id) ? ids.indexOf(id) + 1 : ids.push(id)}`);
}

/** A request's messages from `start` on. By default that leaves out the system prompt, which has a file of its own. */
function messagesOf({ body }: Seen, start = 1) {
  const shown = body.messages.slice(start).map(({ role, content, tool_calls = [], tool_call_id = "" }) => {
    const texts = typeof content === "string" ? [content] : content.map((part) => part.text ?? `(${part.type})`);
    const calls = tool_calls.map(({ id, function: called }) => `(${id}) ${called.name} ${called.arguments}`);
    return [`━━━ ${role} ${tool_call_id}`.trim(), ...texts, ...calls].filter(Boolean).join("\n");
  });
  return `${shown.join("\n\n")}\n`;
}

const fixedPrompt = ({ body }: Seen) => [body.tools, body.messages[0]];

const PROJECT = {
  "src/cart.ts": `import { lookUp } from "./prices.ts";\n${code("cart", 40)}\n`,
  "src/prices.ts": "export function lookUp(name: string, cents: number) {\n  return cents;\n}\n",
  "src/tax.ts": `${code("tax", 40)}\n`,
};

const SUMMARY = { text: "## Goal\nRound the prices.\n## Progress\nlookUp rounds.\n## Next steps\nCheck the tax." };

const WORK = [
  { text: "I will look first.", ...call("read", { path: "src/cart.ts" }) },
  call("read", { path: "src/prices.ts" }),
  call("edit", { path: "src/prices.ts", edits: [{ oldText: "return cents;", newText: "return Math.round(cents);" }] }),
  call("write", { path: "src/fees.ts", content: code("fee", 20) }),
  call("bash", { command: "seq -f 'src/part%g.ts' 1 60; exit 3" }),
  { text: "The prices are rounded." },
];

test("the first request, within 2,000 tokens", async () => {
  const place = await stage();
  await place.weft(["-p", "hi"]);
  const { tools, messages } = place.last().body;
  expect(countTokens(JSON.stringify(tools)) + countTokens(messages[0].content)).toBeLessThan(1950);
  const text = [messages[0].content, ...tools.map((tool) => JSON.stringify(tool.function)), ""].join("\n\n");
  await expect(stable(text, place)).toMatchFileSnapshot("first-request.txt");
});

test("the request after a fold", async () => {
  const place = await stage(PROJECT);
  const { weft, script, home, requests, last } = place;
  script(...WORK);
  await weft(["-p", "Round the prices.", ...UNGUARDED]);
  put(join(home, ".weft/settings.json"), '{ "compaction": { "maxHistoryTokens": 1200, "keepRecentTurns": 1 } }');
  expect((await weft(["-c", "-p", "Now check the tax.", ...UNGUARDED])).stderr).toContain("Folded");
  expect(fixedPrompt(last())).toEqual(fixedPrompt(requests[0]));
  await expect(stable(messagesOf(last()), place)).toMatchFileSnapshot("after-fold.txt");
});

test("the request for a summary, and the one after the checkpoint", async () => {
  const place = await stage(PROJECT, { summary: SUMMARY });
  const { weft, script, home, requests, last } = place;
  script(...WORK);
  await weft(["-p", "Round the prices.", ...UNGUARDED]);
  put(join(home, ".weft/settings.json"), '{ "compaction": { "maxHistoryTokens": 6000, "keepRecentTokens": 1 } }');
  script(
    call("note", { text: "- [x] round\n- [ ] tax" }),
    { text: code("thoughts", 400), ...call("bash", { command: "true" }) },
    call("bash", { command: "echo checked" }),
  );
  expect((await weft(["-c", "-p", "Now check the tax.", ...UNGUARDED])).stderr).toContain("Made a checkpoint");
  const at = requests.findIndex(({ summary }) => summary);
  const earlier = requests[at - 1].body.messages;
  expect(requests[at].body.messages.slice(0, earlier.length)).toEqual(earlier);
  expect(fixedPrompt(last())).toEqual(fixedPrompt(requests[0]));
  await expect(stable(messagesOf(requests[at], -1), place)).toMatchFileSnapshot("summary-request.txt");
  await expect(stable(messagesOf(last()), place)).toMatchFileSnapshot("after-checkpoint.txt");
});

test("the request for a summary by another model, which is given a transcript and the earlier summary", async () => {
  const place = await stage({ "a.txt": `alpha\n${code("alpha", 60)}` }, { summary: SUMMARY });
  const { weft, script, home, requests } = place;
  put(join(home, ".weft/settings.json"), '{ "compaction": { "model": "test/model" } }');
  for (const prompt of ["Read a.txt.", "Read it again."]) {
    script(call("read", { path: "a.txt" }));
    await weft(["-c", "-p", prompt]);
    await weft(["-c", "-p", "/compact the tax"]);
  }
  await expect(stable(messagesOf(requests.at(-1) as Seen, 0), place)).toMatchFileSnapshot("summary-of-transcript.txt");
});

test("a request with the user's files, flags and attachments in it, and notices of what changed", async () => {
  const place = await stage({
    "AGENTS.md": "Use tabs.",
    "package.json": '{ "name": "shop", "description": "A shop", "scripts": { "test": "vitest" } }',
    ".weft/rules/style.md": "Name things plainly.",
    ".weft/rules/sql.md": "---\npaths: '*.sql'\n---\nNever drop a table.",
    ".weft/skills/ship/SKILL.md": "---\ndescription: Ships a release\n---\nTag $1, and push.",
    ".weft/commands/greet.md": "Greet the user.",
    "db/AGENTS.md": "Migrations only go forward.",
    "dot.png": Buffer.from(PNG, "base64"),
    "examples.json": '[{ "input": "1 + 1", "output": 2 }]',
    "schema.json": '{ "type": "number" }',
  });
  const { weft, script, workspace, last } = place;
  const run = (...args: string[]) => weft(["-c", "-p", ...args, ...UNGUARDED]);
  await run("/remember Quinces ripen in October.");
  script(
    call("write", { path: "db/a.sql", content: "select 1;" }),
    call("raed", { path: "dot.png" }),
    call("read", {}),
    { calls: [{ name: "read", arguments: '{"path": ' }] },
    call("read", { path: "dot.png" }),
  );
  await run("When do quinces ripen?", "@schema.json", "--workspace-description", "A shop.", "--examples=examples.json");
  put(join(workspace, "AGENTS.md"), "Use spaces.");
  await run("/skill:ship 1.2");
  await run("/greet warmly");
  await weft(["-c", ...UNGUARDED], { input: "!echo hello\n" });
  script({ text: "Two." }, { text: "2" });
  await run("--prompt", "Add 1 and 1.", "--untrusted-input", "--schema", "schema.json", "--prefill", "2");
  await expect(stable(messagesOf(last(), 0), place)).toMatchFileSnapshot("sources-and-notices.txt");
});

test("a subagent's request", async () => {
  const place = await stage();
  place.script(call("delegate", { tasks: ["Find the prices."] }));
  await place.weft(["-p", "Look around."]);
  await expect(stable(messagesOf(place.requests[1], 0), place)).toMatchFileSnapshot("subagent.txt");
});
