import * as z from "zod/mini";
import { fetchJson } from "../host/http/fetch.ts";
import type { Places } from "../host/places.ts";
import type { Progress } from "../model/provider.ts";
import { parse, UsageError } from "../parse/parse.ts";
import { parseAddress, withVersion } from "./catalogue/address.ts";
import { bearerHeaders, connectionTo } from "./catalogue/connection.ts";
import { readModelsFile } from "./catalogue/models-file.ts";
import { isEmbeddedName, splitName } from "./catalogue/names.ts";
import { discoverServers } from "./catalogue/servers.ts";
import { CUSTOM, findVendor, LOCAL } from "./catalogue/vendors.ts";

export type EmbedderOptions = {
  places: Places;
  /** `provider/id`, `local`, `local/REPO` or a GGUF file's path. With `baseUrl`, the server's own name for its model. */
  name?: string;
  baseUrl?: string;
  onProgress?(progress: Progress): void;
};

/** `embed` gives one vector for each text, in order. An embedded model sees only the start of a long text. */
export type Embedder = { embed(texts: readonly string[]): Promise<number[][]>; close(): Promise<void> };

/** Multilingual, and under the Apache licence. */
const DEFAULT_MODEL = `${LOCAL}/Qwen/Qwen3-Embedding-0.6B-GGUF`;
const MAX_TOKENS = 2048;
/** Room for the start and end tokens that the model adds to a text. */
const SPECIAL_TOKENS = 4;
/** The most texts that DashScope takes in one request. */
const BATCH = 10;

const reply = z.object({ data: z.array(z.object({ index: z.optional(z.int()), embedding: z.array(z.number()) })) });

export async function openEmbedder(options: EmbedderOptions): Promise<Embedder> {
  const { name = LOCAL, baseUrl } = options;
  if (baseUrl || (name !== LOCAL && !(await isEmbeddedName(options.places, name)))) return remoteEmbedder(options);
  return localEmbedder(options, name === LOCAL ? DEFAULT_MODEL : name);
}

async function localEmbedder(options: EmbedderOptions, name: string): Promise<Embedder> {
  const { places, onProgress = (): void => {} } = options;
  const { weights } = await (await import("./embedded/weights/weights.ts")).findWeights(places, name);
  const { loadModel, orDispose } = await import("./embedded/runtime.ts");
  const { llama, model, threads } = await loadModel(places, weights, {
    signal: new AbortController().signal,
    onProgress,
  });
  const size = Math.min(MAX_TOKENS, model.trainContextSize);
  const context = await orDispose(llama, model.createEmbeddingContext({ contextSize: size, batchSize: size, threads }));
  return {
    async embed(texts): Promise<number[][]> {
      const vectors: number[][] = [];
      for (const text of texts) {
        const tokens = model.tokenize(text.trim() || ".").slice(0, size - SPECIAL_TOKENS);
        vectors.push([...(await context.getEmbeddingFor(tokens)).vector]);
      }
      return vectors;
    },
    close: () => llama.dispose(),
  };
}

async function remoteEmbedder({ places, name = "", baseUrl }: EmbedderOptions): Promise<Embedder> {
  const file = await readModelsFile(places);
  const { provider = CUSTOM, id } = splitName(file, name);
  const configured = file.providers.has(provider) || findVendor(provider) !== undefined;
  const found =
    baseUrl || configured ? baseUrl : (await discoverServers(places)).find(({ kind }) => kind === provider)?.baseUrl;
  const address = found ? parseAddress(found.replace(/\/embeddings\/?$/, "")) : undefined;
  if (!address && (found || !configured)) {
    throw new UsageError(
      `No server is known for the embedding model ${name}. Name it as provider/id, or give an http address`,
    );
  }
  const connection = await connectionTo({ places, file }, provider, id ?? "", address);
  const compatible = connection.api === "google-generative-ai" ? "/openai" : "";
  const url = `${withVersion(connection.baseUrl)}${compatible}/embeddings`;
  const http = { env: places.env, headers: bearerHeaders(connection), timeoutMs: 120_000 };

  async function embedBatch(input: readonly string[]): Promise<number[][]> {
    const answer = await fetchJson(url, http, { model: id, input });
    const parsed = "value" in answer ? parse(reply, answer.value) : undefined;
    if (parsed && "value" in parsed && parsed.value.data.length === input.length) {
      return parsed.value.data.toSorted((a, b) => (a.index ?? 0) - (b.index ?? 0)).map(({ embedding }) => embedding);
    }
    const problem = "problem" in answer ? answer.problem : "did not send a vector for each text";
    throw new Error(`The embedding server at ${new URL(url).host} ${problem}`);
  }

  return {
    async embed(texts): Promise<number[][]> {
      const vectors: number[][] = [];
      for (let from = 0; from < texts.length; from += BATCH)
        vectors.push(...(await embedBatch(texts.slice(from, from + BATCH))));
      return vectors;
    },
    close: async (): Promise<void> => {},
  };
}
