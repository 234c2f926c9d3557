import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parseArguments } from "../../../src/frontends/arguments.ts";
import { agentOptions } from "../../../src/frontends/options.ts";
import { createAgent } from "../../../src/library/agent/agent.ts";
import { json, setUp } from "../../foreign/settings/support.ts";
import { planned } from "../../mcp/support.ts";
import { calls, startAgent } from "../../support/agent.ts";
import { scratch } from "../../support/scratch.ts";

async function flags(...argv) {
  const { allow, deny, settings, mcpConfig } = await agentOptions(parseArguments(argv));
  return { allow, deny, settings, mcpConfig };
}

test("rules for one run hold, a deny wins, and the result names the session and what was refused", async () => {
  const options = await flags("--allow", "Bash(touch:*)", "--deny", "bash(touch b)", "--deny", "read(c)");
  const { session, script, at } = await setUp({}, { ...options, approval: "always" });
  script(calls("bash", { command: "touch a" }), calls("bash", { command: "touch b" }), calls("read", { path: "c" }));
  expect(await session.send("Go")).toMatchObject({
    sessionId: session.id,
    refused: [
      {
        name: "bash",
        arguments: { command: "touch b" },
        reason: "The rule bash(touch b), given for this run, forbids it.",
      },
      { name: "read", arguments: { path: "c" } },
    ],
  });
  expect(["a", "b"].map((name) => existsSync(at(name)))).toEqual([true, false]);
  expect((await session.send("Again")).refused).toEqual([]);
});

test("files for one run need no trust, win over the user's, and drop no deny rule", async () => {
  const folder = scratch({
    "ci.json": json({ theme: "light", permissions: { deny: ["read(b)"] } }),
    "servers.json": json({ mcpServers: { shop: planned(scratch(), "shop", { tools: [] }) } }),
  });
  const options = await flags("--settings", join(folder, "ci.json"), "--mcp-config", join(folder, "servers.json"));
  const { session, call } = await setUp(
    { "~/.weft/settings.json": { theme: "dark", permissions: { deny: ["read(a)"] } } },
    options,
  );
  const { settings, mcpConfig } = session.runtime.resources;
  expect([settings.theme, mcpConfig.servers[0].name]).toEqual(["light", "shop"]);
  for (const path of ["a", "b"]) expect(await call("read", { path })).toContain("forbids");
});

test("a faulty rule or file stops the run before it starts", async () => {
  const folder = scratch({ "broken.json": '{\n"a" 1}' });
  for (const option of ["settings", "mcpConfig"]) {
    await expect(setUp({}, { [option]: join(folder, "none.json") })).rejects.toThrow(/There is no .*none\.json/);
    await expect(setUp({}, { [option]: join(folder, "broken.json") })).rejects.toThrow(/broken\.json:2: /);
  }
  await expect(setUp({}, { deny: ["rm -rf"] })).rejects.toThrow("A value of --deny is not a rule");
  expect(() => createAgent({ deny: ["rm -rf"] })).toThrow(/deny.*is not a rule/);
});

test("--deny takes Claude Code's name for a tool, and warns of a name that no tool has", async () => {
  const deny = ["Grep", "WebSearch", "host", "mcp__shop", "rm", "fetc"];
  const { session, script, events } = await startAgent({}, { deny });
  script(calls("search", { pattern: "x" }));
  expect((await session.send("Go")).refused).toMatchObject([{ reason: expect.stringContaining("rule Grep") }]);
  expect(events.flatMap((event) => (event.type === "notice" ? event.text : []))).toEqual([
    expect.stringMatching(/^--deny rm forbids nothing.*bash\(rm \*\)/),
    expect.stringContaining("Did you mean fetch?"),
  ]);
});
