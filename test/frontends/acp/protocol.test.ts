import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { FILESYSTEM } from "../../mcp/support.ts";
import { call, stage } from "../../support/command.ts";
import { PNG } from "../../support/images.ts";
import { isRunning } from "../../support/processes.ts";
import { put, scratch } from "../../support/scratch.ts";
import { endless, startEditor } from "./editor.ts";

const edit = (path, oldText, newText) => call("edit", { path, edits: [{ oldText, newText }] });
const until = (value) => expect.poll(value, { timeout: 60_000 });

test("a turn streams thinking, text, calls with diffs and locations, the plan, usage and commands", async () => {
  const world = await stage({ "a.txt": "one\ntwo" });
  const editor = await startEditor(world);
  expect(editor.initialized).toMatchObject({ protocolVersion: 1, agentCapabilities: { loadSession: true } });
  const id = await editor.open();
  const notes = call("note", { text: "Plan\n- [x] look\n- [ ] change\n- [ ] check" });
  world.script(
    { thinking: "Hmm.", ...notes },
    edit("a.txt", "two", "2"),
    call("write", { path: "é b.txt", content: "new\n" }),
  );
  expect(await editor.prompt(id, "Go")).toEqual({ stopReason: "end_turn" });

  const path = join(world.workspace, "a.txt");
  expect(editor.said()).toBe("Done.");
  expect(
    editor
      .updates("agent_thought_chunk")
      .map(({ content }) => content.text)
      .join(""),
  ).toBe("Hmm.");
  expect(editor.updates("tool_call")[1]).toMatchObject({ kind: "edit", title: "edit a.txt", locations: [{ path }] });
  expect(
    editor
      .updates("tool_call_update")
      .filter(({ status }) => status === "completed")
      .slice(1),
  ).toMatchObject([
    { content: [{ type: "diff", path, oldText: "one\ntwo", newText: "one\n2" }], locations: [{ path, line: 1 }] },
    { content: [{ type: "diff", path: join(world.workspace, "é b.txt"), oldText: null, newText: "new\n" }] },
  ]);
  expect(editor.updates("plan")[0].entries.map(({ status }) => status)).toEqual([
    "completed",
    "in_progress",
    "pending",
  ]);
  expect(editor.updates("usage_update").at(-1)).toMatchObject({ size: 200_000, cost: { currency: "USD" } });
  const [{ availableCommands }] = editor.updates("available_commands_update");
  expect(availableCommands).toContainEqual(expect.objectContaining({ name: "compact", input: { hint: "[focus]" } }));
  const opened = editor.messages().findIndex(({ result }) => result?.sessionId);
  expect(editor.messages().findIndex(({ method }) => method === "session/update")).toBeGreaterThan(opened);
  expect(await editor.quit()).toBe(0);
});

test("an editor's additional directories are open to its session", async () => {
  const [world, other] = [await stage(), scratch()];
  const editor = await startEditor(world);
  await expect(editor.open({ additionalDirectories: ["lib"] })).rejects.toThrow("absolute path");
  world.script(call("write", { path: join(other, "a.txt"), content: "x" }));
  await editor.prompt(await editor.open({ additionalDirectories: [other] }), "Go");
  expect([editor.questions, readFileSync(join(other, "a.txt"), "utf8")]).toEqual([[], "x"]);
});

test("text, resources, images and links enter the turn in order", async () => {
  const world = await stage();
  const editor = await startEditor(world);
  const uri = (name) => pathToFileURL(join(world.workspace, name)).href;
  const id = await editor.open();
  await editor.prompt(id, [
    { type: "text", text: "FIRST" },
    { type: "resource", resource: { uri: `${uri("my file.ts")}#L2:3`, text: "SECOND" } },
    { type: "image", mimeType: "image/png", data: PNG },
    { type: "resource_link", name: "b.ts", uri: uri("b.ts") },
    { type: "resource", resource: { uri: "zed://x", blob: Buffer.from("\ufeffLAST", "utf16le").toString("base64") } },
  ]);
  expect(world.last().text).toMatch(/FIRST.*my file\.ts#L2:3.*SECOND.*data:image\/png.*\[b\.ts\]\(\/.*b\.ts\).*LAST/s);
  await expect(editor.prompt(id, [{ type: "audio", mimeType: "audio/wav", data: "" }])).rejects.toThrow("audio");
});

test("an approval is a permission request that shows the change, and the mode is an option", async () => {
  const world = await stage({ "a.txt": "one\n" });
  const editor = await startEditor(world);
  const sessionId = await editor.open();
  await editor.agent.request("session/set_mode", { sessionId, modeId: "always" });
  editor.answer = () => "no";
  world.script(edit("a.txt", "one", "1"));
  await editor.prompt(sessionId, "Go");
  expect(world.read("a.txt")).toBe("one\n");
  const [{ toolCall }] = editor.questions;
  expect(toolCall.toolCallId).toBe(editor.updates("tool_call")[0].toolCallId);
  expect(toolCall.content).toContainEqual(expect.objectContaining({ oldText: "one\n", newText: "1\n" }));

  editor.answer = () => "always";
  world.script(edit("a.txt", "one", "1"), edit("a.txt", "1", "I"));
  await editor.prompt(sessionId, "Again");
  expect([world.read("a.txt"), editor.questions.length]).toEqual(["I\n", 2]);
});

test("the model and the thinking level are options, and a command that changes one says so", async () => {
  const world = await stage();
  const file = join(world.home, ".weft/models.json");
  const models = JSON.parse(readFileSync(file, "utf8"));
  models.providers.test.models.push({ id: "other", contextWindow: 50_000 });
  put(file, JSON.stringify(models));
  const editor = await startEditor(world);
  const sessionId = await editor.open();
  const set = (configId, value) => editor.agent.request("session/set_config_option", { sessionId, configId, value });
  expect((await set("model", "test/other")).configOptions[1]).toMatchObject({
    currentValue: "test/other",
    options: expect.arrayContaining([expect.objectContaining({ value: "test/model" })]),
  });
  await editor.prompt(sessionId, "Go");
  expect(world.last().body.model).toBe("other");
  expect((await set("thinking", "high")).configOptions[2].currentValue).toBe("high");
  await expect(set("mode", "yolo")).rejects.toThrow("plan, always, risky or never");
  await editor.prompt(sessionId, "/approval never");
  expect(editor.updates("current_mode_update").at(-1).currentModeId).toBe("never");
});

test("stdout holds only the protocol, with a first run's warnings and an extension that prints", async () => {
  const world = await stage();
  put(join(world.home, ".weft/settings.json"), '{"compation": {}}');
  put(
    join(world.home, ".weft/extensions/loud.js"),
    `console.log("loading"); export default { apiVersion: 1, beforeTurn() { process.stdout.write("turning"); } };`,
  );
  const editor = await startEditor(world, { capabilities: { session: { notices: {} } } });
  await editor.prompt(await editor.open(), "Go");
  await editor.quit();
  expect(editor.stdout().endsWith("}\n")).toBe(true);
  expect(new Set(editor.messages().map(({ jsonrpc }) => jsonrpc))).toEqual(new Set(["2.0"]));
  expect(editor.stderr()).toMatch(/loading.*turning/s);
  expect(editor.updates("notice")[0].title).toContain("compation");
});

test("with an empty home a session opens, and a prompt says how to set up a model", async () => {
  const world = await stage();
  const editor = await startEditor({ ...world, env: { ...world.env, HOME: scratch() } });
  await expect(editor.prompt(await editor.open(), "Go")).rejects.toThrow(/no model/i);
});

test("line and paragraph separators arrive whole, are escaped on the wire, and survive a load", async () => {
  const text = "a\u2028b\u2029c";
  const world = await stage({ "a.txt": text });
  const first = await startEditor(world);
  const id = await first.open();
  world.script(call("read", { path: "a.txt" }), { text });
  await first.prompt(id, `Say ${text}`);
  await first.quit();
  const second = await startEditor(world);
  await second.load(id);
  expect(world.last().text).toContain(`Say ${text}`);
  expect([first.said(), second.said()]).toEqual([text, text]);
  expect(first.stdout() + second.stdout()).not.toMatch(/[\u2028\u2029]/);
});

test("a load replays the history before it answers, and writes nothing", async () => {
  const world = await stage({ "a.txt": "one\n" });
  const first = await startEditor(world);
  const id = await first.open();
  world.script(edit("a.txt", "one", "1"), { text: "Much to say. ".repeat(300) });
  await first.prompt(id, "Change it");
  await first.prompt(id, "/compact");
  expect(world.requests.at(-1)?.summary).toBe(true);
  await first.quit();
  const before = world.sessionFiles().map((file) => readFileSync(file, "utf8"));

  const second = await startEditor(world);
  const { sessions } = await second.agent.request("session/list", { cwd: world.workspace });
  expect(sessions).toMatchObject([{ sessionId: id, title: "Change it", cwd: world.workspace }]);
  await expect(second.load(id.slice(0, 8))).rejects.toMatchObject({ code: -32002 });
  await Promise.all([second.load(id), second.agent.request("session/resume", { sessionId: id, cwd: world.workspace })]);
  const order = second
    .messages()
    .map(({ params, result }) => (result?.modes ? "answer" : params?.update.sessionUpdate));
  expect(order.filter((kind) => /answer|chunk|tool/.test(kind)).join(" ")).toMatch(
    /^user_message_chunk tool_call tool_call_update agent_message_chunk answer answer$/,
  );
  expect(second.updates("tool_call_update")[0].content).toMatchObject([{ oldText: "one\n", newText: "1\n" }]);
  await second.quit();
  expect(world.sessionFiles().map((file) => readFileSync(file, "utf8"))).toEqual(before);
});

test("a cancel still ends a prompt after its session was loaded, and a new session can be loaded at once", async () => {
  const world = await stage();
  const editor = await startEditor(world);
  const id = await editor.open();
  await editor.load(id);
  world.script(endless);
  const running = editor.prompt(id, "Long");
  const waiting = editor.prompt(id, "Queued");
  await until(editor.said).toBe("Working");
  await editor.load(id);
  await editor.cancel(id);
  expect(await Promise.all([running, waiting])).toEqual([{ stopReason: "cancelled" }, { stopReason: "cancelled" }]);
  expect(await editor.prompt(id, "Next")).toEqual({ stopReason: "end_turn" });
  expect(world.last().text).toMatch(/Long.*Next/s);
  expect(world.last().text).not.toContain("Queued");
  expect(world.sessionFiles()).toHaveLength(1);
});

test("a cancel ends a prompt that came in the same write, and one that waits for an approval", async () => {
  const world = await stage();
  const editor = await startEditor(world, { args: ["--no-sandbox", "--approval", "always"] });
  const sessionId = await editor.open();
  editor.answer = () => new Promise(() => {});
  world.script(call("write", { path: "a.txt", content: "x" }), endless);
  const asking = editor.prompt(sessionId, "Write");
  await until(() => editor.questions.length).toBe(1);
  await editor.cancel(sessionId);
  expect(await asking).toEqual({ stopReason: "cancelled" });
  expect(existsSync(join(world.workspace, "a.txt"))).toBe(false);

  const lines = [
    { id: "raw", method: "session/prompt", params: { sessionId, prompt: [{ type: "text", text: "Go" }] } },
    { method: "session/cancel", params: { sessionId } },
  ];
  editor.child.stdin.write(lines.map((line) => `${JSON.stringify({ jsonrpc: "2.0", ...line })}\n`).join(""));
  await until(() => editor.messages().find(({ id }) => id === "raw")?.result).toEqual({ stopReason: "cancelled" });
});

test("sessions run at once, and a cancel touches only its own", async () => {
  const world = await stage();
  const editor = await startEditor(world);
  const [a, b] = await Promise.all([editor.open(), editor.open({ cwd: scratch() })]);
  world.script(endless);
  const long = editor.prompt(a, "Long");
  await until(() => editor.said(a)).toBe("Working");
  await editor.cancel(b);
  expect(await editor.prompt(b, "Short")).toEqual({ stopReason: "end_turn" });
  expect([editor.said(a), editor.said(b)]).toEqual(["Working", "Done."]);
  await editor.agent.request("session/close", { sessionId: a });
  expect(await long).toEqual({ stopReason: "cancelled" });
  await expect(editor.prompt(a, "Gone")).rejects.toMatchObject({ code: -32002 });
});

test("slash commands run, and the id outlives a switch of session", async () => {
  const world = await stage();
  put(join(world.home, ".weft/commands/greet.md"), "Greet $ARGUMENTS warmly");
  const editor = await startEditor(world);
  const id = await editor.open();
  await editor.prompt(id, "/greet Ada");
  expect(world.last().text).toContain("Greet Ada warmly");
  await editor.prompt(id, "/contxt");
  expect(editor.said()).toContain("Did you mean /context?");
  await editor.prompt(id, "/new");
  world.script(endless);
  const running = editor.prompt(id, "Afresh");
  await until(() => editor.said(id)).toContain("Working");
  await editor.cancel(id);
  expect(await running).toEqual({ stopReason: "cancelled" });
  expect(world.last().text).not.toContain("Ada");
  expect(world.requests).toHaveLength(2);

  const [, successor] = /goes on in the session ([\w-]+)/.exec(editor.said(id));
  await editor.load(successor);
  await editor.prompt(successor, "Beside it");
  expect(editor.said(successor)).toContain("goes on as a fork");
  expect(world.last().text).toContain("Afresh");
});

test("the client's MCP servers are used", async () => {
  const world = await stage({ "a.txt": "through the server" });
  const editor = await startEditor(world);
  const id = await editor.open({
    mcpServers: [{ name: "files", command: process.execPath, args: [FILESYSTEM, "."], env: [] }],
  });
  world.script(
    call("mcp", { tool: "read_text_file" }),
    call("mcp", { tool: "read_text_file", arguments: { path: join(world.workspace, "a.txt") } }),
  );
  await editor.prompt(id, "Go");
  expect(world.last().text).toContain("through the server");
  expect(await editor.quit()).toBe(0);
});

test("a command's output is shown as it runs, as text, and the command dies when the editor goes", async () => {
  const world = await stage();
  const editor = await startEditor(world, { args: ["--no-sandbox", "--approval", "never"] });
  world.script(call("bash", { command: "echo '```'; echo pid=$$; sleep 100" }));
  editor.prompt(await editor.open(), "Go").catch(() => {});
  const shown = () => editor.updates("tool_call_update").at(-1)?.content?.[0].content.text ?? "";
  await until(shown).toMatch(/^````\n```\npid=\d+\n````$/);
  const pid = Number(/\d+/.exec(shown())[0]);
  expect(await editor.quit()).toBe(0);
  await until(() => isRunning(pid)).toBe(false);
});

test("failures and limits are told by their cause, and bad lines do no harm", async () => {
  const world = await stage({ "a.txt": "x" });
  const editor = await startEditor(world, { args: ["--max-steps", "1"] });
  editor.child.stdin.write("not json\n[]\n");
  await expect(editor.open({ cwd: "here" })).rejects.toThrow("absolute");
  await expect(editor.open({ cwd: join(world.workspace, "missing") })).rejects.toThrow("not a folder");
  const id = await editor.open();
  world.script({ status: 400, message: "Unknown parameter: frobnicate" }, call("read", { path: "a.txt" }));
  await expect(editor.prompt(id, "Go")).rejects.toThrow("frobnicate");
  expect(await editor.prompt(id, "Go")).toEqual({ stopReason: "max_turn_requests" });
});
