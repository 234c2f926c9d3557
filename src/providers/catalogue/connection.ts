import type { Places } from "../../host/places.ts";
import { UsageError } from "../../parse/parse.ts";
import { alternatives, suggestion } from "../../text/suggest.ts";
import type { Endpoint } from "../endpoint.ts";
import { APIS, type Api } from "../endpoint.ts";
import { parseAddress } from "./address.ts";
import { findKey, resolveValue } from "./keys.ts";
import { type ModelsFile, settingsOf } from "./models-file.ts";
import { findVendor } from "./vendors.ts";

export type Address = { baseUrl: string; api?: Api };
export type ServerConnection = Pick<Endpoint, "baseUrl" | "api" | "fallbackApi" | "apiKey" | "headers">;
export type Lookup = { places: Places; file: ModelsFile };

/** Where and how to reach a provider's model. `address`, from a flag or a discovered server, overrides the rest. */
export async function connectionTo(
  lookup: Lookup,
  provider: string,
  id: string,
  address?: Address,
): Promise<ServerConnection> {
  const { places, file } = lookup;
  const vendor = findVendor(provider);
  const declared = file.providers.get(provider);
  const own = settingsOf(declared, id);
  const settingError = async (key: "api" | "baseUrl", problem: string): Promise<UsageError> => {
    const index = declared?.models?.findIndex((model) => model.id === id) ?? -1;
    const place = await file.locate(["providers", provider, ...(own[key] ? ["models", index] : []), key]);
    return new UsageError(`${place}: providers.${provider}.${key} ${problem}`);
  };

  const written = own.baseUrl ?? declared?.baseUrl;
  const gateway = places.env[vendor?.baseUrlVariable ?? ""];
  const target = address ?? parseAddress(written ?? (gateway || vendor?.baseUrl) ?? "");
  if (!target) {
    if (!written && gateway) throw new UsageError(`${vendor?.baseUrlVariable} must be an http or https address`);
    throw await settingError("baseUrl", written ? "must be an http or https address" : "is missing");
  }
  const given = address?.api ?? own.api ?? declared?.api ?? target.api;
  const named = given ?? vendor?.api ?? "openai-completions";
  const api = APIS.find((known) => known === named);
  if (!api) throw await settingError("api", `must be ${alternatives(APIS)}.${suggestion(named, APIS)}`);

  const source = await findKey(places, file, provider);
  if (!source && vendor && target.baseUrl === vendor.baseUrl && !declared?.headers) {
    throw new UsageError(
      `There is no key for ${provider}. Set ${vendor.keyVariables[0]}, or run weft auth ${provider}`,
    );
  }
  const apiKey = source && (await resolveValue(source, places));
  const headers: Record<string, string> = {};
  for (const [name, value] of Object.entries({ ...declared?.headers, ...own.headers })) {
    headers[name.toLowerCase()] = await resolveValue({ written: value, from: "models.json" }, places);
  }
  if (declared?.authHeader && apiKey) headers.authorization = `Bearer ${apiKey}`;
  // Many gateways that pass for OpenAI have only its older API.
  const guessed = !given && api === "openai-responses" && target.baseUrl !== vendor?.baseUrl;
  return { baseUrl: target.baseUrl, api, fallbackApi: guessed ? "openai-completions" : undefined, apiKey, headers };
}

/** The headers for a request to an OpenAI-compatible route. */
export function bearerHeaders({ apiKey, headers }: ServerConnection): Record<string, string> {
  return { ...(apiKey && { authorization: `Bearer ${apiKey}` }), ...headers };
}
