import {
  type ElicitRequestParams,
  type ElicitResult,
  type RequestOptions,
  UrlElicitationRequiredError,
} from "@modelcontextprotocol/client";
import type { AskUser, Inquiry, InquiryAnswer } from "../loop/ask.ts";
import { oneLine } from "../text/strings.ts";
import type { McpServer } from "./config.ts";
import { elicit } from "./elicitation.ts";

export type McpCallOptions = { signal: AbortSignal; askUser: AskUser; onProgress?(text: string): void };

type Pending = McpCallOptions & { timer?: NodeJS.Timeout; late: AbortController };

const LONGEST_TIMER_MS = 2 ** 31 - 1;

/**
 * The requests that are under way to one server, and the questions that it asks meanwhile. Their time limits stop while
 * the user is being asked, which the SDK's own cannot.
 */
export class Requests {
  readonly #server: McpServer;
  readonly #onNotice: (text: string) => void;
  readonly #pending = new Set<Pending>();
  #questions = 0;
  /** Fires when the last request ends, and closes any question that is still open. */
  #idle = new AbortController();

  constructor(server: McpServer, onNotice: (text: string) => void) {
    this.#server = server;
    this.#onNotice = onNotice;
  }

  async run<T>(options: McpCallOptions, send: (limits: RequestOptions) => Promise<T>): Promise<T> {
    const pending: Pending = { ...options, late: new AbortController() };
    const limits: RequestOptions = {
      signal: AbortSignal.any([options.signal, pending.late.signal]),
      timeout: LONGEST_TIMER_MS,
      onprogress: ({ message, progress, total }) => {
        this.#restartClock(pending);
        options.onProgress?.(message ?? (total ? `${progress} of ${total}` : `${progress}`));
      },
    };
    this.#pending.add(pending);
    this.#restartClock(pending);
    try {
      return await send(limits);
    } catch (error) {
      // Before the revision of 2026, a server could refuse a request until the user had visited some pages.
      if (!(error instanceof UrlElicitationRequiredError)) throw error;
      for (const visit of error.elicitations) {
        if ((await this.answer(visit, options.signal)).action !== "accept") throw error;
      }
      return await send(limits);
    } finally {
      clearTimeout(pending.timer);
      this.#pending.delete(pending);
      if (this.#pending.size === 0) {
        this.#idle.abort();
        this.#idle = new AbortController();
      }
    }
  }

  /** A server's question does not say which request it belongs to. With no request under way, it is not shown. */
  async answer(request: ElicitRequestParams, withdrawn: AbortSignal): Promise<ElicitResult> {
    const newest = [...this.#pending].at(-1);
    if (!newest) return { action: "decline" };
    const { name } = this.#server;
    const signal = AbortSignal.any([newest.signal, withdrawn, this.#idle.signal]);
    const ask = async (inquiry: Inquiry): Promise<InquiryAnswer> => {
      const answer = await newest.askUser(inquiry, signal);
      if (answer === "unanswered" && !signal.aborted)
        this.#onNotice(
          `Nobody answered the MCP server "${name}", so this was declined: ${oneLine(request.message, 300)}`,
        );
      return answer;
    };
    this.#countQuestion(1);
    const result = await elicit(name, request, ask).finally(() => this.#countQuestion(-1));
    return signal.aborted ? { action: "cancel" } : result;
  }

  #countQuestion(change: number): void {
    this.#questions += change;
    for (const pending of this.#pending) this.#restartClock(pending);
  }

  #restartClock(pending: Pending): void {
    clearTimeout(pending.timer);
    if (this.#questions === 0)
      pending.timer = setTimeout(() => pending.late.abort(new Error("timed out")), this.#server.timeoutMs);
  }
}
