import { asList, asRecord } from "../../parse/fields.ts";
import type { JsonSchema } from "../../parse/json-schema.ts";
import { isRecord } from "../../parse/parse.ts";

// The runtime builds a grammar from a subset of JSON Schema in which every property is required.

const ANY: JsonSchema = {
  oneOf: [
    { type: ["string", "number", "boolean", "null"] },
    { type: "array" },
    { type: "object", additionalProperties: true },
  ],
};
const SCALARS = ["string", "number", "integer", "boolean", "null"];
/** Deeper than this the grammar allows any JSON, and only the tool's own validation applies. */
const MAX_DEPTH = 8;

type Property = [name: string, schema: JsonSchema];

export function grammarSchema(given: unknown, depth = 0): JsonSchema {
  const schema = asRecord(given);
  const inner = (part: unknown): JsonSchema => grammarSchema(part, depth + 1);
  const { type } = schema;
  if (depth > MAX_DEPTH) return ANY;

  const literals = "const" in schema ? [schema.const] : asList(schema.enum);
  if (literals.length > 0)
    return literals.some((value) => value && typeof value === "object") ? ANY : { enum: literals };
  if (type === "object" || isRecord(schema.properties)) {
    const properties = Object.entries(asRecord(schema.properties)).map(([name, part]): Property => [name, inner(part)]);
    if (properties.length > 0) return objectChoices(properties, asList(schema.required), depth === 0);
    const open = schema.additionalProperties ?? !schema.properties;
    return { type: "object", additionalProperties: isRecord(open) ? inner(open) : open };
  }
  const choices = Array.isArray(type)
    ? type.map((one) => ({ ...schema, type: one }))
    : asList(schema.anyOf ?? schema.oneOf);
  if (choices.length > 0) return { oneOf: choices.map(inner) };
  if (type === "array") return { type, items: inner(schema.items), minItems: schema.minItems ? 1 : 0 };
  return SCALARS.some((scalar) => scalar === type) ? { type } : ANY;
}

/**
 * The grammar has no optional properties, so this gives a choice of objects, in which null means "not given". All
 * subsets would be too many: a call may have any one optional property or the first few, and a nested object none or
 * all.
 */
function objectChoices(properties: Property[], requiredNames: unknown[], outermost: boolean): JsonSchema {
  const required = properties.filter(([name]) => requiredNames.includes(name));
  const optional = properties
    .filter(([name]) => !requiredNames.includes(name))
    .map(([name, part]): Property => [name, { oneOf: [{ type: "null" }, part] }]);
  const withExtra = (extra: Property[]): JsonSchema => ({
    type: "object",
    properties: Object.fromEntries([...required, ...extra]),
  });
  if (optional.length === 0) return withExtra([]);
  const starts = optional.slice(1).map((_, index) => optional.slice(0, index + 1));
  const singles = optional.slice(1).map((property) => [property]);
  return { oneOf: [[], ...(outermost ? [...starts, ...singles] : []), optional].map(withExtra) };
}

/** Removes the nulls that stand for an optional property that was not given. */
export function withoutPlaceholders(value: unknown, given: unknown): unknown {
  const schema = asRecord(given);
  const shape = [schema, ...asList(schema.anyOf ?? schema.oneOf).map(asRecord)];
  if (Array.isArray(value))
    return value.map((item) => withoutPlaceholders(item, shape.find(({ items }) => items)?.items));
  if (!isRecord(value)) return value;
  const object = shape.find(
    ({ properties }) => properties && Object.keys(value).every((name) => name in asRecord(properties)),
  );
  if (!object) return value;
  const kept = Object.entries(value).filter(([name, part]) => part !== null || asList(object.required).includes(name));
  return Object.fromEntries(
    kept.map(([name, part]) => [name, withoutPlaceholders(part, asRecord(object.properties)[name])]),
  );
}
