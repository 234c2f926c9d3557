import type { LogRecord } from "../../log/records.ts";
import { type AssistantMessage, syntheticReply, type ToolCall, textOf } from "../../model/messages.ts";
import { promptTokens } from "../../model/usage.ts";
import { asCount, asRecord, asString, type Fields } from "../../parse/fields.ts";
import { isRecord } from "../../parse/parse.ts";
import { codexContent, compactedText, sortMessage } from "./codex-content.ts";
import { codexCall, codexResult } from "./codex-tools.ts";
import { type PaidRequest, requestCounter } from "./codex-usage.ts";
import {
  addedDraft,
  compactionDraft,
  type ParsedTranscript,
  promptDraft,
  replyIn,
  resultOf,
  stepOf,
  type TranscriptStep,
  timeOf,
} from "./steps.ts";

// A rollout is a list. A reply is a run of items with no shared id, and its usage is on a line of its own, which comes
// before the items in older versions, and after the items or after their outputs in newer ones.

type Reading = {
  steps: TranscriptStep[];
  calls: Map<string, { step: TranscriptStep; call: ToolCall }>;
  cwd: string;
  model: string;
  /** The time of this line, and of the last thing that the model was given. */
  at: number;
  askedAt: number;
  /** This turn's newest reply. Once it is `closed`, the next item starts another. */
  latest?: { step: TranscriptStep; reply: AssistantMessage; closed: boolean };
  /** Usage that came before its reply. */
  early?: PaidRequest;
  reportsUsage: boolean;
};

const SOURCE = "from Codex";
const LINE_TYPES: readonly unknown[] = ["session_meta", "turn_context", "response_item", "event_msg", "compacted"];

export function isCodexRecord(record: LogRecord): boolean {
  return (LINE_TYPES.includes(record.type) && isRecord(record.payload)) || isBareHeader(record);
}

/** Before version 0.33, no line had an envelope. */
function isBareHeader({ type, id, timestamp }: LogRecord): boolean {
  return type === undefined && typeof id === "string" && typeof timestamp === "string";
}

export function readCodex(records: Iterable<LogRecord>): ParsedTranscript {
  const reading: Reading = { steps: [], calls: new Map(), cwd: "", model: "", at: 0, askedAt: 0, reportsUsage: false };
  const count = requestCounter();
  let meta: Fields | undefined;
  for (const record of records) {
    const payload = isRecord(record.payload) ? record.payload : record;
    const isWrapped = record.type === "response_item" || record.type === "event_msg";
    const type = isBareHeader(record) ? "session_meta" : isWrapped ? payload.type : record.type;
    reading.at = timeOf(record.timestamp) ?? reading.at;
    reading.reportsUsage ||= type === "token_count";
    if (type === "session_meta") meta ??= payload;
    const paid = count(type, payload);
    if (paid) addUsage(reading, paid);
    else if (record.type !== "event_msg") readItem(reading, type, payload);
    else if (type === "thread_rolled_back") rollBack(reading, asCount(payload.num_turns));
  }
  endTurn(reading);
  const { id, cwd = reading.cwd, source } = meta ?? {};
  const isSubagent = asRecord(source).subagent !== undefined;
  return { agent: "codex", id: asString(id), cwd: asString(cwd), isSubagent, steps: reading.steps, subagents: [] };
}

function readItem(reading: Reading, type: unknown, item: Fields): void {
  switch (type) {
    case "session_meta":
    case "turn_context":
      reading.cwd = asString(item.cwd) || reading.cwd;
      reading.model = asString(item.model) || reading.model;
      break;
    case "message":
      if (item.role === "user") addInput(reading, item);
      if (item.role === "assistant")
        replyFor(reading, false).reply.content.push({ type: "text", text: textOf(codexContent(item.content)) });
      break;
    case "reasoning": {
      const thinking = textOf([...codexContent(item.summary), ...codexContent(item.content)]);
      replyFor(reading, false).reply.content.push(...(thinking ? [{ type: "thinking", thinking } as const] : []));
      break;
    }
    case "function_call":
    case "custom_tool_call":
    case "local_shell_call": {
      const { step, reply } = replyFor(reading, true);
      const id = asString(item.call_id ?? item.id);
      const call: ToolCall = { type: "toolCall", id, ...codexCall(item, reading.cwd) };
      reply.content.push(call);
      reading.calls.set(id, { step, call });
      break;
    }
    case "function_call_output":
    case "custom_tool_call_output":
      addOutput(reading, item);
      break;
    case "compacted": {
      const tokensBefore = reading.latest ? promptTokens(reading.latest.reply.usage) : 0;
      endTurn(reading);
      reading.steps.push(stepOf(compactionDraft(compactedText(item), tokensBefore), reading.at));
    }
  }
}

function addInput(reading: Reading, item: Fields): void {
  const content = codexContent(item.content);
  reading.cwd ||= /<cwd>(.*)<\/cwd>/.exec(textOf(content))?.[1] ?? "";
  const { typed, added } = sortMessage(content);
  if (typed.length + added.length === 0) return;
  endTurn(reading);
  if (typed.length > 0) reading.steps.push(stepOf(promptDraft(typed, reading.at), reading.at));
  if (added.length > 0) reading.steps.push(stepOf(addedDraft(SOURCE, added), reading.at));
}

function addOutput(reading: Reading, { call_id: id, output }: Fields): void {
  const asked = reading.calls.get(asString(id));
  if (!asked) return;
  const { step, call } = asked;
  reading.calls.delete(call.id);
  const content = codexContent(isRecord(output) ? output.content : output);
  step.results.push(resultOf(call, codexResult(call, content, reading.cwd), reading.at));
  reading.askedAt = reading.at;
}

/** The reply that the model's next item belongs to. Outputs can stand between the calls of one reply. */
function replyFor(reading: Reading, isCall: boolean): NonNullable<Reading["latest"]> {
  const { latest, reportsUsage } = reading;
  if (latest && !latest.closed && (latest.step.results.length === 0 || (isCall && reportsUsage))) return latest;
  reading.latest = { ...startReply(reading), closed: false };
  return reading.latest;
}

function startReply(reading: Reading): { step: TranscriptStep; reply: AssistantMessage } {
  const { model, askedAt, at, early } = reading;
  const reply = syntheticReply([], { api: "codex", provider: "openai", model, timestamp: askedAt || at, ...early });
  const step = stepOf({ type: "message", message: reply }, at);
  reading.steps.push(step);
  reading.early = undefined;
  return { step, reply };
}

function addUsage(reading: Reading, paid: PaidRequest): void {
  const { latest } = reading;
  if (latest) latest.closed = true;
  if (latest && !latest.reply.responseId) Object.assign(latest.reply, paid);
  else {
    keepEarlyUsage(reading);
    reading.early = paid;
  }
}

/** Usage that no reply has claimed was for a request that left nothing in the history, such as a summary. */
function keepEarlyUsage(reading: Reading): void {
  if (reading.early) startReply(reading).step.aside = "discarded";
}

function endTurn(reading: Reading): void {
  keepEarlyUsage(reading);
  // A reply that was stopped before it was counted was not billed either.
  const { reply } = reading.latest ?? {};
  if (reply && reading.reportsUsage && !reply.responseId && reply.content.every(({ type }) => type !== "toolCall"))
    reply.stopReason = "aborted";
  reading.latest = undefined;
  reading.askedAt = reading.at;
}

/** Takes back the user's last `turns` prompts, and all that followed them. */
function rollBack(reading: Reading, turns: number): void {
  endTurn(reading);
  let left = turns;
  for (const step of reading.steps.toReversed()) {
    if (left <= 0) break;
    if (!step.aside && step.draft.type === "message" && !replyIn(step)) left--;
    step.aside = "discarded";
  }
}
