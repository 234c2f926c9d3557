import type { Places } from "../../host/places.ts";
import type { Model } from "../../model/model.ts";
import type { Provider } from "../../model/provider.ts";
import type { Embedder, EmbedderOptions } from "../embedder.ts";
import type { TransportOptions } from "../endpoint.ts";
import { httpProvider } from "../http/provider.ts";
import { describeModel, knownSettings } from "./describe.ts";
import type { ModelRow } from "./list.ts";
import { declaredIds, readModelsFile } from "./models-file.ts";
import { isEmbeddedName, matchName } from "./names.ts";
import { defaultNamed, missingKey, resolveAddress, resolveDefault, resolveName } from "./resolve.ts";
import { LOCAL } from "./vendors.ts";

export { secretNames, secretValues } from "./keys.ts";
export type { Embedder, ModelRow };

export type ChooseOptions = {
  places: Places;
  /** `provider/id`, a bare id or provider, `local/REPO` or the path of a GGUF file. */
  name?: string;
  /**
   * If `name` starts with a provider, its key is sent here. So this must come from the user, never from a saved file.
   */
  baseUrl?: string;
  contextWindow?: number;
  /** Use the embedded model. `name` then counts only if it names an embedded model. */
  local?: boolean;
  transport?: Omit<TransportOptions, "env">;
};

/** `keys` are those in use, for `secretValues`. */
type Choice = { provider: Provider; warnings: string[]; keys: string[] } | { none: string };

const NO_MODEL =
  "No model is set up. Set a key such as ANTHROPIC_API_KEY, or save one with weft auth PROVIDER; sign in with " +
  "weft auth chatgpt; use your company's cloud with --model bedrock, vertex or azure; " +
  "start llama.cpp, Ollama, LM Studio or vLLM; or give --local to download a model and run it on this machine.";

/** Chooses the model. It downloads and loads nothing, and throws a `UsageError` for the user's mistakes. */
export async function chooseModel(options: ChooseOptions): Promise<Choice> {
  const { places, name, baseUrl, contextWindow } = options;
  const embeddedName = name && !baseUrl && (await isEmbeddedName(places, name)) ? name : undefined;
  if (options.local || embeddedName) {
    const { chooseEmbedded } = await import("../embedded/provider.ts");
    return { ...(await chooseEmbedded(places, embeddedName ?? LOCAL, contextWindow)), keys: [] };
  }
  const file = await readModelsFile(places);
  const lookup = { places, file, contextWindow };
  const resolved = await (baseUrl
    ? resolveAddress(lookup, baseUrl, name)
    : name
      ? resolveName(lookup, name)
      : resolveDefault(lookup));
  if (!resolved) {
    const lacking = await Promise.all([...file.providers.keys()].map((provider) => missingKey(lookup, provider)));
    const unset = lacking.find(Boolean);
    return { none: unset ? `${NO_MODEL} A provider in models.json needs ${unset}, which is not set.` : NO_MODEL };
  }
  const { endpoint, warnings } = resolved;
  const provider = httpProvider(endpoint, { ...options.transport, env: places.env });
  const headers = Object.entries(endpoint.headers ?? {}).filter(([header]) => /auth|key|token|secret/.test(header));
  const keys = [endpoint.apiKey ?? [], headers.map(([, value]) => value.replace(/^Bearer /, ""))].flat();
  return { provider, warnings, keys };
}

/** Describes a model without needing a key or the network. With no name, it describes the default model. */
export async function lookUpModel(places: Places, name?: string): Promise<Model | undefined> {
  if (name && (await isEmbeddedName(places, name)))
    return (await import("../embedded/weights/weights.ts")).knownEmbedded(places, name);
  const file = await readModelsFile(places);
  const match = name ? await matchName(file, name) : [await defaultNamed({ places, file })];
  const named = "typo" in match ? undefined : match[0];
  if (!named) return undefined;
  const settings = await knownSettings(file, named);
  return settings.contextWindow || declaredIds(file, named.provider).includes(named.id)
    ? describeModel(named, settings)
    : undefined;
}

export async function listModels(places: Places): Promise<ModelRow[]> {
  return (await import("./list.ts")).listModels(places);
}

export async function embedder(options: EmbedderOptions): Promise<Embedder> {
  return (await import("../embedder.ts")).openEmbedder(options);
}
