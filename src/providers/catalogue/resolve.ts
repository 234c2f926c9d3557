import type { FetchOptions } from "../../host/http/fetch.ts";
import { isLocalNetwork } from "../../host/http/proxy.ts";
import { readAuthFile } from "../../host/oauth/auth-file.ts";
import { asRecord } from "../../parse/fields.ts";
import { UsageError } from "../../parse/parse.ts";
import { suggestion } from "../../text/suggest.ts";
import { firstSet } from "../auth/access.ts";
import type { Endpoint } from "../endpoint.ts";
import { parseAddress, rootOf, withVersion } from "./address.ts";
import { type Address, bearerHeaders, connectionTo, type Lookup, type ServerConnection } from "./connection.ts";
import { assumptions, describeModel, knownSettings, type Named } from "./describe.ts";
import { findKey, unsetVariable } from "./keys.ts";
import { declaredIds } from "./models-file.ts";
import { declaredModels, matchName, modelsWithId, splitName, unknownName } from "./names.ts";
import { servedModel, servedSettings } from "./served.ts";
import { discoverServers, inspectServer, type Server } from "./servers.ts";
import type { Vendor } from "./vendor-list.ts";
import { VENDORS } from "./vendor-list.ts";
import { CUSTOM, SERVER_KINDS, unsetAddressVariable, vendorFor } from "./vendors.ts";

type ResolveOptions = Lookup & { contextWindow?: number };
type Resolved = { endpoint: Endpoint; warnings: string[] };

const ASK_TIMEOUT_MS = 10_000;

/** What a model needs and lacks, if anything: mostly a variable. One declared in `models.json` may need no key. */
export async function missingKey({ places, file }: Lookup, provider: string, id?: string): Promise<string | undefined> {
  const vendor = vendorFor(file, provider, id);
  const declared = file.providers.get(provider);
  const source = await findKey(places, file, provider, id);
  const unsetAddress = vendor && !declared?.baseUrl ? unsetAddressVariable(vendor, places.env) : undefined;
  if (source) return unsetVariable(source.written, places) ?? unsetAddress;
  if (!vendor || (declared?.models && declared.baseUrl)) return undefined;
  if (vendor.access === "chatgpt")
    return asRecord((await readAuthFile(places))[provider]).refresh ? undefined : "a sign-in";
  if (vendor.access) return unsetAddress;
  const gateway = declared?.baseUrl ?? firstSet(places.env, vendor.baseUrlVariables);
  return gateway && vendor.tokenVariable && firstSet(places.env, [vendor.tokenVariable])
    ? undefined
    : vendor.keyVariables[0];
}

async function firstUsable(lookup: Lookup, models: readonly Named[]): Promise<Named | undefined> {
  for (const model of models) if (!(await missingKey(lookup, model.provider, model.id))) return model;
  return undefined;
}

function defaultsOf(picked: Vendor["picked"]): Named[] {
  const vendors = VENDORS.filter((vendor) => vendor.picked === picked);
  return vendors.map((vendor) => ({ provider: vendor.id, id: vendor.defaultModel }));
}

/** The first model in `models.json` that can be used, else the default of the first main vendor with a key. */
function firstChoice(lookup: Lookup): Promise<Named | undefined> {
  return firstUsable(lookup, [...declaredModels(lookup.file), ...defaultsOf(undefined)]);
}

/** The default model, as far as that can be told without asking a server. */
export async function defaultNamed(lookup: Lookup): Promise<Named | undefined> {
  return (await firstChoice(lookup)) ?? firstUsable(lookup, defaultsOf("last"));
}

export async function resolveDefault(options: ResolveOptions): Promise<Resolved | undefined> {
  const first = await firstChoice(options);
  if (first) return resolveNamed(options, first);
  const server = (await discoverServers(options.places)).find(({ models }) => models.length > 0);
  if (server) return resolveServed(options, server, server.kind);
  const last = await firstUsable(options, defaultsOf("last"));
  return last && resolveNamed(options, last);
}

/**
 * Whether a name starts with a vendor that is not set up, and so may mean a model: `mistral` and `nvidia/…` are names
 * of open models too.
 */
async function namesIdleVendor(lookup: Lookup, name: string): Promise<boolean> {
  const { provider = "", id } = splitName(lookup.file, name);
  const vendor = vendorFor(lookup.file, provider, id);
  return Boolean(vendor?.picked && !vendor.access && (await missingKey(lookup, provider, id)));
}

export async function resolveName(options: ResolveOptions, name: string): Promise<Resolved> {
  if (await namesIdleVendor(options, name)) {
    const elsewhere = await resolveId(
      options,
      name,
      await firstUsable(options, await modelsWithId(options.file, name)),
    );
    if (elsewhere) return elsewhere;
  }
  const matches = await matchName(options.file, name);
  if ("typo" in matches) throw new UsageError(matches.typo);
  const usable = await firstUsable(options, matches);
  const { provider, id } = splitName(options.file, name);
  if (!provider) {
    const resolved =
      (await resolveId(options, name, usable)) ?? (matches[0] && (await resolveNamed(options, matches[0])));
    if (resolved) return resolved;
    const servers = await discoverServers(options.places);
    const served = servers.flatMap(({ kind, models }) => models.map((model) => ({ provider: kind, id: model.id })));
    throw await unknownName(options.file, name, served);
  }
  if (matches[0]) return resolveNamed(options, matches[0]);
  if (options.file.providers.has(provider)) {
    throw new UsageError(`models.json declares no model for ${provider}. Name one, as in ${provider}/ID`);
  }
  if (provider === CUSTOM) throw new UsageError(`${name} was reached through --base-url. Give that flag again`);

  const servers = (await discoverServers(options.places)).filter(({ kind }) => kind === provider);
  const server = servers.find((other) => id && servedModel(other, id)) ?? servers[0];
  if (server) return resolveServed(options, server, provider, id);
  throw new UsageError(`No ${provider} server answers at its usual address. Start it, or give --base-url`);
}

/** A bare id goes to `models.json` or a main vendor with a key, else to a local server, else to any other vendor. */
async function resolveId(
  options: ResolveOptions,
  id: string,
  usable: Named | undefined,
): Promise<Resolved | undefined> {
  if (usable && !vendorFor(options.file, usable.provider)?.picked) return resolveNamed(options, usable);
  const servers = await discoverServers(options.places);
  const server = servers.find((other) => servedModel(other, id)?.id.toLowerCase().startsWith(id.toLowerCase()));
  return server ? resolveServed(options, server, server.kind, id) : usable && resolveNamed(options, usable);
}

/** A provider's key goes to `--base-url` only when the name says which provider it is. */
export async function resolveAddress(options: ResolveOptions, typed: string, name = ""): Promise<Resolved> {
  const address = parseAddress(typed);
  if (!address) throw new UsageError("--base-url must be an http or https address, such as http://localhost:8080/v1");
  const split: Partial<Named> = (await namesIdleVendor(options, name)) ? { id: name } : splitName(options.file, name);
  const { provider = CUSTOM, id } = split;
  const vendor = vendorFor(options.file, provider);
  const named = { provider, id: id ?? declaredIds(options.file, provider)[0] ?? vendor?.defaultModel ?? "" };
  if (!vendor && named.id && options.file.providers.has(provider)) return resolveNamed(options, named, address);

  const connection = await connectionTo(options, vendor ? CUSTOM : provider, "", address);
  const server = await inspectServer(connection.baseUrl, fetchOptions(options, connection));
  if ("problem" in server) {
    if (vendor) return resolveNamed(options, named, address);
    if (id) return buildEndpoint(options, { provider: CUSTOM, id }, connection);
    const remedy =
      server.status === 503
        ? "It may still be loading its model: try again in a moment"
        : "Check --base-url, set WEFT_API_KEY if it wants a key, or name its model with --model";
    throw new UsageError(`The server at ${new URL(address.baseUrl).host} ${server.problem}. ${remedy}`);
  }
  // A server may list an open model under its publisher, as in `openai/gpt-oss-20b`. That prefix is not a provider.
  const listed = server.models.some((model) => model.id === name);
  if (vendor && !listed && !server.kind) return resolveNamed(options, named, address);
  return resolveServed(options, server, server.kind ?? CUSTOM, listed ? name : id, connection);
}

async function resolveNamed(options: ResolveOptions, named: Named, address?: Address): Promise<Resolved> {
  const connection = await connectionTo(options, named.provider, named.id, address);
  const settings = await knownSettings(options.file, named);
  const mustAsk = !settings.contextWindow && isLocalNetwork(new URL(connection.baseUrl));
  const server = mustAsk && (await inspectServer(connection.baseUrl, fetchOptions(options, connection)));
  return buildEndpoint(options, named, connection, server && "models" in server ? server : undefined);
}

async function resolveServed(
  options: ResolveOptions,
  server: Server,
  provider: string,
  id?: string,
  known?: ServerConnection,
): Promise<Resolved> {
  const found = id ? servedModel(server, id) : server.models[0];
  // A gateway may serve more than it lists. A server of a known kind does not.
  const chosen = found?.id ?? (server.kind ? undefined : id);
  const host = new URL(server.baseUrl).host;
  if (!chosen) {
    const ids = server.models.map((model) => model.id);
    if (!id || ids.length === 0) throw new UsageError(`The server at ${host} lists no model. Load one there`);
    throw new UsageError(
      `The server at ${host} has no model ${id}.${suggestion(id, ids)} It has ${ids.slice(0, 8).join(", ")}`,
    );
  }
  const connection = known ?? (await connectionTo(options, provider, chosen, { baseUrl: server.baseUrl }));
  const resolved = await buildEndpoint(options, { provider, id: chosen }, connection, server);
  if (!id && !found?.window && server.models.length > 1) {
    resolved.warnings.push(
      `The server at ${host} has ${server.models.length} models. --model picks another than ${chosen}.`,
    );
  }
  return resolved;
}

function fetchOptions({ places }: Lookup, connection: ServerConnection): FetchOptions {
  return { env: places.env, headers: bearerHeaders(connection), timeoutMs: ASK_TIMEOUT_MS };
}

async function buildEndpoint(
  options: ResolveOptions,
  named: Named,
  connection: ServerConnection,
  server?: Server,
): Promise<Resolved> {
  const known = await knownSettings(options.file, named);
  const declared = options.file.providers.get(named.provider);
  const wanted = options.contextWindow ?? (declared && known.contextWindow);
  const listed = server && servedModel(server, named.id);
  const served = listed && (await servedSettings(server, listed, wanted, fetchOptions(options, connection)));
  const settings = { ...served?.settings, ...known };
  settings.contextWindow = served?.settings.contextWindow ?? wanted ?? known.contextWindow;

  // Ollama's OpenAI-compatible API cannot set the window, and silently cuts a long prompt, so its own API is used.
  const api = server?.kind === "ollama" && connection.api === "openai-completions" ? "ollama-chat" : connection.api;
  const vendor = vendorFor(options.file, named.provider);
  const atRoot = api === "ollama-chat" || api === "anthropic-messages";
  const completed = declared || vendor ? connection.baseUrl : withVersion(connection.baseUrl);
  const model = describeModel(named, settings);
  const likelyCapable = vendor !== undefined && api !== "openai-completions";
  const endpoint: Endpoint = {
    ...connection,
    api,
    baseUrl: atRoot ? rootOf(connection.baseUrl) : (server?.baseUrl ?? completed),
    model: { ...model, images: model.images ?? likelyCapable },
    reasoning: settings.reasoning ?? likelyCapable,
    server: server?.kind ?? SERVER_KINDS.find((kind) => kind === named.provider),
    compat: { ...declared?.compat, ...settings.compat },
    samplingParams: settings.samplingParams,
    thinkingLevelMap: settings.thinkingLevelMap,
  };
  return { endpoint, warnings: [...(served?.warnings ?? []), ...assumptions(named, settings)] };
}
