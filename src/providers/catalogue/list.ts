import type { Places } from "../../host/places.ts";
import { type Model, modelName } from "../../model/model.ts";
import { embeddedRows } from "../embedded/weights.ts";
import { describeModel, knownSettings, type Named } from "./describe.ts";
import { findKey } from "./keys.ts";
import { readModelsFile } from "./models-file.ts";
import { declaredModels, listedModels } from "./names.ts";
import { missingKey } from "./resolve.ts";
import { servedSettings } from "./served.ts";
import { discoverServers } from "./servers.ts";
import { findVendor, VENDORS } from "./vendors.ts";

export type ModelRow = {
  /** What `--model` takes. */
  name: string;
  model: Model;
  usable: boolean;
  /** Why it can be used, or what it needs. */
  reason: string;
};

/** Every model that can be used now, then the default of each vendor that lacks a key. No key command is run. */
export async function listModels(places: Places): Promise<ModelRow[]> {
  const file = await readModelsFile(places);
  const rows = new Map<string, ModelRow>();
  const add = (model: Model, usable: boolean, reason: string): void => {
    const name = modelName(model);
    if (!rows.has(name)) rows.set(name, { name, model, usable, reason });
  };

  const declared = declaredModels(file);
  const listed = await listedModels();
  for (const provider of new Set([...declared.map((model) => model.provider), ...VENDORS.map(({ id }) => id)])) {
    const missing = await missingKey({ places, file }, provider);
    const source = await findKey(places, file, provider);
    const ours = (model: Named): boolean => model.provider === provider;
    const first = findVendor(provider)?.defaultModel;
    const models = [
      ...declared.filter(ours),
      ...(first ? [{ provider, id: first }] : []),
      ...(missing ? [] : listed.filter(ours)),
    ];
    const reason = missing
      ? `needs ${missing}, or weft auth ${provider}`
      : source && source.from !== "models.json"
        ? `key in ${source.from}`
        : "declared in models.json";
    for (const named of models) add(describeModel(named, await knownSettings(file, named)), !missing, reason);
  }

  for (const server of await discoverServers(places)) {
    for (const served of server.models) {
      const { settings } = await servedSettings(server, served, undefined, { env: places.env, timeoutMs: 2000 });
      const reason = `served at ${new URL(server.baseUrl).host}`;
      add(describeModel({ provider: server.kind, id: served.id }, settings), true, reason);
    }
  }
  for (const { model, reason } of embeddedRows(places)) add(model, true, reason);
  return [...rows.values()].sort((a, b) => Number(b.usable) - Number(a.usable));
}
