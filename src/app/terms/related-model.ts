import type { Places } from "../../host/places.ts";
import { type Model, modelName } from "../../model/model.ts";
import { declaredIds, readModelsFile } from "../../providers/catalogue/models-file.ts";
import { isEmbeddedName, matchName, splitName } from "../../providers/catalogue/names.ts";
import { tableIds } from "../../providers/catalogue/table/table.ts";

const FAMILY = /^(sonnet|opus|haiku|fable)(\[1m\])?$/i;

/**
 * The full name of the model that an agent's or a command's file asks for. `haiku` is the newest of that family at the
 * current provider, and a bare id is looked for there first. It throws if the provider has nothing of the kind.
 */
export async function relatedModel(places: Places, wanted: string, current: Model): Promise<string> {
  const file = await readModelsFile(places);
  const { provider } = current;
  const known = [...declaredIds(file, provider), ...tableIds(provider)];
  const family = FAMILY.exec(wanted)?.[1]?.toLowerCase();
  if (family) {
    if (current.id.toLowerCase().includes(family)) return modelName(current);
    const version = (id: string): string => id.replace(/^.*claude-|-\d{8}.*$/g, "").replace(family, "");
    const members = known.filter((id) => id.toLowerCase().includes(family) && !id.endsWith(":batch"));
    const [newest] = members.sort((a, b) => version(b).localeCompare(version(a), "en", { numeric: true }));
    if (!newest) throw new Error(`${provider} has none of that family`);
    return `${provider}/${newest}`;
  }
  if (known.includes(wanted)) return `${provider}/${wanted}`;
  if (splitName(file, wanted).provider || (await isEmbeddedName(places, wanted))) return wanted;
  const elsewhere = await matchName(file, wanted);
  if ("typo" in elsewhere || elsewhere.length > 0) return wanted;
  if (/^claude-/i.test(wanted)) throw new Error("no provider is known to have it");
  return `${provider}/${wanted}`;
}
