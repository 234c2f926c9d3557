import { statSync } from "node:fs";
import { basename, dirname } from "node:path";
import { shownPath } from "../../host/paths.ts";
import type { ToolContext } from "../../loop/tool.ts";
import { plainName } from "../../text/look-alike.ts";
import { counted } from "../../text/strings.ts";
import { absolutePath, refuseIgnored, type ToolHost } from "../host.ts";
import { countLines, firstLines, type OutputLimit, outputLimit, shareOf } from "../limits.ts";
import { missingFile } from "../read/read.ts";
import { fileOutline, findDefinition, folderOutline } from "./code.ts";
import { listFiles, remarkOnSkipped } from "./find.ts";
import { globMatcher } from "./globs.ts";
import type { Scope } from "./scope.ts";
import { searchText } from "./text.ts";

export type SearchArgs = {
  pattern?: string;
  mode?: "text" | "files" | "outline" | "definition";
  path?: string;
  glob?: string;
  context?: number;
};

const PATHS_SHOWN = 200;
const REMARKS_SHOWN = 10;
/** A search only leads to a read, so its result gets less room than a read's. */
const RESULT_BYTES = 20 * 1024;

export async function runSearch(
  args: SearchArgs,
  host: ToolHost,
  { signal, roomTokens }: ToolContext,
): Promise<string> {
  const path = absolutePath(args.path ?? ".", host.places);
  refuseIgnored(path, host);
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) throw new Error(missingFile(path, host, "Leave path out to search the whole workspace."));
  if (!stats.isFile() && !stats.isDirectory()) throw new Error(`${path} is not a regular file`);
  const [folder, file] = stats.isFile() ? [dirname(path), basename(path)] : [path];
  const scope: Scope = { host, signal, folder, file, glob: args.glob, remarks: new Set(), guesses: new Map() };
  const room = { ...outputLimit(roomTokens), bytes: RESULT_BYTES };

  const whole = await searchInMode(args, path, scope, room);
  const shown = firstLines(whole, room);
  const omitted = countLines(whole) - countLines(shown);
  const cut = shown === whole ? [] : [`Cut here, with ${counted(omitted, "more line")}. Narrow the search.`];
  const remarks = [...cut, ...scope.remarks].slice(0, REMARKS_SHOWN);
  return [shown.trimEnd(), ...remarks.map((remark) => `[${remark}]`)].join("\n");
}

function searchInMode(
  { pattern, mode, context = 0 }: SearchArgs,
  path: string,
  scope: Scope,
  room: OutputLimit,
): Promise<string> {
  if (mode === "outline" && scope.file) return fileOutline(path, scope, shareOf(room, 0.95));
  if (mode === "outline") return folderOutline(scope, nameMatcher(pattern ?? "", scope), shareOf(room, 0.95));
  if (mode === "files" || (!mode && !pattern)) return findFiles(pattern ?? "", scope);
  if (!pattern) throw new Error("pattern is missing");
  if (mode === "definition") return findDefinition(pattern, scope, shareOf(room, 0.9));
  if (context < 0) throw new Error("context cannot be negative");
  return searchText(pattern, context, scope);
}

/** Takes `pattern` as part of a path, or as a glob. */
function nameMatcher(pattern: string, scope: Scope): (relative: string) => boolean {
  const anyCase = pattern === pattern.toLowerCase();
  const matchesGlob = /[*?[{]/.test(pattern) ? globMatcher(pattern, scope) : undefined;
  const prefix = pattern.includes("/") ? `${shownPath(scope.folder, scope.host.places)}/` : "";
  const part = plainName(pattern);
  return (relative) => {
    const name = anyCase ? relative.toLowerCase() : relative;
    return plainName(prefix + name).includes(part) || (matchesGlob?.(name) ?? false);
  };
}

async function findFiles(pattern: string, scope: Scope): Promise<string> {
  const wanted = nameMatcher(pattern, scope);
  const paths = await listFiles(scope, wanted);
  if (!paths.length) await remarkOnSkipped(scope, wanted);
  if (paths.length > PATHS_SHOWN) {
    const more = counted(paths.length - PATHS_SHOWN, "more file");
    scope.remarks.add(`${more}. Narrow the search, or read a folder to list it.`);
    // Keep the shallowest files, which say the most about a tree.
    const depths = new Map(paths.map((path) => [path, path.split(/[\\/]/).length]));
    paths.sort((a, b) => (depths.get(a) ?? 0) - (depths.get(b) ?? 0));
  }
  const shown = paths.slice(0, PATHS_SHOWN).sort();
  return shown.map((path) => shownPath(path, scope.host.places)).join("\n") || "No files match.";
}
