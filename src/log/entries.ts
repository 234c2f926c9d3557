import type { AssistantMessage, Content, Message } from "../model/messages.ts";
import type { ThinkingLevel } from "../model/model.ts";
import type { Usage } from "../model/usage.ts";
import type { Checkpoint, Fact, NoticeDetails, Rebuild } from "./facts.ts";

// A session is pi's JSONL tree, version 3. weft's additions are stored in `custom` entries and in `details`.

/** The agents whose transcripts are converted as they are read. */
export type OtherAgent = "claude-code" | "codex";

export const AGENT_NAMES = { weft: "weft", pi: "pi", "claude-code": "Claude Code", codex: "Codex" } as const;

export type Header = {
  type: "session";
  version: 3;
  id: string;
  timestamp: string;
  cwd: string;
  /** The file that this one was forked from, or whose subagent it is. */
  parentSession?: string;
  /** The ids of the sessions that it descends from, the root first. */
  ancestors?: string[];
  /** A subagent's log: left out of lists and never continued by `-c`. */
  subagent?: true;
  /** Whose transcript this was converted from. Such a log is only ever in memory. */
  agent?: OtherAgent;
};

/** A command that the user ran with `!`, or with `!!` to keep it from the model. */
export type ShellMessage = {
  role: "bashExecution";
  command: string;
  output: string;
  exitCode?: number;
  cancelled: boolean;
  truncated: boolean;
  /** The blob that holds all of a truncated output, and the id that its note gives for `recall`. */
  whole?: { id: string; blob: string };
  excludeFromContext?: boolean;
  timestamp: number;
};

/** An entry before the log has given it an id, a parent and a timestamp. */
export type Draft =
  | { type: "message"; message: Message | ShellMessage }
  | { type: "model_change"; provider: string; modelId: string }
  | { type: "thinking_level_change"; thinkingLevel: ThinkingLevel }
  /** A request that left no reply or checkpoint: a `summary`, one `discarded`, a subagent's, or a refresh, sent at `sentAt`. */
  | { type: "usage"; kind: string; provider: string; model: string; usage: Usage; sentAt?: number; responseId?: string }
  | {
      type: "compaction";
      summary: string;
      /** The first entry that stays in the context. If it is not on the branch, none does. */
      firstKeptEntryId: string;
      tokensBefore: number;
      usage?: Usage;
      /** Absent when pi wrote it. */
      details?: Checkpoint;
    }
  | { type: "branch_summary"; fromId: string; summary: string; usage?: Usage }
  | { type: "context_edit"; targetId: string; replacement: { content: Content } | null }
  /** Text for the model that is not the user's. It has no `details` when one of pi's extensions wrote it. */
  | { type: "custom_message"; customType: string; content: Content; display: boolean; details?: NoticeDetails }
  | { type: "custom"; customType: "weft"; data: Fact & { version: typeof FORMAT_VERSION } }
  | { type: "session_info"; name: string };

export type Link = { id: string; parentId: string | null; timestamp: string };

/** A `foreign` entry is one that weft does not understand. It keeps its place in the tree, and forks copy `raw`. */
export type Entry = Link & (Draft | { type: "foreign"; raw: Record<string, unknown> });

export type EntryOf<Type extends Entry["type"]> = Extract<Entry, { type: Type }>;

/** The version of weft's additions. A reader refuses a later one rather than misread it. */
export const FORMAT_VERSION = 1;

/** The `kind` of the `usage` entry for a refresh of the prompt cache, as in pi. */
export const REFRESH_KIND = "cache_warm";

/** When a refresh of the prompt cache was sent, if this entry is one. */
export function refreshTime(entry: Entry): number | undefined {
  if (entry.type !== "usage" || entry.kind !== REFRESH_KIND) return undefined;
  return entry.sentAt ?? (Date.parse(entry.timestamp) || 0);
}

export function factDraft(fact: Fact): Draft {
  return { type: "custom", customType: "weft", data: { version: FORMAT_VERSION, ...fact } };
}

/** Text for the model from weft itself. With `display`, the user is shown it too. */
export type Notice = Omit<NoticeDetails, "version"> & { content: Content; display?: boolean };

export function noticeDraft({ content, display = false, ...details }: Notice): Draft {
  const stored = { version: FORMAT_VERSION, ...details };
  return { type: "custom_message", customType: "weft", content, display, details: stored };
}

type StoredMessage = EntryOf<"message">["message"];

/** The message that an entry holds, if it has this role. */
export function messageIn<Role extends StoredMessage["role"]>(
  entry: Entry | undefined,
  role: Role,
): Extract<StoredMessage, { role: Role }> | undefined;
export function messageIn(entry: Entry | undefined, role: string): StoredMessage | undefined {
  return entry?.type === "message" && entry.message.role === role ? entry.message : undefined;
}

/** The fact that an entry holds, if it is of this kind. */
export function factIn<Kind extends Fact["kind"]>(
  entry: Entry | undefined,
  kind: Kind,
): Extract<Fact, { kind: Kind }> | undefined;
export function factIn(entry: Entry | undefined, kind: string): Fact | undefined {
  return entry?.type === "custom" && entry.data.kind === kind ? entry.data : undefined;
}

export function messagesOf(entries: readonly Entry[]): StoredMessage[] {
  return entries.flatMap((entry) => (entry.type === "message" ? [entry.message] : []));
}

export function replyOf(entry: Entry): AssistantMessage | undefined {
  return messageIn(entry, "assistant");
}

/** What the user wrote, if this entry is one of their prompts. */
export function promptContent(entry: Entry): Content | undefined {
  return messageIn(entry, "user")?.content;
}

/** The record of a fold or a checkpoint. A compaction that pi made has none. */
export function rebuildOf(entry: Entry): Rebuild | undefined {
  if (entry.type === "compaction") return entry.details?.rebuild;
  return entry.type === "custom" && entry.data.kind === "fold" ? entry.data.rebuild : undefined;
}
