import type { Places } from "../../host/places.ts";
import { UsageError } from "../../parse/parse.ts";
import { alternatives, suggestion } from "../../text/suggest.ts";
import { type Access, type AccessRequest, firstSet } from "../auth/access.ts";
import { APIS, type Api, type Endpoint, MissingCredentials } from "../endpoint.ts";
import { parseAddress } from "./address.ts";
import { findKey, resolveValue } from "./keys.ts";
import { type ModelsFile, settingsOf } from "./models-file.ts";
import type { Vendor } from "./vendor-list.ts";
import { ADDRESS_VARIABLE, vendorFor } from "./vendors.ts";

export type Address = { baseUrl: string; api?: Api };
export type ServerConnection = Omit<Endpoint, "model" | "reasoning">;
export type Lookup = { places: Places; file: ModelsFile };

/** Nothing of a cloud is loaded, and none of its credentials are looked for, unless one of its models is chosen. */
const ACCESS: Record<
  NonNullable<Vendor["access"]>,
  () => Promise<{ access(request: AccessRequest): Promise<Access> }>
> = {
  bedrock: () => import("../auth/bedrock.ts"),
  vertex: () => import("../auth/vertex.ts"),
  azure: () => import("../auth/azure.ts"),
  chatgpt: () => import("../auth/chatgpt.ts"),
};

/** Where and how to reach a provider's model. `address`, from a flag or a discovered server, overrides the rest. */
export async function connectionTo(
  lookup: Lookup,
  provider: string,
  id: string,
  address?: Address,
): Promise<ServerConnection> {
  const { places, file } = lookup;
  const vendor = vendorFor(file, provider, id);
  const declared = file.providers.get(provider);
  const own = settingsOf(declared, id);
  const settingError = async (key: "api" | "baseUrl", problem: string): Promise<UsageError> => {
    const index = declared?.models?.findIndex((model) => model.id === id) ?? -1;
    const place = await file.locate(["providers", provider, ...(own[key] ? ["models", index] : []), key]);
    return new UsageError(`${place}: providers.${provider}.${key} ${problem}`);
  };

  const written = own.baseUrl ?? declared?.baseUrl;
  const target = address ?? (written === undefined ? vendor && vendorAddress(vendor, places) : parseAddress(written));
  if (written !== undefined && !target) throw await settingError("baseUrl", "must be an http or https address");
  const given = address?.api ?? own.api ?? declared?.api ?? target?.api;
  const named = given ?? vendor?.api ?? "openai-completions";
  const api = APIS.find((known) => known === named);
  if (!api) throw await settingError("api", `must be ${alternatives(APIS)}.${suggestion(named, APIS)}`);

  const atVendor = vendor !== undefined && target?.baseUrl === vendor.baseUrl;
  const source = await findKey(places, file, provider, id);
  if (!source && atVendor && !vendor.access && !declared?.headers) {
    const remedy = `Set ${vendor.keyVariables[0]}, or run weft auth ${provider}`;
    throw new MissingCredentials(`There is no key for ${provider}. ${remedy}`);
  }
  const apiKey = source && (await resolveValue(source, places));
  const headers = {
    ...headersIn(places, vendor?.headersVariable),
    ...(await headersOf(places, { ...declared?.headers, ...own.headers })),
  };
  if (declared?.authHeader && apiKey) headers.authorization = `Bearer ${apiKey}`;
  const token = vendor?.tokenVariable;
  if (token && !atVendor && firstSet(places.env, [token]))
    headers.authorization ??= `Bearer ${await resolveValue({ written: `$${token}`, from: token }, places)}`;

  const hasKey = Boolean(apiKey || headers.authorization);
  const request = { places, id, api, baseUrl: target?.baseUrl, hasKey };
  const access = vendor?.access && (await (await ACCESS[vendor.access]()).access(request));
  const baseUrl = access?.baseUrl ?? target?.baseUrl;
  if (!baseUrl) throw await settingError("baseUrl", "is missing");
  // Many gateways that pass for OpenAI have only its older API.
  const fallbackApi = !given && !atVendor && vendor?.id === "openai" ? "openai-completions" : undefined;
  const { keyHeader, remedies } = vendor ?? {};
  return { ...access, baseUrl, api, fallbackApi, apiKey, keyHeader, headers, remedies };
}

/** The address that the vendor's variables name, else its usual one. Undefined if only `access` can tell. */
function vendorAddress({ id, baseUrl, baseUrlVariables = [] }: Vendor, { env }: Places): Address | undefined {
  const variable = baseUrlVariables.find((name) => firstSet(env, [name]));
  if (variable) {
    const address = parseAddress(env[variable] ?? "");
    if (!address) throw new UsageError(`${variable} must be an http or https address`);
    return address;
  }
  const filled = baseUrl.replace(ADDRESS_VARIABLE, (_, name: string) => {
    const value = firstSet(env, [name]);
    if (!value)
      throw new UsageError(`The address of ${id} is not known. Set ${alternatives([name, ...baseUrlVariables])}`);
    if (!/^[\w-]+$/.test(value)) throw new UsageError(`${name} must be a name, not an address`);
    return value;
  });
  return filled ? { baseUrl: filled } : undefined;
}

function headersIn({ env }: Places, variable = ""): Record<string, string> {
  const lines = (env[variable] ?? "").split("\n").filter((line) => line.trim());
  const pairs = lines.map((line) => {
    const [, name, value = ""] = /^([\w-]+)\s*:\s*(.*)$/.exec(line.trim()) ?? [];
    if (!name) throw new UsageError(`Each line of ${variable} must have the form Name: value`);
    return [name.toLowerCase(), value];
  });
  return Object.fromEntries(pairs);
}

async function headersOf(places: Places, written: Record<string, string>): Promise<Record<string, string>> {
  const headers: Record<string, string> = {};
  for (const [name, value] of Object.entries(written)) {
    headers[name.toLowerCase()] = await resolveValue({ written: value, from: "models.json" }, places);
  }
  return headers;
}

/** The headers for a request to an OpenAI-compatible route. */
export function bearerHeaders({ apiKey, headers }: ServerConnection): Record<string, string> {
  return { ...(apiKey && { authorization: `Bearer ${apiKey}` }), ...headers };
}
