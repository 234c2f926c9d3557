import { budget } from "../../context/budget.ts";
import { startsTurn } from "../../context/items.ts";
import { type Draft, type Notice, noticeDraft } from "../../log/entries.ts";
import type { Stop } from "../../log/facts.ts";
import type { Limits } from "../../loop/next.ts";
import { run } from "../../loop/run.ts";
import type { Turn } from "../../loop/turn.ts";
import { textContent, textOf } from "../../model/messages.ts";
import { type Usage, usageSince } from "../../model/usage.ts";
import { UsageError } from "../../parse/parse.ts";
import { grouped } from "../../text/strings.ts";
import { awaitServers, readSources } from "../session/resources.ts";
import type { LiveSession } from "../session/session.ts";
import { turnOf } from "../session/turn.ts";
import { type Input, wordsIn } from "./input.ts";
import { currentPrompt } from "./layers.ts";
import type { Output, OutputSchema } from "./structured.ts";
import { syncPrompt } from "./sync.ts";

export type PromptOptions<T = unknown> = {
  /** The answer must be JSON that fits this JSON Schema or zod schema. It is then the result's `value`. */
  schema?: OutputSchema<T>;
  /** The answer starts with this text. */
  prefill?: string;
  /** The prompt comes from a stranger: it is marked as data, and screened. */
  untrusted?: boolean;
  signal?: AbortSignal;
};

/** `before` are entries that lead into the prompt, such as a skill's body. */
export type SendOptions = PromptOptions & { before?: readonly Draft[] };

/** `text` is the final answer, or as much as there was of one. `usage` is this prompt's, with summaries and subagents. */
export type Result<T = unknown> = { text: string; stop: Stop; usage: Usage; value?: T };

const CORRECTIONS = 2;
const MEMORY_SHARE = 0.02;
const MOST_MEMORY_TOKENS = 1500;

/** One prompt, from its input to its result. An empty input resumes a turn that stopped short. */
export async function answer(
  session: LiveSession,
  input: Input,
  options: SendOptions,
  signal: AbortSignal,
): Promise<Result> {
  const { journal } = session;
  const before = journal.view.tally.usage;
  const { maxSteps, maxCost } = session.options;
  const limits: Limits = { maxSteps, maxCost, since: { replies: journal.view.tally.replies, cost: before.cost.total } };
  const own = session.drafts(input, options.untrusted);
  const output = options.schema && (await import("./structured.ts")).compileOutput(options.schema);
  const turn = await turnOf(session, signal, limits, { outputSchema: output?.jsonSchema, prefill: options.prefill });
  // Steering is taken only now, so that a prompt which is rejected does not take it along.
  const drafts = [...session.takeSteering().flatMap((earlier) => session.drafts(earlier)), ...own];
  if (drafts.length === 0 && journal.view.tally.active.length === 0) {
    throw new UsageError("The prompt is empty, and there is no unfinished turn to go on with. Say what to do");
  }
  session.limits = limits;
  warnOfUnusedReserve(session);

  await refreshSources(session);
  syncPrompt(session, currentPrompt(session, output?.instruction));
  const notices = await noticesFor(session, wordsIn(input));
  const stop = await run(turn, [...notices.map(noticeDraft), ...(options.before ?? []), ...drafts]);
  const result = output ? await conform(turn, output, stop) : { text: answerText(turn), stop };
  session.emit({ type: "stop", stop: result.stop });
  return { ...result, usage: usageSince(before, journal.view.tally.usage) };
}

function warnOfUnusedReserve(session: LiveSession): void {
  const { reserveTokens } = session.setup.compaction;
  if (reserveTokens === undefined) return;
  const { window, reservedForReply } = budget(session.view, session.setup);
  if (reservedForReply === reserveTokens) return;
  session.warn(
    `compaction.reserveTokens is too much for a window of ${grouped(window)}, so ${grouped(reservedForReply)} are kept for the reply.`,
  );
}

/** Looks again at the instruction files, but for the first time, when they have just been read. */
async function refreshSources(session: LiveSession): Promise<void> {
  const { places, options, resources, model } = session;
  await awaitServers(resources);
  if (session.sourcesAreFresh) session.sourcesAreFresh = false;
  else {
    resources.sources = await readSources(places, options, resources, model.contextWindow);
    for (const warning of resources.sources.warnings) session.warn(warning);
  }
}

async function noticesFor(session: LiveSession, words: string): Promise<Notice[]> {
  if (!words) return [];
  const { options, view, model, memory, resources } = session;
  const remembers = options.contextFiles !== false && options.prependWorkspaceInstructions !== false;
  const loaded = new Set(view.items.flatMap((item) => (item.kind === "memory" && !item.folded ? [item.label] : [])));
  const tokens = Math.min(MOST_MEMORY_TOKENS, Math.max(300, model.contextWindow * MEMORY_SHARE));
  return [
    ...(remembers ? await memory.retrieve(words, { tokens, loaded }) : []),
    ...(await resources.extensions.beforeTurn(words)),
  ];
}

function answerText({ journal }: Turn): string {
  const last = journal.view.items.findLast(
    (item) => item.kind === "reply" || item.kind === "result" || startsTurn(item),
  );
  return last?.kind === "reply" ? textOf(last.message.content) : "";
}

/** Sends an answer that does not fit its schema back with what is wrong. */
async function conform(turn: Turn, output: Output, firstStop: Stop): Promise<Omit<Result, "usage">> {
  let stop = firstStop;
  for (let corrections = 0; stop.reason === "answered"; corrections++) {
    const checked = await output.check(answerText(turn));
    if ("value" in checked) return { text: checked.json, value: checked.value, stop };
    if (corrections === CORRECTIONS) stop = { reason: "invalid-output", message: checked.reason };
    else
      stop = await run(turn, [
        noticeDraft({ kind: "continue", source: "correct the answer", content: textContent(checked.correction) }),
      ]);
  }
  return { text: answerText(turn), stop };
}
