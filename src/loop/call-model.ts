import { budget } from "../context/budget.ts";
import { REFRESH_OUTPUT_TOKENS } from "../context/cache/warming.ts";
import { blockTokens } from "../context/items.ts";
import { PLAUSIBLE_SCALE } from "../context/tally.ts";
import { type Entry, factDraft, REFRESH_KIND } from "../log/entries.ts";
import type { Stop } from "../log/facts.ts";
import { imagesOf, type Message } from "../model/messages.ts";
import { modelName } from "../model/model.ts";
import { type Failure, type Omission, type Progress, type Request, warningEvent } from "../model/provider.ts";
import { promptTokens, type Usage } from "../model/usage.ts";
import { grouped } from "../text/strings.ts";
import { nextRequest } from "./request.ts";
import type { RebuildEnv } from "./turn.ts";
import { logUsage, setupOf, type Turn } from "./turn.ts";

/** When an overflow does not say what would fit, this share of the refused request is tried. */
const GUESSED_WINDOW = 0.8;
/** In a smaller request, a chat template's own tokens can explain any difference from the estimate. */
const TRUNCATION_NOTICEABLE = 3000;

/** Sends the next request and logs what came of it. Returns a stop only if the turn cannot go on. */
export async function callModel(turn: Turn): Promise<Stop | undefined> {
  const { journal, provider, emit, signal, now } = turn;
  const { request, tokens } = nextRequest(turn);
  emit({ type: "request", tokens });
  const sentAt = now();
  let firstTokenAt: number | undefined;
  const begin = (): void => {
    firstTokenAt ??= now();
  };
  const onProgress = (progress: Progress): void => {
    if (progress.type === "text" || progress.type === "thinking") begin();
    emit(progress);
  };
  const sent = { ...request, ...turn.output };
  turn.keepWarm(undefined);
  const reply = await provider.complete(sent, { signal, onProgress, onCall: begin });
  if (reply.discarded) logUsage(turn, "discarded", reply.discarded);
  if ("failure" in reply) return recover(turn, request, reply.failure);

  const elapsedMs = now() - sentAt;
  const firstTokenMs = firstTokenAt === undefined ? elapsedMs : firstTokenAt - sentAt;
  // The provider may have just learnt that its server refuses the long lifetime.
  const cacheSeconds = provider.model.longCacheSeconds && request.cacheSeconds;
  const message = { ...reply.message, firstTokenMs, elapsedMs, ...(cacheSeconds && { cacheSeconds }) };
  if (message.stopReason === "error") return { reason: "error", message: message.errorMessage ?? "The model failed." };
  // A request that failed in spite of its omissions does not show that they were to blame.
  if (message.stopReason !== "aborted") logOmissions(turn, reply.omitted ?? []);
  journal.append({ type: "message", message });
  turn.keepWarm(sent);
  if (message.stopReason !== "aborted") checkReportedUsage(turn, request, tokens, message.usage);
  return undefined;
}

/**
 * Sends the last request again with almost no room for output, which renews the provider's cache. Only its usage is
 * logged, since it is no part of the conversation. Gives the reason if it failed.
 */
export async function refresh(env: RebuildEnv, last: Request): Promise<string | undefined> {
  const { provider, signal, now } = env;
  const sentAt = now();
  const request: Request = { ...last, purpose: "warm", maxOutputTokens: REFRESH_OUTPUT_TOKENS };
  const reply = await provider.complete(request, { signal, onProgress: () => {} });
  if (reply.discarded) logUsage(env, "discarded", reply.discarded);
  if ("failure" in reply) return reply.failure.message;
  const { usage } = reply.message;
  if (usage.totalTokens === 0) return "The server reported no usage.";
  logUsage(env, REFRESH_KIND, usage, sentAt);
  return undefined;
}

/** Omissions are logged before the reply, so that the view at that reply shows the request as it was sent. */
function logOmissions({ journal, provider, warn }: Turn, found: readonly Omission[]): void {
  const known = journal.view.tally.concession?.omitted ?? [];
  // The view already leaves out the known tools and images, so the provider reports only the others again.
  const omitted = [...known.filter(({ kind }) => kind !== "other"), ...found];
  if (JSON.stringify(omitted) !== JSON.stringify(known))
    journal.append(factDraft({ kind: "concession", concession: { model: modelName(provider.model), omitted } }));
  for (const { kind, name, reason } of omitted)
    if (kind === "tool") warn(`The tool ${name} is set aside: ${reason}. /reload tries it again.`);
}

/** Warns if the reported usage makes a cost limit useless, or suggests that the server cut the prompt. */
function checkReportedUsage(turn: Turn, { messages }: Request, tokens: number, usage: Usage): void {
  const { journal, provider, limits, warn } = turn;
  if (limits().maxCost !== undefined && usage.cost.total === 0) {
    const name = modelName(provider.model);
    const why = usage.totalTokens > 0 ? "has no prices. Give its cost in models.json, or use" : "reports no usage. Use";
    warn(`--max-cost cannot stop this work: ${name} ${why} --max-steps.`);
  }
  const reported = promptTokens(usage);
  const fallsShort = (sent: number): boolean =>
    sent > TRUNCATION_NOTICEABLE && reported > 0 && reported < sent * PLAUSIBLE_SCALE.least;
  if (!fallsShort(tokens)) return;
  // Many servers leave out earlier reasoning, and a model that takes no images is sent none.
  const optional = messages
    .flatMap(({ content }): Message["content"][number][] => content)
    .reduce((sum, block) => sum + (block.type === "thinking" || block.type === "image" ? blockTokens(block) : 0), 0);
  const { scale } = budget(journal.view, setupOf(turn));
  if (!fallsShort(tokens - optional * scale)) return;
  warn(
    `The server counted ${grouped(reported)} tokens of about ${grouped(tokens)} sent, so it may be cutting the prompt. Raise its context size, or give the real one with --context-window.`,
    "a cut prompt",
  );
}

/** Logs refused images or a smaller window, so that the next try can succeed. Any other failure stops the turn. */
function recover(turn: Turn, refused: Request, failure: Failure): Stop | undefined {
  const { journal, compaction, emit } = turn;
  const { model } = turn.provider;
  const { view } = journal;
  if (failure.kind === "images" && view.items.some(({ message }) => imagesOf(message.content).length > 0)) {
    journal.append(factDraft({ kind: "images-refused", message: failure.message }));
    emit(warningEvent(`${failure.message} Trying again with notes in place of the images.`));
    return undefined;
  }
  if (failure.kind !== "overflow") return { reason: "provider-error", failure };

  const before = budget(view, { model, compaction });
  // The window that the error states is used only if it is smaller. Otherwise the same request would be sent again.
  const stated = failure.window !== undefined && failure.window < before.window ? failure.window : undefined;
  const window = stated ?? Math.floor(Math.min(before.window, before.used) * GUESSED_WINDOW);
  const corrects =
    failure.window !== undefined && (failure.inputTokens ?? 0) > before.window && before.used < before.limit;
  // A guessed window is saved, so one with no room beside the fixed prompt would make the session unusable for good.
  const leastGuess = 2 * (before.used - before.history);
  if (stated === undefined && !corrects && window < leastGuess) return { reason: "provider-error", failure };

  const refusal = { kind: "overflow", model: modelName(model), declared: model.contextWindow } as const;
  const learn = (window: number): Entry =>
    journal.append(factDraft({ ...refusal, window, inputTokens: failure.inputTokens }));
  learn(corrects && stated === undefined ? before.window : window);
  const after = budget(view, { model, compaction });
  // Some servers count the output that is allowed too, and a smaller window allows less.
  const asksLess = stated !== undefined && nextRequest(turn).request.maxOutputTokens < refused.maxOutputTokens;
  if (after.used <= after.limit && !asksLess) {
    const guess = Math.floor(after.used * GUESSED_WINDOW);
    if (guess < leastGuess) return { reason: "provider-error", failure };
    learn(guess);
  }
  const text = `The provider refused the request as too long. Working to a window of ${grouped(budget(view, { model, compaction }).window)} tokens from now on.`;
  emit(warningEvent(text));
  return undefined;
}
