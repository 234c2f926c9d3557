import * as z from "zod/mini";
import { withTimeout } from "../../host/async.ts";
import { writePrivateFile } from "../../host/text/private-file.ts";
import { messageOf } from "../../text/strings.ts";
import { textOrEmpty } from "../paths.ts";
import { fnv64 } from "./folders.ts";

/** One vector for each text, in order. */
export type Embed = (texts: string[]) => Promise<number[][]>;

export type Embedding = { embed: Embed; cachePath: string; warn(message: string): void };

/** For each text, about 0 if it has nothing to do with the query, and 1 if it means the same. */
type Similarity = (query: string, texts: readonly string[]) => Promise<number[] | undefined>;

/** Unit vectors, keyed by the hash of their text. */
type Vectors = Map<string, Float32Array>;

/** Embedded with every query. If its vector differs from the cached one, the model has changed: drop the cache. */
const PROBE = "The meeting was moved to another room.";
/** Unrelated sentences that keep the mean vector stable when there are only a few memories. */
const FILLER_TEXTS = [
  PROBE,
  "Each item has a name and a number.",
  "Keep the receipt until the parcel arrives.",
  "这条路下个月开始施工。",
];

const BATCH = 32;
const WAIT_MS = 15_000;
const CACHE_LIMIT = 256 * 1024 * 1024;
const cacheSchema = z.object({ version: z.literal(1), vectors: z.record(z.string(), z.string()) });

/** After a failure it warns and gives undefined from then on, so that a dead server delays only one turn. */
export function similarityBy({ embed, cachePath, warn }: Embedding): Similarity {
  let cache: Vectors | undefined;
  let failed = false;

  async function measure(query: string, texts: readonly string[], vectors: Vectors): Promise<number[]> {
    const deadline = Date.now() + WAIT_MS;
    const [asked, probe] = await embedBefore(deadline, embed, [query, PROBE]);
    if (dot(probe, vectors.get(fnv64(PROBE))) < 0.995) vectors.clear();
    const wanted = new Map([...FILLER_TEXTS, ...texts].map((text) => [fnv64(text), text]));
    const missing = [...wanted].filter(([hash]) => !vectors.has(hash));
    const stale = [...vectors.keys()].filter((hash) => !wanted.has(hash));
    for (const hash of stale) vectors.delete(hash);
    try {
      for (let start = 0; start < missing.length; start += BATCH) {
        const batch = missing.slice(start, start + BATCH).map(([, text]) => text);
        const embedded = await embedBefore(deadline, embed, batch);
        for (const [index, vector] of embedded.entries()) vectors.set(fnv64(batch[index] ?? ""), vector);
      }
    } finally {
      if (missing.length + stale.length > 0) writeCache(cachePath, vectors, warn);
    }
    const similarity = centredCosine(meanOf([...vectors.values()]), asked ?? new Float32Array());
    return texts.map((text) => similarity(vectors.get(fnv64(text)) ?? new Float32Array()));
  }

  return async (query, texts) => {
    if (failed) return undefined;
    cache ??= readCache(cachePath);
    try {
      return await measure(query, texts, cache);
    } catch (error) {
      failed = true;
      warn(`Memory is searched by keyword only in this session, as the embedding model failed: ${messageOf(error)}`);
      return undefined;
    }
  };
}

async function embedBefore(deadline: number, embed: Embed, texts: string[]): Promise<Float32Array[]> {
  const vectors = await withTimeout(deadline - Date.now(), `it took over ${WAIT_MS / 1000} seconds`, () =>
    embed(texts),
  );
  if (vectors.length !== texts.length) throw new Error(`it gave ${vectors.length} vectors for ${texts.length} texts`);
  return vectors.map(normalised);
}

function normalised(vector: number[]): Float32Array {
  const length = Math.sqrt(vector.reduce((sum, value) => sum + value * value, 0));
  if (!Number.isFinite(length) || length === 0) throw new Error("it gave an empty vector");
  return Float32Array.from(vector, (value) => value / length);
}

function dot(a: Float32Array | undefined, b: Float32Array | undefined): number {
  return a && b?.length === a.length ? a.reduce((sum, value, index) => sum + value * (b[index] ?? 0), 0) : 0;
}

function meanOf(vectors: Float32Array[]): Float32Array {
  const [first = new Float32Array()] = vectors;
  return first.map((_, axis) => vectors.reduce((sum, vector) => sum + (vector[axis] ?? 0), 0) / vectors.length);
}

/**
 * Cosine similarity after subtracting the mean vector. Without that, unrelated texts score 0.1 with some models and 0.7
 * with others, and no single threshold would suit both.
 */
function centredCosine(mean: Float32Array, query: Float32Array): (vector: Float32Array) => number {
  const centred = (vector: Float32Array): Float32Array => vector.map((value, axis) => value - (mean[axis] ?? 0));
  const asked = centred(query);
  const askedSquared = dot(asked, asked);
  return (vector) => {
    const other = centred(vector);
    return dot(asked, other) / (Math.sqrt(askedSquared * dot(other, other)) || 1);
  };
}

/** A damaged cache, or one of another version, is an empty one. */
function readCache(path: string): Vectors {
  try {
    const { vectors } = cacheSchema.parse(JSON.parse(textOrEmpty(path, CACHE_LIMIT)));
    const decoded = (text: string): Float32Array =>
      new Float32Array(Uint8Array.from(Buffer.from(text, "base64")).buffer);
    return new Map(Object.entries(vectors).map(([hash, text]) => [hash, decoded(text)]));
  } catch {
    return new Map();
  }
}

function writeCache(path: string, vectors: Vectors, warn: (message: string) => void): void {
  const encoded = [...vectors].map(([hash, vector]) => [hash, Buffer.from(vector.buffer).toString("base64")]);
  try {
    writePrivateFile(path, JSON.stringify({ version: 1, vectors: Object.fromEntries(encoded) }));
  } catch (error) {
    warn(`${path} was not saved: ${messageOf(error)}`);
  }
}
