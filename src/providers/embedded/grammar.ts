import { isRecord } from "../../model/parse.ts";
import type { JsonSchema } from "../../model/provider.ts";
import { fields, list } from "../json.ts";

// The runtime builds a grammar from a subset of JSON Schema in which every property is required.

const ANY: JsonSchema = {
  oneOf: [
    { type: ["string", "number", "boolean", "null"] },
    { type: "array" },
    { type: "object", additionalProperties: true },
  ],
};
const SCALARS = ["string", "number", "integer", "boolean", "null"];
/** Below this any JSON passes, and the tool's own check does the rest. */
const DEEPEST = 8;

/** An object with optional properties becomes a choice: the required ones alone, or all with null for "not given". */
export function grammarSchema(given: unknown, depth = 0): JsonSchema {
  const schema = fields(given);
  const inner = (part: unknown): JsonSchema => grammarSchema(part, depth + 1);
  const { type } = schema;
  if (depth > DEEPEST) return ANY;

  const literals = "const" in schema ? [schema.const] : list(schema.enum);
  if (literals.length > 0)
    return literals.some((value) => value && typeof value === "object") ? ANY : { enum: literals };
  if (type === "object" || isRecord(schema.properties)) {
    const properties = Object.entries(fields(schema.properties)).map(([name, part]) => ({ name, part: inner(part) }));
    if (properties.length === 0) {
      const open = schema.additionalProperties ?? !schema.properties;
      return { type: "object", additionalProperties: isRecord(open) ? inner(open) : open };
    }
    const isRequired = ({ name }: { name: string }): boolean => list(schema.required).includes(name);
    const required = properties.filter(isRequired).map(({ name, part }) => [name, part]);
    const optional = properties
      .filter((property) => !isRequired(property))
      .map(({ name, part }) => [name, { oneOf: [{ type: "null" }, part] }]);
    const least = { type: "object", properties: Object.fromEntries(required) };
    const most = { type: "object", properties: Object.fromEntries([...required, ...optional]) };
    return optional.length > 0 ? { oneOf: [least, most] } : least;
  }
  const choices = Array.isArray(type)
    ? type.map((one) => ({ ...schema, type: one }))
    : list(schema.anyOf ?? schema.oneOf);
  if (choices.length > 0) return { oneOf: choices.map(inner) };
  if (type === "array") return { type, items: inner(schema.items), minItems: schema.minItems ? 1 : 0 };
  return SCALARS.some((scalar) => scalar === type) ? { type } : ANY;
}

/** Takes out the nulls with which the grammar let the model pass over an optional property. */
export function withoutPlaceholders(value: unknown, given: unknown): unknown {
  const schema = fields(given);
  const shape = [schema, ...list(schema.anyOf ?? schema.oneOf).map(fields)];
  if (Array.isArray(value))
    return value.map((item) => withoutPlaceholders(item, shape.find(({ items }) => items)?.items));
  if (!isRecord(value)) return value;
  const object = shape.find(
    ({ properties }) => properties && Object.keys(value).every((name) => name in fields(properties)),
  );
  if (!object) return value;
  const kept = Object.entries(value).filter(([name, part]) => part !== null || list(object.required).includes(name));
  return Object.fromEntries(
    kept.map(([name, part]) => [name, withoutPlaceholders(part, fields(object.properties)[name])]),
  );
}
