import { once } from "node:events";
import { readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { call, stage, UNGUARDED } from "../support/command.ts";
import { freePort } from "../support/processes.ts";
import { scratch } from "../support/scratch.ts";
import { serveShop } from "./shop.ts";
import { agentWith } from "./support.ts";

const pageIn = (text) => /^http\S+authorize\S+$/m.exec(text)?.[0];
const SIGN_IN = "needs you to sign in. Run /mcp login shop";

/** The user's browser signs in while the question is open, and the question is then withdrawn. */
function logIn(agent) {
  agent.answers.push(async () => {
    await fetch(pageIn(agent.notices().at(-1)));
    return new Promise(() => {});
  });
  return agent.type("/mcp login shop --no-browser");
}

async function signedIn() {
  const shop = await serveShop({ guarded: true });
  const agent = await agentWith({ shop: { url: shop.url } });
  expect(agent.notices()).toEqual([expect.stringContaining(SIGN_IN)]);
  expect(await logIn(agent)).toMatch(/^Signed in to shop\.\nshop +ready +http +2 tools, 1 prompt, resources/);
  return { shop, agent, whoami: () => agent.call("mcp", { tool: "whoami", arguments: {} }) };
}

test("the command adds a server, signs in, and renews the token, which reaches no log, screen or model", async () => {
  const shop = await serveShop({ guarded: true });
  const { weft, start, script, home, requests, last } = await stage();
  expect((await weft(["-p", "--", `/mcp add shop ${shop.url}`])).stdout).toContain(SIGN_IN);
  const { child, done } = start(["-p", "--", "/mcp login shop --no-browser"]);
  let shown = "";
  child.stderr.on("data", (text) => (shown += text));
  await expect.poll(() => pageIn(shown), { timeout: 50_000 }).toBeDefined();
  expect(await (await fetch(pageIn(shown))).text()).toContain("go back to weft");
  const login = await done;
  expect(login).toMatchObject({ code: 0, stdout: expect.stringContaining("Signed in to shop") });

  shop.access.clear();
  script(call("mcp__shop__whoami", {}), call("bash", { command: "cat ~/.weft/auth.json" }));
  const run = await weft(["-p", "Go", "--output", "json", ...UNGUARDED]);
  expect(last().text).toContain("You sent Bearer [a model key, hidden by weft]");
  expect(shop.refreshes).toBe(1);
  const store = join(home, ".weft/auth.json");
  expect(statSync(store).mode & 0o077).toBe(0);
  const files = readdirSync(home, { recursive: true })
    .map((name) => join(home, name))
    .filter((path) => realpathSync(path) !== realpathSync(store) && statSync(path).isFile());
  const everything = JSON.stringify([
    login,
    run,
    requests.map(({ body }) => body),
    files.map((path) => readFileSync(path, "utf8")),
  ]);
  expect(shop.issued.filter((token) => everything.includes(token))).toEqual([]);
});

test("sessions that find the token expired together spend the refresh token once", async () => {
  const { shop, agent } = await signedIn();
  const sessions = [agent.session, await agent.open(), await agent.open()];
  const read = ({ runtime, signal }) =>
    runtime.resources.mcp.connections[0].request((client) => client.readResource("shop://prices", { signal }), signal);
  await Promise.all(sessions.map(read));
  shop.access.clear();
  expect(await Promise.all([...sessions, ...sessions].map(read))).toHaveLength(6);
  expect(shop.refreshes).toBe(1);
});

test("a service that is down keeps the sign-in; one that revokes it, or a logout, asks for another", async () => {
  const { shop, agent, whoami } = await signedIn();
  shop.access.clear();
  shop.down = true;
  expect(await whoami()).toContain("could not be renewed (Try later)");
  shop.down = false;
  expect(await whoami()).toContain("You sent Bearer");
  shop.access.clear();
  shop.refresh.clear();
  expect(await whoami()).toContain(SIGN_IN);
  await logIn(agent);
  expect(await whoami()).toContain("You sent Bearer");
  expect(await agent.type("/mcp logout shop")).toBe("Signed out of shop.");
  expect(await whoami()).toContain(SIGN_IN);
});

test("a server that wants more rights gets them, with the old ones, at the next sign-in", async () => {
  const { shop, agent, whoami } = await signedIn();
  shop.scopes = ["write"];
  expect(await whoami()).toContain(SIGN_IN);
  await logIn(agent);
  expect([...shop.access.values()].at(-1)).toEqual(["read", "write"]);
});

test("a key in a server's entry is hidden from the model too", async () => {
  const { url } = await serveShop();
  const agent = await agentWith({ shop: { url, headers: { Authorization: "Bearer the-key-of-the-shop" } } });
  expect(await agent.call("mcp__shop__whoami")).toBe("You sent Bearer [a model key, hidden by weft]");
});

test("signing in, renewing and calling all go through the proxy", async () => {
  const shop = await serveShop({ guarded: true });
  const paths = new Set<string>();
  const proxy = createServer((incoming, response) => {
    const { url, method, headers } = incoming;
    paths.add(new URL(url).pathname);
    incoming.pipe(
      request(url, { method, headers }, (reply) => reply.pipe(response.writeHead(reply.statusCode, reply.headers))).on(
        "error",
        () => response.destroy(),
      ),
    );
  }).listen(0, "127.0.0.1");
  onTestFinished(() => void proxy.close().closeAllConnections());
  await once(proxy, "listening");
  const env = { HOME: scratch(), HTTP_PROXY: `127.0.0.1:${proxy.address().port}`, NO_PROXY: "<-loopback>" };
  const agent = await agentWith({ shop: { url: shop.url } }, [], { env });
  await logIn(agent);
  expect([...paths]).toEqual(expect.arrayContaining(["/mcp", "/register", "/token"]));
  paths.clear();
  shop.access.clear();
  expect(await agent.call("mcp", { tool: "whoami", arguments: {} })).toContain("You sent Bearer");
  expect([...paths]).toEqual(["/mcp", "/token"]);
});

test("a token goes to no other address, even under the same name", async () => {
  const { agent } = await signedIn();
  const other = await serveShop();
  const { runtime, signal } = await agent.open({}, { mcpServers: { shop: { url: other.url } } });
  const whoami = { name: "whoami", inputSchema: {} };
  expect((await runtime.resources.mcp.connections[0].call(whoami, {}, { signal })).content[0].text).toBe(
    "You sent null",
  );
});

test("the redirect can be pasted from another machine; a refusal and a cancel are named, and save nothing", async () => {
  const shop = await serveShop({ guarded: true });
  const agent = await agentWith({ shop: { url: shop.url } });
  const paste = async () =>
    (await fetch(pageIn(agent.notices().at(-1)), { redirect: "manual" })).headers.get("location");
  const login = () => agent.type("/mcp login shop --no-browser");
  await expect(login()).rejects.toThrow("Signing in to shop failed: it was cancelled");
  shop.agrees = false;
  agent.answers.push(paste);
  await expect(login()).rejects.toThrow("it was refused (access_denied)");
  expect(await agent.type("/mcp logout shop")).toBe("You were not signed in to shop.");
  shop.agrees = true;
  agent.answers.push("nonsense", paste);
  expect(await login()).toContain("Signed in");
  expect(agent.asked.at(-1).detail).toContain("That is not the address");
});

test("a service with no registration takes the client that the entry names", async () => {
  const shop = await serveShop({ guarded: true, registers: false });
  await expect(logIn(await agentWith({ shop: { url: shop.url } }))).rejects.toThrow('set "oauth": {"clientId"');
  const oauth = { clientId: "mine", clientSecret: "my-client-secret", callbackPort: await freePort() };
  const redirect_uris = [`http://localhost:${oauth.callbackPort}/callback`];
  shop.clients.set("mine", { client_id: "mine", client_secret: oauth.clientSecret, redirect_uris });
  expect(await logIn(await agentWith({ shop: { url: shop.url, oauth } }))).toContain("ready");
});
