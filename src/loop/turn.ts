import type { CacheWarming, CompactionOptions, Setup } from "../context/budget.ts";
import type { Draft, Notice } from "../log/entries.ts";
import type { ProcessSnapshot, RebuildTrigger, Stop } from "../log/facts.ts";
import type { Blobs } from "../log/store.ts";
import type { Provider, Request } from "../model/provider.ts";
import type { Dollars, Usage } from "../model/usage.ts";
import type { AskUser } from "./ask.ts";
import type { Event } from "./events.ts";
import type { Caller, CallHooks, Guard } from "./guard.ts";
import type { Journal } from "./journal.ts";
import type { Intent, Tool } from "./tool.ts";

export type SummaryInput = {
  /** The conversation that is about to leave the context. */
  transcript: string;
  /** The last summary, or nothing. */
  previous: string;
  /** What the user gave to `/compact`. */
  focus?: string;
  /** What weft would ask of its own model. */
  instruction: string;
  signal: AbortSignal;
};

/** Writes a summary in place of a model. */
export type Summariser = (input: SummaryInput) => Promise<string>;

/** `since` is what the session had used when these limits began to count. */
export type Limits = { maxSteps?: number; maxCost?: Dollars; since: { replies: number; cost: Dollars } };

// The loop does no I/O of its own. Whatever it needs from outside is passed in through the types below.

type Env = {
  journal: Journal;
  signal: AbortSignal;
  now(): number;
  /** For events that no entry stands for, such as streamed text. The others come from the journal. */
  emit(event: Event): void;
};

/** What a rebuild needs. */
export type RebuildEnv = Env & {
  provider: Provider;
  compaction: CompactionOptions;
  warming?: CacheWarming;
  /** Another model, or a function, that writes the summaries. */
  summariser?: Provider | Summariser;
  cacheKey: string;
  workspace: string;
  processes?(): ProcessSnapshot[];
  /** A file's text now, if it may be shown to the model. */
  readFile?(path: string): string | undefined;
  /** Gives the reason why no checkpoint may be made now, if there is one. */
  beforeCheckpoint?(trigger: RebuildTrigger, focus: string | undefined): Promise<string | undefined>;
  afterCheckpoint?(trigger: RebuildTrigger): Promise<void>;
};

/** What is about to run: calls with these intents, and a hook, which may change anything. */
export type Work = { caller: Caller; signal: AbortSignal; intents: readonly Intent[]; hook: boolean };

/** Logs the state of whatever the work may change, runs it, and logs that state again. */
export type RecordChanges = <T>(work: Work, run: () => Promise<T>) => Promise<T>;

/** What a tool call needs. It has no model, so that the user's own commands can run without one. */
export type CallEnv = Env & {
  tools(): readonly Tool[];
  blobs: Blobs;
  hooks: CallHooks;
  guard: Guard;
  record: RecordChanges;
  askUser: AskUser;
  /** The path rules that a call reaches, except those whose sources are already `loaded`. */
  rulesFor(intent: Intent, loaded: ReadonlySet<string>): Promise<Notice[]>;
  /** Takes model keys out of a text. */
  redact(text: string): string;
  /** Warns the user if text on its way to the model looks like a prompt injection. */
  warnOfInjection(text: string, source: string): void;
  limits?(): Limits;
};

/** What a whole turn needs. */
export type Turn = RebuildEnv &
  CallEnv & {
    /** Read at each step, since a subagent's share of the money shrinks as its siblings spend. */
    limits(): Limits;
    output: Pick<Request, "outputSchema" | "prefill">;
    /** Judges a final answer: a notice sends the model back to work, a stop ends the turn, and nothing accepts it. */
    beforeStop(answer: string): Promise<Omit<Notice, "kind"> | Stop | undefined>;
    /** Gives a warning, once for each topic. */
    warn(text: string, topic?: string): void;
    /** What the user, hooks and ended processes have to say since the last step. Each is handed over once. */
    beforeStep(): Promise<{ drafts: Draft[]; halt?: Stop }>;
    /** Given each request once it is answered, and nothing while the next is under way. */
    keepWarm(request: Request | undefined): void;
  };

export function setupOf({ provider, compaction, warming }: RebuildEnv): Setup {
  return { model: provider.model, compaction, warming };
}

/** Logs what was spent on a request that left no reply or checkpoint to hold its usage. */
export function logUsage({ journal, provider }: RebuildEnv, kind: string, usage: Usage, sentAt?: number): void {
  const { model } = provider;
  journal.append({ type: "usage", kind, provider: model.provider, model: model.id, usage, ...(sentAt && { sentAt }) });
}
