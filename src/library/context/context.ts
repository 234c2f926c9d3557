import { budget, roomForResults, type Setup } from "../../context/budget.ts";
import { cacheIsCold } from "../../context/cache/state.ts";
import type { Wait } from "../../context/cache/warming.ts";
import { longLifetime, refreshDueAt, refreshPays, refreshPrice } from "../../context/cache/warming.ts";
import { createQueue } from "../../host/async.ts";
import type { Rebuild, SavedPrompt } from "../../log/facts.ts";
import { fit } from "../../loop/fit.ts";
import { textOf } from "../../model/messages.ts";
import type { Model } from "../../model/model.ts";
import { modelName } from "../../model/model.ts";
import { NO_PRICES, NO_USAGE, priceUsage, promptTokens } from "../../model/usage.ts";
import { asRecord, asString, type Fields } from "../../parse/fields.ts";
import { isRecord, UsageError } from "../../parse/parse.ts";
import { type Explanation, explain } from "../../report/explain.ts";
import { messageOf } from "../../text/strings.ts";
import { ANTHROPIC } from "./anthropic.ts";
import { asText, blocksIn, type MessageFormat, type Piece } from "./format.ts";
import { openMirror, type SentRequest } from "./mirror.ts";
import { OPENAI } from "./openai.ts";
import {
  type ContextOptions,
  checkContextOptions,
  checkPrepareOptions,
  type Format,
  type PrepareOptions,
} from "./options.ts";
import { outgoing } from "./outgoing.ts";
import { type RecallTools, recall, recallTools } from "./recall.ts";
import { summariserOf } from "./summariser.ts";

export type Prepared<Message> = {
  /** What to send. Until the next rebuild, each list starts with the last. */
  messages: Message[];
  explanation: Explanation;
  /** The rebuilds that this call made. Usually there are none. */
  rebuilds: Rebuild[];
  /** `longCacheSeconds`, when it pays to ask for that lifetime in this request. */
  cacheSeconds?: number;
};

/** The context of one conversation. */
export type Context<F extends Format = Format> = {
  /** Takes the whole conversation so far, which it never changes, and gives the messages for the next request. */
  prepare<Message extends { role: string }>(
    messages: readonly Message[],
    options?: PrepareOptions,
  ): Promise<Prepared<Message>>;
  /** Takes the `usage` of the reply to the last request, as the provider gave it, to correct the token counts by. */
  report(usage: object | null | undefined): void;
  /**
   * When to send the last request again, with an output limit of 16 tokens, to keep its cache while you wait for `work`
   * or for the `user`. It is in Unix milliseconds, and undefined once the cache is better let go.
   */
  nextRefresh(waitingFor: "work" | "user"): number | undefined;
  /** Tells it that such a refresh has just been sent. */
  refreshed(): void;
  /** Offer this tool to the model: stubs and checkpoints tell it to use it. */
  readonly recallTool: RecallTools[F];
  /** Answers a call of `recallTool`, given its arguments as an object or as JSON. It never rejects. */
  recall(args: unknown): Promise<string>;
};

type Read = { message: Fields; pieces: Piece[] };

export function createContext<F extends Format>(options: ContextOptions<F>): Context<F> {
  checkContextOptions(options);
  const { format, window, prices, cacheSeconds, longCacheSeconds, compaction = {} } = options;
  const shape = format === "openai" ? OPENAI : ANTHROPIC;
  const { input = 0, output = input * 5, cacheRead = input / 10, cacheWrite = 0 } = prices ?? NO_PRICES;
  const model: Model = {
    provider: format,
    id: "model",
    contextWindow: window,
    maxOutputTokens: window,
    prices: { input, output, cacheRead, cacheWrite },
    cacheSeconds,
    longCacheSeconds,
    refreshable: "always",
    bindsReasoning: format === "anthropic",
  };
  const setup: Setup = { model, compaction, warming: "idle" };
  const mirror = openMirror(model);
  const { journal } = mirror;
  const summariser = summariserOf(model, options);
  let last: SentRequest = { at: Date.now(), usage: NO_USAGE };
  let refreshes = 0;
  const env = { journal, provider: summariser, summariser, compaction, cacheKey: "", workspace: "" };
  const enqueue = createQueue();

  async function prepared(all: readonly Read[], extras: PrepareOptions): Promise<Prepared<Fields>> {
    const start = all.findIndex(({ pieces }) => pieces[0]?.role !== "system");
    const leading = start < 0 ? all : all.slice(0, start);
    const history = all.slice(leading.length);
    mirror.follow(
      history.map(({ pieces }) => pieces),
      promptOf(leading, extras),
      last,
    );
    const { signal = new AbortController().signal } = extras;
    const { rebuilds, tooLarge } = await fit({ ...env, signal, now: Date.now, emit: () => {} });
    signal.throwIfAborted();
    if (tooLarge) throw new UsageError(tooLarge);
    last = { at: Date.now(), usage: NO_USAGE, cacheSeconds: longLifetime(journal.view, setup, Date.now()) };
    refreshes = 0;
    const given = history.map(({ message, pieces }) => ({ message, pieces: pieces.length }));
    const messages = [...leading.map(({ message }) => message), ...outgoing(mirror, given, shape)];
    return { messages, explanation: explain(journal.view, setup), rebuilds, cacheSeconds: last.cacheSeconds };
  }

  function nextRefresh(waitingFor: Wait["for"]): number | undefined {
    if (waitingFor !== "work" && waitingFor !== "user") throw new UsageError('nextRefresh takes "work" or "user"');
    // The log learns of the last request only when its reply is passed in, so its cache is described here.
    const { at, usage, cacheSeconds: seconds, refreshedAt } = last;
    const tokens = promptTokens(usage) || budget(journal.view, setup).used;
    const cost = (refreshes * refreshPrice(model, tokens)) / 1e6;
    const refreshed = refreshedAt ? { at: refreshedAt, times: refreshes, cost } : undefined;
    const cache = { tokens, at, model: modelName(model), reported: true, seconds, refreshed };
    const view = { ...journal.view, tally: { ...journal.view.tally, cache } };
    const pays = !cacheIsCold(view.tally, model, Date.now()) && refreshPays(view, setup, { for: waitingFor });
    return pays ? refreshDueAt(view, setup) : undefined;
  }

  function prepare<Message>(messages: readonly Message[], extras?: PrepareOptions): Promise<Prepared<Message>>;
  async function prepare(messages: readonly unknown[], extras: PrepareOptions = {}): Promise<Prepared<unknown>> {
    checkPrepareOptions(extras);
    const all = readAll(messages, shape);
    return enqueue(() => prepared(all, extras));
  }

  return {
    prepare,
    report(usage: object | null | undefined): void {
      if (!usage) return;
      const counts = shape.usage(asRecord(usage));
      if (!counts) throw new UsageError(`report takes the usage field of a reply in the format "${format}"`);
      last = { ...last, usage: priceUsage(counts, model.prices) };
    },
    nextRefresh,
    refreshed(): void {
      last = { ...last, refreshedAt: Date.now() };
      refreshes++;
    },
    recallTool: recallTools()[format],
    recall: (args) => recall(mirror.entries, args, roomForResults(journal.view, setup)),
  };
}

function readAll(messages: readonly unknown[], shape: MessageFormat): Read[] {
  if (!Array.isArray(messages)) throw new UsageError("prepare takes a list of messages");
  return Array.from(messages, (message: unknown, index): Read => {
    try {
      if (!isRecord(message)) throw new Error("is not an object");
      return { message, pieces: shape.read(message) };
    } catch (error) {
      throw new UsageError(`prepare: messages[${index}] ${messageOf(error)}`);
    }
  });
}

function promptOf(leading: readonly Read[], { system, tools = [] }: PrepareOptions): SavedPrompt {
  const texts = [
    { source: "system", text: textOf(blocksIn(system).map(asText)) },
    ...leading.map(({ pieces }, index) => ({ source: `messages[${index}]`, text: textOf(pieces[0]?.content ?? []) })),
  ];
  return {
    tools: tools.map((tool) => {
      const { name, description, ...rest } = asRecord(asRecord(tool).function ?? asRecord(tool).custom ?? tool);
      const parameters = asRecord(rest.parameters ?? rest.input_schema ?? rest);
      return { name: asString(name), description: asString(description), parameters, source: "your tool" };
    }),
    parts: texts
      .filter(({ text }) => text)
      .map((part) => ({ ...part, layer: "role", status: "included", reason: "your system prompt" })),
  };
}
