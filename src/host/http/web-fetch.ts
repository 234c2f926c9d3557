import type { IncomingMessage } from "node:http";
import type { Places } from "../places.ts";
import { agentFor, sendRequest } from "./client.ts";

export type WebFetch = (address: string | URL, init?: RequestInit) => Promise<Response>;

const WITHOUT_BODY = [204, 205, 304];

/**
 * A `fetch` for libraries. Unlike Node's, it uses the proxy, and does not give up on a server that is silent for five
 * minutes. It follows no redirect. Each request has a connection of its own, so that none is ever sent twice.
 */
export function webFetch(env: Places["env"]): WebFetch {
  return async (address, { signal, ...init } = {}) => {
    const request = new Request(address, init);
    const url = new URL(request.url);
    const body = request.body ? Buffer.from(await request.arrayBuffer()) : undefined;
    const headers = { "user-agent": "weft", ...Object.fromEntries(request.headers) };
    const options = { method: request.method, headers, signal: signal ?? undefined, agent: await agentFor(url, env) };
    function fail(cause: unknown): never {
      signal?.throwIfAborted();
      // Callers know a broken connection by this type.
      throw new TypeError("the connection failed", { cause });
    }
    return responseOf(await sendRequest(url, options, body).catch(fail), fail);
  };
}

function responseOf(incoming: IncomingMessage, fail: (cause: unknown) => never): Response {
  const { statusCode: status = 0, statusMessage: statusText, headersDistinct } = incoming;
  const headers = Object.entries(headersDistinct).map(([name, values = []]) => [name, values.join(", ")]);
  const chunks = incoming[Symbol.asyncIterator]();
  const body = new ReadableStream({
    async pull(output): Promise<void> {
      const { done, value } = await chunks.next().catch(fail);
      if (done) output.close();
      else output.enqueue(value);
    },
    cancel: () => void incoming.destroy(),
  });
  return new Response(WITHOUT_BODY.includes(status) ? undefined : body, { status, statusText, headers });
}
