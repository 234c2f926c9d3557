import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import OpenAI from "openai";
import { expect, onTestFinished, test } from "vitest";
import { authPath, readAuthFile, updateAuthEntry } from "../../../src/host/oauth/auth-file.ts";
import { signIn, signOut } from "../../../src/providers/auth/sign-in.ts";
import { CLI, stage, UNGUARDED } from "../../support/command.ts";
import { put } from "../../support/scratch.ts";
import { startChatGpt } from "../../support/servers/chatgpt.ts";
import { chosen, HELLO, home, QUIETLY } from "../catalogue/setting.ts";

const expire = (places) => updateAuthEntry(places, "chatgpt", (saved) => ({ ...Object(saved), expires: 0 }));

async function plan() {
  const server = await startChatGpt();
  const models = { providers: { chatgpt: { baseUrl: `${server.url}/v1` } } };
  const places = home({ "models.json": models }, { WEFT_CHATGPT_ISSUER: server.url });
  const logIn = (browse = (url: string): unknown => fetch(url)) =>
    signIn(places, { browser: false, show: (url) => void browse(url) });
  await logIn();
  const { provider } = await chosen(places, { transport: { baseDelayMs: 1 } });
  return { ...server, places, logIn, provider, ask: () => provider.complete(HELLO, QUIETLY) };
}

test("it signs in under its own name, then reuses its client and host, and OpenAI's client takes the token", async () => {
  const { asked, logIn, state, url, provider } = await plan();
  const first = asked();
  expect(first).toMatchObject({ agent_name_hint: "weft", scope: expect.stringContaining("chatgpt.tokens.use.direct") });
  expect(await logIn()).toBe("a@example.com");
  expect(asked()).toMatchObject({ client_id: "oaiapp_1", ext_agent_host_id: first.ext_agent_host_id });
  expect(provider.model).toMatchObject({ provider: "chatgpt", planUsageUrl: expect.any(String) });
  const client = new OpenAI({ apiKey: state.access, baseURL: `${url}/v1` });
  const reply = client.responses.stream({
    model: "gpt-6.2-sol",
    store: false,
    input: [{ role: "user", content: "hi" }],
  });
  expect(JSON.stringify((await reply.finalResponse()).output)).toContain("marigold");
});

test.each([
  [{ nonce: "another" }, "nonce"],
  [{ aud: "another" }, "aud"],
  [{ scope: "openid" }, "plan was not allowed"],
])("a grant with %o is refused, and the earlier sign-in is kept", async (forge, problem) => {
  const { state, logIn, places } = await plan();
  const before = await readAuthFile(places);
  state.forge = forge;
  await expect(logIn()).rejects.toThrow(problem);
  expect(await readAuthFile(places)).toEqual(before);
});

test("a user who declines is told so", async () => {
  const decline = (url: string) => {
    const { searchParams } = new URL(url);
    return fetch(`${searchParams.get("redirect_uri")}?error=access_denied&state=${searchParams.get("state")}`);
  };
  await expect((await plan()).logIn(decline)).rejects.toThrow("access_denied");
});

test("a rejected token is renewed, an outage keeps the sign-in, and one that has ended says so", async () => {
  const { state, ask, places } = await plan();
  state.access = "withdrawn";
  expect(await ask()).toHaveProperty("message");
  await expire(places);
  state.down = true;
  expect(await ask()).toMatchObject({ failure: { kind: "unavailable" } });
  state.down = false;
  expect(await ask()).toHaveProperty("message");
  Object.assign(state, { access: "withdrawn", refresh: "withdrawn" });
  expect(await ask()).toMatchObject({
    failure: { kind: "bad-key", message: expect.stringContaining("weft auth chatgpt") },
  });
  expect(readFileSync(authPath(places), "utf8")).not.toContain("stand-in-");
});

test("a spent plan is not tried again and says where its limits are, and no error repeats a token", async () => {
  const { state, ask, seen } = await plan();
  state.apiError = {
    status: 429,
    json: { error: { code: "subscription_sharing_usage_limit_exceeded", message: state.access } },
  };
  const message = expect.stringMatching(/: \[key\]\. .*chatgpt.com\/settings\/usage/);
  expect(await ask()).toMatchObject({ failure: { kind: "no-credit", message } });
  expect(seen.filter(({ url }) => url.pathname === "/v1/responses")).toHaveLength(1);
});

test("signing out revokes the tokens and keeps only the host's id", async () => {
  const { state, places, ask } = await plan();
  expect([await signOut(places), state.refresh]).toEqual([true, ""]);
  expect(await readAuthFile(places)).toEqual({ chatgpt: { type: "oauth", hostId: expect.any(String) } });
  expect(await ask()).toMatchObject({ failure: { kind: "bad-key" } });
});

test("with no browser the address is pasted, and processes that then start together refresh once", async () => {
  const [{ url, state }, world] = [await startChatGpt(), await stage()];
  const weftHome = join(world.home, ".weft");
  put(join(weftHome, "models.json"), JSON.stringify({ providers: { chatgpt: { baseUrl: `${url}/v1` } } }));
  const child = spawn(process.execPath, [CLI, "auth", "chatgpt", "--no-browser"], {
    env: { ...world.env, WEFT_CHATGPT_ISSUER: url },
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  let said = "";
  child.stderr.on("data", (text) => (said += text));
  await expect.poll(() => said, { timeout: 30_000 }).toContain("Paste");
  const ended = await fetch(/http\S+/.exec(said)?.[0] ?? "", { redirect: "manual" });
  child.stdin.write(`the-code\n${ended.headers.get("location")}\n`);
  expect(await once(child, "close")).toEqual([0, null]);
  expect(said).toMatch(/Paste the whole address.*Signed in as a@example.com.*notional/s);

  await expire({ weftHome });
  const [check, ...runs] = await Promise.all(
    [["models", "--check"], ...Array(3).fill(["-p", "hi", ...UNGUARDED])].map((args) => world.weft(args)),
  );
  expect(runs.map(({ stdout }) => stdout)).toEqual(Array(3).fill(expect.stringContaining("marigold")));
  expect(check.stdout).toMatch(/(ok .*\n){4}\nCost: \$[\d.]+, notional/);
  expect(state.refreshes).toBe(1);
  const page = join(world.home, "report.html");
  const [request] = await Promise.all([
    world.weft(["context", "--request", "1"]),
    world.weft(["context", "--html", page]),
  ]);
  expect(request.stdout).toContain("for a notional $");
  expect(readFileSync(page, "utf8")).toMatch(/notional dollars.*A plan pays for chatgpt/s);
  for (const file of world.sessionFiles()) expect(readFileSync(file, "utf8")).not.toContain("stand-in-");
});
