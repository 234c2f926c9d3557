import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { fileStore } from "../../../src/host/sessions/store.ts";
import { textOf } from "../../../src/model/messages.ts";
import { checkpoint, HEADER, jsonl, record, words } from "../../host/sessions/drafts.ts";
import { calls, code, count, runCommand, startAgent } from "../../support/agent.ts";
import { call, stage, UNGUARDED } from "../../support/command.ts";
import { pngHeader } from "../../support/images.ts";
import { isRunning } from "../../support/processes.ts";
import { put, scratch } from "../../support/scratch.ts";
import { chatStream } from "../../support/servers/chat.ts";

const small = { script: { model: { contextWindow: 16_000 } } };
const rebuildsIn = (events) => events.filter(({ type }) => type === "rebuild").length;

function png(width: number, height: number, size: number) {
  return { type: "image", mimeType: "image/png", data: pngHeader(width, height, size).toString("base64") } as const;
}

test("a question that fills the window is not answered by weft, and the user's answer comes last", async () => {
  const { session, script, requests, events, last } = await startAgent({}, small);
  script(`${code("plan", 1000)}\nShall I drop the table?`);
  await session.send("Tidy the schema.");
  const { used, limit } = (await session.context()).budget;
  expect([used > limit, requests.length]).toEqual([true, 1]);
  await session.send("No.");
  expect(rebuildsIn(events)).toBeGreaterThan(0);
  expect(requests.filter(({ purpose }) => purpose === "turn")).toHaveLength(2);
  expect(textOf(last().messages.at(-1)?.content ?? [])).toBe("No.");
});

test("when rebuilding frees too little, it stops after two and names what takes the room", async () => {
  const agent = await startAgent({ "big.ts": code("big", 900) });
  agent.script(calls("read", { path: "big.ts" }));
  await agent.session.send("Read it.");
  await runCommand(agent.session, "/pin big.ts");
  await agent.session.close();
  const { stop } = await (await agent.open({ resume: true }, { contextWindow: 8000 })).send("Go on.");
  expect(stop).toEqual({ reason: "too-large", message: expect.stringContaining("big.ts") });
  expect(rebuildsIn(agent.events)).toBeLessThanOrEqual(2);
});

test("a call and its result stay a pair with a compaction between them, and only the newest summary is sent", async () => {
  const asked = { type: "toolCall", id: "c1", name: "read", arguments: { path: "a.txt" } };
  const compaction = (id: string, parentId: string, summary: string) => ({ ...checkpoint("a"), id, parentId, summary });
  const { weft, workspace, last } = await stage();
  const entries = [
    record("a", null),
    { ...record("b", "a"), message: { role: "assistant", content: [asked], stopReason: "toolUse" } },
    compaction("c", "b", "The older summary."),
    { ...record("d", "c"), message: { role: "toolResult", toolCallId: "c1", toolName: "read", content: "pears" } },
    compaction("e", "d", "The newer summary."),
  ];
  const file = join(scratch({ "s.jsonl": jsonl([{ ...HEADER, cwd: workspace }, ...entries]) }), "s.jsonl");
  expect((await weft(["-p", "Go on.", "--session", file])).code).toBe(0);
  expect(last().body.messages.slice(-3, -1)).toMatchObject([
    { tool_calls: [{ id: "c1" }] },
    { tool_call_id: "c1", content: expect.stringContaining("pears") },
  ]);
  expect(["older", "newer"].map((age) => count(last().text, `The ${age} summary.`))).toEqual([0, 1]);
});

test("an image of 3 MB sets off no rebuild, and a damaged one 9,000 pixels tall never enters the session", async () => {
  const { session, events, last } = await startAgent({}, small);
  const before = (await session.context()).totalTokens;
  await expect(session.send([png(10, 9000, 100)])).rejects.toThrow("9,000");
  expect((await session.send([png(1000, 750, 3e6)])).text).toBe("Done.");
  expect((await session.context()).totalTokens - before).toBeLessThan(1200);
  expect([rebuildsIn(events), last().messages.length]).toEqual([0, 1]);
});

test("200 kB of base64 from the shell is cut to what the window really holds", async () => {
  const { encode } = await import("gpt-tokenizer/encoding/o200k_base");
  const { session, script, lastText } = await startAgent({}, small);
  script(calls("bash", { command: "head -c 150000 /dev/urandom | base64" }));
  expect((await session.send("Print it.")).text).toBe("Done.");
  expect(lastText()).toContain("left out");
  expect(encode(lastText()).length).toBeLessThan(16_000 * 0.8);
});

test("a server that never reports usage still gets requests that fit", async () => {
  const { weft, script, requests } = await stage({}, { window: 16_000 });
  const step = (n: number) => {
    const note = { index: 0, id: `c${n}`, function: { name: "note", arguments: JSON.stringify({ text: `${n}` }) } };
    return { raw: chatStream([{ content: code(`said${n}`, 120) }, { tool_calls: [note] }], "tool_calls") };
  };
  script(...Array.from({ length: 14 }, (_, n) => step(n)));
  expect((await weft(["-p", "Work."])).code).toBe(0);
  expect(requests.some(({ summary }) => summary)).toBe(true);
  expect(requests.flatMap(({ refused }) => refused ?? [])).toEqual([]);
});

test("of two commands that continue one session at once, the second forks and says so", async () => {
  const { weft, script, home, sessionFiles } = await stage();
  await weft(["-p", "first"]);
  const [original = ""] = sessionFiles();
  let second = { stderr: "" };
  script(async () => {
    second = await weft(["-c", "-p", "from two"]);
    return { text: "For one." };
  });
  await weft(["-c", "-p", "from one"]);
  expect(second.stderr).toMatch(/in use.*fork/);
  const said = (file = "") =>
    words([...fileStore(join(home, ".weft")).peek(file).entries()].filter(({ type }) => type === "message"));
  expect(said(original)).toEqual(["first", "Done.", "from one", "For one."]);
  expect(said(sessionFiles().find((file) => file !== original)).slice(-2)).toEqual(["from two", "Done."]);
});

test("huge output is cut and explained when there is nowhere to save it", async () => {
  const { weft, script, home, last } = await stage();
  put(join(home, ".weft/blobs"), "a file, where a folder should be");
  script(call("bash", { command: "echo first; yes | head -c 60000000; echo last" }));
  const { code } = await weft(["-p", "Go.", ...UNGUARDED], { more: { TMPDIR: join(home, "no/such/folder") } });
  expect([code, last().body.messages.at(-1).content]).toEqual([
    0,
    expect.stringMatching(/first\n.*could not be saved.*last/s),
  ]);
});

test("a loop that keeps printing from a session of its own does not hold the call", async () => {
  const loop = "while echo tick; do sleep 0.05; done";
  const start = `const c = child_process.spawn("sh", ["-c", "${loop}"], { detached: true, stdio: "inherit" }); c.unref(); fs.writeFileSync("pid", String(c.pid))`;
  const { weft, script, last, workspace } = await stage();
  script(call("bash", { command: `"${process.execPath}" -e '${start}'` }));
  const { code } = await weft(["-p", "Go.", ...UNGUARDED]);
  expect([code, last().text]).toEqual([0, expect.stringContaining("still running")]);
  const pid = Number(readFileSync(join(workspace, "pid"), "utf8"));
  await expect.poll(() => isRunning(pid), { timeout: 60_000 }).toBe(false);
});
