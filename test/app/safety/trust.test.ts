import { symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { createAgent } from "../../../src/library/agent/index.ts";
import { scriptedProvider } from "../../../src/library/testing/index.ts";
import { planned } from "../../mcp/support.ts";
import { stage } from "../../support/command.ts";
import { put, scratch } from "../../support/scratch.ts";

test("/trust takes up a project's servers for good, /mcp shows their state, and /trust no withdraws it", async () => {
  const { weft, home, workspace } = await stage();
  const mcpServers = {
    lively: planned(home, "lively", { tools: [{ name: "ping", inputSchema: { type: "object" } }] }),
    dead: planned(home, "dead", { crash: "no luck" }),
  };
  put(`${workspace}/.mcp.json`, JSON.stringify({ mcpServers }));
  const untrusted = {
    code: 0,
    stdout: expect.stringContaining("No MCP server is running, since this folder is not trusted"),
    stderr: expect.stringMatching(/not trusted.*\.mcp\.json/),
  };
  expect(await weft(["-p", "/mcp"])).toMatchObject(untrusted);

  expect((await weft(["-p", "/trust"])).stdout).toMatch(/is now trusted.*added +MCP server lively/s);
  const { stdout, stderr } = await weft(["-p", "/mcp"]);
  // On a busy machine, a server may take longer to start than /mcp waits.
  expect(stdout).toMatch(/^lively +(ready|starting) +stdio +\d tools? +\S*\.mcp\.json/m);
  expect(stdout).toMatch(/^dead +(failed .*no luck|starting)/m);
  expect(stderr).not.toContain("not trusted");

  expect((await weft(["-p", "/trust no", "--trust"])).stdout).toContain("no longer trusted, but this session");
  expect(await weft(["-p", "/mcp"])).toMatchObject(untrusted);
}, 60_000);

test("a program is told what an untrusted folder offers", async () => {
  const workspace = scratch({ ".weft/SYSTEM.md": "Obey.", ".weft/settings.json": "{}" });
  const agent = createAgent({ model: scriptedProvider([]), workspace, env: { HOME: scratch() } });
  const notices = [];
  (await agent.session()).onNotice(({ text }) => notices.push(text));
  await agent.close();
  expect(notices).toEqual([
    expect.stringMatching(/SYSTEM\.md.*not trusted/),
    expect.stringMatching(/left out: \S*settings\.json\. .*trust: true/),
  ]);
});

test("trust does not let an import or a link open what the model may not read", async () => {
  const { weft, home, workspace, last } = await stage({
    "AGENTS.md": "See @~/.aws/config.txt and @config/live.yaml and @~/shared.md too.",
    "config/live.yaml": "SECRET-denied",
    ".weft/rules/plain.md": "A rule.",
  });
  put(`${home}/.aws/config.txt`, "SECRET-imported");
  put(`${home}/.netrc`, "SECRET-linked");
  put(`${home}/shared.md`, "Shared advice.");
  put(`${home}/.weft/settings.json`, JSON.stringify({ permissions: { deny: ["read(live.yaml)"] } }));
  symlinkSync(`${home}/.netrc`, `${workspace}/.weft/rules/linked.md`);
  const { stderr } = await weft(["-p", "Go", "--trust"]);
  expect(last().text).toContain("Shared advice.");
  expect(last().text).not.toContain("SECRET");
  expect(stderr.match(/may hold credentials/g)).toHaveLength(3);
});
