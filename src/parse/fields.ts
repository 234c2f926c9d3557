import { isRecord } from "./parse.ts";

// Servers that claim one format differ in what they leave out, so each field is read with a neutral default.

export type Fields = Record<string, unknown>;

export function asRecord(value: unknown): Fields {
  return isRecord(value) ? value : {};
}

export function asList(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

export function asString(value: unknown): string {
  return typeof value === "string" ? value : "";
}

export function asTexts(value: unknown): string[] {
  return [value].flat().filter((item) => typeof item === "string");
}

/** A nested field of settings that people write, so its keys count in any letter case. */
export function fieldAt(value: unknown, ...keys: string[]): unknown {
  const named = (parent: unknown, key: string): unknown =>
    Object.entries(asRecord(parent)).findLast(([name]) => name.toLowerCase() === key.toLowerCase())?.[1];
  return keys.reduce(named, value);
}

/** What stands at exactly this path of keys. */
export function valueAt(root: unknown, path: readonly PropertyKey[]): unknown {
  return path.reduce<unknown>((outer, key) => Reflect.get(Object(outer), key), root);
}

export function asCount(value: unknown): number {
  return typeof value === "number" && Number.isFinite(value) && value > 0 ? value : 0;
}

/** Undefined if `source` is not JSON. */
export function fromJson(source: string): unknown {
  // Empty strings are common in a streamed reply, and throwing for each one would dominate the time to parse it.
  if (source === "") return undefined;
  try {
    return JSON.parse(source);
  } catch {
    return undefined;
  }
}
