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

/** `deferred` is listed or watched for, and arrives when it is needed. */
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
};

/** A tool's schema, and where it came from: `built-in`, an extension's path, or `mcp:NAME`. */
export type SavedTool = ToolSchema & { source: string };

/** Layers 1 to 6, which come back byte for byte on resume. */
export type SavedPrompt = { tools: SavedTool[]; parts: PromptPart[] };

export type NoticeKind =
  /** A scoped rule or a subfolder's instruction file. It stands through every rebuild. */
  | "rule"
  /** A skill's body. The newest stands through rebuilds; older ones are listed by name. */
  | "skill"
  /** A change to a layer, which leaves the history when the next rebuild takes it up. */
  | "change"
  /** Outside text, sent as data: a retrieved memory, or a file or piped input beside a prompt. */
  | "memory"
  | "attachment"
  /** A prompt that a program passed on from a stranger, sent as data. It starts a turn. */
  | "untrusted"
  /** A word from weft that asks for a reply: go on after a checkpoint, or correct an answer. */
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
  | { reason: "cost-limit"; spent: Dollars }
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
  /** How many items went behind the checkpoint. */
  deltaItemCount: number;
  checkpointReused: boolean;
  /** Why there is no new summary from a model, when there is none. */
  fallback?: string;
  /** The summary, and writing what stays to the cache again. */
  cost: Dollars;
  /** The kept replies lose their reasoning, which the model has bound to the old prefix. */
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

/** All that is left out of the requests to one model. */
export type Concession = { model: string; omitted: Omission[] };

export type Fact =
  /** A `pending` prompt waits for the next rebuild, so that the cache holds until then. */
  | { kind: "prompt"; prompt: SavedPrompt; pending?: true }
  /** These items become stubs. The list may be empty, when only a pending prompt is taken up. */
  | { kind: "fold"; ids: string[]; rebuild: Rebuild }
  | { kind: "pin"; id: string; pinned: boolean }
  /** The provider refused a request: its real window, and the request's real size if it said. */
  | { kind: "overflow"; model: string; declared: number; window: number; inputTokens?: number }
  /** The provider refused an image, so those sent so far become notes. */
  | { kind: "images-refused"; message: string }
  /** Each of these two replaces the last of its kind. */
  | { kind: "concession"; concession: Concession }
  | { kind: "output"; output: OutputFormat }
  /** The next prompt came from this command template or skill. */
  | { kind: "template"; source: string; typed: string }
  | { kind: "decision"; decision: Decision }
  /** The user moved here in the tree. A file's last entry is its leaf, so a move needs one. */
  | { kind: "move" }
  | { kind: "stop"; stop: Stop };

/** What was done, as recorded by code. */
export type Ledger = {
  /** Oldest first, by last use. A checkpoint does not bring back one that the user `dropped` after that. */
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

/** The state that outlives the entries behind a checkpoint, so that resuming need not read them. */
export type Tally = {
  usage: Usage;
  replies: number;
  prompts: number;
  name?: string;
  model?: { provider: string; id: string };
  thinking?: ThinkingLevel;
  /** By model name: reported tokens for each estimated one. */
  scales: Record<string, number>;
  /** By model name and declared window: the window that an overflow taught. */
  windows: Record<string, number>;
  ledger: Ledger;
  notes: string;
  /** Entry ids that the user keeps through every rebuild. */
  pins: string[];
  /** Failed summaries in a row. */
  summaryFailures: number;
  /** Rebuilds since anything else happened. */
  rebuildsInRow: number;
  /** The entry ids of the user's messages that have no final answer yet. */
  active: string[];
  /** What `active` held before the last final answer. It comes back if the model is sent back to work. */
  answered?: string[];
  /** How often the model was sent back to work on this prompt, by the source of the notice. */
  sentBack?: Record<string, number>;
  output?: OutputFormat;
  concession?: Concession;
  /**
   * Digests of this turn's latest calls with their results. `same` counts the newest run of identical ones, and
   * `stale` the newest run of ones seen before.
   */
  repeats: { seen: string[]; tool: string; same: number; stale: number };
  /** What the next request should find in the cache. `change` is why it will not. */
  cache?: { tokens: number; at: number; model: string; reported: boolean; change?: string };
};

/** One of the user's messages as a checkpoint carries it. */
export type Words = { id: string; text: string; shortened?: true; untrusted?: true };

export type Checkpoint = {
  version: number;
  rebuild: Rebuild;
  /** The model's part of the summary, which the next checkpoint builds on. */
  sections: string;
  words: Words[];
  /** How many of the oldest messages are left to `recall`. */
  wordsOmitted: number;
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
