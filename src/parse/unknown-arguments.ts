import { asList, asRecord } from "./fields.ts";
import { isRecord, type Problem } from "./parse.ts";

/** Words on why a call is made, which models send by habit. They ask for nothing. */
const LABELS = /^(?:description|explanation|justification|reason(?:ing)?|purpose|title|label|summary|thought|comment)$/;
/** Switches of other agents' tools. Turned off, they ask for what ours do anyway. */
const OFF_BY_DEFAULT = /^(?:replace_?all|append|dry_?run)$/i;

/** The arguments, at any depth, that a JSON Schema does not declare. Dropping one would do what was not asked. */
export function unknownArguments(schema: unknown, input: unknown, path: Problem["path"] = []): Problem[] {
  const { properties, additionalProperties, items } = asRecord(schema);
  if (items) return asList(input).flatMap((item, index) => unknownArguments(items, item, [...path, index]));
  if (!isRecord(properties) || additionalProperties) return [];
  return Object.entries(asRecord(input)).flatMap(([key, value]): Problem[] => {
    const place = [...path, key];
    if (Object.hasOwn(properties, key)) return unknownArguments(properties[key], value, place);
    const isHarmless = typeof value === "string" ? LABELS.test(key) : value === false && OFF_BY_DEFAULT.test(key);
    if (isHarmless || value === undefined || value === null) return [];
    const known = Object.keys(properties).join(", ");
    return [{ path: place, message: `${place.join(".")} is not one of its arguments (${known}), so nothing was done` }];
  });
}
