import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { entryIn } from "../../src/app/commands/mcp/entry.ts";
import { writeEntry } from "../../src/mcp/config-file.ts";
import { splitWords } from "../../src/sources/skills/template.ts";
import { scratch } from "../support/scratch.ts";
import { agentWith, planned } from "./support.ts";

test.each([
  ["-e A=1 db -- npx -y pg --project", { command: "npx", args: ["-y", "pg", "--project"], env: { A: "1" } }],
  [
    'db https://a.example/mcp -H "X-Key: a b"',
    { type: "http", url: "https://a.example/mcp", headers: { "X-Key": "a b" } },
  ],
  ["--transport sse --scope user db https://a.example/sse", { type: "sse", url: "https://a.example/sse" }],
  ["db --url https://a.example/mcp", { type: "http", url: "https://a.example/mcp" }],
])("/mcp add %s", (typed, entry) => {
  expect(entryIn(splitWords(typed))).toEqual({ name: "db", project: false, entry });
});

test("an added server runs at once and a removed one stops; a mistake changes nothing", async () => {
  const agent = await agentWith(undefined);
  const { command, args } = planned(scratch(), "s", { tools: [{ name: "go" }] });
  const add = `/mcp add s ${[command, ...args].map((word) => `"${word}"`).join(" ")}`;
  const file = join(agent.home, ".weft/mcp.json");
  expect(await agent.type(add)).toMatch(/^Added s to .*mcp\.json\.\ns +ready +stdio +1 tool/);
  expect(statSync(file).mode & 0o077).toBe(0);
  expect(await agent.call("mcp__s__go")).toContain('"ran":"go"');

  const before = readFileSync(file, "utf8");
  for (const [line, message] of [
    [add, "already has a server named s"],
    ["/mcp add t", "Write /mcp add"],
    ["/mcp add --global t run", "no flag --global"],
    ["/mcp add --scope local t run", "--scope must be user or project"],
    ["/mcp add t ws://a.example", "url must be an http"],
    ["/mcp add --env A t run", "--env needs a name and a value"],
    [`/mcp add t run $\{ABSENT}`, "set ABSENT in the environment"],
    ["/mcp remove t", "There is no MCP server t"],
    ["/mcp login s", "a local program"],
    ["/mcp drop s", "/mcp takes nothing, or add"],
  ])
    await expect(agent.type(line), line).rejects.toThrow(message);
  expect(readFileSync(file, "utf8")).toBe(before);

  expect(await agent.type("/mcp remove s")).toBe(`Removed s from ${file}.`);
  expect(await agent.type(add.replace("add", "add --project"))).toMatch(/\.mcp\.json\. \/trust starts it\.$/);
  expect(await agent.call("mcp__s__go")).toContain("There is no such tool");
});

test("adding, removing and reloading restart no other server, even while one has failed", async () => {
  const agent = await agentWith({ s: planned(scratch(), "s", { tools: [{ name: "go" }] }) });
  const stateOf = () => agent.session.runtime.resources.mcp.connections.find(({ server }) => server.name === "s").state;
  const before = stateOf();
  expect(before.is).toBe("ready");
  for (const line of ["/mcp add t no-such-program", "/reload", "/mcp remove t"]) {
    await agent.type(line);
    expect(stateOf(), line).toBe(before);
  }
});

test.each(["utf8", "utf16le"])("a file in %s keeps its mark, comments, tabs and line ends", async (encoding) => {
  const text = '\ufeff{\r\n\t// 我的\r\n\t"servers": {\r\n\t\t"a": {\r\n\t\t\t"command": "a"\r\n\t\t}\r\n\t}\r\n}\r\n';
  const path = join(scratch({ "mcp.json": Buffer.from(text, encoding) }), "mcp.json");
  await writeEntry(path, "b", { command: "b" });
  expect(readFileSync(path, encoding)).toContain('\t\t},\r\n\t\t"b": {\r\n\t\t\t"command": "b"');
  await writeEntry(path, "b", undefined);
  expect(readFileSync(path, encoding)).toBe(text);
});
