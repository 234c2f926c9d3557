import type { Places } from "../../host/places.ts";
import { UsageError } from "../../parse/parse.ts";
import { suggestion } from "../../text/suggest.ts";
import type { Named } from "./describe.ts";
import { declaredIds, type ModelsFile, readModelsFile } from "./models-file.ts";
import { VENDORS } from "./vendor-list.ts";
import { CUSTOM, findVendor, LOCAL, SERVER_KINDS } from "./vendors.ts";

export async function isEmbeddedName(places: Places, name: string): Promise<boolean> {
  if (name === LOCAL || name.startsWith(`${LOCAL}/`)) return !isUsersLocal(await readModelsFile(places), name);
  return /\.gguf$/i.test(name) && !isServerName(name);
}

/** Whether `name` means a provider that the user has called `local`. It leaves `local/OWNER/REPO` to the embedded model. */
function isUsersLocal(file: ModelsFile, name: string): boolean {
  const { provider, id = "" } = splitName(file, name);
  if (provider?.toLowerCase() !== LOCAL) return false;
  return declaredIds(file, provider).includes(id) || !/\/|\.gguf$/i.test(id);
}

function isServerName(name: string): boolean {
  return [CUSTOM, ...SERVER_KINDS].some((kind) => name.startsWith(`${kind}/`));
}

/** Splits a known provider from the start of a name. Otherwise the name is all id, as many ids hold a slash. */
export function splitName(file: ModelsFile, name: string): Partial<Named> {
  const [first = "", ...rest] = name.split("/");
  const lower = first.toLowerCase();
  const provider =
    [...file.providers.keys()].find((id) => id.toLowerCase() === lower) ??
    findVendor(first)?.id ??
    [CUSTOM, ...SERVER_KINDS].find((kind) => kind === lower || kind.replace(/\W/, "") === lower);
  return provider ? { provider, id: rest.join("/") || undefined } : { id: name };
}

/** The models that `models.json` and the catalogue know by this name, best first. Nothing is asked of any server. */
export async function matchName(file: ModelsFile, name: string): Promise<Named[] | { typo: string }> {
  const { provider, id } = splitName(file, name);
  if (provider && id) {
    if (!file.providers.has(provider) && !findVendor(provider)) return [];
    return declaredIds(file, provider).includes(id) ? [{ provider, id }] : matchId(file, provider, id);
  }
  if (provider) {
    const first = declaredIds(file, provider)[0] ?? findVendor(provider)?.defaultModel;
    return first ? [{ provider, id: first }] : [];
  }
  return modelsWithId(file, name);
}

/** A vendor that is never picked unasked is passed over. */
export async function modelsWithId(file: ModelsFile, id: string): Promise<Named[]> {
  const matches = (model: Named): boolean => model.id.toLowerCase() === id.toLowerCase();
  const declared = declaredModels(file).filter(matches);
  if (declared.length > 0) return declared;
  return (await listedModels()).filter((model) => matches(model) && findVendor(model.provider)?.picked !== "never");
}

export function declaredModels(file: ModelsFile): Named[] {
  return [...file.providers.keys()].flatMap((provider) => declaredIds(file, provider).map((id) => ({ provider, id })));
}

export async function listedModels(): Promise<Named[]> {
  const { tableIds } = await import("./table/table.ts");
  return VENDORS.flatMap(({ id: provider }) => tableIds(provider).map((id) => ({ provider, id })));
}

/** An unknown id may be a new model, so it is refused only if it looks like a typo of a known one. */
async function matchId(file: ModelsFile, provider: string, id: string): Promise<Named[] | { typo: string }> {
  const listed = findVendor(provider) ? (await import("./table/table.ts")).tableIds(provider) : [];
  const known = [...declaredIds(file, provider), ...listed];
  const same = known.find((other) => other.toLowerCase() === id.toLowerCase());
  const near = same ? [] : known.filter((other) => isTypo(id, other)).map((other) => `${provider}/${other}`);
  if (near.length === 0) return [{ provider, id: same ?? id }];
  const hint = suggestion(`${provider}/${id}`, near);
  return { typo: `${provider} has no model ${id}.${hint} If the name is right, declare it in models.json` };
}

/** Whether two names differ only in punctuation, or in the spelling of one word. */
function isTypo(typed: string, known: string): boolean {
  const [ours = [], theirs = []] = [typed, known].map((name) => name.toLowerCase().match(/[a-z]+|\d+/g) ?? []);
  if (ours.length !== theirs.length) return false;
  const changes = ours.flatMap((word, index) => (word === theirs[index] ? [] : [{ word, was: theirs[index] ?? "" }]));
  return changes.length <= 1 && changes.every(({ word, was }) => /^[a-z]{2}/.test(was) && suggestion(word, [was]));
}

export async function unknownName(file: ModelsFile, name: string, served: readonly Named[]): Promise<UsageError> {
  const models = [...declaredModels(file), ...served, ...(await listedModels())];
  const providers = [...file.providers.keys(), ...VENDORS.map(({ id }) => id), ...SERVER_KINDS, LOCAL];
  const [first = "", ...rest] = name.split("/");
  const fullNames = models.map(({ provider, id }) => `${provider}/${id}`);
  const hint =
    rest.length > 0
      ? suggestion(name, fullNames) || suggestion(first, providers)
      : suggestion(name, [...providers, ...models.map(({ id }) => id)]);
  return new UsageError(`No model is named ${name}.${hint} weft models lists them; name any other as provider/id`);
}
