import { createServer, type IncomingHttpHeaders } from "node:http";
import type { AddressInfo } from "node:net";
import { onTestFinished } from "vitest";

export type Incoming = { url: URL; headers: IncomingHttpHeaders; raw: string };

/** Passes a request on to a model's stand-in, or answers it with JSON. */
export type Admission =
  | { to: string; body?: object; headers?: Record<string, string> }
  | { status?: number; json?: unknown; headers?: Record<string, string> };

/** What a cloud or a plan puts in front of a model: its own routes, and its check of who is asking. */
export async function startFront(admit: (request: Incoming) => Admission | Promise<Admission>) {
  const seen: Incoming[] = [];
  const server = createServer(async (incoming, response) => {
    const raw = Buffer.concat(await incoming.toArray()).toString();
    const request = { url: new URL(incoming.url ?? "", url), headers: incoming.headers, raw };
    seen.push(request);
    const answer = await admit(request);
    if (!("to" in answer)) {
      response.writeHead(answer.status ?? 200, { "content-type": "application/json", ...answer.headers });
      return response.end(JSON.stringify(answer.json));
    }
    const headers = { "anthropic-version": String(incoming.headers["anthropic-version"] ?? ""), ...answer.headers };
    const reply = await fetch(answer.to, {
      method: "POST",
      headers,
      body: answer.body ? JSON.stringify(answer.body) : raw,
    });
    response.writeHead(reply.status, { "content-type": reply.headers.get("content-type") ?? "" });
    return response.end(await reply.text());
  });
  await new Promise<void>((listening) => server.listen(0, "127.0.0.1", listening));
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  function close() {
    server.closeAllConnections();
    server.close();
  }
  onTestFinished(close);
  return { url, seen, close };
}
