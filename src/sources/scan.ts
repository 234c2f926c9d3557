import { join } from "node:path";
import { skippedPart } from "../context/prompt.ts";
import { type Ignores, OWN_IGNORE_FILE } from "../host/ignore-file.ts";
import { below, displayPath, isInside, realPath } from "../host/paths.ts";
import type { Places } from "../host/places.ts";
import { findRepository, type Repository } from "../host/repository.ts";
import { errorCode, readTextFile } from "../host/text/text-file.ts";
import type { PromptPart } from "../log/facts.ts";
import { grouped } from "../text/strings.ts";
import { type OtherFiles, ownerOf, type PluginFiles } from "./owners.ts";
import { type FolderEntry, foldersDownTo, listFolder, statOf } from "./paths.ts";

/** One pass over the user's files: its settings, and the findings that it collects for the report. */
export type Scan = {
  places: Places;
  trusted: boolean;
  ignores?: Ignores;
  /** Whether the `read` tool would ask or refuse because of a rule or because the path may hold credentials. */
  guards?(path: string): boolean;
  others: OtherFiles;
  repository: Repository | undefined;
  /** The top of the checkout, or the workspace if there is none. */
  root: string;
  skipped: PromptPart[];
  warnings: string[];
  untrusted: string[];
  readable: Set<string>;
};

/** A file or folder to read. A project's has a `boundary`, which links and imports may leave only if trusted. */
export type Origin = {
  path: string;
  layer: PromptPart["layer"];
  boundary?: string;
  imported?: true;
  plugin?: PluginFiles;
};

export type SourceFile = { source: string; real: string; text: string; cut: boolean; guess?: string };

const READ_LIMIT = 256 * 1024;
const WALK_DEPTH = 6;
const WALK_ENTRIES = 20_000;
/** Files in a project that hold the user's own data or secrets. */
const PRIVATE = /(^|\/)(\.git\/|\.env(\.(?!example$|sample$)[^/]*)?$)/i;

export function startScan(places: Places, trusted: boolean, others: OtherFiles = {}): Scan {
  const repository = findRepository(places.workspace);
  // Some people keep their home folder in git, which doesn't make everything in it one project.
  const root = repository && !isInside(repository.root, places.userHome) ? repository.root : places.workspace;
  return { places, trusted, others, repository, root, skipped: [], warnings: [], untrusted: [], readable: new Set() };
}

/** A scan with the same settings and no findings yet. */
export function freshScan(scan: Scan): Scan {
  return { ...scan, skipped: [], warnings: [], untrusted: [] };
}

/** The folders of one kind that exist: the project's, nearest first, and then the user's. */
export function resourceFolders(
  scan: Scan,
  layer: Origin["layer"],
  wanted: { project: string[]; user: string[] },
): Origin[] {
  const inProject = foldersDownTo(scan.places.workspace, scan.root)
    .filter((folder) => folder !== scan.places.userHome)
    .reverse()
    .flatMap((folder) => wanted.project.map((name) => join(folder, name)));
  return [
    ...inProject.map((path) => ({ path, layer, boundary: scan.root })),
    ...wanted.user.map((path) => ({ path, layer })),
  ].filter(({ path }) => statOf(path)?.isDirectory());
}

/** What the plugins offer of one kind. */
export function pluginOrigins({ others }: Scan, kind: "skills" | "commands" | "agents"): Origin[] {
  return (others.plugins ?? []).flatMap((plugin) =>
    plugin[kind].map((path): Origin => ({ path, layer: "workspace", plugin })),
  );
}

/** Lists a file as left out in `weft context`, with no warning. */
export function skipQuietly(scan: Scan, { path, layer }: Origin, reason: string): undefined {
  scan.skipped.push(skippedPart(layer, displayPath(path, scan.places), reason));
}

/** The same for a file that nobody would miss, so that `weft context --check` does not warn of it either. */
export function skipHarmless(scan: Scan, { path, layer }: Origin, reason: string): undefined {
  scan.skipped.push({ ...skippedPart(layer, displayPath(path, scan.places), reason), harmless: true });
}

export function skipAndWarn(scan: Scan, origin: Origin, reason: string): undefined {
  scan.warnings.push(`${displayPath(origin.path, scan.places)} was left out: ${reason}`);
  skipQuietly(scan, origin, reason);
}

export function skipUntrusted(scan: Scan, origin: Origin, cause: string): undefined {
  scan.untrusted.push(displayPath(origin.path, scan.places));
  skipAndWarn(scan, origin, `${cause}, and this folder is not trusted. Use --trust if you trust it`);
}

/** The real path of a file that may be used. Otherwise it records why not. */
export function allowedRealPath(scan: Scan, origin: Origin): string | undefined {
  const owner = origin.imported ? undefined : ownerOf(scan, origin.path, origin.boundary);
  if (owner && scan.others.switches?.[owner] === false)
    return skipHarmless(scan, origin, `otherAgents.${owner} is false`);
  if (!statOf(origin.path)) return skipAndWarn(scan, origin, "it is a link that leads nowhere");
  const real = realPath(origin.path);
  const ignoreFile = scan.ignores?.(origin.path);
  if (ignoreFile === OWN_IGNORE_FILE) return skipQuietly(scan, origin, `${ignoreFile} hides it`);
  // That file may have been meant only to keep one agent from reading another's instructions.
  if (ignoreFile)
    return skipAndWarn(scan, origin, `${ignoreFile} hides it. To use it, name it in ${OWN_IGNORE_FILE} after a !`);
  // The model may edit a project's files, so an import or a link there must not open what the model could not read.
  const isPointedAt = origin.boundary !== undefined && (origin.imported || real !== origin.path);
  if (isPointedAt && scan.guards?.(origin.path))
    return skipAndWarn(scan, origin, "it may hold credentials, or a read rule in permissions covers it");
  if (scan.trusted || origin.boundary === undefined) return real;
  if (!isInside(origin.boundary, real)) return skipUntrusted(scan, origin, "it leads outside the project");
  return PRIVATE.test(below(origin.boundary, real)) ? skipUntrusted(scan, origin, "it may hold secrets") : real;
}

/** Reads the start of a file, or records why it cannot be used. */
export function readSource(scan: Scan, origin: Origin): SourceFile | undefined {
  const real = allowedRealPath(scan, origin);
  if (!real) return undefined;
  const file = readTextFile(real, READ_LIMIT) ?? { problem: "it is gone" };
  if ("problem" in file) return skipAndWarn(scan, origin, file.problem);
  return { source: displayPath(origin.path, scan.places), real, text: file.text, cut: file.cut, guess: file.guess };
}

/** As `readSource`, for a file that is of no use in part. */
export function readWholeSource(scan: Scan, origin: Origin): SourceFile | undefined {
  const file = readSource(scan, origin);
  return file?.cut ? skipAndWarn(scan, origin, "it is over 256 KB. Make it smaller") : file;
}

/** Lets the read tool open a file or folder that the prompt names. */
export function allowReading({ places, readable }: Scan, path: string): void {
  for (const each of [path, realPath(path)]) if (!isInside(places.workspace, each)) readable.add(each);
}

/** The files under a folder whose names match, or `top` itself if it is a file. `claim` may pick one file to stand for a whole folder. */
export function filesUnder(
  scan: Scan,
  top: Origin,
  wanted: RegExp,
  claim?: (folder: string) => string | undefined,
): Origin[] {
  const visited = new Set<string>();
  let room = WALK_ENTRIES;

  function entriesOf(folder: Origin): FolderEntry[] {
    try {
      const { entries, more } = listFolder(folder.path, room);
      room -= entries.length;
      if (more)
        skipAndWarn(scan, folder, `only in part, as no more than ${grouped(WALK_ENTRIES)} entries are looked at`);
      return entries;
    } catch (error) {
      skipAndWarn(scan, folder, `it cannot be read (${errorCode(error)})`);
      return [];
    }
  }

  function walk(folder: Origin, depth: number): Origin[] {
    const real = allowedRealPath(scan, folder);
    if (!real || visited.has(real)) return [];
    visited.add(real);
    const claimed = claim?.(folder.path);
    if (claimed) return [{ ...folder, path: claimed }];
    if (depth > WALK_DEPTH) return skipAndWarn(scan, folder, `it is more than ${WALK_DEPTH} folders deep`) ?? [];
    return (room > 0 ? entriesOf(folder) : []).flatMap(({ name, path, isFolder }) => {
      if (name.startsWith(".") || name === "node_modules") return [];
      if (isFolder) return walk({ ...folder, path }, depth + 1);
      return wanted.test(name) ? [{ ...folder, path }] : [];
    });
  }

  return statOf(top.path)?.isFile() ? [top] : walk(top, 0);
}
