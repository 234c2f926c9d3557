import { budget, type Setup } from "../../context/budget.ts";
import { type Item, noticeMessage, startsTurn, tokensOf } from "../../context/items.ts";
import { composeCheckpoint } from "../../context/rebuild/checkpoint.ts";
import { BREAKER_FAILURES, type Cut, isMidRound, keptTokens, type Plan } from "../../context/rebuild/cut.ts";
import { foldItems, withoutReasoning } from "../../context/rebuild/fold.ts";
import { manualPlan } from "../../context/rebuild/manual.ts";
import { type Sizes, sizes } from "../../context/rebuild/policy.ts";
import { wantedFiles } from "../../context/rebuild/recent-files.ts";
import { historyStart } from "../../context/rebuild/working-set.ts";
import { estimateTokens } from "../../context/tokens/estimate.ts";
import { estimatedTokens, type View } from "../../context/view.ts";
import { factDraft, noticeDraft } from "../../log/entries.ts";
import type { Rebuild, RebuildTrigger } from "../../log/facts.ts";
import { textOf } from "../../model/messages.ts";
import { warningEvent } from "../../model/provider.ts";
import { longWritePrice, NO_USAGE, type Usage, writePrice } from "../../model/usage.ts";
import { counted } from "../../text/strings.ts";
import type { Journal } from "../journal.ts";
import { logUsage, type RebuildEnv, setupOf } from "../turn.ts";
import { type Summary, summarise } from "./summarise.ts";

export function planOnDemand(env: RebuildEnv): ReturnType<typeof manualPlan> {
  return manualPlan(env.journal.view, setupOf(env), { processes: env.processes?.() ?? [], workspace: env.workspace });
}

/** Makes the fold or the checkpoint that `plan` asks for. If cancelled or refused, it changes nothing. */
export async function rebuild(env: RebuildEnv, plan: Plan, focus?: string): Promise<Rebuild | undefined> {
  const { journal, emit, signal } = env;
  const { trigger, cut } = plan;
  const refusal = cut && (await env.beforeCheckpoint?.(trigger, focus));
  if (refusal) {
    emit(warningEvent(refusal));
    // The environment lasts for one turn, which goes on without rebuilds for as long as it fits the window.
    env.compaction = { ...env.compaction, enabled: false };
    return undefined;
  }
  emit({ type: "rebuild-start", trigger });
  const size = { ...sizes(journal.view, setupOf(env)), ...plan.limits };
  const summary = cut && (await summaryFor(env, cut, trigger, size.summary, focus));
  const failed = summary && "failure" in summary ? summary : undefined;
  // If /compact gets an unusable summary, nothing is removed, since a second try may go better.
  const untouched = trigger === "manual" && failed?.unusable === true;
  // A checkpoint made only to save money needs a summary. Any other goes ahead without one.
  const checkpoints = cut && summary && !signal.aborted && !untouched && !(failed && trigger === "price");
  if (!checkpoints && summary && summary.usage.totalTokens > 0) logUsage(env, "summary", summary.usage);
  if (signal.aborted) return undefined;
  const unseen = trigger === "window" ? unseenAttachments(journal.view) : [];
  const record = checkpoints
    ? checkpoint(env, trigger, cut, size, summary)
    : applyFold(journal, setupOf(env), untouched ? { trigger, fold: [] } : plan, summary);
  for (const { id, label } of unseen) {
    if (journal.view.items.some((item) => item.id === id && !item.folded)) continue;
    const text = `What is attached as ${label} does not fit the window, so the model is not shown it. It can search it and read parts, with recall.`;
    emit(warningEvent(text));
  }
  if (record.fallback && journal.view.tally.summaryFailures === BREAKER_FAILURES)
    emit(warningEvent("Three summaries failed in a row, so no more are asked for until a /compact succeeds."));
  if (checkpoints) await env.afterCheckpoint?.(trigger);
  return record;
}

function unseenAttachments({ items }: View): Item[] {
  const lastReply = items.findLastIndex(({ kind }) => kind === "reply");
  return items.slice(lastReply + 1).filter(({ kind, folded }) => kind === "attachment" && !folded);
}

async function summaryFor(
  env: RebuildEnv,
  cut: Cut,
  trigger: RebuildTrigger,
  tokens: number,
  focus?: string,
): Promise<Summary> {
  const { view } = env.journal;
  if (trigger !== "manual" && view.tally.summaryFailures >= BREAKER_FAILURES)
    return { failure: "summaries are paused after three failures", usage: NO_USAGE };
  const work = view.items.slice(historyStart(view), trigger === "manual" ? undefined : cut.start);
  if (work.every(startsTurn)) return { text: "", usage: NO_USAGE };
  return summarise(env, tokens, focus);
}

function dropsReasoning(view: View, { model }: Setup): boolean {
  return model.bindsReasoning === true && !isMidRound(view);
}

/** `history` is the estimated size of all that follows the prompt afterwards. */
function measure(
  view: View,
  setup: Setup,
  history: number,
  usage: Usage,
): Pick<Rebuild, "tokensBefore" | "tokensAfter" | "cost" | "dropsReasoning"> {
  const { scale } = budget(view, setup);
  const { prices } = setup.model;
  const write = view.tally.cache?.seconds ? longWritePrice(prices) : writePrice(prices);
  return {
    tokensBefore: Math.round(estimatedTokens(view) * scale),
    tokensAfter: Math.round((((view.pendingPrompt ?? view.prompt)?.tokens ?? 0) + history) * scale),
    cost: usage.cost.total + (history * scale * (write - prices.cacheRead)) / 1e6,
    dropsReasoning: dropsReasoning(view, setup),
  };
}

function countResults(items: readonly Item[]): number {
  return items.filter((item) => item.kind === "result" && !item.folded).length;
}

/** The rebuild that needs no model: the items of the plan become stubs, and a pending prompt takes effect. */
export function applyFold(journal: Journal, setup: Setup, { trigger, fold: items }: Plan, failed?: Summary): Rebuild {
  const { view } = journal;
  const ids = items.map((item) => item.id);
  const after = foldItems(view.items, new Set(ids));
  const history = tokensOf(dropsReasoning(view, setup) ? after.map(withoutReasoning) : after);
  const record: Rebuild = {
    trigger,
    strategy: "fold",
    ...measure(view, setup, history, failed?.usage ?? NO_USAGE),
    compactedToolResultCount: countResults(items),
    deltaItemCount: 0,
    checkpointReused: false,
    ...(failed && "failure" in failed ? { fallback: failed.failure } : {}),
  };
  journal.append(factDraft({ kind: "fold", ids, rebuild: record }));
  return record;
}

function checkpoint(env: RebuildEnv, trigger: RebuildTrigger, cut: Cut, size: Sizes, outcome: Summary): Rebuild {
  const { journal, workspace, emit } = env;
  const { view } = journal;
  const setup = setupOf(env);
  const files = wantedFiles(view, cut).flatMap((file) => {
    const text = env.readFile?.(file.path);
    return text === undefined ? [] : [{ ...file, text }];
  });
  const written = ("text" in outcome && outcome.text) || undefined;
  const inputs = { summary: written, processes: env.processes?.() ?? [], files, workspace };
  const { summary, details, resume, cutWords } = composeCheckpoint(view, size, cut, inputs);
  const warnings = cutWordsWarnings(cutWords, view.tally.active);
  const carried = new Set(cut.carried);
  const leaving = view.items.slice(historyStart(view), cut.start).filter((item) => !carried.has(item));
  const history = estimateTokens(textOf(noticeMessage(summary).content)) + keptTokens(view, cut);
  const record: Rebuild = {
    trigger,
    strategy: view.checkpoint ? "checkpoint-delta" : "checkpoint",
    ...measure(view, setup, history, outcome.usage),
    compactedToolResultCount: countResults([...leaving, ...cut.folded]),
    deltaItemCount: leaving.length,
    checkpointReused: view.checkpoint !== undefined,
    ...("failure" in outcome ? { fallback: outcome.failure } : {}),
  };
  // The model is told to go on only in mid-turn, and not if the prompt is still the newest message.
  const interrupted = trigger !== "manual" && (isMidRound(view) || cut.start === view.items.length);
  journal.append({
    type: "compaction",
    summary,
    firstKeptEntryId: view.items[cut.start]?.id ?? "",
    tokensBefore: record.tokensBefore,
    usage: outcome.usage,
    details: { ...details, rebuild: record },
  });
  if (interrupted) journal.append(noticeDraft(resume));
  for (const text of warnings) emit(warningEvent(text));
  return record;
}

/** What to tell the user when a checkpoint has no room for all of these messages of theirs. */
function cutWordsWarnings(ids: readonly string[], active: readonly string[]): string[] {
  const earlier = ids.filter((id) => !active.includes(id)).length;
  const warnings: string[] = [];
  if (earlier < ids.length)
    warnings.push(
      "Your message is too long for the window. The model sees its start and end, and can recall the rest.",
    );
  if (earlier > 0)
    warnings.push(
      `For want of room, ${counted(earlier, "earlier message")} of yours had to be shortened or left out. The model can recall the whole text.`,
    );
  return warnings;
}
