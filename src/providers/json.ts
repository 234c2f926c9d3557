import { isRecord } from "../model/parse.ts";

// Servers that claim one format differ in what they leave out, so each field is read with a neutral default.

export type Fields = Record<string, unknown>;

export function fields(value: unknown): Fields {
  return isRecord(value) ? value : {};
}

export function list(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

export function text(value: unknown): string {
  return typeof value === "string" ? value : "";
}

export function count(value: unknown): number {
  return typeof value === "number" && Number.isFinite(value) && value > 0 ? value : 0;
}

/** Undefined if `source` is not JSON. */
export function fromJson(source: string): unknown {
  try {
    return JSON.parse(source);
  } catch {
    return undefined;
  }
}

/** JSON in which half a surrogate pair, which APIs refuse, has become U+FFFD. */
export function toJson(value: unknown): string {
  const json = JSON.stringify(value);
  if (!json.includes("\\ud")) return json;
  return json.replace(/\\(?:\\|ud[89a-f][0-9a-f]{2})/g, (found) => (found.length === 2 ? found : "\ufffd"));
}

/** The JSON of an object: `plain`, then members that are JSON already. An undefined member is left out. */
export function objectJson(plain: Fields, encoded: Record<string, string | undefined>): string {
  let json = toJson(plain).slice(0, -1);
  for (const [key, value] of Object.entries(encoded)) {
    if (value !== undefined) json += `${json.length > 1 ? "," : ""}"${key}":${value}`;
  }
  return `${json}}`;
}

export function arrayJson(items: readonly string[]): string {
  return `[${items.join(",")}]`;
}

/** The items of an array without its brackets, to be joined with others. */
export function itemsJson(items: readonly Fields[]): string {
  return toJson(items).slice(1, -1);
}

/** Computes once for each object, and holds none alive. */
export function remembered<Key extends object, Value>(compute: (key: Key) => Value): (key: Key) => Value {
  const known = new WeakMap<Key, Value>();
  return (key) => {
    const value = known.get(key) ?? compute(key);
    known.set(key, value);
    return value;
  };
}
