import type { OutputUnit, SchemaDraft, Validator } from "@cfworker/json-schema";
import { messageOf, oneLine } from "../text/strings.ts";
import { alternatives, suggestion } from "../text/suggest.ts";
import { valueAt } from "./fields.ts";
import { isRecord, type Parsed, type Problem } from "./parse.ts";

export type JsonSchema = Record<string, unknown>;

const MAX_PROBLEMS = 10;
const MAX_DEPTH = 100;

const validators = new WeakMap<JsonSchema, Validator>();

/** Checks a JSON value against a JSON Schema, in words that a user or a model can act on. */
export async function parseJson(schema: JsonSchema, value: unknown): Promise<Parsed<unknown>> {
  if (nestsTooDeeply(value)) return { problems: [{ path: [], message: `the value nests over ${MAX_DEPTH} deep` }] };
  const { Validator } = await import("@cfworker/json-schema");
  // The validator writes into its schema, which the caller may share or have frozen.
  const validator = validators.get(schema) ?? new Validator(structuredClone(schema), draftOf(schema), false);
  validators.set(schema, validator);
  const { valid, errors } = validator.validate(value);
  return valid ? { value } : { problems: problemsOf(errors) };
}

function draftOf({ $schema }: JsonSchema): SchemaDraft {
  const draft = /draft-0([467])/.exec(String($schema))?.[1];
  if (!draft) return "2020-12";
  return draft === "4" ? "4" : "7";
}

export function nestsTooDeeply(value: unknown, depth = 0): boolean {
  if (typeof value !== "object" || value === null) return false;
  return depth >= MAX_DEPTH || Object.values(value).some((inner) => nestsTooDeeply(inner, depth + 1));
}

/** Errors for these keywords only say that a nested schema failed. The nested error is reported too. */
const WRAPPER =
  /^(\$(recursiveRef|ref)|allOf|if|dependentSchemas|(pattern|additional|unevaluated)?(properties|items)|prefixItems)$/i;

function problemsOf(errors: OutputUnit[]): Problem[] {
  // A declared property that fails is also reported as an undeclared one.
  const declared = new Set(
    errors
      .filter((error) => error.keyword === "properties")
      .map((error) => JSON.stringify([...pointerKeys(error.instanceLocation), /"(.*)"/s.exec(error.error)?.[1]])),
  );
  const problems = new Map<string, Problem>();
  for (const error of errors) {
    const path = pointerKeys(error.instanceLocation);
    if (WRAPPER.test(error.keyword) || (error.keyword === "false" && declared.has(JSON.stringify(path)))) continue;
    const missing = error.keyword === "required" ? /"(.*)"/s.exec(error.error)?.[1] : undefined;
    if (missing !== undefined) path.push(missing);
    const message = oneLine(`${path.join(".") || "the value"} ${describeError(error)}`, 400);
    problems.set(message, { path, message });
    if (problems.size === MAX_PROBLEMS) break;
  }
  return [...problems.values()];
}

function pointerKeys(pointer: string): string[] {
  const keys = pointer.split("/").slice(1);
  return keys.map((key) => decodeURIComponent(key).replaceAll("~1", "/").replaceAll("~0", "~"));
}

function describeError({ keyword, error }: OutputUnit): string {
  switch (keyword) {
    case "required":
      return "is missing";
    case "false":
      return "is not allowed";
    case "type": {
      const [actual, ...expected] = Array.from(error.matchAll(/"(\w+)"/g), (match) => match[1]);
      return `must be of type ${alternatives(expected)}, not ${actual}`;
    }
    case "enum":
      return error.replace(/^Instance does not match any of (.*)\.$/s, "must be one of $1");
    case "const":
      return error.replace(/^Instance does not match (.*)\.$/s, "must be $1");
    case "anyOf":
      return "must fit one of the allowed forms";
    case "oneOf":
      return "must fit exactly one of the allowed forms";
    default:
      return `breaks "${keyword}": ${error.replace(/^Instance/, "it").replace(/\.$/, "")}`;
  }
}

const TYPES = ["object", "array", "string", "number", "integer", "boolean", "null"];
const BOUND = /^(min|max)(imum|Length|Items|Properties|Contains)$/;
const HOLDS_MAP = ["properties", "patternProperties", "dependentSchemas", "$defs", "definitions"];
const HOLDS_LIST = ["allOf", "anyOf", "oneOf", "prefixItems"];
const HOLDS_ONE = [
  ...["items", "additionalItems", "unevaluatedItems", "contains", "not", "if", "then", "else"],
  ...["additionalProperties", "unevaluatedProperties", "propertyNames"],
];

/** A schema and all those inside it, each with its JSON pointer. */
function* subschemas(schema: unknown, pointer = "#"): Generator<[unknown, string]> {
  yield [schema, pointer];
  if (!isRecord(schema)) return;
  for (const [keyword, value] of Object.entries(schema)) {
    const at = `${pointer}/${keyword}`;
    const many = Array.isArray(value)
      ? HOLDS_LIST.includes(keyword) || keyword === "items"
      : HOLDS_MAP.includes(keyword);
    if (many && typeof value === "object" && value !== null) {
      for (const [key, inner] of Object.entries(value)) yield* subschemas(inner, `${at}/${key}`);
    } else if (HOLDS_ONE.includes(keyword)) yield* subschemas(value, at);
  }
}

/** Catches sample data that was given in place of a schema: it is a valid schema, but accepts anything. */
export function constrainsNothing(schema: JsonSchema): boolean {
  const keywords = [...HOLDS_MAP, ...HOLDS_LIST, ...HOLDS_ONE, "type", "$ref", "enum", "const", "required", "pattern"];
  return !Object.keys(schema).some((key) => keywords.includes(key) || BOUND.test(key));
}

/** What is wrong with a schema, if anything. `parseJson` gives unreliable results for a faulty one. */
export function schemaFault(root: JsonSchema): string | undefined {
  if (nestsTooDeeply(root)) return `it nests over ${MAX_DEPTH} deep`;
  const all = [...subschemas(root)];
  const schemas = all.map(([schema]) => schema).filter(isRecord);
  const names = new Set(schemas.flatMap(({ $id, $anchor }) => [$id, $anchor && `#${$anchor}`]));
  for (const [schema, pointer] of all) {
    if (typeof schema === "boolean") continue;
    if (!isRecord(schema)) return `${pointer} must be a schema, such as {"type": "string"}`;
    const fault = keywordFault(schema) ?? (names.has(schema.$ref) ? undefined : referenceFault(root, schema));
    if (fault) return `${pointer}/${fault}`;
  }
  return undefined;
}

function keywordFault(schema: JsonSchema): string | undefined {
  for (const type of [schema.type ?? []].flat()) {
    if (!TYPES.includes(String(type))) return `type cannot be "${type}".${suggestion(String(type), TYPES)}`;
  }
  const list = [...HOLDS_LIST, "required", "enum"].find((key) => key in schema && !Array.isArray(schema[key]));
  if (list) return `${list} must be a list`;
  const map = HOLDS_MAP.find((key) => key in schema && !isRecord(schema[key]));
  if (map) return `${map} must be an object`;
  const bound = Object.keys(schema).find((key) => BOUND.test(key) && typeof schema[key] !== "number");
  if (bound) return `${bound} must be a number`;
  try {
    if (schema.pattern !== undefined) new RegExp(String(schema.pattern), "u");
  } catch (error) {
    return `pattern cannot be used (${messageOf(error)})`;
  }
  return undefined;
}

function referenceFault(root: JsonSchema, schema: JsonSchema): string | undefined {
  const seen = new Set<unknown>();
  for (let target: unknown = schema; isRecord(target) && target.$ref !== undefined; ) {
    const reference = String(target.$ref);
    if (seen.has(target)) return `$ref "${reference}" leads only back to itself`;
    seen.add(target);
    if (!/^#(\/|$)/.test(reference))
      return target === schema ? `$ref "${reference}" is outside the schema. Copy it into $defs` : undefined;
    target = resolve(root, reference);
    if (target === undefined) return `$ref "${reference}" points at nothing`;
  }
  return undefined;
}

function resolve(root: JsonSchema, pointer: string): unknown {
  try {
    return valueAt(root, pointerKeys(pointer));
  } catch {
    return undefined; // The pointer's percent-encoding is broken.
  }
}
