import { UsageError } from "../parse/parse.ts";
import type { Draft, Entry, Header, OtherAgent } from "./entries.ts";

/** Bytes that are too large for an entry: whole shell output, and files as they were before a change. */
export type Blobs = {
  /** Stores `bytes` once, under their hash, and returns that id. */
  put(bytes: Uint8Array): Promise<string>;
  /** A blob of unknown length. `end` returns its id; either call throws if there is nowhere to keep it. */
  stream(): { write(bytes: Uint8Array): void; end(): Promise<string> };
  get(id: string): Promise<Uint8Array | undefined>;
};

/** One open session. Entries are only ever appended. */
export type SessionLog = {
  readonly header: Header;
  /** Absent when it is kept in memory. */
  readonly file: string | undefined;
  /** What it has had to mend or decide since it was opened, for the user. */
  readonly warnings: readonly string[];
  readonly blobs: Blobs;
  /**
   * The end of the active branch, oldest first: enough for `view`. That is the entries that the newest compaction
   * needs, its kept tail, and all after. A store may give the whole branch.
   */
  recent(): Entry[];
  /** Links the draft to the leaf and saves it. When that fails it throws, and the leaf stays. */
  append(draft: Draft): Entry;
  /** The whole active branch, or the one that ends in `leafId`, newest first, read as it is consumed. */
  history(leafId?: string | null): Iterable<Entry>;
  has(id: string): boolean;
  /** Every entry of every branch, oldest first, read as it is consumed. */
  entries(): Iterable<Entry>;
  /** Makes `id` the leaf, or starts a new root for null. It lasts once something is appended. */
  moveTo(id: string | null): void;
  close(): void;
};

export type SessionSummary = {
  id: string;
  file: string | undefined;
  cwd: string;
  name: string | undefined;
  firstPrompt: string;
  /** Unix milliseconds. */
  modified: number;
  bytes: number;
};

/** A session in the store, or the transcript of another `agent`. */
export type OfferedSession = SessionSummary & { agent?: OtherAgent };

/** The id is not in the store, or the file is not in its format. It may still be another agent's. */
export class NoSuchSession extends UsageError {}

/** A `ref` is an id, an unambiguous start of one, or a file's path. One that names nothing is a `UsageError`. */
export type SessionStore = {
  /** Nothing is saved until the first message. `parent` makes it a subagent's log. */
  create(cwd: string, parent?: SessionLog): SessionLog;
  /**
   * Opens it for writing. One in use by another process, or in an older format, goes on as a fork, with a warning.
   * That fork belongs to `cwd`, or else to the session's own folder.
   */
  open(ref: string, cwd?: string): SessionLog;
  /** Opens it without taking it or changing it. What is appended stays in memory. */
  peek(ref: string): SessionLog;
  /** A new session holding the active branch of `source` up to `leafId`: all of it if absent, none if null. */
  fork(source: SessionLog, cwd: string, leafId?: string | null): SessionLog;
  /** The ref of the folder's newest session. */
  latest(cwd: string): string | undefined;
  /** Newest first; those of every folder if none is given. */
  list(cwd?: string): SessionSummary[];
};

/** The whole active branch, oldest first. */
export function activeBranch(log: SessionLog): Entry[] {
  return [...log.history()].reverse();
}

/** A whole log, oldest first: its active branch, and the entries of every other. */
export function splitBranches(log: SessionLog): { branch: Entry[]; abandoned: Entry[] } {
  const entries = [...log.entries()];
  const [leaf] = log.history();
  // Most logs never branch, and then need not be read a second time.
  const isLine = entries.every(({ parentId }, index) => parentId === (entries[index - 1]?.id ?? null));
  if (isLine && leaf?.id === entries.at(-1)?.id) return { branch: entries, abandoned: [] };
  const branch = activeBranch(log);
  const active = new Set(branch.map(({ id }) => id));
  return { branch, abandoned: entries.filter(({ id }) => !active.has(id)) };
}
