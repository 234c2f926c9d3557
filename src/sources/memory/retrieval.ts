import { estimateTokens } from "../../context/tokens/estimate.ts";
import type { Notice } from "../../log/entries.ts";
import { type Keywords, keywordsOf, matchKeywords } from "../../text/keywords.ts";
import { memoize } from "../../text/memoize.ts";
import { head, tail } from "../../text/strings.ts";
import { type Embedding, similarityBy } from "./embeddings.ts";
import type { MemoryFile } from "./store.ts";

export type RetrieveOptions = { tokens: number; loaded: ReadonlySet<string> };

export type Retrieve = (memories: readonly MemoryFile[], prompt: string, options: RetrieveOptions) => Promise<Notice[]>;

/** A memory, or one stretch of a long one. */
type Passage = { source: string; text: string; keywords: Keywords };

const MOST_NOTICES = 5;
/** Within the 512 tokens that small embedding models take, in Chinese too. */
const PASSAGE_LENGTH = 500;
const KEYWORD_QUERY_LENGTH = 4000;

// Chosen on the tuning half of bench/memory/set.json.
const LEAST_OVERLAP = 0.15;
const LEAST_COMBINED = 0.3;
const OVERLAP_WEIGHT = 0.5;
const BM25_WEIGHT = 0.25;

export function retriever(embedding: Embedding | undefined): Retrieve {
  const similarity = embedding && similarityBy(embedding);
  const passagesOf = memoize(split);

  return async (memories, prompt, { tokens, loaded }) => {
    const query = keywordsOf(ends(prompt, KEYWORD_QUERY_LENGTH));
    if (query.length === 0) return [];
    const passages = memories.flatMap(passagesOf);
    const matches = matchKeywords(query, passages);
    const texts = passages.map(({ text }) => text);
    const meanings = await similarity?.(ends(prompt, PASSAGE_LENGTH), texts);
    const bestBm25 = matches.reduce((best, { bm25 }) => Math.max(best, bm25), Number.MIN_VALUE);
    const relevant = passages.flatMap((passage, index) => {
      const { bm25 = 0, overlap = 0 } = matches[index] ?? {};
      const meaning = meanings?.[index] ?? 0;
      const combined = Math.max(0, meaning) + OVERLAP_WEIGHT * overlap;
      if (meanings ? combined < LEAST_COMBINED : overlap < LEAST_OVERLAP) return [];
      return [{ ...passage, score: meaning + (BM25_WEIGHT * bm25) / bestBm25 }];
    });
    // Loaded memories still count towards the limit. Otherwise repeating a prompt would bring ever weaker matches.
    const best = relevant.sort((a, b) => b.score - a.score).slice(0, MOST_NOTICES);
    let room = tokens;
    return best.flatMap(({ source, text }): Notice[] => {
      const size = estimateTokens(`${source}\n${text}`);
      if (loaded.has(source) || size > room) return [];
      room -= size;
      return [{ kind: "memory", source, content: [{ type: "text", text }] }];
    });
  };
}

/** The start and end of a prompt. The middle of a long one is usually pasted material, not the request. */
function ends(prompt: string, length: number): string {
  return prompt.length <= length ? prompt : `${head(prompt, length / 2)}\n${tail(prompt, length / 2)}`;
}

/** Cuts a long memory at paragraphs, or else at lines or spaces. */
function split({ source, text }: MemoryFile): Passage[] {
  const stretches: string[] = [];
  for (let rest = text; rest; ) {
    const start = head(rest, PASSAGE_LENGTH);
    const breaks = start === rest ? [] : ["\n#", "\n\n", "\n", "。", " "].map((each) => start.lastIndexOf(each) + 1);
    const end = breaks.find((each) => each > PASSAGE_LENGTH / 4) ?? start.length;
    stretches.push(rest.slice(0, end).trimEnd());
    rest = rest.slice(end).trimStart();
  }
  return stretches.map((stretch, index) => ({
    source: stretches.length === 1 ? source : `${source} (part ${index + 1} of ${stretches.length})`,
    text: stretch,
    keywords: keywordsOf(stretch),
  }));
}
