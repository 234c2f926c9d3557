import { budget } from "../../context/budget.ts";
import { cacheIsCold } from "../../context/cache/state.ts";
import { fence } from "../../context/fence.ts";
import { type Item, noticeMessage } from "../../context/items.ts";
import { lastSections } from "../../context/rebuild/checkpoint.ts";
import { parseSections, sectionsText } from "../../context/rebuild/sections.ts";
import { pieces, transcript } from "../../context/rebuild/transcript.ts";
import { estimateTokens, headWithin } from "../../context/tokens/estimate.ts";
import { SUMMARY, summaryInstruction } from "../../context/wording.ts";
import { callsOf, textContent, textOf } from "../../model/messages.ts";
import type { Provider, Request } from "../../model/provider.ts";
import { addUsage, NO_USAGE, type Usage } from "../../model/usage.ts";
import { messageOf } from "../../text/strings.ts";
import { nextRequest } from "../request.ts";
import { type RebuildEnv, type Summariser, setupOf } from "../turn.ts";

/** A summary or why there is none, with what it cost. `unusable` means that the model replied, but with no summary. */
export type Summary = ({ text: string } | { failure: string; unusable?: boolean }) & { usage: Usage };

/** `again` says how another try could go better. */
type Attempt = { text: string } | { failure: string; again?: "shorter-input" | "more-room" | "plainer" };

type Job = { env: RebuildEnv; tokens: number; words: number; instruction: string; focus?: string; usage: Usage };

const INSTRUCTION_TOKENS = 300;
const BLOCK_TOKENS = 1000;
/** One summary takes at most this many requests. Whatever is older is not summarised, but can still be recalled. */
const MOST_PIECES = 6;
const MOST_TRIES = 4;
/** A model that thinks gets this many times the tokens of the summary itself. */
const ROOM_TO_THINK = 4;

/** Summarises the conversation in about `tokens`, or only `items` of another branch if they are given. */
export async function summarise(
  env: RebuildEnv,
  tokens: number,
  focus?: string,
  items?: readonly Item[],
): Promise<Summary> {
  const words = Math.max(60, Math.min(700, Math.floor(tokens / 25) * 10));
  const instruction = summaryInstruction(words, focus);
  const job: Job = { env, tokens: Math.max(150, Math.floor(tokens)), words, instruction, focus, usage: NO_USAGE };
  const { view } = env.journal;
  const warm = items ? undefined : await fromWarmCache(job);
  const attempt =
    warm && !("again" in warm) ? warm : await fromTranscript(job, items ?? view.items, items ? "" : lastSections(view));
  if ("text" in attempt) return { text: attempt.text, usage: job.usage };
  const unusable = attempt.again === "more-room" || attempt.again === "plainer";
  return { failure: attempt.failure, unusable, usage: job.usage };
}

/** Appends the instruction to the unchanged conversation, so that nearly all of the request is read from the cache. */
async function fromWarmCache(job: Job): Promise<Attempt | undefined> {
  const { env } = job;
  const { view } = env.journal;
  const setup = setupOf(env);
  const { used, window } = budget(view, setup);
  const space = Math.floor(window - used * 1.02 - INSTRUCTION_TOKENS);
  if (env.summariser || space < Math.min(job.tokens, 1500) || cacheIsCold(view.tally, setup.model, env.now()))
    return undefined;
  const { request } = nextRequest(env);
  const thinks = env.provider.model.thinks || (request.thinking !== undefined && request.thinking !== "off");
  return ask(job, env.provider, {
    ...request,
    messages: [...request.messages, noticeMessage(job.instruction)],
    maxOutputTokens: Math.min(space, env.provider.model.maxOutputTokens, job.tokens * (thinks ? ROOM_TO_THINK : 1)),
    purpose: "summary",
  });
}

/** Sends a transcript with every block capped, in as many pieces as the summariser's window needs. */
async function fromTranscript(job: Job, items: readonly Item[], earlier: string): Promise<Attempt> {
  const { env } = job;
  const writer = env.summariser ?? env.provider;
  const { model } = typeof writer === "function" ? env.provider : writer;
  const { window, scale } = budget(env.journal.view, { model, compaction: {} });
  const tokens = Math.min(job.tokens, window / 5);
  const room = (window * 0.85 - 3 * tokens - INSTRUCTION_TOKENS) / scale;
  const output = model.thinks ? Math.min(tokens * ROOM_TO_THINK, 2 * tokens + window / 10) : tokens;
  let summary = headWithin(earlier, tokens);
  for (const piece of pieces(transcript(items, Math.min(BLOCK_TOKENS, room / 4)), room).slice(-MOST_PIECES)) {
    // A model may write far more than it was asked for, and the next piece has no room for that.
    const previous = estimateTokens(summary) > tokens ? sectionsText(parseSections(summary), tokens) : summary;
    const attempt =
      typeof writer === "function"
        ? await fromFunction(job, writer, piece, previous)
        : await fromPiece(job, writer, piece, previous, output);
    if ("failure" in attempt) return attempt;
    summary = attempt.text;
  }
  return validated(summary, job);
}

async function fromFunction(job: Job, write: Summariser, piece: string[], previous: string): Promise<Attempt> {
  const { env, instruction, focus } = job;
  try {
    const text = await write({ transcript: piece.join("\n"), previous, focus, instruction, signal: env.signal });
    return validated(text, job);
  } catch (error) {
    return { failure: messageOf(error) };
  }
}

async function fromPiece(
  job: Job,
  provider: Provider,
  piece: string[],
  previous: string,
  tokens: number,
): Promise<Attempt> {
  let texts = piece;
  let output = tokens;
  for (let tries = 1; ; tries++) {
    const text = [previous && `${SUMMARY.earlier}\n${fence("summary", previous)}`, ...texts, job.instruction]
      .filter(Boolean)
      .join("\n");
    const attempt = await ask(job, provider, {
      system: SUMMARY.role,
      tools: [],
      messages: [{ role: "user", content: textContent(text), timestamp: 0 }],
      maxOutputTokens: Math.floor(Math.min(output, provider.model.maxOutputTokens)),
      purpose: "summary",
      cacheKey: job.env.cacheKey,
      staleMessages: 0,
    });
    if ("text" in attempt || tries === MOST_TRIES) return attempt;
    if (attempt.again === "shorter-input" && texts.length > 1) texts = texts.slice(Math.ceil(texts.length / 3));
    else if (attempt.again === "more-room" && output === tokens) output *= 2;
    else return attempt;
  }
}

async function ask(job: Job, provider: Provider, request: Request): Promise<Attempt> {
  const { signal, emit } = job.env;
  const reply = await provider.complete(request, {
    signal,
    onProgress: (progress) => (progress.type === "waiting" || progress.type === "reading") && emit(progress),
  });
  job.usage = addUsage(job.usage, reply.discarded ?? NO_USAGE);
  if ("failure" in reply) {
    const { kind, message } = reply.failure;
    if (kind === "overflow") return { failure: message, again: "shorter-input" };
    if ("refused" in reply.failure) return { failure: message };
    return kind === "invalid" || kind === "images" ? { failure: message, again: "plainer" } : { failure: message };
  }
  const { message } = reply;
  job.usage = addUsage(job.usage, message.usage);
  if (message.stopReason === "aborted") return { failure: "it was cancelled" };
  if (message.stopReason === "length") return { failure: "the summary was cut off", again: "more-room" };
  if (callsOf(message).length > 0)
    return { failure: "the model called a tool in place of a summary", again: "plainer" };
  return validated(textOf(message.content), job);
}

/** Removes any echo of the instruction, which in a checkpoint would keep telling the model to call no tools. */
function validated(reply: string, { words }: Job): Attempt {
  const orders = summaryInstruction(words, undefined)
    .split(/\n|(?<=\.) /)
    .filter((sentence) => !sentence.startsWith("##"));
  const text = orders.reduce((rest, order) => rest.replaceAll(order, ""), reply);
  if (parseSections(text).size > 0) return { text };
  return text === reply
    ? { failure: "the summary was empty", again: "more-room" }
    : { failure: "the model only repeated the instruction", again: "plainer" };
}
