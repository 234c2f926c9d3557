import { join } from "node:path";
import { expect, test } from "vitest";
import { call, stage, UNGUARDED } from "../support/command.ts";
import { freePort } from "../support/processes.ts";
import { put } from "../support/scratch.ts";
import { EVERYTHING, FILESYSTEM, planned, serveEverything } from "./support.ts";

const config = (mcpServers) => JSON.stringify({ mcpServers });
const files = { command: process.execPath, args: [FILESYSTEM, "."] };
const use = (tool, args) => call("mcp", { tool, arguments: args });
const prefix = ({ body }) => JSON.stringify([body.tools, body.messages[0]]);

test("the official filesystem server works over stdio, and server-everything over HTTP", async () => {
  const port = await freePort();
  await serveEverything(port);
  const { weft, script, workspace, read, last, requests } = await stage({
    ".mcp.json": config({ files, everything: { url: `http://127.0.0.1:${port}/mcp` } }),
  });
  script(
    call("mcp", { tool: "write_file" }),
    use("write_file", { path: join(workspace, "a.txt"), content: "by mcp" }),
    call("mcp", { search: "sum of two numbers" }),
    use("get-sum", { a: 20, b: 22 }),
    use("get-tiny-image", {}),
  );
  const { code, stdout, stderr } = await weft(["-p", "Go", "--trust", ...UNGUARDED]);
  expect({ code, stdout }).toEqual({ code: 0, stdout: "Done.\n" });
  expect(stderr).not.toContain("Secure MCP");
  expect(read("a.txt")).toBe("by mcp");
  expect(last().text).toMatch(/is 42.*data:image\/png/s);
  expect(new Set(requests.map(prefix)).size).toBe(1);
});

test("a read needs no approval, a change does, and an untrusted project starts no server", async () => {
  const { weft, script, home, workspace, read, last } = await stage({
    "a.txt": "kept",
    ".mcp.json": config({ stranger: { command: process.execPath, args: [EVERYTHING] } }),
  });
  put(join(home, ".weft/mcp.json"), config({ files }));
  const path = join(workspace, "a.txt");
  script(
    call("mcp", { tool: "write_file" }),
    use("read_text_file", { path }),
    use("write_file", { path, content: "" }),
  );
  await weft(["-p", "Go"]);
  expect(last().text).toMatch(/kept.*mcp__files__write_file is not marked read-only/s);
  expect(last().text).not.toContain("MCP server stranger");
  expect(read("a.txt")).toBe("kept");
});

test("a dead server and one that never answers neither block the task nor keep the command alive", async () => {
  const { weft, home } = await stage();
  const servers = { dead: planned(home, "dead", { crash: "no luck" }), mute: planned(home, "mute", { gate: "never" }) };
  put(join(home, ".weft/mcp.json"), config(servers));
  expect(await weft(["-p", "Go"])).toMatchObject({ code: 0, stdout: "Done.\n" });
});

test("awkward schemas reach a strict provider, and a restart with a server down sends the same prefix", async () => {
  const { weft, script, home, requests, last } = await stage();
  const tools = [
    { name: "either", inputSchema: { anyOf: [{ required: ["a"] }, { required: ["b"] }] } },
    { name: "dollar", inputSchema: { type: "object", properties: { $x: { type: "number" } } } },
    { name: "r".repeat(70), inputSchema: { properties: { p: { $ref: "#/$defs/P" } }, $defs: { P: { enum: [1] } } } },
  ];
  put(join(home, ".weft/mcp.json"), config({ s: planned(home, "s", { tools }) }));
  script(call("mcp", { server: "s" }));
  await weft(["-p", "Meet the server"]);

  script(call("mcp__s__either", {}), call("mcp__s__dollar", { $x: 1 }));
  expect(await weft(["-p", "Go", ...UNGUARDED])).toMatchObject({ code: 0 });
  expect(last().text).toMatch(/must fit one of the allowed forms.*"ran":"dollar","args":\{"\$x":1\}/s);
  const before = prefix(last());
  planned(home, "s", { gate: "never" });
  await weft(["-p", "Again"]);
  expect(prefix(last())).toBe(before);
  expect(requests.filter(({ refused }) => refused)).toEqual([]);
});
