import { roomForResults } from "../context/budget.ts";
import { callLabel } from "../context/calls.ts";
import { HELD_FOR_RULES, INTERRUPTED, NOT_STARTED } from "../context/wording.ts";
import { factDraft, type Notice, noticeDraft } from "../log/entries.ts";
import type { Decision } from "../log/facts.ts";
import { type ToolCall, type ToolResultMessage, textContent } from "../model/messages.ts";
import { messageOf } from "../text/strings.ts";
import { capResults } from "./cap-results.ts";
import { type CheckedCall, checkCall, rejection } from "./check-call.ts";
import type { ToolOutput } from "./tool.ts";
import type { Turn } from "./turn.ts";

/** What each later call of a batch is sure of, however much the earlier ones print. */
const LEAST_RESULT_TOKENS = 150;
const MOST_AT_ONCE = 16;

/** A call left open by a process that died may have run, so it is answered and never run again. */
export function closeInterruptedCalls({ journal, now, emit }: Pick<Turn, "journal" | "now" | "emit">): void {
  for (const call of journal.view.openCalls) {
    journal.append({ type: "message", message: resultOf(call, rejection("interrupted", INTERRUPTED), now()) });
    emit({
      type: "notice",
      level: "warning",
      text: `The last run was interrupted during: ${callLabel(call)}. It was not run again.`,
    });
  }
}

/**
 * The one place where tools run. Neighbouring calls that only read run together; any other runs alone, in order.
 * Every call gets exactly one result.
 */
export async function runTools(turn: Turn, calls: readonly ToolCall[]): Promise<void> {
  const { journal, provider, compaction, emit } = turn;
  const rules: Notice[] = [];
  let room = roomForResults(journal.view, { model: provider.model, compaction });
  let unanswered = calls.length;
  let together: CheckedCall[] = [];

  async function flush(): Promise<void> {
    if (together.length === 0) return;
    const group = together;
    together = [];
    unanswered -= group.length;
    const share = Math.max(
      room - unanswered * Math.max(LEAST_RESULT_TOKENS, room / (4 * calls.length)),
      group.length * 60,
    );
    const running: Promise<ToolResultMessage>[] = [];
    for (const checked of group) {
      const admitted = await admit(turn, checked, rules);
      running.push(execute(turn, admitted, share));
    }
    for (const result of await capResults(await Promise.all(running), share, turn.blobs)) {
      const before = journal.view.itemTokens;
      emit({ type: "tool-end", id: journal.append({ type: "message", message: result }).id, result });
      room -= journal.view.itemTokens - before;
    }
  }

  for (const call of calls) {
    const checked = await checkCall(turn, call);
    const onlyReads = "intent" in checked && (checked.intent.kind === "read" || checked.intent.kind === "search");
    if (!onlyReads || together.length >= MOST_AT_ONCE) await flush();
    together.push(checked);
    if (!onlyReads) await flush();
  }
  await flush();
  for (const rule of rules) journal.append(noticeDraft(rule));
}

/** Asks the guard, and collects the rules that the call reaches. A change waits until the model has seen its rules. */
async function admit(turn: Turn, checked: CheckedCall, rules: Notice[]): Promise<CheckedCall> {
  const { journal, emit, signal } = turn;
  const { call } = checked;
  const {
    kind = "other",
    title = callLabel(call),
    reads = [],
    writes = [],
  } = "intent" in checked ? checked.intent : {};
  emit({ type: "tool-start", call, kind, title, paths: [...new Set([...writes, ...reads])] });
  if (!("intent" in checked)) return checked;
  if (signal.aborted) return { call, output: rejection("interrupted", NOT_STARTED) };

  const seen = new Set(
    journal.view.items.flatMap((item) =>
      item.entry.type === "custom_message" && item.kind === "rule" ? [item.entry.details?.source ?? ""] : [],
    ),
  );
  const unseen = await turn.rulesFor(checked.intent, seen);
  const fresh = unseen.filter((rule) => !rules.some(({ source }) => source === rule.source));
  if (kind === "edit" && unseen.length > 0) {
    rules.push(...fresh);
    return { call, output: rejection("held", HELD_FOR_RULES) };
  }

  const decision = {
    callId: call.id,
    ...(await turn.guard(checked.effective, checked.intent, signal).catch(cannotJudge)),
  };
  journal.append(factDraft({ kind: "decision", decision }));
  emit({ type: "decision", decision });
  if (signal.aborted) return { call, output: rejection("interrupted", NOT_STARTED) };
  if (decision.verdict === "refused") return { call, output: rejection("refused", decision.reason) };
  rules.push(...fresh);
  return checked;
}

function cannotJudge(error: unknown): Omit<Decision, "callId"> {
  return {
    verdict: "refused",
    by: "mode",
    reason: `The call could not be judged, so it was not run: ${messageOf(error)}`,
  };
}

async function execute(turn: Turn, checked: CheckedCall, roomTokens: number): Promise<ToolResultMessage> {
  const { journal, signal, blobs, emit, now } = turn;
  const { call } = checked;
  if ("output" in checked) return resultOf(call, checked.output, now());
  const startedAt = now();
  const onOutput = (text: string): void => emit({ type: "tool-output", callId: call.id, text: turn.scrub(text) });
  let output: ToolOutput;
  try {
    output = await checked.tool.run(checked.args, {
      callId: call.id,
      signal,
      tally: journal.view.tally,
      roomTokens,
      blobs,
      onOutput,
    });
  } catch (error) {
    output = { content: messageOf(error), isError: true };
  }
  const details = { ...output.details, elapsedMs: now() - startedAt };
  if (details.diff) details.diff = turn.scrub(details.diff);
  const result = resultOf(call, { ...output, details }, now());
  const content = result.content.map((block) =>
    block.type === "text" ? { ...block, text: turn.admit(block.text, checked.intent.title) } : block,
  );
  return { ...result, content };
}

function resultOf(
  call: ToolCall,
  { content, isError = false, ...rest }: ToolOutput,
  timestamp: number,
): ToolResultMessage {
  const blocks = typeof content === "string" ? textContent(content) : content;
  return { role: "toolResult", toolCallId: call.id, toolName: call.name, content: blocks, isError, ...rest, timestamp };
}
