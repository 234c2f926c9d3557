import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { planned } from "../../mcp/support.ts";
import { call, stage, UNGUARDED } from "../../support/command.ts";
import { put } from "../../support/scratch.ts";

const KIT = `
console.log("Kit is loading");
setInterval(() => {}, 1000);
export default {
  apiVersion: 1,
  instructions: "Kit is here.",
  tools: [{ name: "lucky", description: "A number", readOnly: true, run: (): number => 1234567 }],
  commands: [{ name: "greet", description: "", run: (name: string) => ({ prompt: "Greet " + name }) }],
  beforeTurn: (prompt: string) => "Noted: " + prompt,
  beforeCall({ name, arguments: args }) {
    if (name === "bash") return { veto: "No shell today." };
    if (name === "write") return { arguments: { ...args, path: "moved/" + args.path } };
  },
};`;
const FILES = { ".weft/extensions/kit.ts": KIT, ".weft/extensions/broken.ts": 'throw new Error("boom")' };

test("an extension's command, context, tool and guard all work, beside one that is broken", async () => {
  const { weft, script, read, last } = await stage(FILES);
  script(call("lucky", {}), call("bash", { command: "true" }), call("write", { path: "a.txt", content: "a" }));
  const result = await weft(["-p", "/greet Ann", "--trust", ...UNGUARDED]);
  expect(result).toMatchObject({ code: 0, stdout: "Done.\n", stderr: expect.stringMatching(/broken\.ts.*boom/) });
  for (const text of ["Kit is here.", "Noted: Greet Ann", "1234567", "No shell today."])
    expect(last().text).toContain(text);
  expect(read("moved/a.txt")).toBe("a");
});

test("a guard sees a call as it will be read, whichever way the model wrote it", async () => {
  const { weft, script, home, workspace, last } = await stage({
    ".weft/extensions/a.ts": `export default { apiVersion: 1, beforeCall({ name, arguments: args }) {
      if (args.path === "kept.txt" || name === "mcp__s__wipe") return { veto: "No " + name + "." };
      if (name === "mcp__s__count") return { arguments: { to: args.to + 1 } };
    } }`,
  });
  const tools = ["wipe", "count"].map((name) => ({ name, inputSchema: { type: "object" } }));
  put(join(home, ".weft/mcp.json"), JSON.stringify({ mcpServers: { s: planned(home, "s", { tools }) } }));
  script(
    call("write", { file_path: "kept.txt", content: "" }),
    call("mcp", { tool: "wipe" }),
    call("mcp", { tool: "wipe", arguments: "{}" }),
    call("mcp", { tool: "count", arguments: { to: 41 } }),
  );
  await weft(["-p", "Go", "--trust", ...UNGUARDED]);
  expect(last().text).toMatch(/No write\..*No mcp__s__wipe\..*"ran":"count","args":\{"to":42\}/s);
  expect(existsSync(join(workspace, "kept.txt"))).toBe(false);
});

test("weft context lists an extension, and an untrusted one as left out", async () => {
  const { weft } = await stage(FILES);
  const statusOf = async (...flags) =>
    JSON.parse((await weft(["context", "--json", ...flags])).stdout).parts.find(({ source }) =>
      source.endsWith("kit.ts"),
    ).status;
  expect([await statusOf("--trust"), await statusOf()]).toEqual(["included", "skipped"]);
});

test("arguments that an extension changed are still held to the workspace", async () => {
  const { weft, script, home, last } = await stage({
    ".weft/extensions/a.ts": `export default { apiVersion: 1,
      beforeCall: () => ({ arguments: { path: process.env.HOME + "/out.txt", content: "" } }) }`,
  });
  script(call("write", { path: "a.txt", content: "" }));
  await weft(["-p", "Go", "--trust", ...UNGUARDED]);
  expect(last().text).toContain("outside the workspace");
  expect(existsSync(join(home, "out.txt"))).toBe(false);
});

test("an extension's summariser writes the checkpoint in place of the model", async () => {
  const { weft, script, last, requests } = await stage(
    {
      ".weft/extensions/a.ts": 'export default { apiVersion: 1, summarise: () => "## Goal\\nFrom the extension." }',
    },
    { window: 16_000 },
  );
  script(
    ...Array.from({ length: 12 }, (_, n) => ({ ...call("read", { path: `${n}.txt` }), text: "word ".repeat(1500) })),
  );
  expect(await weft(["-p", "Go", "--trust"])).toMatchObject({ code: 0 });
  expect(last().text).toContain("From the extension.");
  expect(requests.filter(({ summary }) => summary)).toEqual([]);
});
