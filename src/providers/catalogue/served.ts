import type { FetchOptions } from "../../host/http/fetch.ts";
import { grouped } from "../../text/strings.ts";
import type { ModelSettings } from "./models-file.ts";
import { type ServedModel, type Server, showOllamaModel } from "./servers.ts";

/** The window to ask Ollama for. Its default is too small for an agent, and a model's maximum needs too much memory. */
const OLLAMA_WINDOW = 32_768;
/** What LM Studio loads a model with, unless it is told otherwise. */
const LM_STUDIO_WINDOW = 4096;

type ServedSettings = { settings: ModelSettings; warnings: string[] };

export function servedModel(server: Server, id: string): ServedModel | undefined {
  const names = [id.toLowerCase(), `${id.toLowerCase()}:latest`];
  const named = server.models.find((model) => names.includes(model.id.toLowerCase()));
  // llama.cpp with one model answers to any name.
  return named ?? (server.kind === "llama.cpp" && server.models.length === 1 ? server.models[0] : undefined);
}

/** A model's settings as its server reports them. `wanted` is the window that the user asked for. */
export async function servedSettings(
  server: Server,
  listed: ServedModel,
  wanted: number | undefined,
  http: FetchOptions,
): Promise<ServedSettings> {
  const model = server.kind === "ollama" ? await showOllamaModel(server.baseUrl, listed, http) : listed;
  const warnings: string[] = [];
  let window = model.window;
  if (server.kind === "ollama") {
    window = Math.min(wanted ?? Math.max(window ?? 0, OLLAMA_WINDOW), model.maxWindow ?? Number.POSITIVE_INFINITY);
  } else if (server.kind === "lm-studio" && !window && !wanted) {
    window = LM_STUDIO_WINDOW;
    warnings.push(
      `LM Studio has not loaded ${model.id}, so its default window of ${grouped(window)} tokens is assumed. ` +
        "Load it there with a larger one.",
    );
  }
  if (window && wanted && wanted > window) {
    warnings.push(
      `The server gives ${model.id} ${grouped(window)} tokens, so the window is that, not ${grouped(wanted)}.`,
    );
  }
  const contextWindow = window && wanted ? Math.min(window, wanted) : (window ?? wanted);
  const settings: ModelSettings = {
    ...(contextWindow && { contextWindow }),
    ...(model.maxOutput && { maxTokens: model.maxOutput }),
    ...(model.images && { input: ["text", "image"] }),
    ...(model.reasoning && { reasoning: true }),
  };
  return { settings, warnings };
}
