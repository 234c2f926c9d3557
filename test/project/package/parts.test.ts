import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call, stage, UNGUARDED } from "../../support/command.ts";
import { put } from "../../support/scratch.ts";

// The build keeps large libraries apart from the command's script. Other tests reach them only from source.

test("the built command edits a GBK file, with settings that have comments", async () => {
  const gbk = (hex) => Buffer.from(hex, "hex");
  const greeting = "c4e3bac3a3accac0bde7a1a3d5e2cac7d2bbb8f6d6d0cec4cec4bcfe";
  const { weft, script, workspace, home, requests } = await stage({ "a.txt": gbk(`${greeting}0a6f6c640a`) });
  put(join(home, ".weft/settings.json"), "// mine\n{}");
  script(call("read", { path: "a.txt" }), call("edit", { path: "a.txt", edits: [{ oldText: "old", newText: "新" }] }));
  expect((await weft(["-p", "Go", ...UNGUARDED])).code).toBe(0);
  expect(readFileSync(join(workspace, "a.txt"))).toEqual(gbk(`${greeting}0ad0c20a`));
  expect(JSON.stringify(requests.at(-1))).toContain("[Encoding guessed: gb18030]");
});

test("the built command reaches a model through a proxy", async () => {
  const { weft, server, requests } = await stage();
  const more = { HTTP_PROXY: new URL(server.url).origin, NO_PROXY: "<-loopback>" };
  expect((await weft(["-p", "Go", ...UNGUARDED], { more })).stdout).toBe("Done.\n");
  expect(requests.map(({ url }) => url)).toEqual([`${server.url}/chat/completions`]);
});
