import { CLOUD_SECRETS } from "../../host/cloud-credentials.ts";
import { authPath, readAuthFile, updateAuthEntry } from "../../host/oauth/auth-file.ts";
import { realPath } from "../../host/paths.ts";
import type { Places } from "../../host/places.ts";
import { readText } from "../../host/text/text-file.ts";
import { isRecord, UsageError } from "../../parse/parse.ts";
import { alternatives, suggestion } from "../../text/suggest.ts";
import { MissingCredentials } from "../endpoint.ts";
import { type ModelsFile, modelsPath, readModelsFile } from "./models-file.ts";
import type { Vendor } from "./vendor-list.ts";
import { VENDORS } from "./vendor-list.ts";
import { findVendor, SERVER_KEY_VARIABLES, vendorFor } from "./vendors.ts";

/** A key as the user wrote it (literal, `$NAME` or `!command`), and where. */
type KeySource = { written: string; from: string };

const VARIABLE = /\$(?:\$|\{(\w+)\}|([A-Za-z_]\w*))/g;
const COMMAND_TIMEOUT_MS = 60_000;
/** Shorter values are placeholders for local servers, such as `none`, which must not be redacted from tool output. */
const SHORTEST_SECRET = 12;

function variablesIn(written: string): string[] {
  return written.startsWith("!") ? [] : [...written.matchAll(VARIABLE)].flatMap((match) => match[1] ?? match[2] ?? []);
}

/** The first variable that a value needs and the environment lacks. */
export function unsetVariable(written: string, places: Places): string | undefined {
  return variablesIn(written).find((name) => !places.env[name]?.trim());
}

/** Where a provider's key would come from. No command is run. */
export async function findKey(
  places: Places,
  file: ModelsFile,
  provider: string,
  id?: string,
): Promise<KeySource | undefined> {
  const saved = (await readAuthFile(places))[provider];
  if (isRecord(saved) && typeof saved.key === "string") return { written: saved.key, from: "auth.json" };
  if (saved !== undefined && !(isRecord(saved) && saved.type === "oauth")) {
    throw new UsageError(`${authPath(places)}: the entry for ${provider} has no key. Run weft auth ${provider}`);
  }
  const declared = file.providers.get(provider)?.apiKey;
  if (declared) return { written: declared, from: "models.json" };
  const variables = vendorFor(file, provider, id)?.keyVariables ?? [SERVER_KEY_VARIABLES[provider]];
  const variable = variables.find((name) => name && places.env[name]?.trim());
  return variable ? { written: `$${variable}`, from: variable } : undefined;
}

export async function resolveValue({ written, from }: KeySource, places: Places): Promise<string> {
  const unset = unsetVariable(written, places);
  if (unset)
    throw new MissingCredentials(`${from} refers to $${unset}, which is not set. Set it, or run weft auth PROVIDER`);
  const value = written.startsWith("!")
    ? await runKeyCommand(written.slice(1), from, places)
    : written.replace(VARIABLE, (_, braced?: string, bare?: string) => places.env[braced ?? bare ?? ""]?.trim() ?? "$");
  if (/[^\x20-\x7e]/.test(value.trim())) {
    throw new UsageError(`A key or header from ${from} holds a line break or a character outside ASCII. Copy it again`);
  }
  return value.trim();
}

/** Neither the command nor its output is quoted on failure, since either may hold the key. */
async function runKeyCommand(command: string, from: string, places: Places): Promise<string> {
  const { exec } = await import("node:child_process");
  // It does not run in the workspace, where a project's files could replace the scripts that the command names.
  const options = { cwd: places.weftHome, env: places.env, timeout: COMMAND_TIMEOUT_MS, windowsHide: true };
  return new Promise((resolve, reject) => {
    const child = exec(command, options, (error, stdout) => {
      if (!error && stdout.trim()) return resolve(stdout);
      const failure = error?.killed ? "took over a minute" : `failed with status ${error?.code}`;
      reject(new UsageError(`The key command in ${from} ${error ? failure : "printed nothing"}. Try it in a shell`));
    });
    child.stdin?.end();
  });
}

/** The provider that `weft auth` was given. */
export async function providerNamed(places: Places, name: string): Promise<string> {
  const declared = [...(await readModelsFile(places)).providers.keys()];
  const known = [...new Set([...declared, ...VENDORS.map(({ id }) => id), ...Object.keys(SERVER_KEY_VARIABLES)])];
  const provider = known.includes(name) ? name : findVendor(name)?.id;
  if (provider) return provider;
  // The error leaves out the name, which is the key itself if the user swapped the arguments.
  throw new UsageError(`There is no such provider.${suggestion(name, known)} Name ${alternatives(known)}`);
}

/** Saves a key in `auth.json`, and gives the provider's id and the file's path. */
export async function saveKey(places: Places, name: string, key: string): Promise<{ provider: string; path: string }> {
  const provider = await providerNamed(places, name);
  if (!/^[\x20-\x7e]+$/.test(key.trim())) throw new UsageError("A key is one line of ASCII text. Nothing was saved");
  await updateAuthEntry(places, provider, () => ({ type: "api_key", key: key.trim() }));
  return { provider, path: realPath(authPath(places)) };
}

/** False if no key was saved for it. */
export async function removeKey(places: Places, provider: string): Promise<boolean> {
  const saved = provider in (await readAuthFile(places));
  if (saved) await updateAuthEntry(places, provider, () => undefined);
  return saved;
}

/** The files are searched as text, so that keys stay secret even in a broken file or a comment. */
function writtenKeys(places: Places): string[] {
  const member = /(?:key|token|secret|authorization|"access|"refresh)"\s*:\s*"(?:Bearer )?([^"\n]*)"/gi;
  const texts = [modelsPath(places), authPath(places)].map((path) => readText(path) ?? "");
  return texts.flatMap((text) => [...text.matchAll(member)].flatMap((match) => match[1] ?? []));
}

function keyVariablesOf({ keyVariables, tokenVariable = "", headersVariable = "", routes = [] }: Vendor): string[] {
  return [keyVariables, tokenVariable, headersVariable, routes.flatMap((route) => route.keyVariables ?? [])]
    .flat()
    .filter(Boolean);
}

function namesFor(written: string[], vendors: readonly Vendor[]): string[] {
  const usual = [...vendors.flatMap(keyVariablesOf), ...Object.values(SERVER_KEY_VARIABLES)];
  return [...new Set([...usual, ...written.flatMap(variablesIn)])];
}

/** The environment variables that hold keys for models and for nothing else. */
export function secretNames(places: Places): string[] {
  return namesFor(
    writtenKeys(places),
    VENDORS.filter(({ sharesKey }) => !sharesKey),
  );
}

/** Every model key in the environment and the files, and those of `inUse`, which a command may have printed. */
export function secretValues(places: Places, inUse: readonly string[] = []): string[] {
  const written = writtenKeys(places);
  const literal = written.filter((value) => !/^[!$]/.test(value));
  const names = [...namesFor(written, VENDORS), ...CLOUD_SECRETS];
  const values = [...inUse, ...literal, ...names.map((name) => places.env[name]?.trim() ?? "")];
  return [...new Set(values)].filter((value) => value.length >= SHORTEST_SECRET);
}
