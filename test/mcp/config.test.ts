import { join } from "node:path";
import { expect, test } from "vitest";
import { readMcpConfig } from "../../src/mcp/config.ts";
import { placesWith } from "./support.ts";

const file = (mcpServers) => JSON.stringify({ mcpServers }, null, 2);
const read = (files, { env = {}, trusted = true, extra = undefined } = {}) =>
  readMcpConfig({ places: placesWith(files, env), trusted, extra });
const variable = (text) => `$\{${text}}`;

test("the nearest entry of each name wins, and can turn a server off", async () => {
  const { servers } = await read(
    {
      "home/mcp.json": file({ d: { command: "home" }, a: { command: "home" }, off: { command: "home" } }),
      "project/.mcp.json": file({ a: { command: "shared" }, b: { command: "shared" }, off: { enabled: false } }),
      "project/.weft/mcp.json": file({ b: { command: "weft" }, c: { command: "weft" } }),
    },
    { extra: { c: { command: variable("LITERAL") } } },
  );
  expect(servers.map(({ name, address }) => `${name} ${address.command}`)).toEqual([
    "a shared",
    "b weft",
    `c ${variable("LITERAL")}`,
    "d home",
  ]);
});

test("an untrusted project's files are named and not read", async () => {
  const config = await read({ "project/.mcp.json": file({ a: { command: "x" } }) }, { trusted: false });
  expect(config).toEqual({ servers: [], warnings: [], parts: [], untrusted: [expect.stringMatching(/\.mcp\.json$/)] });
});

test("variables are filled in one pass, and a missing one leaves out only its server", async () => {
  const headers = { a: `Bearer ${variable("KEY")}`, b: variable("EMPTY:-other") };
  const { servers, warnings } = await read(
    {
      "home/mcp.json": file({
        good: { type: "streamable-http", url: `https://${variable("HOST:-example.com")}/mcp`, headers },
        bad: { command: "x", env: { A: variable("ABSENT") } },
      }),
    },
    { env: { KEY: `$&${variable("KEY")}`, EMPTY: "" } },
  );
  expect(servers.map(({ address }) => address)).toEqual([
    { type: "http", url: "https://example.com/mcp", headers: { a: `Bearer $&${variable("KEY")}`, b: "other" } },
  ]);
  expect(warnings).toEqual([
    expect.stringMatching(/mcp\.json:\d+: .*"bad" is left out: set ABSENT in the environment/),
  ]);
});

test.each([
  ["a BOM and CRLF", (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`],
  ["UTF-16", (text) => Buffer.from(`\ufeff${text}`, "utf16le")],
  ["comments and a trailing comma", (text) => `// mine\n${text.replace(/\n}$/, ",\n}")}`],
  ["VS Code's key", (text) => text.replace("mcpServers", "servers")],
])("a file with %s reads like a clean one", async (_, save) => {
  const places = placesWith({ "home/mcp.json": save(file({ 文档: { command: "~/run", args: ["é", 80] } })) });
  const { servers } = await readMcpConfig({ places, trusted: false });
  const command = `${places.userHome}/run`;
  expect(servers).toEqual([
    {
      name: "文档",
      source: join(places.weftHome, "mcp.json"),
      timeoutMs: 60_000,
      address: { type: "stdio", command, args: ["é", "80"], env: {}, cwd: places.workspace },
    },
  ]);
});

test.each([
  ['{"mcpServers": {', /mcp\.json:1: this is not valid JSON/],
  ["[]", /it names no servers/],
  [file({ a: {} }), /:3: .*needs a "command" or a "url"/],
  [file({ a: { command: "x", args: "-y" } }), /args must be a list/],
  [file({ a: { type: "ws", url: "ws://x" } }), /type must be stdio, http or sse/],
  [file({ a: { url: "localhost:3000" } }), /url must be an http/],
])("a faulty file is a warning that names the cause: %s", async (text, warning) => {
  expect(await read({ "home/mcp.json": text })).toMatchObject({
    servers: [],
    warnings: [expect.stringMatching(warning)],
  });
});
