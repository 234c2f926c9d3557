import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { expect, test } from "vitest";
import { listCommands } from "../../src/app/commands/catalogue.ts";
import { mentionableResources } from "../../src/app/prompt/mentions/resources.ts";
import { startEditor } from "../frontends/acp/editor.ts";
import { call, stage, UNGUARDED } from "../support/command.ts";
import { put, scratch } from "../support/scratch.ts";
import { serveShop } from "./shop.ts";
import { agentWith, EVERYTHING, planned } from "./support.ts";

const withShop = async (answers, options) => agentWith({ shop: { url: (await serveShop()).url } }, answers, options);
const tool = (name) => ({ name, inputSchema: { type: "object" } });

test("a prompt is a command, whose arguments come by position, by name or by a question", async () => {
  const agent = await withShop(["fig"]);
  expect(await listCommands(agent.session.runtime)).toContainEqual(
    expect.objectContaining({ name: "mcp__shop__review", hint: "fruit [note]", description: "Review a fruit" }),
  );
  for (const [typed, args] of [
    ['"red pear" too hard', { fruit: "red pear", note: "too hard" }],
    ["note=sour quince", { fruit: "quince", note: "sour" }],
    ["", { fruit: "fig" }],
  ]) {
    await agent.type(`/mcp__shop__review ${typed}`);
    expect(agent.lastText()).toContain(`Review ${JSON.stringify(args)}`);
  }
  expect(agent.lastText()).toMatch(/<data>\nshop:\/\/rules:\nBe fair\.\n<\/data>/);
  await expect(agent.type("/mcp__shop__review")).rejects.toThrow(
    "fruit is missing. Write /mcp__shop__review fruit [note]",
  );
  await expect(agent.type("/mcp__shop__review fruit=a note=b c")).rejects.toThrow('"c" fits no argument');
});

test("a resource is attached by @, and the model can list and read them", async () => {
  const agent = await withShop();
  expect(await mentionableResources(agent.session.runtime)).toEqual(["shop:shop://prices"]);
  await agent.type("Compare @shop:shop://prices, @shop:shop://item/7. Not @other:a://b or @types/node:fs");
  expect(agent.lastText()).toMatch(/<data>\nshop:\/\/prices:\nquince: 3\n<\/data>.*\{"item":"7"\}/s);
  expect(agent.notices()).toEqual(["@other:a://b names no MCP server, so it is sent as text."]);
  await expect(agent.type("See @shop:shop://none")).rejects.toThrow(
    /@shop:shop:\/\/none cannot be attached.*not found/,
  );

  expect(agent.last().system).toContain("MCP servers with resources, by the mcp tool: shop");
  expect(await agent.call("mcp", { resource: "list" })).toBe(
    "shop://prices | prices | Today's prices\nshop://item/{id} | item",
  );
  expect(await agent.call("mcp", { resource: "list", search: "ITEM" })).toBe("shop://item/{id} | item");
  expect(await agent.call("mcp", { server: "shop", resource: "shop://prices" })).toContain("quince: 3");
  put(join(agent.home, ".weft/settings.json"), '{"permissions":{"deny":["mcp__shop"]}}');
  await agent.type("/reload");
  expect(await agent.call("mcp", { resource: "shop://prices" })).toContain("forbids it");
});

test("short instructions reach the model whole, a long one says where its rest is, and prompts that fail cost no tool", async () => {
  const folder = scratch();
  const long = `${"Weigh everything twice. ".repeat(1000)}The end.`;
  const agent = await agentWith({
    a: planned(folder, "a", { instructions: long }),
    b: planned(folder, "b", { instructions: "Use grams.", tools: [tool("t")], capabilities: { prompts: {} } }),
  });
  expect(await agent.call("mcp", { server: "a" })).toContain(long);
  const { system } = agent.last();
  expect(system).toMatch(/Use grams\.\n\n.*Weigh everything.*\[Cut for length. The mcp tool with server=a gives/s);
  expect(system.length).toBeLessThan(long.length / 2);
  expect(await agent.type("/mcp")).toMatch(/b +ready +stdio +1 tool .*set aside its prompts \(no prompts today\)/);
});

test("structured content is added unless the text already holds it", async () => {
  const agent = await agentWith({ s: planned(scratch(), "s", { tools: [tool("raw")] }) });
  for (const [text, structuredContent, expected] of [
    ["Found 1 order.", { orders: ["quince"] }, 'Found 1 order.\n{"orders":["quince"]}'],
    ['{ "b": 2, "a": 1 }', { a: 1, b: 2 }, '{ "b": 2, "a": 1 }'],
    ["plain", { result: "plain" }, "plain"],
    ['{"a":1}', { a: 1, b: 2 }, '{"a":1}\n{"a":1,"b":2}'],
  ])
    expect(await agent.call("mcp__s__raw", { content: [{ type: "text", text }], structuredContent })).toBe(expected);
});

test("a server's question is asked until the answer fits, and the wait does not count against its timeout", async () => {
  const { url } = await serveShop();
  const agent = await agentWith({ shop: { url } }, ["", "many", "0", () => setTimeout(3200, "3")]);
  agent.session.runtime.resources.mcp.connections[0].server.timeoutMs = 3000;
  expect(await agent.call("mcp__shop__order")).toBe('{"action":"accept","content":{"crates":3}}');
  expect(agent.asked.map(({ detail }) => detail.split("\n").at(-1))).toEqual([
    'The MCP server "shop" asks: How many?',
    "It needs an answer.",
    expect.stringContaining("must be of type integer"),
    expect.stringContaining("minimum"),
  ]);
  expect(await agent.call("mcp__shop__order")).toBe('{"action":"decline"}');
});

test("the official server's form of every kind of field is filled in, and is shown before it is sent", async () => {
  const own = {
    String: "Ada",
    Boolean: ["Yes"],
    "Titled Multiple Select Enum": ["Salmon", "Trout"],
    "Send these answers?": ["Send"],
  };
  const answer = ({ title, choices, several }) => own[title] ?? (choices.length === 0 ? "" : several ? [] : ["Skip"]);
  const agent = await agentWith({ all: { command: process.execPath, args: [EVERYTHING] } }, Array(20).fill(answer));
  const result = await agent.call("mcp", { tool: "trigger-elicitation-request", arguments: {} });
  const { content } = JSON.parse(result.slice(result.indexOf("{")));
  expect(content).toMatchObject({
    name: "Ada",
    check: true,
    integer: 42,
    titledMultipleSelectEnum: ["fish-2", "fish-3"],
  });
  expect(content).not.toHaveProperty("email");
  expect(agent.asked.at(-1).detail).toContain('name: "Ada"');
});

test("a call that needs a visit to a page is made again after it", async () => {
  const agent = await agentWith({ s: planned(scratch(), "s", { tools: [tool("visit")] }) }, [["I will"], ["Yes"]]);
  expect(await agent.call("mcp__s__visit")).toBe('"visited"');
  expect(agent.asked[0]).toMatchObject({
    title: "Go to shop.example?",
    detail: expect.stringContaining("https://shop.example/pay"),
  });
});

test("a question is declined by one task, and answered by a plain line or an editor's form", async () => {
  const world = await stage();
  const { weft, script, last, home } = world;
  put(join(home, ".weft/mcp.json"), JSON.stringify({ mcpServers: { shop: { url: (await serveShop()).url } } }));
  const order = call("mcp", { server: "shop", tool: "order", arguments: {} });
  script(order);
  const { stderr } = await weft(["-p", "Go", "@shop:shop://prices", ...UNGUARDED]);
  expect(stderr).toContain("so this was declined: How many?");
  expect(last().text).toMatch(/quince: 3.*"decline"/s);

  script(order);
  await weft(UNGUARDED, { input: "Go\na: 4\n" });
  expect(last().text).toContain('{"crates":4}');

  script(order);
  const editor = await startEditor(world, { args: UNGUARDED, capabilities: { elicitation: { form: {} } } });
  editor.formAnswers.push({ action: "accept", content: { text: "5" } });
  const link = { type: "resource_link", name: "a.txt", uri: "file:///a.txt" } as const;
  await editor.prompt(await editor.open(), [link, { type: "text", text: "Go by @shop:shop://prices" }]);
  expect(last().text).toContain("quince: 3");
  expect(editor.forms).toMatchObject([{ mode: "form", message: expect.stringContaining("How many?") }]);
  expect(last().text).toContain('{"crates":5}');
});
