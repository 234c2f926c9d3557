import { once } from "node:events";
import type { Agent, IncomingMessage } from "node:http";
import { within } from "../../host/async.ts";
import { agentFor, httpError, sendRequest } from "../../host/http/client.ts";
import { isLocalNetwork } from "../../host/http/proxy.ts";
import type { CallOptions } from "../../model/provider.ts";
import type { TransportOptions } from "../endpoint.ts";
import { bytesOf } from "../formats/encoding.ts";
import type { Post } from "../formats/wire.ts";

/** A local server has no timeout by default, since a model on the user's own hardware may be very slow. */
const REMOTE_TIMEOUT_MS = 600_000;
const WAITING_EVERY_MS = 10_000;
const MAX_TIMER_MS = 2 ** 31 - 1;
/** How long a request waits for the previous response to end, so that it can reuse the socket. */
const DRAIN_MS = 20;
const MAX_REPLY_BYTES = 256 * 2 ** 20;

/** Takes the reply's text as it comes. It says whether that was its `last` piece, `more` of it, or none of it. */
type Receiver = (text: string) => "last" | "more" | "keep-alive";

/** Posts to one model server, and owns the kept-alive sockets to it. An idle one never keeps the process running. */
export class Transport {
  readonly #base: URL;
  readonly #options: TransportOptions;
  readonly #defaultTimeoutMs: number;
  #agent: Agent | undefined;
  #previous: IncomingMessage | undefined;

  constructor(base: URL, local: boolean, options: TransportOptions) {
    this.#base = base;
    this.#options = options;
    this.#defaultTimeoutMs = local || isLocalNetwork(base) ? 0 : REMOTE_TIMEOUT_MS;
  }

  /** Resolves when the receiver has enough or the reply ends. Rejects if the connection fails or is cancelled. */
  async post(post: Post, call: CallOptions, receive: (response: IncomingMessage) => Receiver): Promise<void> {
    const { env, firstByteTimeoutMs = this.#defaultTimeoutMs, idleTimeoutMs = this.#defaultTimeoutMs } = this.#options;
    this.#agent ??= await agentFor(this.#base, env, { keepAlive: true, noDelay: true });
    await this.#drainPrevious();
    call.signal.throwIfAborted();
    const url = this.urlOf(post);
    const body = bytesOf(post.body);
    const headers = { ...post.headers, "content-length": body.length };

    const stop = new AbortController();
    const cancel = (): void => stop.abort(call.signal.reason);
    call.signal.addEventListener("abort", cancel);
    const silence = watchSilence(firstByteTimeoutMs, idleTimeoutMs, call.onProgress, (error) => stop.abort(error));
    try {
      const response = await sendRequest(
        url,
        { method: "POST", headers, agent: this.#agent, signal: stop.signal },
        body,
      );
      const receiver = receive(response);
      let size = 0;
      await readUntil(response, (text) => {
        size += text.length;
        if (size > MAX_REPLY_BYTES) throw httpError("TOO_LONG", "the reply is over 256 MB");
        const piece = receiver(text);
        if (piece === "keep-alive") silence.keptAlive();
        else silence.reset();
        return piece === "last";
      });
      this.#previous = response;
      if (!response.complete) response.socket?.unref();
    } catch (error) {
      stop.abort(error);
      throw error;
    } finally {
      silence.stop();
      call.signal.removeEventListener("abort", cancel);
    }
  }

  urlOf({ path }: Post): URL {
    const url = new URL(this.#base.origin + path);
    for (const [name, value] of this.#base.searchParams) url.searchParams.set(name, value);
    [url.username, url.password] = [this.#base.username, this.#base.password];
    return url;
  }

  close(): void {
    this.#agent?.destroy();
  }

  async #drainPrevious(): Promise<void> {
    const previous = this.#previous;
    this.#previous = undefined;
    if (previous && !previous.closed) await within(DRAIN_MS, once(previous, "close"));
    previous?.destroy();
  }
}

/** What follows the receiver's last text is read and dropped, so that the socket can be reused. */
function readUntil(response: IncomingMessage, receiver: (text: string) => boolean): Promise<void> {
  return new Promise((resolve, reject) => {
    if (response.errored) throw response.errored;
    function onData(text: string): void {
      try {
        if (!receiver(text)) return;
        resolve();
      } catch (error) {
        reject(error);
      }
      response.off("data", onData);
    }
    response.setEncoding("utf8").on("data", onData).on("end", resolve).on("error", reject);
  });
}

/** Reports a long silence, and fails one that passes its limit. Headers and keep-alives do not break a silence. */
function watchSilence(
  firstByteMs: number,
  idleMs: number,
  report: CallOptions["onProgress"],
  fail: (error: Error) => void,
): { reset(): void; keptAlive(): void; stop(): void } {
  let aside = "";
  const limit = (ms: number, code: string): NodeJS.Timeout | undefined =>
    ms > 0 ? setTimeout(() => fail(httpError(code, `${ms / 1000} s${aside}`)), Math.min(ms, MAX_TIMER_MS)) : undefined;
  let deadline = limit(firstByteMs, "FIRST_BYTE_TIMEOUT");
  let started = false;
  let silentMs = 0;
  const ticker = setInterval(() => {
    silentMs += WAITING_EVERY_MS;
    report({ type: "waiting", seconds: silentMs / 1000 });
  }, WAITING_EVERY_MS);
  return {
    keptAlive(): void {
      aside = ", but for keep-alives";
    },
    reset(): void {
      aside = "";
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
