import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { stage } from "../../support/command.ts";
import { put } from "../../support/scratch.ts";
import { startChatGpt } from "../../support/servers/chatgpt.ts";
import { startEditor } from "./editor.ts";

const AUTH_REQUIRED = { code: -32000 };

test("a missing or refused key needs authentication, which the terminal method gives, and a refusal is a stop", async () => {
  const world = await stage();
  rmSync(join(world.home, ".weft/models.json"));
  world.env.ZAI_BASE_URL = world.server.url;
  const editor = await startEditor(world, { capabilities: { auth: { terminal: true } } });
  const [, method] = editor.initialized.authMethods;
  const session = await editor.open();
  await expect(editor.prompt(session, "Go")).rejects.toMatchObject(AUTH_REQUIRED);
  expect((await world.weft(["acp", "--no-sandbox", ...method.args, "zai"], { input: "k" })).code).toBe(0);
  world.script({ status: 401, message: "Wrong key" }, { status: 400, code: "1301", message: "Unsafe." });
  await expect(editor.prompt(session, "Go")).rejects.toMatchObject(AUTH_REQUIRED);
  expect(await editor.prompt(session, "Go")).toEqual({ stopReason: "refusal" });
});

test("an editor with no terminal signs in with ChatGPT through the browser", async () => {
  const [world, { url }] = [await stage(), await startChatGpt()];
  put(join(world.home, ".weft/models.json"), JSON.stringify({ providers: { chatgpt: { baseUrl: `${url}/v1` } } }));
  // With no PATH, no real browser can be started.
  const env = { ...world.env, PATH: world.home, WEFT_CHATGPT_ISSUER: url };
  const editor = await startEditor({ ...world, env }, { args: ["--no-sandbox", "--model", "chatgpt"] });
  expect(editor.initialized.authMethods).toMatchObject([{ id: "chatgpt" }]);
  await expect(editor.open()).rejects.toMatchObject(AUTH_REQUIRED);
  const signedIn = editor.agent.request("authenticate", { methodId: "chatgpt" });
  await expect.poll(editor.stderr, { timeout: 30_000 }).toContain("Continue with ChatGPT");
  await fetch(/http\S+/.exec(editor.stderr())?.[0] ?? "");
  await signedIn;
  expect(await editor.prompt(await editor.open(), "Go")).toEqual({ stopReason: "end_turn" });
});
