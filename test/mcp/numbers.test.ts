import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { checkArguments, parseMarked, unmarked } from "../../src/mcp/numbers.ts";
import { call, stage, UNGUARDED } from "../support/command.ts";
import { put } from "../support/scratch.ts";
import { agentWith, planned } from "./support.ts";

const ID = "1790123456789012345";
const properties = {
  id: { type: "integer", maximum: 2 ** 63 },
  name: { type: "string" },
  more: { type: "array", items: { anyOf: [{ $ref: "#/$defs/Id" }, { type: "null" }] } },
};
const inputSchema = { type: "object", properties, $defs: { Id: { type: "integer" } } };
const tools = [{ name: "exact", inputSchema }];

test("any JSON keeps its integers and its strings through the marks", () => {
  const big = fc.bigInt({ min: -(2n ** 70n), max: 2n ** 70n });
  const strings = fc.array(fc.constantFrom('"', "\\", ID, ":", ",")).map((parts) => JSON.stringify(parts.join("")));
  const value = fc.oneof(
    big.map(String),
    strings,
    fc.double({ noNaN: true, noDefaultInfinity: true }).map(JSON.stringify),
  );
  fc.assert(
    fc.property(fc.array(value), (values) => {
      const json = `[${values.join(",")}]`;
      expect(unmarked(JSON.stringify(parseMarked(json)))).toBe(json);
    }),
  );
});

test("digits become a number only where the schema wants one, and a rounded number is never sent", async () => {
  const more = Array(25).fill(ID);
  const { value } = await checkArguments(inputSchema, { id: ID, name: ID, more });
  expect(unmarked(JSON.stringify(value))).toBe(`{"id":${ID},"name":"${ID}","more":[${more}]}`);
  expect(await checkArguments(inputSchema, { id: "12" })).toHaveProperty("problems");
  expect(await checkArguments(inputSchema, { id: "9".repeat(25) })).toHaveProperty("problems");
  expect((await checkArguments(inputSchema, { more: [1, Number(ID)] })).problems[0].message).toMatch(
    /^more\.1 is too large/,
  );
});

test("a model's 64-bit id reaches a program exactly, and comes back exactly", async () => {
  const { weft, script, home, last } = await stage();
  put(join(home, ".weft/mcp.json"), JSON.stringify({ mcpServers: { s: planned(home, "s", { tools }) } }));
  script(call("mcp", { server: "s" }), call("mcp", `{"tool":"exact","arguments":{"id":-${ID},"more":[${ID},null]}}`));
  await weft(["-p", "Go", ...UNGUARDED]);
  expect(last().text).toContain(`{"id":-${ID},"more":[${ID},null]}`);
});

test.each(["application/json", "text/event-stream"])("so it does over HTTP, as %s", async (type) => {
  const server = createServer(async (request, response) => {
    const body = await text(request);
    const { id, method } = JSON.parse(body || "{}");
    const result = {
      initialize: JSON.stringify({
        protocolVersion: "2025-06-18",
        capabilities: { tools: {} },
        serverInfo: { name: "s", version: "1" },
      }),
      "tools/list": JSON.stringify({ tools }),
      "tools/call": `{"content":[],"structuredContent":${/"arguments":(\{.*?\})/.exec(body)?.[1]}}`,
    }[method];
    if (!result) return response.writeHead(method?.startsWith("notif") ? 202 : 405).end();
    const message = `{"jsonrpc":"2.0","id":${id},"result":${result}}`;
    response.writeHead(200, { "content-type": type }).end(type.endsWith("json") ? message : `data: ${message}\r\n\r\n`);
  }).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close().closeAllConnections());
  await once(server, "listening");
  const agent = await agentWith({ s: { url: `http://127.0.0.1:${server.address().port}` } });
  expect(await agent.call("mcp__s__exact", { id: ID })).toBe(`{"id":${ID}}`);
});
