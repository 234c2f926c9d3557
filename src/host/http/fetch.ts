import type { IncomingMessage } from "node:http";
import { proxyAgent } from "../../providers/http/transport.ts";
import { messageOf } from "../../text/strings.ts";
import { errorCode } from "../text/text-file.ts";
import { proxyFor } from "./proxy.ts";

export type FetchOptions = {
  env: Readonly<Record<string, string | undefined>>;
  headers?: Record<string, string>;
  signal?: AbortSignal;
  /** How long the server may be silent. */
  timeoutMs: number;
};

const MAX_REDIRECTS = 5;
const MAX_JSON_BYTES = 64 * 1024 * 1024;

/** A GET, or a POST of `body` as JSON. Credentials do not follow a redirect to another origin. */
export async function fetchUrl(address: string, fetching: FetchOptions, body?: unknown): Promise<IncomingMessage> {
  let url = new URL(address);
  let { headers = {} } = fetching;
  for (let hop = 0; hop <= MAX_REDIRECTS; hop++) {
    const response = await send(url, { ...fetching, headers }, body);
    const { statusCode = 0, headers: answer } = response;
    if (statusCode < 300 || statusCode >= 400 || !answer.location) return response;
    response.destroy();
    const next = new URL(answer.location, url);
    if (next.origin !== url.origin) headers = headers.range ? { range: headers.range } : {};
    url = next;
  }
  throw new Error("too many redirects");
}

async function send(
  url: URL,
  { env, headers, signal, timeoutMs }: FetchOptions,
  body: unknown,
): Promise<IncomingMessage> {
  const { request } =
    url.protocol === "https:" ? process.getBuiltinModule("node:https") : process.getBuiltinModule("node:http");
  const proxy = proxyFor(url, env);
  const agent = proxy ? await proxyAgent(proxy, url) : false;
  return new Promise((resolve, reject) => {
    let response: IncomingMessage | undefined;
    const options = {
      method: body === undefined ? "GET" : "POST",
      headers: { "user-agent": "weft", ...(body !== undefined && { "content-type": "application/json" }), ...headers },
      timeout: timeoutMs,
      agent,
      signal,
    };
    const outgoing = request(url, options, (incoming) => {
      response = incoming;
      resolve(incoming);
    });
    outgoing.on("error", reject);
    outgoing.on("timeout", () => (response ?? outgoing).destroy(new Error(`silent for ${timeoutMs / 1000} s`)));
    outgoing.end(body === undefined ? undefined : JSON.stringify(body));
  });
}

/** A `problem` completes the sentence "The server ...". Only a cancellation throws. */
export async function fetchJson(
  address: string,
  fetching: FetchOptions,
  body?: unknown,
): Promise<{ value: unknown } | { problem: string; status?: number }> {
  try {
    const response = await fetchUrl(address, fetching, body);
    const status = response.statusCode;
    if (status !== 200) {
      response.destroy();
      return { problem: `answered HTTP ${status}`, status };
    }
    const chunks: Buffer[] = [];
    let bytes = 0;
    // A stream that never ends is no answer, however steadily it flows.
    const deadline = Date.now() + fetching.timeoutMs;
    for await (const chunk of response) {
      bytes += chunk.length;
      if (bytes > MAX_JSON_BYTES || Date.now() > deadline) return { problem: "sent an answer with no end" };
      chunks.push(chunk);
    }
    return { value: JSON.parse(Buffer.concat(chunks).toString()) };
  } catch (error) {
    fetching.signal?.throwIfAborted();
    if (error instanceof SyntaxError) return { problem: "did not answer with JSON" };
    return { problem: `cannot be reached (${errorCode(error) ?? messageOf(error)})` };
  }
}
