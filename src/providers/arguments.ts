import { CALL_FAULT } from "../context/wording.ts";
import { asRecord, type Fields, fromJson } from "../parse/fields.ts";
import type { JsonSchema } from "../parse/json-schema.ts";
import { isRecord } from "../parse/parse.ts";
import { messageOf, oneLine } from "../text/strings.ts";
import { portableParameterName, renameKeys } from "./adapt/names.ts";

const MAX_DEPTH = 200;

/** The state of a scan of JSON. It is updated with each streamed fragment, so a long call is read only once. */
export type JsonScan = { depth: number; deepest: number; inString: boolean; escaped: boolean };

export function scanJson(fragment: string, from?: JsonScan): JsonScan {
  let { depth = 0, deepest = 0, inString = false, escaped = false } = from ?? {};
  for (let index = 0; index < fragment.length; index++) {
    const char = fragment[index];
    if (escaped) escaped = false;
    else if (char === '"') inString = !inString;
    else if (inString) escaped = char === "\\";
    else if (char === "{" || char === "[") deepest = Math.max(deepest, ++depth);
    else if (char === "}" || char === "]") depth--;
  }
  return { depth, deepest, inString, escaped };
}

export function isClosed(state: JsonScan): boolean {
  return state.deepest > 0 && state.depth <= 0 && !state.inString;
}

/** Parses a call's arguments, or says why it cannot run. Bad JSON is repaired only where its meaning is certain. */
export function readArguments(json: string, schema: JsonSchema = {}): { arguments: Fields; fault?: string } {
  if (!json.trim()) return { arguments: {} };
  const state = scanJson(json);
  if (state.deepest > MAX_DEPTH) return invalidArguments(CALL_FAULT.tooDeep(MAX_DEPTH));
  if (state.depth > 0 || state.inString) return invalidArguments(CALL_FAULT.incomplete);
  try {
    const parsed = fromJson(json) ?? JSON.parse(withLineBreaksEscaped(json)) ?? {};
    const value = parseIfStringified(parsed, "object");
    return isRecord(value) ? { arguments: fitToSchema(value, schema) } : invalidArguments(CALL_FAULT.notObject);
  } catch (error) {
    return invalidArguments(CALL_FAULT.notJson(oneLine(messageOf(error), 200)));
  }
}

function invalidArguments(fault: string): { arguments: Fields; fault: string } {
  return { arguments: {}, fault };
}

/** Escapes raw line breaks and tabs inside strings. A stray backslash is not repaired, since `\begin` is ambiguous. */
function withLineBreaksEscaped(json: string): string {
  let inString = false;
  return json.replace(/\\.|["\n\r\t]/gs, (found) => {
    if (found === '"') inString = !inString;
    else if (inString && found.length === 1) return JSON.stringify(found).slice(1, -1);
    return found;
  });
}

/** Restores parameter names that were changed for the provider, and parses a list or object sent as a JSON string. */
function fitToSchema(given: Fields, schema: JsonSchema): Fields {
  const branches = [schema, schema.allOf, schema.anyOf, schema.oneOf].flat();
  const properties = new Map(branches.flatMap((branch) => Object.entries(asRecord(asRecord(branch).properties))));
  const names = new Map([...properties.keys()].map((name) => [portableParameterName(name), name]));
  const named = Object.entries(renameKeys(given, (key) => names.get(key) ?? key));
  return Object.fromEntries(
    named.map(([key, value]) => [key, parseIfStringified(value, asRecord(properties.get(key)).type)]),
  );
}

function parseIfStringified(value: unknown, type: unknown): unknown {
  if (typeof value !== "string" || (type !== "array" && type !== "object")) return value;
  const inner = scanJson(value).deepest > MAX_DEPTH ? undefined : fromJson(value);
  return (type === "array" ? Array.isArray(inner) : isRecord(inner)) ? inner : value;
}
