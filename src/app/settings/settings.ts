import { existsSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import type { Places } from "../../host/places.ts";
import { readJsonFile } from "../../host/text/json-file.ts";
import { isRecord, parse, UsageError } from "../../parse/parse.ts";
import { suggestion } from "../../text/suggest.ts";
import type { Settings } from "./schema.ts";

export type LoadedSettings = { settings: Settings; warnings: string[]; untrusted: string[] };

/** The keys that are taken from pi's settings, unless weft's own set them. */
const FROM_PI = ["compaction", "cacheWarming", "hideThinkingBlock", "showCacheMissNotices"];
/** A misspelling of one of these is an error, since ignoring it would drop a guard that the user relies on. */
const GUARDS = ["approval", "permissions", "sandbox"];

/** Merges pi's files, the user's and the project's, the last the strongest. A fault in one of weft's is a `UsageError`. */
export async function loadSettings(places: Places, trusted: boolean): Promise<LoadedSettings> {
  const files = [
    { path: join(places.piHome, "settings.json"), isPi: true, inProject: false },
    { path: join(places.workspace, ".pi", "settings.json"), isPi: true, inProject: true },
    { path: join(places.weftHome, "settings.json"), isPi: false, inProject: false },
    { path: join(places.workspace, ".weft", "settings.json"), isPi: false, inProject: true },
  ].filter(({ path }, index, all) => all.findIndex((file) => file.path === path) === index && existsSync(path));
  const loaded: LoadedSettings = { settings: {}, warnings: [], untrusted: [] };
  for (const { path, isPi, inProject } of files) {
    if (inProject && !trusted) {
      loaded.untrusted.push(path);
      continue;
    }
    try {
      loaded.settings = merge(loaded.settings, await readSettings(path, isPi, loaded.warnings));
    } catch (error) {
      if (!isPi || !(error instanceof UsageError)) throw error;
      loaded.warnings.push(`${error.message}. pi's settings there are not used.`);
    }
  }
  return loaded;
}

async function readSettings(path: string, isPi: boolean, warnings: string[]): Promise<Settings> {
  const file = await readJsonFile(path);
  if (!file) return {};
  if (!isRecord(file.value)) throw new UsageError(`${path}: the settings must be one JSON object, in braces`);
  const { settingsSchema } = await import("./schema.ts");
  const value = withCanonicalCase(settingsSchema, isPi ? fromPi(file.value) : file.value);
  for (const { keys, known } of isPi ? [] : unknownKeys(settingsSchema, value, [])) {
    const [key = ""] = keys.slice(-1);
    const message = `${await file.locate(keys)}: there is no setting ${keys.join(".")}.${suggestion(key, known)}`;
    if (GUARDS.some((guard) => guard === keys[0] || (keys.length === 1 && suggestion(key, [guard]))))
      throw new UsageError(message);
    warnings.push(message);
  }
  const parsed = parse(settingsSchema, value);
  if ("value" in parsed) return parsed.value;
  const lines = parsed.problems.map(async ({ path: keys, message }) => `${await file.locate(keys)}: ${message}`);
  throw new UsageError((await Promise.all(lines)).join("\n"));
}

function fromPi(value: Record<string, unknown>): Record<string, unknown> {
  const cacheMisses = isRecord(value.notices) ? value.notices.cacheMisses : undefined;
  const all = { ...value, ...(cacheMisses === undefined ? {} : { showCacheMissNotices: cacheMisses }) };
  return Object.fromEntries(Object.entries(all).filter(([key]) => FROM_PI.includes(key)));
}

function unwrapped(schema: unknown): unknown {
  return schema instanceof z.ZodMiniOptional ? schema.def.innerType : schema;
}

/** Keys and choices count in any letter case. */
function withCanonicalCase(schema: unknown, value: unknown): unknown {
  const inner = unwrapped(schema);
  const known = (names: readonly unknown[], typed: string): string =>
    names.map(String).find((name) => name.toLowerCase() === typed.toLowerCase()) ?? typed;
  if (inner instanceof z.ZodMiniEnum && typeof value === "string") return known(inner.options, value);
  if (!(inner instanceof z.ZodMiniObject) || !isRecord(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([typed, child]) => {
      const key = known(Object.keys(inner.shape), typed);
      return [key, withCanonicalCase(inner.shape[key], child)];
    }),
  );
}

function unknownKeys(schema: unknown, value: unknown, keys: string[]): { keys: string[]; known: string[] }[] {
  const inner = unwrapped(schema);
  if (!(inner instanceof z.ZodMiniObject) || !isRecord(value)) return [];
  const known = Object.keys(inner.shape);
  return Object.entries(value).flatMap(([key, child]) =>
    known.includes(key) ? unknownKeys(inner.shape[key], child, [...keys, key]) : [{ keys: [...keys, key], known }],
  );
}

/** Groups merge key by key, and lists add up, so that a project cannot remove one of the user's deny rules. */
function merge(weak: Settings, strong: Settings): Settings {
  const both = (a: readonly string[] = [], b: readonly string[] = []): string[] => [...new Set([...a, ...b])];
  return {
    ...weak,
    ...strong,
    retry: { ...weak.retry, ...strong.retry },
    compaction: { ...weak.compaction, ...strong.compaction },
    skillDirectories: both(weak.skillDirectories, strong.skillDirectories),
    extensions: both(weak.extensions, strong.extensions),
    permissions: {
      allow: both(weak.permissions?.allow, strong.permissions?.allow),
      ask: both(weak.permissions?.ask, strong.permissions?.ask),
      deny: both(weak.permissions?.deny, strong.permissions?.deny),
    },
    sandbox: {
      ...weak.sandbox,
      ...strong.sandbox,
      allowedHosts: both(weak.sandbox?.allowedHosts, strong.sandbox?.allowedHosts),
      writablePaths: both(weak.sandbox?.writablePaths, strong.sandbox?.writablePaths),
    },
  };
}
