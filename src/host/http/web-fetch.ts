import type { Places } from "../places.ts";
import { agentFor, sendRequest } from "./client.ts";

type Init = { method: string; headers: Record<string, string>; body?: URLSearchParams; signal?: AbortSignal };

/** A `fetch` for libraries that send small forms. Unlike Node's, it uses the proxy. It follows no redirect. */
export function webFetch(env: Places["env"]): (address: string, init: Init) => Promise<Response> {
  return async (address, { method, headers, body, signal }) => {
    const url = new URL(address);
    const options = { method, headers: { ...headers, "user-agent": "weft" }, signal, agent: await agentFor(url, env) };
    const response = await sendRequest(url, options, body?.toString());
    const text = Buffer.concat(await response.toArray()).toString();
    const type = { "content-type": response.headers["content-type"] ?? "" };
    return new Response(text || undefined, { status: response.statusCode, headers: type });
  };
}
