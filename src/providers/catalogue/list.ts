import type { Places } from "../../host/places.ts";
import { type Model, modelName } from "../../model/model.ts";
import { embeddedRows } from "../embedded/weights/weights.ts";
import type { Lookup } from "./connection.ts";
import { describeModel, knownSettings, type Named } from "./describe.ts";
import { findKey } from "./keys.ts";
import { readModelsFile } from "./models-file.ts";
import { declaredModels, listedModels } from "./names.ts";
import { missingKey } from "./resolve.ts";
import { servedSettings } from "./served.ts";
import { discoverServers } from "./servers.ts";
import { VENDORS } from "./vendor-list.ts";
import { vendorFor } from "./vendors.ts";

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
    const ours = (model: Named): boolean => model.provider === provider;
    const vendor = vendorFor(file, provider);
    const always = [...declared.filter(ours), ...(vendor ? [{ provider, id: vendor.defaultModel }] : [])];
    // What a model needs depends only on its route, so the files are not read again for each of hundreds.
    const states = new Map<unknown, Awaited<ReturnType<typeof stateOf>>>();
    for (const named of [...always, ...(vendor ? listed.filter(ours) : [])]) {
      const route = vendor?.routes?.find(({ models }) => models.test(named.id));
      const { usable, reason } = states.get(route) ?? (await stateOf({ places, file }, named));
      states.set(route, { usable, reason });
      if (usable || always.includes(named)) add(describeModel(named, await knownSettings(file, named)), usable, reason);
    }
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

async function stateOf(lookup: Lookup, { provider, id }: Named): Promise<Pick<ModelRow, "usable" | "reason">> {
  const vendor = vendorFor(lookup.file, provider, id);
  const missing = await missingKey(lookup, provider, id);
  if (missing) {
    const other = vendor?.usageUrl ? `: weft auth ${provider}` : vendor?.access ? "" : `, or weft auth ${provider}`;
    return { usable: false, reason: `needs ${missing}${other}` };
  }
  const { from } = (await findKey(lookup.places, lookup.file, provider, id)) ?? {};
  if (from && from !== "models.json") return { usable: true, reason: `key in ${from}` };
  if (vendor?.access && !from)
    return {
      usable: true,
      reason: vendor.usageUrl ? "your plan; prices are notional" : "cloud credentials, not tried",
    };
  return {
    usable: true,
    reason: lookup.file.providers.has(provider) ? "declared in models.json" : `token in ${vendor?.tokenVariable}`,
  };
}
