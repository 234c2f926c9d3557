import { type Draft, type Entry, noticeDraft, type OtherAgent } from "../../log/entries.ts";
import { nthEntryId } from "../../log/ids.ts";
import {
  type AssistantMessage,
  type Content,
  callsOf,
  type ToolCall,
  type ToolDetails,
  type ToolResultMessage,
} from "../../model/messages.ts";
import { promptTokens } from "../../model/usage.ts";
import { asCount, asString } from "../../parse/fields.ts";

// Each reader turns its agent's lines into steps. They become entries only at the end of the file, since a later line
// can add to an earlier reply, or take it back.

/** The `kind` of the `usage` entry for a request that is in the file of a subagent, and not in the session's own. */
export const SUBAGENT_FILE = "subagent-file";

/** What a reader makes of a file. `id` and `cwd` are empty if it does not say. */
export type ParsedTranscript = {
  agent: OtherAgent;
  id: string;
  cwd: string;
  /** The whole file is the work of a subagent. */
  isSubagent: boolean;
  steps: TranscriptStep[];
  /** The ids of subagents whose work is in other files. */
  subagents: string[];
};

/** A prompt, a reply or a compaction, with all that came before the next one. */
export type TranscriptStep = {
  /** Unix milliseconds. */
  at: number;
  draft: Draft;
  results: ToolResultMessage[];
  /** What else reached the model, such as a skill's text or word that a background command has ended. */
  extras: Draft[];
  /** Why it is no part of the conversation. Its request was paid for all the same. */
  aside?: "subagent" | typeof SUBAGENT_FILE | "discarded";
  /** For a compaction, the first step that stayed in the context. */
  keepsFrom?: TranscriptStep;
};

/** One of their calls under the name and arguments of weft's tool for the same job. */
export type MappedCall = Pick<ToolCall, "name" | "arguments">;

export function timeOf(timestamp: unknown): number | undefined {
  return Date.parse(asString(timestamp)) || undefined;
}

/** A count of tokens. Tools that export a transcript may have written it as text. */
export function tokenCount(value: unknown): number {
  return asCount(typeof value === "string" ? Number(value) : value);
}

export function stepOf(draft: Draft, at: number): TranscriptStep {
  return { at, draft, results: [], extras: [] };
}

export function promptDraft(content: Content, timestamp: number): Draft {
  return { type: "message", message: { role: "user", content, timestamp } };
}

/** Text that the other agent added. It is sent as data, so a transcript cannot speak in weft's name. */
export function addedDraft(source: string, content: Content): Draft {
  return noticeDraft({ kind: "attachment", source, content });
}

export function compactionDraft(summary: string, tokensBefore: number): Draft {
  return { type: "compaction", summary, firstKeptEntryId: "", tokensBefore };
}

export function replyIn({ draft }: TranscriptStep): AssistantMessage | undefined {
  return draft.type === "message" && draft.message.role === "assistant" ? draft.message : undefined;
}

/** Their plan as the checklist that `note` takes. */
export function noteCall(tasks: readonly { text: string; done: boolean }[]): MappedCall {
  const text = tasks.map((task) => `- [${task.done ? "x" : " "}] ${task.text}`).join("\n");
  return { name: "note", arguments: { text } };
}

export function resultOf(
  call: ToolCall,
  { content, isError, details }: { content: Content; isError: boolean; details?: ToolDetails },
  timestamp: number,
): ToolResultMessage {
  const { text } = call.arguments;
  const all = call.name === "note" && typeof text === "string" && !isError ? { ...details, notes: text } : details;
  const about = { toolCallId: call.id, toolName: call.name, isError, timestamp };
  return { role: "toolResult", ...about, content, ...(all && { details: all }) };
}

/** The steps as one branch. A request that is no part of the conversation leaves only its usage. */
export function entriesOf(steps: readonly TranscriptStep[]): Entry[] {
  const entries: Entry[] = [];
  const ids = new Map<TranscriptStep | undefined, string>();
  function add(draft: Draft, at: number): string {
    // Ids follow from positions, so that every reading gives the same ones.
    const id = nthEntryId(entries.length + 1);
    const link = { id, parentId: entries.at(-1)?.id ?? null, timestamp: new Date(at).toISOString() };
    entries.push(Object.assign({ type: draft.type, ...link }, draft));
    return id;
  }
  for (const step of steps) {
    const { at, draft, results, extras, aside, keepsFrom } = step;
    const reply = replyIn(step);
    if (aside) {
      if (!reply || promptTokens(reply.usage) + reply.usage.output === 0) continue;
      const { provider, model, usage, responseId } = reply;
      add({ type: "usage", kind: aside, provider, model, usage, responseId }, at);
      continue;
    }
    if (reply && callsOf(reply).length > 0) reply.stopReason = "toolUse";
    const kept = draft.type === "compaction" ? { ...draft, firstKeptEntryId: ids.get(keepsFrom) ?? "" } : draft;
    ids.set(step, add(kept, at));
    for (const message of results) add({ type: "message", message }, message.timestamp);
    for (const extra of extras) add(extra, results.at(-1)?.timestamp ?? at);
  }
  return entries;
}
