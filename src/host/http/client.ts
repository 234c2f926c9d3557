import type { Agent, AgentOptions, IncomingMessage, RequestOptions } from "node:http";
import type { Places } from "../places.ts";
import { proxyFor } from "./proxy.ts";

// Every HTTP request goes through here. It uses `node:http`, where a run's first request takes about 17 ms: through
// follow-redirects it takes 30, through undici 95, and through `fetch` 70, which on Node 20 also ignores proxies.

const MAX_STALE_SOCKETS = 16;

/** An error with a `code`, as Node's own have. */
export function httpError(code: string, message: string): Error {
  return Object.assign(new Error(message), { code });
}

function moduleFor({ protocol }: URL): Pick<typeof import("node:http"), "request" | "Agent"> {
  return protocol === "https:" ? process.getBuiltinModule("node:https") : process.getBuiltinModule("node:http");
}

/** A connection pool for `url`, through the proxy that the environment names for it, if any. */
export async function agentFor(url: URL, env: Places["env"], options?: AgentOptions): Promise<Agent> {
  const proxy = proxyFor(url, env);
  if (!proxy) return new (moduleFor(url).Agent)(options);
  if (!/^https?:\/\//i.test(proxy) || !URL.canParse(proxy)) {
    throw httpError("BAD_PROXY", "the proxy is not an http:// or https:// address");
  }
  if (url.protocol === "https:") return new (await import("https-proxy-agent")).HttpsProxyAgent(proxy, options);
  return new (await import("http-proxy-agent")).HttpProxyAgent(proxy, options);
}

/** Resolves when the response's headers arrive. A later error, timeout or abort destroys the response with its cause. */
export function sendRequest(
  url: URL,
  options: RequestOptions,
  body: Buffer | string | undefined,
  retries = MAX_STALE_SOCKETS,
): Promise<IncomingMessage> {
  const { signal, timeout = 0 } = options;
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    let response: IncomingMessage | undefined;
    // Node's own `signal` option would not end a request that is still waiting for a proxy's tunnel.
    const request = moduleFor(url).request(url, { ...options, signal: undefined }, (incoming) => {
      response = incoming;
      resolve(incoming);
    });
    function fail(error: Error): void {
      retries = 0;
      (response ?? request).destroy(error);
      reject(error);
    }
    const abort = (): void => fail(signal?.reason);
    signal?.addEventListener("abort", abort);
    request.on("close", () => signal?.removeEventListener("abort", abort));
    request.on("timeout", () => timeout && fail(new Error(`silent for ${timeout / 1000} s`)));
    request.on("error", (error: NodeJS.ErrnoException) => {
      // The server may have just closed a kept-alive socket, and newer Nodes can drop a new tunnel before using it.
      const stale = request.reusedSocket || (!request.socket && error.message === "socket hang up");
      if (retries > 0 && !response && stale && /^(ECONNRESET|EPIPE)$/.test(error.code ?? "")) {
        resolve(sendRequest(url, options, body, retries - 1));
      }
      fail(error);
    });
    request.end(body);
  });
}
