import { type FetchOptions, type FetchProblem, fetchJson } from "../../host/http/fetch.ts";
import type { Places } from "../../host/places.ts";
import { asList, asRecord } from "../../parse/fields.ts";
import { isRecord, UsageError } from "../../parse/parse.ts";
import { parseAddress, rootOf, withVersion } from "./address.ts";
import { SERVER_KEY_VARIABLES, type ServerKind } from "./vendors.ts";

export type ServedModel = {
  id: string;
  /** The window that the model is loaded with. `maxWindow` is the largest that it supports. */
  window?: number;
  maxWindow?: number;
  maxOutput?: number;
  images?: boolean;
  reasoning?: boolean;
};

/** `models` lists the loaded ones first. */
export type Server = { kind?: ServerKind; baseUrl: string; models: ServedModel[] };

const DISCOVERY_TIMEOUT_MS = 1500;

function at(value: unknown, ...path: (string | number)[]): unknown {
  return path.reduce(
    (inner, key) => (Array.isArray(inner) ? inner[Number(key)] : isRecord(inner) ? inner[key] : undefined),
    value,
  );
}

function listAt(value: unknown, ...path: string[]): unknown[] {
  return asList(at(value, ...path));
}

function size(value: unknown): number | undefined {
  return typeof value === "number" && Number.isInteger(value) && value > 0 ? value : undefined;
}

/** Asks a server what kind it is and which models it serves. */
export async function inspectServer(address: string, http: FetchOptions): Promise<Server | FetchProblem> {
  const baseUrl = withVersion(address);
  const listing = await fetchJson(`${baseUrl}/models`, http);
  if ("problem" in listing) return listing;
  const entries = listAt(listing.value, "data").filter((entry) => typeof at(entry, "id") === "string");
  const models = entries.map(asRecord).map((entry): ServedModel => {
    const window = entry.max_model_len ?? entry.context_length ?? entry.context_window ?? entry.max_input_tokens;
    return { id: String(entry.id), window: size(window), maxOutput: size(entry.max_tokens) };
  });
  const ask = async (path: string): Promise<unknown> => at(await fetchJson(rootOf(baseUrl) + path, http), "value");
  const owner = at(entries, 0, "owned_by");
  if (owner === "vllm") return { kind: "vllm", baseUrl, models };
  if (owner === "llamacpp") {
    // In router mode, asking about a model would load it.
    const loaded = entries.map((entry) => (at(entry, "status", "value") ?? "loaded") === "loaded");
    const sized = models.map(async (model, index) => {
      const props = loaded[index] ? await ask(`/props?model=${encodeURIComponent(model.id)}`) : undefined;
      const window = size(at(props, "default_generation_settings", "n_ctx"));
      return { ...model, window, images: at(props, "modalities", "vision") === true };
    });
    return { kind: "llama.cpp", baseUrl, models: readyFirst(await Promise.all(sized)) };
  }
  const [running, library] = await Promise.all([ask("/api/ps"), ask("/api/v1/models")]);
  if (Array.isArray(at(running, "models"))) return { kind: "ollama", baseUrl, models: ollamaModels(models, running) };
  if (at(library, "models", 0, "key")) return { kind: "lm-studio", baseUrl, models: lmStudioModels(library) };
  return { baseUrl, models };
}

function readyFirst(models: ServedModel[]): ServedModel[] {
  const rank = (model: ServedModel): number => (/embed/i.test(model.id) ? 2 : model.window ? 0 : 1);
  return models.toSorted((a, b) => rank(a) - rank(b));
}

function ollamaModels(models: ServedModel[], running: unknown): ServedModel[] {
  const windows = new Map(listAt(running, "models").map((model) => [at(model, "name"), at(model, "context_length")]));
  return readyFirst(models.map(({ id }) => ({ id, window: size(windows.get(id)) })));
}

function lmStudioModels(library: unknown): ServedModel[] {
  const models = listAt(library, "models").filter((model) => at(model, "type") !== "embedding");
  return readyFirst(
    models.map((model) => ({
      id: String(at(model, "loaded_instances", 0, "id") ?? at(model, "key")),
      window: size(at(model, "loaded_instances", 0, "config", "context_length")),
      maxWindow: size(at(model, "max_context_length")),
      images: at(model, "capabilities", "vision") === true,
    })),
  );
}

/** Ollama reports a model's largest window, abilities and Modelfile window only when asked about that model. */
export async function showOllamaModel(baseUrl: string, model: ServedModel, http: FetchOptions): Promise<ServedModel> {
  const shown = at(await fetchJson(`${rootOf(baseUrl)}/api/show`, http, { model: model.id }), "value");
  const configured = Number(/^num_ctx\s+(\d+)/m.exec(String(at(shown, "parameters")))?.[1] ?? 0);
  const abilities = listAt(shown, "capabilities");
  return {
    id: model.id,
    window: size(Math.max(model.window ?? 0, configured)),
    maxWindow: size(at(shown, "model_info", `${at(shown, "model_info", "general.architecture")}.context_length`)),
    images: abilities.includes("vision"),
    reasoning: abilities.includes("thinking"),
  };
}

/** Where servers are looked for, each with the kind that is usual there. */
export function usualAddresses(env: Places["env"]): { address: string; kind?: ServerKind }[] {
  const listed = env.WEFT_LOCAL_SERVERS?.split(/[\s,]+/).filter(Boolean);
  if (listed) return listed.map((address) => ({ address }));
  const ollama = (env.OLLAMA_HOST || "127.0.0.1").replace(/^(\w+:\/\/)?(0\.0\.0\.0|(?=:\d))/, "$1127.0.0.1");
  return [
    { kind: "llama.cpp", address: `127.0.0.1:${env.LLAMA_ARG_PORT || 8080}` },
    { kind: "ollama", address: /:\d|:\/\//.test(ollama) ? ollama : `${ollama}:11434` },
    { kind: "lm-studio", address: "127.0.0.1:1234" },
    { kind: "vllm", address: "127.0.0.1:8000" },
  ];
}

/** The model servers that are running. Any other program on those ports is ignored. */
export async function discoverServers(places: Places): Promise<(Server & { kind: ServerKind })[]> {
  const { env } = places;
  const found = usualAddresses(env).map(async ({ address, kind }) => {
    const baseUrl = parseAddress(address)?.baseUrl;
    if (!baseUrl && !kind) throw new UsageError(`WEFT_LOCAL_SERVERS holds ${address}, which is no http address`);
    if (!baseUrl) return [];
    const key = env[SERVER_KEY_VARIABLES[kind ?? ""] ?? ""];
    const headers = key ? { authorization: `Bearer ${key}` } : undefined;
    const server = await inspectServer(baseUrl, { env, headers, timeoutMs: DISCOVERY_TIMEOUT_MS });
    return "problem" in server || !server.kind ? [] : [{ ...server, kind: server.kind }];
  });
  return (await Promise.all(found)).flat();
}
