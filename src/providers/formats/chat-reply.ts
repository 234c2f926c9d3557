import type { ThinkingBlock } from "../../model/messages.ts";
import { asCount, asList, asRecord, asString, type Fields } from "../../parse/fields.ts";
import type { Quirks } from "../adapt/quirks.ts";
import { addText, chargeIn, type PartialReply, tokenCounts } from "../draft.ts";
import { inlineThinking, THINK_OPENING } from "../inline-thinking.ts";
import { callAssembler } from "./chat-calls.ts";

/** A thinking block's signature records how it arrived: the field's name, the tag, or `reasoning_details` as JSON. */
export const REASONING_FIELDS = ["reasoning_content", "reasoning", "reasoning_text"];

const WINDOW_FULL = "model_context_window_exceeded";

const STOPS: Record<string, PartialReply["stop"]> = {
  length: "length",
  [WINDOW_FULL]: "length",
  content_filter: "refused",
  sensitive: "refused",
};

export function chatReader(draft: PartialReply, quirks: Quirks): (chunk: Fields) => void {
  const addCall = callAssembler(draft);
  const details: Fields[] = [];
  let thought: ThinkingBlock | undefined;
  // llama.cpp repeats a prefill in some versions and not in others.
  let echo = draft.blocks[0]?.type === "text" ? draft.blocks[0].text : "";
  if (!quirks.supportsFinishReason) draft.stop = "stop";

  function think(text: string, field: string): void {
    if (!thought) {
      thought = { type: "thinking", thinking: "", thinkingSignature: field };
      draft.blocks.unshift(thought);
    }
    thought.thinking += text;
    if (text) draft.report({ type: "thinking", text: text });
  }

  const inline = inlineThinking(
    (text) => think(text, THINK_OPENING),
    (text) => addText(draft, text),
  );

  function say(text: string): void {
    if (!text) return;
    inline.add(text.startsWith(echo) ? text.slice(echo.length) : text);
    echo = "";
  }

  return (chunk) => {
    draft.responseId ||= asString(chunk.id);
    const choice = asRecord(asList(chunk.choices)[0]);
    const delta = asRecord(choice.delta ?? choice.message);
    const field = REASONING_FIELDS.find((name) => asString(delta[name]));
    if (field) think(asString(delta[field]), field);
    for (const detail of asList(delta.reasoning_details)) {
      think("", "reasoning");
      addDetail(details, asRecord(detail));
    }
    say(asString(delta.content) || asString(delta.refusal));
    for (const part of asList(delta.content)) say(asString(asRecord(part).text));
    if (choice.finish_reason || asList(delta.tool_calls).length) inline.end();
    for (const [index, call] of asList(delta.tool_calls).entries()) {
      addCall(choice.delta ? asRecord(call) : { ...asRecord(call), index });
    }

    const usage = chunk.usage ?? choice.usage;
    if (usage) readUsage(draft, asRecord(usage), asRecord(chunk.timings));
    const finish = asString(choice.finish_reason);
    if (chunk.object === "error") draft.error = { error: chunk };
    else if (choice.error || /error|insufficient_system/.test(finish)) draft.error = { error: choice.error ?? finish };
    else if (finish === WINDOW_FULL && !draft.blocks.length) draft.error = { error: finish };
    else if (finish) draft.stop = STOPS[finish] ?? "stop";
    if (draft.stop && thought && details.length) thought.thinkingSignature = JSON.stringify(details);
  };
}

/** Joins the streamed pieces of a `reasoning_details` entry. Encrypted entries arrive whole, and are not joined. */
function addDetail(details: Fields[], detail: Fields): void {
  const last = details.at(-1);
  const key = detail.type === "reasoning.summary" ? "summary" : "text";
  if (!last || last.type !== detail.type || last.index !== detail.index || detail.type === "reasoning.encrypted") {
    details.push(detail);
    return;
  }
  const joined = asString(last[key]) + asString(detail[key]);
  Object.assign(last, Object.fromEntries(Object.entries(detail).filter(([, value]) => value)), { [key]: joined });
}

function readUsage(draft: PartialReply, usage: Fields, timings: Fields): void {
  const details = asRecord(usage.prompt_tokens_details);
  const reads = [details.cached_tokens, usage.prompt_cache_hit_tokens, usage.cached_tokens, timings.cache_n];
  const read = reads.map(asCount).find(Boolean);
  draft.charge = chargeIn(usage);
  draft.counts = tokenCounts(usage.prompt_tokens, usage.completion_tokens, read, details.cache_write_tokens);
}
