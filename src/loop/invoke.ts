import { callLabel } from "../context/calls.ts";
import { seenTexts } from "../context/seen-texts.ts";
import type { View } from "../context/view.ts";
import { REJECTION } from "../context/wording.ts";
import { type Notice, noticeDraft, type ShellMessage } from "../log/entries.ts";
import { shortHash } from "../log/ids.ts";
import { type ToolCall, type ToolResultMessage, textContent, textOf } from "../model/messages.ts";
import { warningEvent } from "../model/provider.ts";
import { UsageError } from "../parse/parse.ts";
import { messageOf } from "../text/strings.ts";
import { capResults } from "./cap-results.ts";
import { checkCall, logDecision, type RejectedCall, reject, type ValidCall } from "./check-call.ts";
import { toolStart } from "./events.ts";
import type { Caller } from "./guard.ts";
import type { ToolOutput } from "./tool.ts";
import type { CallEnv } from "./turn.ts";

export type Invocation = {
  caller: Caller;
  /** The tokens that the results may take together. */
  roomTokens: number;
  /** The user's `!!command`, which is kept from the model. */
  hidden?: boolean;
  /** Arguments that weft itself sets. Hooks neither see nor change them. */
  fixedArguments?: ToolCall["arguments"];
};

/** The tokens reserved for each later call of a batch, however much the earlier ones print. */
const LEAST_RESULT_TOKENS = 150;
const MOST_AT_ONCE = 16;

/**
 * The one path of every tool call, whoever asks for it: check, `beforeCall`, guard, run, `afterCall`, cap, log.
 * The workspace is recorded around whatever may change it.
 * Neighbouring calls that only read run together. Any other runs alone, in order. Each gets exactly one result.
 */
export async function invoke(env: CallEnv, calls: readonly ToolCall[], how: Invocation): Promise<ToolResultMessage[]> {
  const { journal } = env;
  const results: ToolResultMessage[] = [];
  const rules: Notice[] = [];
  const group: (ValidCall | RejectedCall)[] = [];
  let room = how.roomTokens;

  async function runGroup(): Promise<void> {
    if (group.length === 0) return;
    const later = calls.length - results.length - group.length;
    const share = Math.max(room - later * Math.max(LEAST_RESULT_TOKENS, room / (4 * calls.length)), group.length * 60);
    const members = group.splice(0);
    const judged: (ValidCall | RejectedCall)[] = [];
    for (const checked of members) {
      if (how.caller === "model") env.emit(toolStart(checked.call, "intent" in checked ? checked.intent : {}));
      judged.push("intent" in checked ? await guard(env, checked, how.caller, rules) : checked);
    }
    const ran = await executeAll(env, judged, how, share);
    for (const [index, result] of (await capResults(ran, share, env.blobs)).entries()) {
      const before = journal.view.itemTokens;
      log(env, members[index], result, how);
      room -= journal.view.itemTokens - before;
      results.push(result);
    }
  }

  for (const call of calls) {
    const checked = await checkCall(env, call, how.caller, how.fixedArguments);
    const onlyReads = "intent" in checked && (checked.intent.kind === "read" || checked.intent.kind === "search");
    if (!onlyReads || group.length >= MOST_AT_ONCE) await runGroup();
    group.push(checked);
    if (!onlyReads) await runGroup();
  }
  await runGroup();
  for (const rule of rules) journal.append(noticeDraft(rule));
  return results;
}

/** Runs a shell command that the user typed or a template holds. One that is refused is a `UsageError`. */
export async function invokeShell(
  env: CallEnv,
  command: string,
  how: Invocation,
): Promise<{ output: string; failed: boolean }> {
  closeInterruptedCalls(env);
  // No provider gave this call an id. `recall` needs one, and the time makes it differ from earlier ones.
  const id = shortHash(`${env.now()} ${command}`);
  const [result] = await invoke(env, [{ type: "toolCall", id, name: "bash", arguments: { command } }], how);
  const output = textOf(result?.content ?? []);
  if (result && !result.details?.rejected) return { output, failed: result.isError };
  const whose = how.caller === "template" ? "The template's command" : "The command";
  throw new UsageError(`${whose} "${command}" was not run. ${output}`);
}

/** A call left open by a process that died may have run, so it is answered as interrupted and never run again. */
export function closeInterruptedCalls(env: Pick<CallEnv, "journal" | "now" | "emit">): void {
  for (const call of env.journal.view.openCalls) {
    env.emit(toolStart(call, {}));
    const { output } = reject(call, "interrupted", REJECTION.interrupted);
    env.journal.append({ type: "message", message: resultOf(call, output, env.now()) });
    env.emit(warningEvent(`The last run was interrupted during: ${callLabel(call)}. It was not run again.`));
  }
}

/** Asks the guard, and adds the path rules that the call reaches to `rules`. An edit is held until they are sent. */
async function guard(
  env: CallEnv,
  valid: ValidCall,
  caller: Caller,
  rules: Notice[],
): Promise<ValidCall | RejectedCall> {
  const { journal, signal } = env;
  const { call, effective, intent } = valid;
  if (signal.aborted) return reject(call, "interrupted", REJECTION.notStarted);

  const unseen = caller === "model" ? await env.rulesFor(intent, loadedRules(journal.view)) : [];
  const fresh = unseen.filter((rule) => !rules.some(({ source }) => source === rule.source));
  // A rule that a full window has pushed out again holds no edit a second time, or the edit might never be made.
  if (intent.kind === "edit" && unseen.some(({ source }) => !journal.view.tally.rulesSent?.includes(source))) {
    rules.push(...fresh);
    return reject(call, "held", REJECTION.heldForRules);
  }

  const decision = await env
    .guard(effective, intent, signal, caller, valid.permission)
    .catch((error) => ({ verdict: "refused", by: "mode", reason: REJECTION.guardFailed(messageOf(error)) }) as const);
  logDecision(env, call, decision);
  if (signal.aborted) return reject(call, "interrupted", REJECTION.notStarted);
  if (decision.verdict === "refused") return reject(call, "refused", decision.reason);
  rules.push(...fresh);
  return valid;
}

function loadedRules({ items }: View): Set<string> {
  const rules = items.filter(({ kind }) => kind === "rule");
  return new Set(rules.map(({ entry }) => (entry.type === "custom_message" && entry.details?.source) || ""));
}

/** The workspace is recorded only now, after any question, since the user may have edited it in the meantime. */
function executeAll(
  env: CallEnv,
  calls: readonly (ValidCall | RejectedCall)[],
  how: Invocation,
  roomTokens: number,
): Promise<ToolResultMessage[]> {
  const { signal, hooks, now } = env;
  const admitted = calls.filter((call) => "intent" in call);
  const intents = admitted.map(({ intent }) => intent);
  const hook = admitted.some(({ effective }) => hooks.runs("afterCall", effective, how.caller));
  const run = async (call: ValidCall | RejectedCall): Promise<ToolResultMessage> => {
    const due = "intent" in call && signal.aborted ? reject(call.call, "interrupted", REJECTION.notStarted) : call;
    return "intent" in due ? execute(env, due, how, roomTokens) : resultOf(due.call, due.output, now());
  };
  return env.record({ caller: how.caller, signal, intents, hook }, () => Promise.all(calls.map(run)));
}

/** Runs the tool, and then the `afterCall` hooks. */
async function execute(
  env: CallEnv,
  valid: ValidCall,
  how: Invocation,
  roomTokens: number,
): Promise<ToolResultMessage> {
  const { journal, signal, blobs, now, redact, askUser } = env;
  const { call, effective, tool, args, intent } = valid;
  const { tally } = journal.view;
  const limits = env.limits?.();
  const costLeft =
    limits?.maxCost === undefined ? undefined : limits.maxCost + limits.since.cost - tally.usage.cost.total;
  const onOutput = (text: string): void => {
    if (how.caller !== "template") env.emit({ type: "tool-output", callId: call.id, text: redact(text) });
  };
  const startedAt = now();
  let output: ToolOutput;
  try {
    output = await tool.run(args, {
      callId: call.id,
      signal,
      tally,
      seenTexts: () => seenTexts(journal.view.items),
      roomTokens,
      costLeft,
      blobs,
      onOutput,
      askUser,
    });
  } catch (error) {
    output = { content: messageOf(error), isError: true };
  }
  const details = { ...output.details, title: redact(intent.title), elapsedMs: now() - startedAt };
  if (details.diff) details.diff = redact(details.diff);
  const ran = resultOf(call, { ...output, details }, now());
  const result = await env.hooks.afterCall(effective, ran, how.caller, signal);
  const content = result.content.map((block) =>
    block.type === "text" ? { ...block, text: redact(block.text) } : block,
  );
  if (!how.hidden) env.warnOfInjection(textOf(content), intent.title);
  return { ...result, content };
}

/** Logs a result, except a template's, which becomes part of the prompt, and that of a refused `!command`. */
function log(
  env: CallEnv,
  checked: ValidCall | RejectedCall | undefined,
  result: ToolResultMessage,
  how: Invocation,
): void {
  const { content, details: { exitCode, fullOutput } = {}, toolCallId, timestamp } = result;
  if (how.caller === "model") env.journal.append({ type: "message", message: result });
  if (how.caller !== "user" || result.details?.rejected || !checked || !("effective" in checked)) return;
  const message: ShellMessage = {
    role: "bashExecution",
    command: env.redact(String(checked.effective.arguments.command)),
    output: textOf(content),
    exitCode: exitCode ?? undefined,
    cancelled: env.signal.aborted,
    truncated: fullOutput !== undefined,
    whole: fullOutput ? { id: toolCallId, blob: fullOutput } : undefined,
    excludeFromContext: how.hidden,
    timestamp,
  };
  env.journal.append({ type: "message", message });
}

function resultOf(call: ToolCall, output: ToolOutput, timestamp: number): ToolResultMessage {
  const { content, isError = false, ...rest } = output;
  const blocks = typeof content === "string" ? textContent(content) : content;
  const answers = { toolCallId: call.id, toolName: call.name };
  return { role: "toolResult", ...answers, content: blocks, isError, ...rest, timestamp };
}
