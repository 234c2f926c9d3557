import { execFile, execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { createServer, request as forward, type Server, type ServerResponse } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { connect } from "node:net";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { build } from "esbuild";
import { expect, onTestFinished, test, vi } from "vitest";
import { isLocalNetwork, proxyFor } from "../../../src/host/http/proxy.ts";
import { textOf } from "../../../src/model/messages.ts";
import { scratch } from "../../support/scratch.ts";
import { chatStream } from "../../support/servers/chat.ts";
import { client, PRICES, scripted } from "../calling.ts";

const WHOLE = chatStream([{ content: "Whole." }], "stop");

/** A reply that the test writes by hand. */
function held() {
  let raw: (response: ServerResponse) => void = () => {};
  const response = new Promise<ServerResponse>((resolve) => {
    raw = resolve;
  });
  return { script: { raw }, response };
}

async function listen(server: Server) {
  await new Promise<void>((listening) => server.listen(0, "127.0.0.1", listening));
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return `127.0.0.1:${server.address().port}`;
}

test("a local model may be silent for an hour, and the wait is reported", async () => {
  const { script, response } = held();
  const { reply, progress, requests } = await scripted([script]);
  vi.useFakeTimers({ toFake: ["setTimeout", "setInterval", "clearTimeout", "clearInterval"] });
  onTestFinished(() => void vi.useRealTimers());
  const message = reply();
  const writer = await response;
  vi.advanceTimersByTime(3_600_000);
  writer.end(WHOLE);
  expect(textOf((await message).content)).toBe("Whole.");
  expect(progress).toContainEqual({ type: "waiting", seconds: 310 });
  expect([requests.length, vi.getTimerCount()]).toEqual([1, 0]);
});

test("the first byte and later silences have limits of their own", async () => {
  const headersOnly = { raw: (response: ServerResponse) => response.flushHeaders() };
  const stalled = { raw: (response: ServerResponse) => response.write(chatStream([{ content: "x" }])) };
  const late = { raw: (response: ServerResponse) => setTimeout(() => response.end(WHOLE), 80) };
  const first = await scripted([headersOnly], { transport: { firstByteTimeoutMs: 20, maxRetries: 0 } });
  expect((await first.failure()).message).toMatch(/silent for 0.02 s.*firstByteTimeoutMs/);
  const idle = await scripted([late, stalled], { transport: { idleTimeoutMs: 20, maxRetries: 0 } });
  expect(textOf((await idle.reply()).content)).toBe("Whole.");
  expect((await idle.failure()).message).toMatch(/silent for 0.02 s.*idle/);
});

test.each([": keep-alive\n\n", "\n", 'data: {"type":"ping"}\n\n', chatStream([{ content: "" }])])(
  "a stream of nothing but %j counts as silent",
  async (beat) => {
    function raw(response: ServerResponse) {
      response.write(beat);
      const timer = setInterval(() => response.write(beat), 5);
      response.on("close", () => clearInterval(timer));
    }
    const { failure } = await scripted([{ raw }], { transport: { firstByteTimeoutMs: 1000, maxRetries: 0 } });
    expect((await failure()).message).toMatch(/silent for 1 s, but for keep-alives.*firstByteTimeoutMs/);
  },
);

test("cancelling keeps the text so far, drops the calls and hangs up", async () => {
  const { script, response } = held();
  const { complete, progress } = await scripted([script]);
  const cancel = new AbortController();
  const reply = complete({}, cancel.signal);
  const writer = await response;
  writer.write(chatStream([{ tool_calls: [{ function: { name: "read", arguments: "{}" } }] }, { content: "So far" }]));
  await expect.poll(() => progress, { timeout: 20_000 }).toHaveLength(1);
  cancel.abort();
  expect(await reply).toMatchObject({
    message: { stopReason: "aborted", content: [{ type: "text", text: "So far" }] },
  });
  await expect.poll(() => writer.destroyed, { timeout: 20_000 }).toBe(true);
});

test("a reply ends at its proper ending, though the server never ends the body", async () => {
  const { reply } = await scripted([{ raw: (response) => response.write(WHOLE) }]);
  expect([textOf((await reply()).content), textOf((await reply()).content)]).toEqual(["Whole.", "Done."]);
});

test("a kept socket that the server has closed costs no retry", async () => {
  const { reply, progress } = await scripted([{}, { raw: (response) => response.destroy() }], {
    transport: { maxRetries: 0 },
  });
  await reply();
  expect(textOf((await reply()).content)).toBe("Done.");
  expect(progress.map((event) => event.type)).toEqual(["text"]);
});

test("closing frees the kept socket", async () => {
  const { script, response } = held();
  const { reply, provider } = await scripted([script]);
  const message = reply();
  const { socket } = await response;
  (await response).end(WHOLE);
  await message;
  await provider.close?.();
  await expect.poll(() => socket?.destroyed, { timeout: 3000 }).toBe(true);
});

test("a base URL keeps its query, and may end in the path of the call", async () => {
  const { server, requests } = await scripted([]);
  await client(`${server.url}/chat/completions/?api-version=1`, {
    apiKey: "k",
    headers: { Authorization: "Token t" },
  }).reply();
  expect(requests[0]).toMatchObject({
    url: "/v1/chat/completions?api-version=1",
    headers: { authorization: "Token t" },
  });
});

test.each([
  ["https://api.example.com", {}, true],
  ["http://api.example.com", {}, false],
  ["https://localhost:8080", {}, false],
  ["https://[::1]", {}, false],
  ["https://api.example.com", { NO_PROXY: "other.org, .Example.com" }, false],
  ["https://api.example.com", { no_proxy: "*" }, false],
  ["https://api.example.com", { NO_PROXY: "example.com:443" }, false],
  ["https://api.example.com", { NO_PROXY: "example.com:8443,ample.com" }, true],
  ["https://192.0.2.7", { NO_PROXY: "192.0.2.0/24" }, false],
  ["https://198.51.100.7", { NO_PROXY: "192.0.2.0/24" }, true],
])("HTTPS_PROXY is chosen for %s with %o: %s", (url, env, proxied) => {
  expect(proxyFor(new URL(url), { HTTPS_PROXY: "proxy.test:3128", ...env })).toBe(
    proxied ? "http://proxy.test:3128" : undefined,
  );
});

test("a server on the user's own network counts as local", () => {
  const hosts = ["localhost", "192.168.1.9", "10.0.0.2", "gpu-box", "gpu.local", "api.example.com", "192.0.2.7"];
  expect(hosts.filter((host) => !isLocalNetwork(new URL(`http://${host}`)))).toEqual(["api.example.com", "192.0.2.7"]);
});

test("plain HTTP goes through HTTP_PROXY with its login, and loopback only if asked", async () => {
  const { server } = await scripted([]);
  const logins: unknown[] = [];
  const proxy = await listen(
    createServer((incoming, response) => {
      logins.push(incoming.headers["proxy-authorization"]);
      const path = new URL(incoming.url ?? "").pathname;
      incoming.pipe(forward(server.url, { method: "POST", path, agent: false }, (reply) => reply.pipe(response)));
    }),
  );
  const env = { HTTP_PROXY: `http://me:pw@${proxy}` };
  await client(server.url, { transport: { env } }).reply();
  expect(logins).toEqual([]);
  const { reply } = client(server.url, { transport: { env: { ...env, NO_PROXY: "<-loopback>" } } });
  await reply();
  await reply();
  expect(logins).toEqual([`Basic ${btoa("me:pw")}`, `Basic ${btoa("me:pw")}`]);
});

test("HTTPS needs a trusted certificate, shares one tunnel, and lets the process end without a close", async () => {
  const folder = scratch();
  const [key, cert, bundle] = ["key.pem", "cert.pem", "provider.mjs"].map((name) => join(folder, name));
  const subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=IP:127.0.0.1,DNS:localhost"];
  execFileSync("openssl", ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", cert, ...subject], {
    stdio: "ignore",
  });
  const secure = createSecureServer({ key: readFileSync(key), cert: readFileSync(cert) }, (_, response) =>
    response.end(WHOLE),
  );
  secure.keepAliveTimeout = 0;
  let handshakes = 0;
  secure.on("secureConnection", () => handshakes++);
  const origin = await listen(secure);
  expect((await client(`https://${origin}`).failure()).message).toContain("NODE_EXTRA_CA_CERTS");

  const tunnels: unknown[] = [];
  const proxy = await listen(
    createServer().on("connect", (incoming, socket) => {
      tunnels.push(incoming.url);
      const onward = connect(secure.address().port, "127.0.0.1", () => socket.write("HTTP/1.1 200 OK\r\n\r\n"));
      for (const end of [socket, onward]) end.on("error", () => end.destroy());
      socket.pipe(onward).pipe(socket);
    }),
  );
  const banner = { js: 'const require = process.getBuiltinModule("node:module").createRequire(import.meta.url);' };
  await build({
    entryPoints: ["src/providers/http/provider.ts"],
    outfile: bundle,
    bundle: true,
    format: "esm",
    platform: "node",
    banner,
  });
  const endpoint = {
    model: { provider: "acme", id: "m", prices: PRICES },
    api: "openai-completions",
    baseUrl: `https://${origin}`,
  };
  const program = `
    const { httpProvider } = await import(${JSON.stringify(pathToFileURL(bundle))});
    for (const env of [{}, process.env]) {
      const provider = httpProvider(${JSON.stringify(endpoint)}, { env });
      for (const system of ["one", "two"]) {
        const reply = await provider.complete({ system, tools: [], messages: [], purpose: "turn" }, { signal: new AbortController().signal, onProgress() {} });
        console.log(reply.message?.content[0].text ?? reply.failure.message);
      }
    }`;
  const env = { NODE_EXTRA_CA_CERTS: cert, HTTPS_PROXY: proxy, NO_PROXY: "<-loopback>" };
  const { stdout } = await promisify(execFile)(process.execPath, ["--input-type=module", "-e", program], {
    env,
    timeout: 60_000,
  });
  // One handshake is the direct provider's. A tunnel that Node drops unused never finishes one.
  expect([stdout, handshakes, [...new Set(tunnels)]]).toEqual(["Whole.\n".repeat(4), 2, [origin]]);
});
