import type { Places } from "../../host/places.ts";
import { type Entry, replyOf } from "../../log/entries.ts";
import type { Model } from "../../model/model.ts";
import { priceUsage } from "../../model/usage.ts";
import { lookUpModel } from "../../providers/catalogue/choose.ts";
import { memoize } from "../../text/memoize.ts";

const lookedUp = memoize((_: Places) => new Map<string, Promise<Model | undefined>>());

/** The catalogue's entry for a model as some agent recorded it, or for the model that it is a variant of. */
export function listedModel(places: Places, provider: string, id: string): Promise<Model | undefined> {
  const known = lookedUp(places);
  const name = `${provider}/${id}`;
  const model = known.get(name) ?? firstKnown(places, id ? namesFor(provider, id) : []);
  known.set(name, model);
  return model;
}

function namesFor(provider: string, id: string): string[] {
  // Clouds and gateways decorate the name, as in `us.anthropic.claude-opus-4-1-20250805-v1:0`.
  const bare = id.replace(/^.*anthropic[./]|^openai\//, "").replace(/([-@]\d{8})?(-v\d+(:\d+)?)?(\[1m\])?$/, "");
  const variants = [bare, `${bare}-0`, bare.replace(/-codex(-max)?$/, "")];
  return [...[id, ...variants].map((name) => `${provider}/${name}`), ...variants];
}

async function firstKnown(places: Places, names: readonly string[]): Promise<Model | undefined> {
  for (const name of new Set(names)) {
    const model = await lookUpModel(places, name);
    if (model) return model;
  }
  return undefined;
}

/** The same entries, with a cost on each request that has none and whose model has a list price. */
export async function atListPrices(places: Places, entries: Iterable<Entry>): Promise<Entry[]> {
  const priced: Entry[] = [];
  for (const entry of entries) {
    const reply = replyOf(entry);
    const request = entry.type === "usage" ? entry : reply;
    const model = request?.usage.cost.total === 0 && (await listedModel(places, request.provider, request.model));
    if (!model) {
      priced.push(entry);
      continue;
    }
    const usage = priceUsage(request.usage, model.prices);
    if (entry.type === "usage") priced.push({ ...entry, usage });
    else if (reply) priced.push({ ...entry, type: "message", message: { ...reply, usage } });
  }
  return priced;
}
