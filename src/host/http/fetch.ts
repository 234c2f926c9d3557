import type { LookupAddress } from "node:dns";
import type { IncomingMessage } from "node:http";
import type { LookupFunction } from "node:net";
import { messageOf } from "../../text/strings.ts";
import type { Places } from "../places.ts";
import { errorCode } from "../text/text-file.ts";
import { agentFor, sendRequest } from "./client.ts";

export type FetchOptions = {
  env: Places["env"];
  headers?: Record<string, string>;
  signal?: AbortSignal;
  /** How long the server may be silent. */
  timeoutMs: number;
  /** Is called before each request, a redirect's too. The connection goes only to the IP addresses that it gives. */
  beforeRequest?(url: URL): Promise<LookupAddress[]>;
};

/** `problem` completes the sentence "The server ...". */
export type FetchProblem = { problem: string; status?: number };

const MAX_REDIRECTS = 5;
const HARMLESS = /^(range|accept(-encoding)?)$/;
const MAX_JSON_BYTES = 64 * 1024 * 1024;

/** A GET, or a POST of `body` as JSON. Credentials do not follow a redirect to another origin. */
export async function fetchUrl(address: string, options: FetchOptions, body?: unknown): Promise<IncomingMessage> {
  const { env, signal, timeoutMs: timeout } = options;
  const json = body === undefined ? undefined : JSON.stringify(body);
  let url = new URL(address);
  let given = options.headers ?? {};
  for (let hop = 0; hop <= MAX_REDIRECTS; hop++) {
    const headers = { "user-agent": "weft", ...(json && { "content-type": "application/json" }), ...given };
    const addresses = await options.beforeRequest?.(url);
    const agent = await agentFor(url, env);
    const request = { method: json ? "POST" : "GET", headers, agent, signal, timeout };
    const response = await sendRequest(url, { ...request, ...(addresses && { lookup: lookupIn(addresses) }) }, json);
    const { statusCode = 0 } = response;
    if (statusCode < 300 || statusCode >= 400 || !response.headers.location) return response;
    response.destroy();
    const next = new URL(response.headers.location, url);
    if (next.origin !== url.origin)
      given = Object.fromEntries(Object.entries(given).filter(([name]) => HARMLESS.test(name)));
    url = next;
  }
  throw new Error("too many redirects");
}

/** Stands in for a second lookup, which could give other addresses. */
function lookupIn(addresses: LookupAddress[]): LookupFunction {
  return (_, { all }, found) =>
    process.nextTick(found, null, all ? addresses : addresses[0]?.address, addresses[0]?.family);
}

/** It throws only when it is cancelled. */
export async function fetchJson(
  address: string,
  options: FetchOptions,
  body?: unknown,
): Promise<{ value: unknown } | FetchProblem> {
  try {
    const response = await fetchUrl(address, options, body);
    const status = response.statusCode;
    if (status !== 200) {
      response.destroy();
      return { problem: `answered HTTP ${status}`, status };
    }
    const chunks: Buffer[] = [];
    let bytes = 0;
    // The timeout covers only silence, so a body that never ends needs a deadline too.
    const deadline = Date.now() + options.timeoutMs;
    for await (const chunk of response) {
      bytes += chunk.length;
      if (bytes > MAX_JSON_BYTES || Date.now() > deadline) return { problem: "sent an answer with no end" };
      chunks.push(chunk);
    }
    return { value: JSON.parse(Buffer.concat(chunks).toString()) };
  } catch (error) {
    options.signal?.throwIfAborted();
    if (error instanceof SyntaxError) return { problem: "did not answer with JSON" };
    return { problem: `cannot be reached (${errorCode(error) ?? messageOf(error)})` };
  }
}
