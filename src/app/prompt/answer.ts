import { resolve } from "node:path";
import { budget } from "../../context/budget.ts";
import { fence } from "../../context/fence.ts";
import { skillOf, startsTurn } from "../../context/items.ts";
import { ANSWER } from "../../context/wording.ts";
import { expandHome } from "../../host/paths.ts";
import type { Draft } from "../../log/entries.ts";
import { noticeDraft } from "../../log/entries.ts";
import type { Stop } from "../../log/facts.ts";
import { invokeShell } from "../../loop/invoke.ts";
import { answerText, run } from "../../loop/run.ts";
import { type CallEnv, type RebuildEnv, setupOf, type Turn } from "../../loop/turn.ts";
import { textContent } from "../../model/messages.ts";
import { type Usage, usageSince } from "../../model/usage.ts";
import { UsageError } from "../../parse/parse.ts";
import type { Skill } from "../../sources/skills/skills.ts";
import type { FileTerms } from "../../sources/terms.ts";
import { grouped } from "../../text/strings.ts";
import { announceMode } from "../plan/mode.ts";
import { callEnvOf, rebuildEnvOf } from "../session/loop-env.ts";
import type { Runtime } from "../session/runtime.ts";
import { type Input, inputDrafts, isEmpty, wordsIn } from "./input.ts";
import { owedFormat, type PromptRequest, prepare } from "./prepare.ts";
import { endDrafts } from "./process-ends.ts";
import { collectRefusals, type RefusedCall } from "./refusals.ts";

/** `text` is the final answer, or as much as there was of one. `usage` is this prompt's, with summaries and subagents. */
export type Result<T = unknown> = {
  text: string;
  stop: Stop;
  usage: Usage;
  value?: T;
  /** The id to resume the session by. */
  sessionId: string;
  /** The calls of this prompt that were refused, in order. A subagent's are added when it ends. */
  refused: RefusedCall[];
};

const MOST_CORRECTIONS = 2;
const CORRECTION_SOURCE = "correct the answer";
const TEMPLATE_OUTPUT_TOKENS = 4000;

/** One prompt, from its input to its result. Messages that are pushed onto `steering` are taken at the next step. */
export async function answer(
  runtime: Runtime,
  request: PromptRequest,
  signal: AbortSignal,
  steering: Input[] = [],
): Promise<Result> {
  try {
    for (const terms of request.terms ?? []) await adopt(runtime, terms, signal);
    return await runTurn(runtime, request, signal, steering);
  } finally {
    runtime.warmer.rest();
    const borrowed = runtime.terms?.model;
    runtime.terms = undefined;
    const { provider, id } = runtime.profile().model.model;
    // Otherwise a resume would go on with the model of the last reply.
    if (borrowed) runtime.journal.append({ type: "model_change", provider, modelId: id });
  }
}

async function adopt(runtime: Runtime, terms: FileTerms, signal: AbortSignal): Promise<void> {
  if (terms.model || terms.hasHooks || terms.allowed.length + terms.disallowed.length > 0)
    await (await import("../terms/adopt.ts")).adoptTerms(runtime, terms, signal);
}

/** The skills whose files the model has read since its last reply. */
function skillsJustRead({ journal: { view }, resources, places }: Runtime): Skill[] {
  const since = view.items.findLastIndex((item) => item.kind === "reply" || startsTurn(item));
  const results = view.items.slice(since + 1).filter(({ kind }) => kind === "result");
  const paths = results
    .flatMap((item) => skillOf(item) ?? [])
    .map((path) => resolve(places.workspace, expandHome(path, places.userHome)));
  return paths.length > 0
    ? resources.sources.skills.filter(({ path, forModel }) => forModel && paths.includes(path))
    : [];
}

async function runTurn(
  runtime: Runtime,
  request: PromptRequest,
  signal: AbortSignal,
  steering: Input[],
): Promise<Result> {
  const { journal, events, filter, hooks, memory, warmer, profile } = runtime;
  const { usage: before, replies, active, answered } = journal.view.tally;
  // The turn keeps the model that it starts with, even if the user switches while the prompt is prepared.
  const { model } = profile();
  const env = { ...callEnvOf(runtime, signal), ...(await rebuildEnvOf(runtime, signal)) };
  const isChecked = owedFormat(journal.view).schema || hooks.sourcesWith("beforeStop").length > 0;
  const unfinished = active.length > 0 || (answered && isChecked);
  if (!request.expand && !unfinished && [request.input, ...steering].every(isEmpty))
    throw new UsageError("The prompt is empty, and there is no unfinished turn to go on with. Say what to do");
  warnOfUnusedReserve(env, events.warn);
  // Like a template's command, `beforeTurn` runs ahead of its prompt, and what it changes belongs to that prompt.
  const hooked = <T>(hook: "beforeTurn" | "beforeStop", run: () => Promise<T>): Promise<T> => {
    const caller = hook === "beforeTurn" ? "template" : "model";
    return env.record({ caller, signal, intents: [], hook: hooks.sourcesWith(hook).length > 0 }, run);
  };
  await runtime.history.beginTurn(signal);
  const { drafts, format, output } = await prepare({ ...runtime, profile: () => ({ ...profile(), model }) }, request, {
    runShell: (command) => templateOutput(env, command),
    beforeTurn: (words) => hooked("beforeTurn", () => hooks.beforeTurn(words, signal)),
    retrieve: memory.retrieve,
  });

  let accepted: { json: string; value: unknown } | undefined;
  async function beforeStop(text: string): ReturnType<Turn["beforeStop"]> {
    const { sentBack = {} } = journal.view.tally;
    const checked = await output?.check(text);
    if (!checked || "value" in checked) {
      accepted = checked;
      if (journal.view.tally.planning) {
        const { reviewPlan } = await import("../plan/review.ts");
        const goesOn = await reviewPlan(runtime, text, (words) => steering.push(words), signal);
        if (goesOn) return goesOn;
      }
      return hooked("beforeStop", () => hooks.beforeStop(text, sentBack, signal));
    }
    if ((sentBack[CORRECTION_SOURCE] ?? 0) >= MOST_CORRECTIONS)
      return { reason: "invalid-output", message: checked.reason };
    return { source: CORRECTION_SOURCE, content: textContent(ANSWER.correction(checked.reason)) };
  }

  /** The last reply as it arrived, which is all there is of an answer that the log could not take. */
  let streamed = "";
  async function takeSteering(): Promise<Draft[]> {
    const taken = endDrafts(runtime.processes, filter);
    for (const input of steering.splice(0))
      if (await hooks.admitsSteering(wordsIn(input), signal)) taken.push(...inputDrafts(input, filter));
    return taken;
  }

  let { firstStep } = request;
  const turn: Turn = {
    ...env,
    emit(event): void {
      if (event.type === "text") streamed += event.text;
      else if (["request", "retry", "tool-start"].includes(event.type)) streamed = "";
      env.emit(event);
    },
    limits: () => ({ ...profile().limits, since: { replies, cost: before.cost.total } }),
    output: { outputSchema: output?.jsonSchema, prefill: format.prefill },
    beforeStop,
    warn: events.warn,
    async beforeStep(): ReturnType<Turn["beforeStep"]> {
      announceMode(journal);
      const led = (await firstStep?.(signal)) ?? [];
      firstStep = undefined;
      for (const { terms } of skillsJustRead(runtime)) await adopt(runtime, terms, signal);
      turn.provider = runtime.terms?.model?.provider ?? turn.provider;
      const steered = await takeSteering();
      const { notices, halt } = await hooks.beforeStep(signal);
      return { drafts: [...led, ...notices.map(noticeDraft), ...steered], halt };
    },
    keepWarm: (sent) => warmer.keep(turn, sent),
  };
  // Waiting steering is taken only after `prepare`, so that it is not lost if the prompt is rejected.
  const waiting = await takeSteering();
  const refused: RefusedCall[] = [];
  runtime.refused = refused;
  const unsubscribe = events.observe(collectRefusals(refused));
  const stop = await run(turn, [...waiting, ...drafts]).finally(unsubscribe);
  for (const warning of runtime.log.warnings) events.warn(warning);
  const usage = usageSince(before, journal.view.tally.usage);
  const common = { stop, usage, sessionId: runtime.log.header.id, refused };
  if (accepted && stop.reason === "answered") return { text: accepted.json, value: accepted.value, ...common };
  return { text: answerText(journal.view) || (stop.reason === "error" ? streamed : ""), ...common };
}

/** A template's command takes the same path as the model's own, and its output is data. */
async function templateOutput(env: CallEnv, command: string): Promise<string> {
  const how = { caller: "template", roomTokens: TEMPLATE_OUTPUT_TOKENS } as const;
  return fence("data", (await invokeShell(env, command, how)).output);
}

function warnOfUnusedReserve(env: RebuildEnv, warn: (text: string) => void): void {
  const { window, reservedForReply } = budget(env.journal.view, setupOf(env));
  if ((env.compaction.reserveTokens ?? reservedForReply) === reservedForReply) return;
  warn(
    `compaction.reserveTokens is too much for a window of ${grouped(window)}, so ${grouped(reservedForReply)} are kept for the reply.`,
  );
}
