import { asList, asRecord, asString } from "../../parse/fields.ts";
import type { JsonSchema } from "../../parse/json-schema.ts";
import { isRecord } from "../../parse/parse.ts";
import { portableParameterName, renameKeys } from "./names.ts";

const MAX_DEPTH = 64;
const MAX_NODES = 20_000;

const COMBINERS = ["allOf", "anyOf", "oneOf"];
const HOLD_SCHEMAS = [...COMBINERS, "items", "prefixItems", "additionalProperties", "not", "if", "then", "else"];
HOLD_SCHEMAS.push("contains", "propertyNames", "additionalItems", "unevaluatedItems", "unevaluatedProperties");
const HOLD_NAMED_SCHEMAS = ["properties", "patternProperties", "dependentSchemas"];
const LEFT_OUT = ["$schema", "$id", "$ref", "$defs", "definitions"];

/**
 * A schema that every API takes: an object at the root, and no references. It may accept more than the original,
 * against which calls are checked. Throws if it is too large.
 */
export function portableSchema(schema: JsonSchema, plainNames: boolean): JsonSchema {
  const root = flattened(asRecord(inlined(schema)));
  if (!plainNames) return root;
  const required = asList(root.required).map((name) => portableParameterName(asString(name)));
  const properties = renameKeys(asRecord(root.properties), portableParameterName);
  return { ...root, properties, ...(required.length ? { required } : {}) };
}

/** A reference that leads back to itself, or nowhere, becomes a schema that accepts anything. */
function inlined(root: JsonSchema): unknown {
  let nodes = 0;
  function visit(node: unknown, open: readonly string[], depth: number): unknown {
    if (++nodes > MAX_NODES) throw new Error(`its schema has over ${MAX_NODES} parts`);
    if (depth > MAX_DEPTH) throw new Error(`its schema is nested over ${MAX_DEPTH} deep`);
    if (Array.isArray(node)) return node.map((item) => visit(item, open, depth + 1));
    if (!isRecord(node)) return node;
    const reference = asString(node.$ref);
    const follows = reference.startsWith("#/") && !open.includes(reference);
    const own = Object.entries(node).flatMap(([key, value]) => {
      if (LEFT_OUT.includes(key)) return [];
      if (HOLD_SCHEMAS.includes(key)) return [[key, visit(value, open, depth + 1)]];
      if (!HOLD_NAMED_SCHEMAS.includes(key)) return [[key, value]];
      const named = Object.entries(asRecord(value)).map(([name, part]) => [name, visit(part, open, depth + 1)]);
      return [[key, Object.fromEntries(named)]];
    });
    const target = follows ? asRecord(visit(pointedAt(root, reference), [...open, reference], depth + 1)) : {};
    const schema = { ...target, ...Object.fromEntries(own) };
    // OpenAI refuses an array that does not say what it holds.
    return schema.type === "array" && !("items" in schema) ? { ...schema, items: {} } : schema;
  }
  return visit(root, [], 0);
}

function pointedAt(root: JsonSchema, reference: string): unknown {
  let node: unknown = root;
  for (const step of decodeURIComponent(reference).split("/").slice(1)) {
    const key = step.replaceAll("~1", "/").replaceAll("~0", "~");
    node = Array.isArray(node) ? node[Number(key)] : asRecord(node)[key];
  }
  return node;
}

/** Joins the alternatives at the root into one object, which requires what all of them require. */
function flattened(schema: JsonSchema): JsonSchema {
  const { allOf, anyOf, oneOf, not: _not, enum: _enum, required: _required, ...rest } = schema;
  const branches = (value: unknown): JsonSchema[] => asList(value).map((branch) => flattened(asRecord(branch)));
  const parts = [schema, ...branches(allOf)];
  const choices = [...branches(anyOf), ...branches(oneOf)];
  const forms = new Map<string, Map<string, unknown>>();
  for (const part of [...parts, ...choices]) {
    for (const [name, form] of Object.entries(asRecord(part.properties))) {
      forms.set(name, (forms.get(name) ?? new Map()).set(JSON.stringify(form), form));
    }
  }
  const properties = [...forms].map(([name, known]) => {
    const distinct = [...known.values()];
    return [name, distinct.length > 1 ? { anyOf: distinct } : distinct[0]];
  });
  const shared = asList(choices[0]?.required).filter((name) =>
    choices.every((part) => asList(part.required).includes(name)),
  );
  const required = [...new Set([...parts.flatMap((part) => asList(part.required)), ...shared])];
  return {
    ...rest,
    type: "object",
    properties: Object.fromEntries(properties),
    ...(required.length ? { required } : {}),
  };
}

const STRICT_KEYS = ["type", "description", "title", "enum", "const", "required", "$schema"];
STRICT_KEYS.push("properties", "additionalProperties", "items", "anyOf");

/** Whether the strict modes of both OpenAI and Anthropic take this schema as it is. */
export function isStrict(schema: JsonSchema, depth = 0): boolean {
  if (depth > 10 || (depth === 0 && schema.type !== "object")) return false;
  if (!Object.keys(schema).every((key) => STRICT_KEYS.includes(key)) || !(schema.type ?? schema.anyOf)) return false;
  const properties = asRecord(schema.properties);
  const types = [schema.type].flat();
  const allRequired = Object.keys(properties).every((name) => asList(schema.required).includes(name));
  if (types.includes("object") && !(allRequired && schema.additionalProperties === false)) return false;
  const inner = [
    ...Object.values(properties),
    ...asList(schema.anyOf),
    ...(types.includes("array") ? [schema.items] : []),
  ];
  return inner.every((part) => isStrict(asRecord(part), depth + 1));
}
