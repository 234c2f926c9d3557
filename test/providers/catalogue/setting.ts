import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import type { Places } from "../../../src/host/places.ts";
import { type ChooseOptions, chooseModel } from "../../../src/providers/catalogue/choose.ts";
import { scratch } from "../../support/scratch.ts";

/** A weft home that holds `files`. No server is looked for but those that `env` names. */
export function home(files: Record<string, unknown> = {}, env: Places["env"] = {}): Places {
  const text = (value: unknown) =>
    typeof value === "string" || value instanceof Uint8Array ? value : JSON.stringify(value, null, 2);
  const root = scratch(Object.fromEntries(Object.entries(files).map(([name, value]) => [name, text(value)])));
  const base = { PATH: process.env.PATH, WEFT_LOCAL_SERVERS: "" };
  return { workspace: root, userHome: root, weftHome: root, piHome: join(root, "pi"), env: { ...base, ...env } };
}

type Route = object | ((request: IncomingMessage, response: ServerResponse) => void);

/** A loopback server that answers each path with JSON, or as its function sees fit. */
export async function serve(routes: Record<string, Route>) {
  const seen: { path: string; headers: IncomingMessage["headers"]; body: string }[] = [];
  const server = createServer(async (request, response) => {
    const path = (request.url ?? "").split("?")[0] ?? "";
    seen.push({ path, headers: request.headers, body: Buffer.concat(await request.toArray()).toString() });
    const route = routes[path];
    if (typeof route === "function") route(request, response);
    else response.writeHead(route ? 200 : 404).end(JSON.stringify(route ?? { error: "not found" }));
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  const close = () => {
    server.closeAllConnections();
    server.close();
  };
  onTestFinished(close);
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, seen, close };
}

export async function chosen(places: Places, options: Omit<ChooseOptions, "places"> = {}) {
  const choice = await chooseModel({ places, ...options });
  if ("none" in choice) throw new Error(choice.none);
  onTestFinished(() => choice.provider.close?.());
  return { ...choice, model: choice.provider.model };
}

export const HELLO = {
  system: "Be brief.",
  tools: [],
  messages: [{ role: "user" as const, content: [{ type: "text" as const, text: "Hello" }], timestamp: 0 }],
  maxOutputTokens: 100,
  purpose: "turn" as const,
  cacheKey: "test",
  staleMessages: 0,
};

export const QUIETLY = { signal: new AbortController().signal, onProgress() {} };
