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
  /**
   * A `summary` writes nothing to the cache. `warm` repeats the last request only to renew its cache, and is sent only
   * to a `refreshable` model. Both are retried only briefly, since the work can go on without them.
   */
  purpose: "turn" | "summary" | "warm";
  /** The model's `longCacheSeconds`, when the cache should last that long. */
  cacheSeconds?: number;
  /** Stable for a session, for providers that route by it. */
  cacheKey: string;
  /** How many leading messages date from before the prefix last changed, which makes their reasoning stale. */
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
  /** `unavailable` is a temporary failure that outlasted the retries. `refused`: the provider's policy forbids it. */
  | { kind: "unavailable" | "no-credit" | "bad-key" | "invalid"; message: string; refused?: true };

/** Something left out of a request because the provider cannot take it. `name` is the tool's, or a description. */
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
  /** The request is sent again, so whatever was streamed so far must be discarded. */
  | { type: "retry"; attempt: number; delayMs: number; reason: string }
  /** The server has been silent for this long. */
  | { type: "waiting"; seconds: number }
  /** A model is being fetched or converted. `done` reaches `total`, in bytes, in at most a hundred steps. */
  | { type: "download"; label: string; done: number; total: number }
  /** The embedded model has read `done` of the prompt's `total` new tokens. It is sent only if that takes a while. */
  | { type: "reading"; done: number; total: number }
  | { type: "notice"; level: "info" | "warning"; text: string };

export function warningEvent(text: string): Progress {
  return { type: "notice", level: "warning", text };
}

export type CallOptions = {
  signal: AbortSignal;
  onProgress(progress: Progress): void;
  /** Called when a tool call starts to arrive. For a reply with no text, this gives the time to the first token. */
  onCall?(): void;
};

/** A model that can be called. `complete` retries temporary failures itself, and never throws. */
export type Provider = {
  model: Model;
  complete(request: Request, options: CallOptions): Promise<Reply>;
  close?(): Promise<void>;
};
