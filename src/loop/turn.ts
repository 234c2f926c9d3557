import type { CompactionOptions } from "../context/budget.ts";
import type { Draft, Notice } from "../log/entries.ts";
import type { ProcessSnapshot } from "../log/facts.ts";
import type { Blobs } from "../log/store.ts";
import type { ToolCall } from "../model/messages.ts";
import type { Provider, Request } from "../model/provider.ts";
import type { Event } from "./events.ts";
import type { Guard } from "./guard.ts";
import type { Journal } from "./journal.ts";
import type { Limits } from "./next.ts";
import type { Intent, Tool } from "./tool.ts";

/** Writes a summary in place of a model. */
export type Summariser = (input: {
  transcript: string;
  previous: string;
  focus?: string;
  instruction: string;
  signal: AbortSignal;
}) => Promise<string>;

/** What a rebuild needs of the world. */
export type RebuildEnv = {
  journal: Journal;
  provider: Provider;
  compaction: CompactionOptions;
  /** Another model, or a function, that writes the summaries. */
  summariser?: Provider | Summariser;
  cacheKey: string;
  workspace: string;
  processes(): ProcessSnapshot[];
  /** A file's text now, if it may be shown to the model. */
  readFile(path: string): string | undefined;
  signal: AbortSignal;
  now(): number;
  emit(event: Event): void;
};

/** All that a turn needs of the world. The loop itself does no I/O. */
export type Turn = RebuildEnv & {
  limits: Limits;
  output: Pick<Request, "outputSchema" | "prefill">;
  tools(): readonly Tool[];
  blobs: Blobs;
  guard: Guard;
  /** An extension's say on a call, before it is checked. */
  intercept(call: ToolCall): Promise<{ veto: string } | { arguments: Record<string, unknown> } | undefined>;
  /** The rules that this call reaches, but for those whose sources are `loaded`. */
  rulesFor(intent: Intent, loaded: ReadonlySet<string>): Promise<Notice[]>;
  /** Sees each result's text as it enters, and gives what may be kept of it. */
  admit(text: string, source: string): string;
  /** Takes secrets out of text that is only shown or logged. */
  scrub(text: string): string;
  /** Gives a warning, once for each topic. */
  warn(text: string, topic?: string): void;
  /** What the user has said since the last step. Each message is handed over once. */
  takeSteering(): Draft[];
};
