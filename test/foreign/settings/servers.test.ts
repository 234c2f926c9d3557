import { expect, test } from "vitest";
import { planned } from "../../mcp/support.ts";
import { SAVED_AS } from "../../sources/scene.ts";
import { runCommand } from "../../support/agent.ts";
import { scratch } from "../../support/scratch.ts";
import { setUp } from "./support.ts";

const named = (session) => session.runtime.resources.mcpConfig.servers.map(({ name }) => name);
const quiet = () => planned(scratch(), "shop", { tools: [] });

test("Claude Code's servers wait for a yes that shows no key, and weft's own of the same name wins", async () => {
  const { session, parts } = await setUp((at) => ({
    "~/.claude.json": {
      mcpServers: { mine: { ...quiet(), env: { KEY: "SECRET" } }, off: quiet(), same: quiet() },
      projects: {
        [at(".")]: { mcpServers: { local: quiet() }, disabledMcpServers: ["off"] },
        [at("other")]: { mcpServers: { elsewhere: quiet() } },
      },
    },
    "~/.weft/mcp.json": { mcpServers: { same: quiet() } },
  }));
  expect(named(session)).toEqual(["same"]);
  expect((await parts())["~/.claude.json: MCP server mine"]).toContain("needs your yes");
  expect((await runCommand(session, "/trust home")).text).not.toContain("SECRET");
  expect(named(session)).toEqual(["local", "mine", "same"]);
  await runCommand(session, "/reload now");
  expect(await parts()).toMatchObject({
    "~/.claude.json: MCP server same": "skipped: the one in ~/.weft/mcp.json is used in its place",
    "~/.claude.json: MCP server off": "skipped: it is turned off for this project",
  });
});

const toml = ({ command, args }) => `model = "m" # the usual
[mcp_servers.shop]
command = ${JSON.stringify(command)}
args = ${JSON.stringify(args)}
env = { PLAIN = "\${HOME}" }
env_vars = ["FRUIT"]
tool_timeout_sec = 7
enabled_tools = ["buy", "sell"]
disabled_tools = ["sell"]

[mcp_servers.off]
command = "x"
enabled = false

[mcp_servers."far"]
url = "http://127.0.0.1:1/mcp"
bearer_token_env_var = "FAR_TOKEN"
`;

test.each(Object.entries(SAVED_AS))(
  "Codex's servers, saved as %s, keep their variables and their choice of tools",
  async (_, save) => {
    const tools = ["buy", "sell", "burn"].map((name) => ({ name, inputSchema: { type: "object" } }));
    const { session, warnings } = await setUp(
      { "~/.codex/config.toml": save(toml(planned(scratch(), "shop", { tools }))) },
      { trust: true, env: { FRUIT: "pear" } },
    );
    const { mcp, mcpConfig } = session.runtime.resources;
    expect(mcpConfig.servers).toMatchObject([
      { timeoutMs: 7000, address: { env: { PLAIN: "\u0024{HOME}", FRUIT: "pear" } } },
    ]);
    await mcp.ready(60_000);
    expect(mcp.tools().map(({ name }) => name)).toEqual(["mcp", "mcp__shop__buy"]);
    expect(warnings()).toEqual([
      '~/.codex/config.toml:15: the MCP server "far" is left out: set FAR_TOKEN in the environment',
    ]);
  },
);

test("a broken file is named with its line, is not quoted, and stops no other", async () => {
  const { session, warnings } = await setUp(
    {
      "~/.codex/config.toml": 'a = 1\nkey = "SECRET\n',
      "~/.claude.json": '{\n"a": 1\n"b": 2}',
      ".mcp.json": { mcpServers: { shop: quiet() } },
    },
    { trust: true },
  );
  expect(warnings()).toEqual([
    expect.stringMatching(/^~\/\.codex\/config\.toml:2: this is not valid TOML/),
    expect.stringMatching(/^~\/\.claude\.json:3: /),
  ]);
  expect(warnings().join()).not.toContain("SECRET");
  expect(named(session)).toEqual(["shop"]);
});

test("files that weft does not read are listed, and a guard among them is a warning", async () => {
  const files = {
    ".cursor/mcp.json": {},
    "~/.codex/rules/a.rules": 'prefix_rule(pattern=["rm"], decision="forbidden")',
  };
  const { parts, warnings } = await setUp(files);
  expect((await parts())[".cursor/mcp.json"]).toContain("--mcp-config");
  expect(warnings()).toEqual([expect.stringMatching(/^~\/\.codex\/rules: this guard/)]);
  const off = await setUp({ ...files, "~/.weft/settings.json": { otherAgents: { cursor: false, codex: false } } });
  expect(off.warnings()).toEqual([]);
});

test("a server of .mcp.json that is turned off in Claude Code does not start", async () => {
  const server = { command: "true" };
  const { session, parts } = await setUp(
    (at) => ({
      ".mcp.json": { mcpServers: { a: server, b: server, c: server, d: server } },
      ".claude/settings.local.json": { disabledMcpjsonServers: ["a"], enabledMcpjsonServers: ["a", "d"] },
      "~/.claude.json": { projects: { [at(".")]: { disabledMcpjsonServers: ["b"], disabledMcpServers: ["c"] } } },
    }),
    { trust: true },
  );
  expect(named(session)).toEqual(["d"]);
  expect((await parts())[".mcp.json: MCP server a"]).toContain("disabledMcpjsonServers in .claude/settings.local.json");
});

test("a project cannot approve its own servers", async () => {
  const { session } = await setUp({
    ".mcp.json": { mcpServers: { a: { command: "true" } } },
    ".claude/settings.json": { enabledMcpjsonServers: ["a"], enableAllProjectMcpServers: true },
  });
  expect(named(session)).toEqual([]);
});
