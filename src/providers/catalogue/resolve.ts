import type { FetchOptions } from "../../host/http/fetch.ts";
import { isLocalNetwork } from "../../host/http/proxy.ts";
import { UsageError } from "../../parse/parse.ts";
import { suggestion } from "../../text/suggest.ts";
import type { Endpoint } from "../endpoint.ts";
import { parseAddress, rootOf, withVersion } from "./address.ts";
import { type Address, bearerHeaders, connectionTo, type Lookup, type ServerConnection } from "./connection.ts";
import { assumptions, describeModel, knownSettings, type Named } from "./describe.ts";
import { findKey, unsetVariable } from "./keys.ts";
import { declaredIds } from "./models-file.ts";
import { declaredModels, matchName, splitName, unknownName } from "./names.ts";
import { servedModel, servedSettings } from "./served.ts";
import { discoverServers, inspectServer, type Server } from "./servers.ts";
import { CUSTOM, findVendor, SERVER_KINDS, VENDORS } from "./vendors.ts";

type ResolveOptions = Lookup & { contextWindow?: number };
type Resolved = { endpoint: Endpoint; warnings: string[] };

const ASK_TIMEOUT_MS = 10_000;

/** The environment variable that a provider needs and lacks, if any. One declared in `models.json` may need no key. */
export async function missingKey({ places, file }: Lookup, provider: string): Promise<string | undefined> {
  const source = await findKey(places, file, provider);
  if (source) return unsetVariable(source.written, places);
  const declared = file.providers.get(provider);
  return declared?.models && declared.baseUrl ? undefined : findVendor(provider)?.keyVariables[0];
}

async function firstUsable(lookup: Lookup, models: readonly Named[]): Promise<Named | undefined> {
  for (const model of models) if (!(await missingKey(lookup, model.provider))) return model;
  return undefined;
}

/** The first model in `models.json` that can be used, else the default of the first vendor with a key. */
export function defaultNamed(lookup: Lookup): Promise<Named | undefined> {
  const defaults = VENDORS.map((vendor) => ({ provider: vendor.id, id: vendor.defaultModel }));
  return firstUsable(lookup, [...declaredModels(lookup.file), ...defaults]);
}

export async function resolveDefault(options: ResolveOptions): Promise<Resolved | undefined> {
  const named = await defaultNamed(options);
  if (named) return resolveNamed(options, named);
  const servers = await discoverServers(options.places);
  const server = servers.find(({ models }) => models.length > 0);
  return server && resolveServed(options, server, server.kind);
}

export async function resolveName(options: ResolveOptions, name: string): Promise<Resolved> {
  const matches = await matchName(options.file, name);
  if ("typo" in matches) throw new UsageError(matches.typo);
  const named = matches.length > 1 ? ((await firstUsable(options, matches)) ?? matches[0]) : matches[0];
  // A bare id of a vendor with no key may be an open model that a local server has, so servers are tried first.
  const { provider, id } = splitName(options.file, name);
  if (named && (provider || !(await missingKey(options, named.provider)))) return resolveNamed(options, named);
  if (provider && options.file.providers.has(provider)) {
    throw new UsageError(`models.json declares no model for ${provider}. Name one, as in ${provider}/ID`);
  }
  if (provider === CUSTOM) throw new UsageError(`${name} was reached through --base-url. Give that flag again`);

  const servers = await discoverServers(options.places);
  if (provider) {
    const ofKind = servers.filter(({ kind }) => kind === provider);
    const server = ofKind.find((other) => id && servedModel(other, id)) ?? ofKind[0];
    if (server) return resolveServed(options, server, provider, id);
    throw new UsageError(`No ${provider} server answers at its usual address. Start it, or give --base-url`);
  }
  const server = servers.find((other) => servedModel(other, name)?.id.toLowerCase().startsWith(name.toLowerCase()));
  if (server) return resolveServed(options, server, server.kind, name);
  if (named) return resolveNamed(options, named);
  const served = servers.flatMap(({ kind, models }) => models.map((model) => ({ provider: kind, id: model.id })));
  throw await unknownName(options.file, name, served);
}

/** A provider's key goes to `--base-url` only when the name says which provider it is. */
export async function resolveAddress(options: ResolveOptions, typed: string, name = ""): Promise<Resolved> {
  const address = parseAddress(typed);
  if (!address) throw new UsageError("--base-url must be an http or https address, such as http://localhost:8080/v1");
  const { provider = CUSTOM, id } = splitName(options.file, name);
  const vendor = findVendor(provider);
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
  const vendor = findVendor(named.provider);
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
