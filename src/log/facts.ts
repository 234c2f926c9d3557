import type { ThinkingLevel } from "../model/model.ts";
import type { Failure, Omission, ToolSchema } from "../model/provider.ts";
import type { Dollars, Usage } from "../model/usage.ts";
import type { JsonSchema } from "../parse/json-schema.ts";

// What weft stores beyond pi's format. All of it is released: add optional fields, or raise FORMAT_VERSION and migrate.

/** The layers of a request, in the order that they are sent. */
export const LAYERS = [
  "tools",
  "role",
  "workspace",
  "project",
  "instruction-files",
  "instructions",
  "checkpoint",
  "history",
  "input",
] as const;
export type Layer = (typeof LAYERS)[number];

/** A `deferred` part is not sent now, but when it is needed: a rule, for example, once its path is touched. */
export type PartStatus = "included" | "clipped" | "deferred" | "skipped";

/** One source's share of the prompt. `text` is exactly what is sent: empty when deferred or skipped. */
export type PromptPart = {
  layer: Exclude<Layer, "checkpoint" | "history" | "input">;
  /** A path, a flag or a short name. No two parts of a prompt share one. */
  source: string;
  text: string;
  status: PartStatus;
  /** Why it is here, or why it was cut or left out. */
  reason: string;
  /** It is left out as the user would expect, so a check does not warn of it. */
  harmless?: true;
};

/** A tool's schema, and where it came from: `built-in`, an extension's path, or `mcp:NAME`. */
export type SavedTool = ToolSchema & { source: string };

/** The layers from `tools` to `instructions`. They are stored so that a resumed session sends the same bytes. */
export type SavedPrompt = { tools: SavedTool[]; parts: PromptPart[] };

export type NoticeKind =
  /** A scoped rule or a subfolder's instruction file. It is kept whole through every rebuild. */
  | "rule"
  /** A skill's body. The newest is kept whole through rebuilds, and older ones are listed by name. */
  | "skill"
  /** Announces a change to the saved prompt. It is removed at the next rebuild, which puts the change in place. */
  | "change"
  /** Outside text, sent as data: a retrieved memory, or a file or piped input beside a prompt. */
  | "memory"
  | "attachment"
  /** A prompt from someone other than the user, sent as data. It starts a turn. */
  | "untrusted"
  /** Asks the model for another reply: to go on after a checkpoint, to correct an answer, or for `beforeStop`. */
  | "continue"
  /** Anything else that the model should know. */
  | "info";

export type NoticeDetails = { version: number; kind: NoticeKind; source: string };

/** Why a turn ended. */
export type Stop =
  | { reason: "answered" }
  | { reason: "cancelled" }
  | { reason: "output-limit" }
  | { reason: "step-limit"; steps: number }
  /** `notional`: a plan pays for the model, and `spent` is what its API would have charged. */
  | { reason: "cost-limit"; spent: Dollars; notional?: true }
  | { reason: "repeating"; tool: string; times: number }
  | { reason: "too-large"; message: string }
  | { reason: "invalid-output"; message: string }
  | { reason: "provider-error"; failure: Failure }
  | { reason: "error"; message: string };

export type RebuildTrigger = "price" | "cache-expired" | "window" | "threshold" | "manual" | "reload";

/** What one rebuild did, as `/compacts` lists it. */
export type Rebuild = {
  trigger: RebuildTrigger;
  strategy: "fold" | "checkpoint" | "checkpoint-delta";
  tokensBefore: number;
  tokensAfter: number;
  compactedToolResultCount: number;
  /** How many items the checkpoint replaced. */
  deltaItemCount: number;
  checkpointReused: boolean;
  /** Why there is no new summary from a model, when there is none. */
  fallback?: string;
  /** The cost of the summary, plus that of writing the remaining context to the cache again. */
  cost: Dollars;
  /** The kept replies lose their reasoning, because the provider would accept it only after the old prefix. */
  dropsReasoning: boolean;
};

export type Decision = {
  callId: string;
  verdict: "allowed" | "refused";
  by: "mode" | "rule" | "user" | "extension" | "nobody-to-ask";
  reason: string;
};

/** The form that the final answer must take: valid against a JSON Schema, or starting with some text. */
export type OutputFormat = { schema?: JsonSchema; prefill?: string };

/** Everything that is left out of the requests to one model, because it cannot take it. */
export type Concession = { model: string; omitted: Omission[] };

/**
 * What is at a path, or null for nothing. `content` is the id of a file's bytes or of a link's target: a blob's, or a
 * git object's in the workspace history. It is absent for what is too large to keep. `mode` has the permission bits.
 */
export type PathState = { kind: "file" | "link" | "folder"; mode?: number; content?: string } | null;

/** `path` is relative to the workspace, with forward slashes, or absolute if it lies outside. */
export type PathChange = { path: string; before: PathState; after: PathState };

/** The workspace just before or just after something that may change it. */
export type Snapshot = {
  /** `between` ends a stretch in which only a background command was running. */
  at: "before" | "after" | "between";
  /** The id of the whole workspace in the history. */
  tree?: string;
  /** The paths that a file tool names. */
  paths?: Record<string, PathState>;
  /** It belongs to the `!command` or the prompt that follows, and not to the turn before. */
  leadsTo?: "shell" | "prompt";
  /** Names the note of when this process was killed, if it was. */
  witness?: string;
  /** A background command is running, so what changes from here on may not be the user's doing. */
  background?: true;
};

export type Fact =
  /** A `pending` prompt waits for the next rebuild, so that the cache holds until then. */
  | { kind: "prompt"; prompt: SavedPrompt; pending?: true }
  /** These items become stubs. The list is empty if the rebuild only puts a pending prompt in force. */
  | { kind: "fold"; ids: string[]; rebuild: Rebuild }
  | { kind: "pin"; id: string; pinned: boolean }
  /** The provider refused a request: its real window, and the request's real size if it said. */
  | { kind: "overflow"; model: string; declared: number; window: number; inputTokens?: number }
  /** The provider refused an image, so those sent so far become notes. */
  | { kind: "images-refused"; message: string }
  /** Only the newest `concession` and the newest `output` count. */
  | { kind: "concession"; concession: Concession }
  | { kind: "output"; output: OutputFormat }
  /** Whether the turns from here on are read-only. */
  | { kind: "read-only"; readOnly: boolean }
  /** Plan mode was turned on or off. */
  | { kind: "plan-mode"; planning: boolean }
  /** The next prompt came from this command template or skill. */
  | { kind: "template"; source: string; typed: string }
  /** A subagent has started, with a log of this id. */
  | { kind: "subagent"; id: string; agent: string; task: string }
  | { kind: "decision"; decision: Decision }
  /** A background process has ended. `text` is what the user is shown, since the model is told by a notice. */
  | { kind: "process-end"; text: string; failed: boolean }
  /**
   * The user moved here in the tree. A file's last entry is taken as the leaf, so a move has to append one. `usage` is
   * the session's so far, since what was left behind was paid for too.
   */
  | { kind: "move"; usage?: Usage }
  | { kind: "snapshot"; snapshot: Snapshot }
  /** What `/undo`, `/redo` or `/tree` is about to do to the files. It is logged first, on the branch that is left. */
  | { kind: "restore"; changes: PathChange[] }
  /** `/undo` or `/tree` ended here. `restore` is the id of its `restore` entry, and the paths in `stays` stay changed. */
  | { kind: "undone"; restore: string; stays: string[] }
  | { kind: "stop"; stop: Stop };

/** The files, commands and failures so far. It is collected from tool results, so no summary can get it wrong. */
export type Ledger = {
  /** Least recently used first. A checkpoint does not restore the text of a file that the user `dropped`. */
  files: { path: string; changed: boolean; dropped?: true; hash?: string; names?: string[]; imports?: string[] }[];
  /** Files that listings and searches have shown, newest first. */
  listed: string[];
  /** The latest commands, oldest first. */
  commands: { id: string; command: string; exitCode: number | null }[];
  /** Calls that failed and have not succeeded since. */
  failures: { id: string; call: string; error: string }[];
};

export type ProcessSnapshot = {
  id: string;
  command: string;
  status: "running" | "exited" | "stopped";
  exitCode?: number | null;
  lastOutput: string;
};

/** The session's running totals. A checkpoint stores a copy, so that resuming need not read the entries before it. */
export type Tally = {
  usage: Usage;
  replies: number;
  prompts: number;
  name?: string;
  model?: { provider: string; id: string };
  thinking?: ThinkingLevel;
  /** Plan mode is on. */
  planning?: boolean;
  /** By model name: reported tokens for each estimated one. */
  scales: Record<string, number>;
  /** By `model@declared window`: the real window, as learnt from a request that was refused as too long. */
  windows: Record<string, number>;
  ledger: Ledger;
  notes: string;
  /** Entry ids that the user keeps through every rebuild. */
  pins: string[];
  /** Failed summaries in a row. */
  summaryFailures: number;
  /** Rebuilds since the last prompt, reply, overflow or stop. It limits a run of rebuilds that gain nothing. */
  rebuildsInRow: number;
  /** The entry ids of the user's messages that have no final answer yet. */
  active: string[];
  /** What `active` held before the last final answer. It comes back if the model is sent back to work. */
  answered?: string[];
  /** How often the model was sent back to work on this prompt, by the source of the notice. */
  sentBack?: Record<string, number>;
  /** The sources of the path rules that have been sent for this prompt, whether or not they are still in the context. */
  rulesSent?: string[];
  output?: OutputFormat;
  /** Whether the last prompt ran read-only. */
  readOnly?: boolean;
  concession?: Concession;
  /**
   * Digests of this turn's latest calls with their results. `same` counts the newest run of identical ones, and
   * `stale` the newest run of ones seen before.
   */
  repeats: { seen: string[]; tool: string; same: number; stale: number };
  cache?: CacheState;
  /** The user's latest pauses, oldest first. */
  pauses?: Pause[];
};

/** What the last request, sent at `at`, left in the provider's cache. */
export type CacheState = {
  tokens: number;
  at: number;
  model: string;
  /** The server has reported cached tokens. */
  reported: boolean;
  /** Its lifetime, if that is not the model's usual one. */
  seconds?: number;
  /** The refreshes since that request, and the time of the last. */
  refreshed?: { at: number; times: number; cost: Dollars };
  /** Why the next request will miss it, if it will. */
  change?: string;
};

/** A wait for a prompt: the `tokens` in the cache during it, and those `written` from its end until the next pause. */
export type Pause = { seconds: number; tokens: number; written: number };

/** One of the user's messages as a checkpoint carries it. */
export type Words = { id: string; text: string; shortened?: true; untrusted?: true };

/** A final answer that has left the context. `keywords` are those of its subject, separated by spaces. */
export type PastAnswer = { id: string; subject: string; keywords: string; numbered?: true };

export type Checkpoint = {
  version: number;
  rebuild: Rebuild;
  /** The summary that the model wrote, which the next checkpoint builds on. */
  sections: string;
  words: Words[];
  /** How many of the user's oldest messages did not fit, and can be had only through `recall`. */
  wordsOmitted: number;
  /** Oldest first. The checkpoint's text lists only the newest. */
  answers?: PastAnswer[];
  /** Skills that were used and whose bodies have left the context. */
  skills: string[];
  /** Items from before the kept tail that stay whole. */
  carried: { id: string; label: string; path?: string }[];
  /** Items in the kept tail that become stubs. */
  folded: string[];
  tally: Tally;
  /** The entries before the kept tail that a view needs: the saved prompt and what is carried. */
  needs: string[];
  /** Where each of `needs` starts in the file. The store writes it, and checks it when reading. */
  offsets?: Record<string, number>;
};
