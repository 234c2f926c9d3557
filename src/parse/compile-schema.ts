import * as z from "zod/mini";
// `z.core` as a value would bring all of zod into the bundle, with every locale.
import { $ZodType } from "zod/v4/core";
import { messageOf } from "../text/strings.ts";
import { constrainsNothing, type JsonSchema, parseJson, schemaFault } from "./json-schema.ts";
import { isRecord, type Parsed, type Problem, UsageError } from "./parse.ts";

type Issue = { message: string; path?: readonly (PropertyKey | { key: PropertyKey })[] | undefined };
type Verdict<T> = { value: T; issues?: undefined } | { issues: readonly Issue[] };

/** The part of https://standardschema.dev that weft uses. Zod 4, ArkType and others implement it. */
export type StandardSchema<T = unknown> = {
  readonly "~standard": {
    readonly validate: (value: unknown) => Verdict<T> | Promise<Verdict<T>>;
    readonly jsonSchema?: { readonly input: (options: { target: "draft-2020-12" }) => JsonSchema };
  };
};

/** A user's description of some JSON. Only a Standard Schema carries a type. */
export type Schema<T = unknown> = StandardSchema<T> | JsonSchema;

export type CompiledSchema = { jsonSchema: JsonSchema; parse(value: unknown): Promise<Parsed<unknown>> };

/** Throws a `UsageError`, starting with `subject`, for a schema that cannot be used. */
export function compileSchema(schema: unknown, subject: string): CompiledSchema {
  try {
    if (isStandard(schema)) {
      const { $schema: _, ...jsonSchema } = jsonSchemaOf(schema);
      return { jsonSchema, parse: (value) => parseStandard(schema, value) };
    }
    if (!isRecord(schema)) throw new Error('it must be an object, such as {"type": "object"}');
    const fault = schemaFault(schema);
    if (fault) throw new Error(fault);
    if (Object.keys(schema).length > 0 && constrainsNothing(schema)) {
      throw new Error('none of its keys limits the value. Start from {"type": "object", "properties": {}}');
    }
    const { $schema: _, ...jsonSchema } = schema;
    return { jsonSchema, parse: (value) => parseJson(schema, value) };
  } catch (error) {
    throw new UsageError(`${subject} is not a usable schema: ${messageOf(error)}`);
  }
}

function isStandard(schema: unknown): schema is StandardSchema {
  return (isRecord(schema) || typeof schema === "function") && "~standard" in schema;
}

function jsonSchemaOf(schema: StandardSchema): JsonSchema {
  const converter = schema["~standard"].jsonSchema;
  if (converter) return converter.input({ target: "draft-2020-12" });
  if (schema instanceof $ZodType) return z.toJSONSchema(schema, { io: "input" });
  throw new Error("its library does not give a JSON Schema. Convert it to one first");
}

async function parseStandard(schema: StandardSchema, value: unknown): Promise<Parsed<unknown>> {
  const verdict = await schema["~standard"].validate(value);
  if (!verdict.issues) return { value: verdict.value };
  const problems = verdict.issues.slice(0, 10).map((issue): Problem => {
    const path = (issue.path ?? []).map((step) => String(typeof step === "object" ? step.key : step));
    return { path, message: `${path.join(".") || "the value"}: ${issue.message}` };
  });
  return { problems };
}
