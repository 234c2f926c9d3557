import { randomUUID } from "node:crypto";
import { isBigInteger, quoteBigIntegers } from "../parse/big-integers.ts";
import { asRecord, fromJson, valueAt } from "../parse/fields.ts";
import { type JsonSchema, parseJson, schemaFault } from "../parse/json-schema.ts";
import { isRecord, type Parsed, type Problem } from "../parse/parse.ts";

// The SDK reads and writes JSON itself, and would round a 64-bit integer. So such a number passes through it as a
// marked string, and the transports turn that back.

const MARK = `${randomUUID()}:`;
const MARKED = new RegExp(`"${MARK}(-?\\d+)"`, "g");

type Path = Problem["path"];

/** JSON in which the marked strings are numbers again. */
export function unmarked(json: string): string {
  return json.replace(MARKED, "$1");
}

/** Undefined if it is not JSON. */
export function parseMarked(json: string): unknown {
  return fromJson(quoteBigIntegers(json, MARK));
}

/** Marks the big integers of a result's structured content. Elsewhere in a message, the SDK must find real numbers. */
export function markStructured(json: string): string {
  if (!json.includes('"structuredContent"') || quoteBigIntegers(json) === json) return json;
  const message = fromJson(json);
  if (!isRecord(message) || !isRecord(message.result)) return json;
  const { structuredContent } = asRecord(asRecord(parseMarked(json)).result);
  return JSON.stringify({ ...message, result: { ...message.result, structuredContent } });
}

/**
 * Checks a call's arguments, and gives them as they are to be sent. The log holds a model's big integer as a string, so
 * one that the schema refuses as a string is taken for a number.
 */
export async function checkArguments(
  schema: JsonSchema,
  input: Record<string, unknown>,
): Promise<Parsed<Record<string, unknown>>> {
  const rounded = roundedIn(input);
  if (rounded) {
    const message = `${rounded.join(".")} is too large to arrive exactly as a number. Write its digits as a string`;
    return { problems: [{ path: rounded, message }] };
  }
  // With a faulty schema, the server does the checking.
  if (schemaFault(schema)) return { value: input };
  const [checked, sent] = [structuredClone(input), structuredClone(input)];
  for (;;) {
    const parsed = await parseJson(schema, checked);
    if ("value" in parsed) return { value: sent };
    const numbers = parsed.problems.filter(({ path }) => {
      const value = valueAt(checked, path);
      return typeof value === "string" && isBigInteger(value);
    });
    if (numbers.length === 0) return parsed;
    for (const { path } of numbers) {
      const digits = valueAt(input, path);
      setAt(checked, path, Number(digits));
      setAt(sent, path, MARK + digits);
    }
  }
}

/** The place of an integer that was parsed before its digits could be saved, as Gemini's and Ollama's are. */
function roundedIn(value: unknown): Path | undefined {
  if (typeof value === "number") return isBigInteger(String(value)) ? [] : undefined;
  for (const [key, inner] of typeof value === "object" && value ? Object.entries(value) : []) {
    const path = roundedIn(inner);
    if (path) return [key, ...path];
  }
  return undefined;
}

function setAt(root: unknown, path: Path, value: unknown): void {
  Reflect.set(Object(valueAt(root, path.slice(0, -1))), path.at(-1) ?? "", value);
}
