// The data of the HTML report, shared by the code that writes it and the code that draws it. No text is stored twice.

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

/** One entry of the transcript. A reply has the number of the `request` that it answers. */
export type TranscriptRow = {
  id: string;
  kind: Kind | "event";
  label: string;
  text: string;
  tokens: number;
  request?: number;
};

/** An item as it was sent, whole or as a stub. Its text is `before`, its row's text if it `quotes`, and `after`. */
export type PagePiece = {
  layer: string;
  kind: Kind;
  label: string;
  /** Estimated. A request's `scale` turns them into the model's. */
  tokens: number;
  row?: number;
  folded?: true;
  quotes?: true;
  before: string;
  after?: string;
};

/** A request is the first `keeps` pieces of the one before, and then `adds`. */
export type PageRequest = {
  keeps: number;
  adds: number[];
  scale: number;
  model: string;
  time: string;
  /** In the order of `KINDS`. */
  sizes: number[];
  /** The rest are in the order of `CHARGES`. */
  tokens: number[];
  costs: number[];
  rebuilds: string[];
  miss?: string;
};

export type PageData = {
  title: string;
  subtitle: string;
  notes: string[];
  prompts: number;
  /** All that the branch was billed, summaries and subagents too. */
  bill: { tokens: number[]; costs: number[]; missCost: number };
  rows: TranscriptRow[];
  pieces: PagePiece[];
  steps: PageRequest[];
};
