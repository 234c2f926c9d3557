import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { fetchJson } from "../../../src/host/http/fetch.ts";

const OPTIONS = { env: {}, timeoutMs: 60_000 };

async function serve(handler) {
  const server = createServer(handler);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return { server, url: `http://127.0.0.1:${server.address().port}` };
}

const echo = ({ url, headers }, response) => response.end(JSON.stringify({ url, ...headers }));

test("credentials follow a redirect only within their origin, and a range always does", async () => {
  const other = await serve(echo);
  const { url } = await serve((request, response) => {
    const location = { "/near": "/end", "/far": other.url, "/loop": "/loop" }[request.url];
    return location ? response.writeHead(302, { location }).end() : echo(request, response);
  });
  const headers = { authorization: "Bearer a", "x-api-key": "b", range: "bytes=1-" };
  expect((await fetchJson(`${url}/near`, { ...OPTIONS, headers })).value).toMatchObject(headers);
  const { value } = await fetchJson(`${url}/far`, { ...OPTIONS, headers });
  expect([value.authorization, value["x-api-key"], value.range]).toEqual([undefined, undefined, "bytes=1-"]);
  expect((await fetchJson(`${url}/loop`, OPTIONS)).problem).toContain("too many redirects");
});

test("the environment's proxy is used", async () => {
  const [proxy, target] = [await serve(echo), await serve(echo)];
  const env = { HTTP_PROXY: proxy.url, NO_PROXY: "<-loopback>" };
  expect((await fetchJson(`${target.url}/a`, { ...OPTIONS, env })).value.url).toBe(`${target.url}/a`);
});

test.each([
  ["before the headers", () => {}],
  ["inside the body", (_, response) => response.write("[")],
])("a silence %s times out, and can be cancelled", async (_, handler) => {
  const { server, url } = await serve(handler);
  expect((await fetchJson(url, { ...OPTIONS, timeoutMs: 50 })).problem).toContain("silent for 0.05 s");
  const cancel = new AbortController();
  server.on("request", () => setTimeout(() => cancel.abort(new Error("Cancelled")), 20));
  await expect(fetchJson(url, { ...OPTIONS, signal: cancel.signal })).rejects.toThrow("Cancelled");
});

test("a request that waits for a proxy's tunnel can be cancelled", async () => {
  const [proxy, target] = [await serve(echo), await serve(echo)];
  const cancel = new AbortController();
  proxy.server.on("connect", (_, socket) => {
    onTestFinished(() => void socket.destroy());
    cancel.abort(new Error("Cancelled"));
  });
  const options = { ...OPTIONS, env: { HTTPS_PROXY: proxy.url, NO_PROXY: "<-loopback>" }, signal: cancel.signal };
  await expect(fetchJson(target.url.replace("http", "https"), options)).rejects.toThrow("Cancelled");
});
