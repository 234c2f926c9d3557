import { join, resolve } from "node:path";
import * as z from "zod/mini";
import { expandHome, slashed } from "../../host/paths.ts";
import type { Places } from "../../host/places.ts";
import type { ProjectFolder } from "../../host/project.ts";
import type { SettingsFile } from "../../host/text/json-file.ts";
import { readSettingsFile } from "../../host/text/json-file.ts";
import { isRecord, parse, UsageError } from "../../parse/parse.ts";
import { anchoredAt, parseRule } from "../../permissions/rules.ts";
import { suggestion } from "../../text/suggest.ts";
import type { Settings } from "./schema.ts";

export type LoadedSettings = {
  settings: Settings;
  warnings: string[];
  untrusted: string[];
  /** The files that are in force, each with the project folder that it belongs to, or else the workspace. */
  used: { path: string; folder: string; file: SettingsFile; isPi: boolean }[];
};

/** The keys that are taken from pi's settings, unless weft's own set them. */
const FROM_PI = ["compaction", "cacheWarming", "hideThinkingBlock", "showCacheMissNotices"];
/** A misspelling of one of these is an error, since ignoring it would drop a guard that the user relies on. */
const GUARDS = ["approval", "permissions", "sandbox"];

/**
 * Merges pi's files, the user's and the project's, the nearest the strongest. `above` are the project's folders above
 * the workspace, and `given` the files that were named for this run, which are stronger still.
 * A fault in one of weft's is a `UsageError`. Of a file that is not trusted, only what restricts is used.
 */
export async function loadSettings(
  places: Places,
  trusted: boolean,
  above: readonly ProjectFolder[] = [],
  given: readonly string[] = [],
): Promise<LoadedSettings> {
  const { workspace, piHome, weftHome } = places;
  const project = [...above, { path: workspace, trusted }];
  const files = [
    { path: join(piHome, "settings.json"), isPi: true },
    ...project.map((folder) => ({ path: join(folder.path, ".pi", "settings.json"), isPi: true, folder })),
    { path: join(weftHome, "settings.json"), isPi: false },
    ...project.map((folder) => ({ path: join(folder.path, ".weft", "settings.json"), isPi: false, folder })),
  ].filter(({ path }, index, all) => !given.includes(path) && all.findIndex((file) => file.path === path) === index);
  files.push(...given.map((path) => ({ path, isPi: false })));
  const loaded: LoadedSettings = { settings: {}, warnings: [], untrusted: [], used: [] };
  for (const { path, isPi, ...rest } of files) {
    const folder = "folder" in rest ? rest.folder : undefined;
    const file = await readSettingsFile(path);
    if (!file && given.includes(path)) throw new UsageError(`There is no settings file at ${path}`);
    if (!file) continue;
    const waits = folder?.trusted === false;
    if (waits) loaded.untrusted.push(path);
    if (waits && isPi) continue;
    try {
      const stated = waits ? {} : await readSettings(path, file, isPi, loaded.warnings);
      const all = isPi ? stated : merge(stated, { permissions: await restrictions(file, loaded.warnings) });
      loaded.settings = merge(
        loaded.settings,
        folder && folder.path !== workspace ? fromFolder(all, folder.path, places) : all,
      );
      if (!waits) loaded.used.push({ path, folder: folder?.path ?? workspace, file, isPi });
    } catch (error) {
      if (!isPi || !(error instanceof UsageError)) throw error;
      loaded.warnings.push(`${error.message}. pi's settings there are not used.`);
    }
  }
  return loaded;
}

/** The deny and ask rules of every copy of their keys, as far as they can be made out. */
async function restrictions(file: SettingsFile, warnings: string[]): Promise<Settings["permissions"]> {
  warnings.push(...(file.problem ? [file.problem] : []), ...file.repeats);
  const found: Record<"deny" | "ask", string[]> = { deny: [], ask: [] };
  for (const verdict of ["deny", "ask"] as const) {
    for (const { value, locate } of await file.itemsAt(["permissions", verdict])) {
      const rule = parseRule(typeof value === "string" ? value : "");
      if ("problem" in rule) warnings.push(`${await locate()}: an entry of permissions.${verdict} ${rule.problem}`);
      else found[verdict].push(rule.text);
    }
  }
  return found;
}

/** The settings of a folder above the workspace, whose relative paths start at that folder. */
function fromFolder(settings: Settings, folder: string, { userHome }: Places): Settings {
  const { permissions = {}, sandbox, skillDirectories } = settings;
  const rules = (texts: string[] = []): string[] => texts.flatMap((text) => anchoredAt(text, slashed(folder)));
  const paths = (given: string[] = []): string[] => given.map((path) => resolve(folder, expandHome(path, userHome)));
  return {
    ...settings,
    permissions: { allow: rules(permissions.allow), ask: rules(permissions.ask), deny: rules(permissions.deny) },
    sandbox: { ...sandbox, writablePaths: paths(sandbox?.writablePaths) },
    skillDirectories: paths(skillDirectories),
  };
}

async function readSettings(path: string, file: SettingsFile, isPi: boolean, warnings: string[]): Promise<Settings> {
  if (file.problem) throw new UsageError(file.problem);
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
    otherAgents: { ...weak.otherAgents, ...strong.otherAgents },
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
