import type { JsonSchema } from "../parse/json-schema.ts";
import type { AssistantMessage, Message } from "./messages.ts";
import type { Model, ThinkingLevel } from "./model.ts";
import type { Usage } from "./usage.ts";

export type ToolSchema = { name: string; description: string; parameters: JsonSchema };

export type Request = {
  system: string;
  tools: readonly ToolSchema[];
  /**
   * Each call is followed by its result, and no message is empty. User messages may follow one another or a result.
   * A message that has not changed is the same object in every request, so its encoding can be remembered.
   */
  messages: readonly Message[];
  maxOutputTokens: number;
  /** Absent when the user chose none, which leaves the provider's default. */
  thinking?: ThinkingLevel;
  /** A summary is tried again only briefly, since there is a fallback, and writes nothing to the cache. */
  purpose: "turn" | "summary";
  /** Stable for a session, for providers that route by it. */
  cacheKey: string;
  /** How many leading messages hold reasoning that was produced behind another prefix. */
  staleMessages: number;
  /** The final answer should fit this, natively where the provider can. The prompt already states it. */
  outputSchema?: JsonSchema;
  /** The answer starts with this text, which the reply includes. It becomes an instruction where it is not allowed. */
  prefill?: string;
};

export type Failure =
  /** `window` and `inputTokens` are the provider's own figures, when it gives them. */
  | { kind: "overflow"; message: string; window?: number; inputTokens?: number }
  /** An image was refused, or the request is over a limit in bytes. */
  | { kind: "images"; message: string }
  /** `unavailable` is a passing fault that outlasted the retries. */
  | { kind: "unavailable" | "no-credit" | "bad-key" | "invalid"; message: string };

/** Something that a provider is not sent, because it cannot take it. `name` is a tool's, or else says what it is. */
export type Omission = { kind: "tool" | "images" | "other"; name: string; reason: string };

/**
 * A cancelled request gives a message with the text so far, no calls, and the stop reason `aborted`. `discarded` is
 * the usage of attempts that failed, and `omitted` what the provider had to leave out of the request.
 */
export type Reply = ({ message: AssistantMessage } | { failure: Failure }) & {
  discarded?: Usage;
  omitted?: Omission[];
};

export type Progress =
  | { type: "text"; text: string }
  | { type: "thinking"; text: string }
  /** What was streamed so far is void. */
  | { type: "retry"; attempt: number; delayMs: number; reason: string }
  /** The server has been silent for this long. */
  | { type: "waiting"; seconds: number }
  /** A model is being fetched or converted. `done` reaches `total`, in bytes, in at most a hundred steps. */
  | { type: "download"; label: string; done: number; total: number }
  | { type: "notice"; level: "info" | "warning"; text: string };

export function warningEvent(text: string): Progress {
  return { type: "notice", level: "warning", text };
}

export type CallOptions = {
  signal: AbortSignal;
  onProgress(progress: Progress): void;
  /** Part of a tool call has come. Calls are not streamed, so only this dates the start of a reply with no text. */
  onCall?(): void;
};

/** A model that can be called. `complete` retries passing faults itself, and never throws. */
export type Provider = {
  model: Model;
  complete(request: Request, options: CallOptions): Promise<Reply>;
  close?(): Promise<void>;
};
