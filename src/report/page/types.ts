// The data of the HTML report, shared by the code that writes it and the code that draws it. No text is stored twice.

import type { BlockSize, Fitting } from "../apportion.ts";
import type { CacheMiss } from "../cache-miss.ts";

/** The series of the context chart, from the bottom up. */
export const KINDS = {
  prompt: "Prompt and tools",
  checkpoint: "Checkpoint",
  user: "Your messages",
  notice: "Notices",
  reply: "Replies",
  call: "Call arguments",
  result: "Tool results",
} as const;
export type Kind = keyof typeof KINDS;

export const CHARGES = {
  cacheRead: "Cache read",
  cacheWrite: "Cache write",
  input: "Uncached input",
  output: "Output",
} as const;

export function keysOf<Key extends string>(names: Record<Key, string>): Key[] {
  return Object.keys(names).filter((key): key is Key => key in names);
}

/**
 * How much of an entry a request holds. A reply is `partial` once a call of it has been folded away. A message of the
 * user's is `quoted` if the checkpoint holds it word for word, and `shortened` if that holds its start and end.
 */
export type Form = "whole" | "no-reasoning" | "partial" | "stub" | "quoted" | "shortened";

/**
 * One entry of the transcript. A reply has the number of the `request` that it answers, and an event the index of its
 * `rebuild`. `tokens` is its size in the request that it was `firstSent` in, or an estimate if it never was.
 */
export type TranscriptRow = {
  id: string;
  kind: Kind | "event";
  label: string;
  text: string;
  tokens: number;
  request?: number;
  rebuild?: number;
  firstSent?: number;
};

/** An item in one of the forms that it was sent in. Its text is `before`, its row's text if it `quotes`, and `after`. */
export type PagePiece = BlockSize & {
  layer: string;
  kind: Kind;
  /** Absent if it has a row, whose label it shares. */
  label?: string;
  row?: number;
  form: Form;
  /** For a checkpoint: the rows of the user's messages that it holds. */
  holds?: [row: number, form: Form][];
  quotes?: true;
  before: string;
  after?: string;
};

/** `tokens` and `costs` are in the order of `CHARGES`. A provider may report a `cost` without its parts. */
export type Charges = { tokens: number[]; costs: number[]; cost: number };

/** A request is the first `keeps` pieces of the one before, and then `adds`. */
export type PageRequest = Charges & {
  keeps: number;
  adds: number[];
  fitting: Fitting;
  model: string;
  time: string;
  /** In the order of `KINDS`. They add up to the fitting's `total`. */
  sizes: number[];
  /** `byRebuild` means that a rebuild's cost includes this. */
  miss?: CacheMiss & { byRebuild?: true };
};

/** `request` is the first one after it, which is one past the last if none followed. The lists hold rows. */
export type PageRebuild = {
  request: number;
  time: string;
  text: string;
  summaryCost: number;
  /** What the next request paid to write the cache again. */
  rewriteCost: number;
  /** The row of its checkpoint, if it made one. */
  checkpoint?: number;
  changes: Partial<Record<RebuildChange, number[]>>;
  /** How many items it did not touch. */
  untouched: number;
};

export const REBUILD_CHANGES = {
  quoted: "Kept word for word in the checkpoint",
  shortened: "Kept in the checkpoint, shortened",
  carried: "Kept whole beside the checkpoint",
  stub: "Became a stub",
  partial: "Lost a call",
  "no-reasoning": "Lost its reasoning",
  left: "Left the context",
} as const;
export type RebuildChange = keyof typeof REBUILD_CHANGES;

/**
 * What a row came to over the session: `sent` tokens in all its forms, and their `cost` at the mean price of each
 * request's input. `times` leaves out the requests that held only a stub or a remnant of it.
 */
export type RowUse = { row: number; times: number; sent: number; cost: number };

/** Spending that could have been avoided. It leads to a `request` or a `row` that shows it. */
export type PageFinding = {
  text: string;
  advice: string;
  cost: number;
  tokens: number;
  request?: number;
  row?: number;
};

export type PageData = {
  title: string;
  subtitle: string;
  notes: string[];
  prompts: number;
  /** All that the session was billed. Its `lines` say what for, and add up to it. */
  bill: Charges & { lines: { label: string; tokens: number; cost: number }[] };
  findings: PageFinding[];
  rows: TranscriptRow[];
  pieces: PagePiece[];
  steps: PageRequest[];
  rebuilds: PageRebuild[];
  /** The rows that were sent, those that took most of the input first. */
  uses: RowUse[];
};

/** The indexes of the pieces of a request. */
export function piecesAt({ steps }: Pick<PageData, "steps">, request: number): number[] {
  const held: number[] = [];
  for (const { keeps, adds } of steps.slice(0, request)) {
    held.length = keeps;
    for (const index of adds) held.push(index);
  }
  return held;
}
