import type { Agent, AgentOptions, ClientRequest, IncomingMessage } from "node:http";
import { isLocalNetwork, proxyFor } from "../../host/http/proxy.ts";
import type { CallOptions } from "../../model/provider.ts";
import type { TransportOptions } from "../endpoint.ts";
import { bytesOf } from "../formats/encoding.ts";
import type { Post } from "../formats/wire.ts";

const REMOTE_TIMEOUT_MS = 600_000;
const WAITING_EVERY_MS = 10_000;
const MAX_TIMER_MS = 2 ** 31 - 1;
/** How long a request waits for the last reply's final bytes, which free its socket. */
const DRAIN_MS = 20;
const MAX_STALE = 16;
const MAX_REPLY_BYTES = 256 * 2 ** 20;

/** Takes the reply's text as it comes, and returns true once it has all it needs. */
export type Receiver = (text: string) => boolean;

/** An error of the transport's own. Node's errors have a `code` too. */
function failed(code: string, message: string): Error {
  return Object.assign(new Error(message), { code });
}

export async function proxyAgent(proxy: string, target: URL, settings: AgentOptions = {}): Promise<Agent> {
  if (!/^https?:\/\//i.test(proxy) || !URL.canParse(proxy)) {
    throw failed("BAD_PROXY", "the proxy is not an http:// or https:// address");
  }
  if (target.protocol === "https:") return new (await import("https-proxy-agent")).HttpsProxyAgent(proxy, settings);
  return new (await import("http-proxy-agent")).HttpProxyAgent(proxy, settings);
}

/** Posts to one server, and owns the sockets that are kept open to it. An idle one never holds the process. */
export class Transport {
  readonly #base: URL;
  readonly #proxy: string | undefined;
  readonly #firstByteMs: number;
  readonly #idleMs: number;
  #agent: Agent | undefined;
  #draining: ClientRequest | undefined;

  constructor(base: URL, local: boolean, options: TransportOptions) {
    const usual = local || isLocalNetwork(base) ? 0 : REMOTE_TIMEOUT_MS;
    this.#base = base;
    this.#proxy = proxyFor(base, options.env);
    this.#firstByteMs = options.firstByteTimeoutMs ?? usual;
    this.#idleMs = options.idleTimeoutMs ?? usual;
  }

  /** Resolves when the receiver is satisfied or the reply ends. Rejects if the connection fails or is cancelled. */
  async post(post: Post, options: CallOptions, receive: (response: IncomingMessage) => Receiver): Promise<void> {
    this.#agent ??= await this.#newAgent();
    if (this.#draining) await this.#drained(this.#draining);
    // A kept socket that the server has just closed is no fault of the request: take another.
    for (let left = MAX_STALE; (await this.#send(post, options, receive, left > 0)) === "stale"; left--);
  }

  close(): void {
    this.#agent?.destroy();
  }

  #client(): Pick<typeof import("node:http"), "request" | "Agent"> {
    return this.#base.protocol === "https:"
      ? process.getBuiltinModule("node:https")
      : process.getBuiltinModule("node:http");
  }

  async #newAgent(): Promise<Agent> {
    const settings = { keepAlive: true, noDelay: true };
    return this.#proxy ? proxyAgent(this.#proxy, this.#base, settings) : new (this.#client().Agent)(settings);
  }

  #drained(request: ClientRequest): Promise<void> {
    this.#draining = undefined;
    return new Promise((resolve) => {
      const timer = setTimeout(() => request.destroy(), DRAIN_MS);
      request.once("close", () => {
        clearTimeout(timer);
        resolve();
      });
    });
  }

  #send(
    post: Post,
    options: CallOptions,
    receive: (response: IncomingMessage) => Receiver,
    mayBeStale: boolean,
  ): Promise<"done" | "stale"> {
    const { signal, onProgress } = options;
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const url = new URL(this.#base.origin + post.path);
      for (const [name, value] of this.#base.searchParams) url.searchParams.set(name, value);
      [url.username, url.password] = [this.#base.username, this.#base.password];
      const body = bytesOf(post.body);
      const headers = { ...post.headers, "content-length": body.length };
      const request = this.#client().request(url, { method: "POST", headers, agent: this.#agent });
      request.end(body);

      let settled = false;
      let answered = false;
      const silence = watchSilence(this.#firstByteMs, this.#idleMs, onProgress, fail);
      const cancel = (): void => fail(signal.reason);
      signal.addEventListener("abort", cancel);
      function settle(): void {
        settled = true;
        silence.stop();
        signal.removeEventListener("abort", cancel);
      }
      function fail(error: unknown): void {
        settle();
        request.destroy();
        reject(error);
      }

      request.on("error", (error: NodeJS.ErrnoException) => {
        // Newer Nodes also drop a fresh tunnel, before anything is sent, if its handshake's answer came very quickly.
        const stale = request.reusedSocket || (!request.socket && error.message === "socket hang up");
        if (mayBeStale && !answered && stale && /^(ECONNRESET|EPIPE)$/.test(error.code ?? "")) {
          if (!settled) resolve("stale");
        }
        fail(error);
      });
      request.on("close", () => {
        if (this.#draining === request) this.#draining = undefined;
      });
      request.on("response", (response) => {
        answered = true;
        const receiver = receive(response);
        let size = 0;
        response.setEncoding("utf8");
        response.on("error", fail);
        response.on("end", () => {
          settle();
          resolve("done");
        });
        response.on("data", (text: string) => {
          if (settled) return;
          silence.broken();
          size += text.length;
          try {
            if (size > MAX_REPLY_BYTES) throw failed("TOO_LONG", "the reply is over 256 MB");
            if (!receiver(text)) return;
          } catch (error) {
            return fail(error);
          }
          settle();
          if (!request.destroyed) this.#draining = request;
          response.socket?.unref();
          resolve("done");
        });
      });
    });
  }
}

/** Reports a long silence, and ends one that passes its limit. Headers do not break it: they come before the work. */
function watchSilence(
  firstByteMs: number,
  idleMs: number,
  report: CallOptions["onProgress"],
  fail: (error: Error) => void,
): { broken(): void; stop(): void } {
  const limit = (ms: number, code: string): NodeJS.Timeout | undefined =>
    ms > 0 ? setTimeout(() => fail(failed(code, `${ms / 1000} s`)), Math.min(ms, MAX_TIMER_MS)) : undefined;
  let deadline = limit(firstByteMs, "FIRST_BYTE_TIMEOUT");
  let started = false;
  let silentMs = 0;
  const ticker = setInterval(() => {
    silentMs += WAITING_EVERY_MS;
    report({ type: "waiting", seconds: silentMs / 1000 });
  }, WAITING_EVERY_MS);
  return {
    broken(): void {
      silentMs = 0;
      ticker.refresh();
      if (started) deadline?.refresh();
      else {
        clearTimeout(deadline);
        deadline = limit(idleMs, "IDLE_TIMEOUT");
        started = true;
      }
    },
    stop(): void {
      clearInterval(ticker);
      clearTimeout(deadline);
    },
  };
}
