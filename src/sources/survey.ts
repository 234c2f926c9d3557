import { join } from "node:path";
import { below, isInside, realPath } from "../host/paths.ts";
import type { Places } from "../host/places.ts";
import { findRepository, type Repository } from "../host/repository.ts";
import { errorCode, readTextFile } from "../host/text/text-file.ts";
import type { PromptPart } from "../log/facts.ts";
import { grouped } from "../text/strings.ts";
import { type FolderEntry, foldersDownTo, listFolder, shown, statOf } from "./paths.ts";

/** One look through the user's files: where it looks, and what it has to report. */
export type Survey = {
  places: Places;
  trusted: boolean;
  /** Whether the user hides an absolute path from the model. */
  ignores?(path: string): boolean;
  /** Whether the `read` tool would need a yes for it, or be refused, wherever it lies. */
  guards?(path: string): boolean;
  repository: Repository | undefined;
  /** The top of the checkout, or the workspace if there is none. */
  root: string;
  /** What was found and not used. */
  skipped: PromptPart[];
  warnings: string[];
  untrusted: string[];
  readable: Set<string>;
};

/** A file or folder to read. One that came with a project may lead outside `boundary` only once that is trusted. */
export type Origin = { path: string; layer: PromptPart["layer"]; boundary?: string; imported?: true };

export type SourceFile = { source: string; real: string; text: string; cut: boolean; guess?: string };

const READ_LIMIT = 256 * 1024;
const WALK_DEPTH = 6;
const WALK_ENTRIES = 20_000;
/** Inside a project, but the user's own rather than the project's. */
const PRIVATE = /(^|\/)(\.git\/|\.env(\.(?!example$|sample$)[^/]*)?$)/i;

export function startSurvey(places: Places, trusted: boolean): Survey {
  const repository = findRepository(places.workspace);
  // Some people keep their home folder in git, which doesn't make everything in it one project.
  const root = repository && !isInside(repository.root, places.userHome) ? repository.root : places.workspace;
  return { places, trusted, repository, root, skipped: [], warnings: [], untrusted: [], readable: new Set() };
}

/** The same survey with nothing to report yet. */
export function resumed(survey: Survey): Survey {
  return { ...survey, skipped: [], warnings: [], untrusted: [] };
}

/** Where a project may keep `.weft/` and its kin: from the workspace up to the root. The home folder is the user's. */
function projectFolders({ places, root }: Survey): string[] {
  return foldersDownTo(places.workspace, root)
    .filter((folder) => folder !== places.userHome)
    .reverse();
}

/** The folders of one kind that exist: the project's, nearest first, and then the user's. */
export function resourceFolders(
  survey: Survey,
  layer: Origin["layer"],
  wanted: { project: string[]; user: string[] },
): Origin[] {
  const inProject = projectFolders(survey).flatMap((folder) => wanted.project.map((name) => join(folder, name)));
  return [
    ...inProject.map((path) => ({ path, layer, boundary: survey.root })),
    ...wanted.user.map((path) => ({ path, layer })),
  ].filter(({ path }) => statOf(path)?.isDirectory());
}

/** Records something that is left out as a matter of course. */
export function pass(survey: Survey, { path, layer }: Origin, reason: string): undefined {
  survey.skipped.push({ layer, source: shown(path, survey.places), text: "", status: "skipped", reason });
}

/** Records something that is left out, and tells the user. */
export function skip(survey: Survey, origin: Origin, reason: string): undefined {
  survey.warnings.push(`${shown(origin.path, survey.places)} was left out: ${reason}`);
  pass(survey, origin, reason);
}

export function withhold(survey: Survey, origin: Origin, cause: string): undefined {
  survey.untrusted.push(shown(origin.path, survey.places));
  skip(survey, origin, `${cause}, and this folder is not trusted. Use --trust if you trust it`);
}

/** The real path, if it may be read. */
function admit(survey: Survey, origin: Origin): string | undefined {
  if (!statOf(origin.path)) return skip(survey, origin, "it is a link that leads nowhere");
  const real = realPath(origin.path);
  if (survey.ignores?.(origin.path) || (real !== origin.path && survey.ignores?.(real)))
    return pass(survey, origin, ".weftignore hides it");
  // The model may edit a project's files, so an import or a link there must not open what the model could not read.
  const isPointedAt = origin.boundary !== undefined && (origin.imported || real !== origin.path);
  if (isPointedAt && survey.guards?.(origin.path))
    return skip(survey, origin, "it may hold credentials, or a read rule in permissions covers it");
  if (survey.trusted || origin.boundary === undefined) return real;
  if (!isInside(origin.boundary, real)) return withhold(survey, origin, "it leads outside the project");
  return PRIVATE.test(below(origin.boundary, real)) ? withhold(survey, origin, "it may hold secrets") : real;
}

/** Reads the start of a file, or records why it cannot be used. */
export function readSource(survey: Survey, origin: Origin): SourceFile | undefined {
  const real = admit(survey, origin);
  if (!real) return undefined;
  const file = readTextFile(real, READ_LIMIT) ?? { problem: "it is gone" };
  if ("problem" in file) return skip(survey, origin, file.problem);
  return { source: shown(origin.path, survey.places), real, text: file.text, cut: file.cut, guess: file.guess };
}

/** Lets the read tool open a file or folder that the prompt names. */
export function allowReading({ places, readable }: Survey, path: string): void {
  for (const each of [path, realPath(path)]) if (!isInside(places.workspace, each)) readable.add(each);
}

/** The Markdown or other files under a folder, in order. `claim` may name one file that stands for its whole folder. */
export function filesUnder(
  survey: Survey,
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
      if (more) skip(survey, folder, `only in part, as no more than ${grouped(WALK_ENTRIES)} entries are looked at`);
      return entries;
    } catch (error) {
      skip(survey, folder, `it cannot be read (${errorCode(error)})`);
      return [];
    }
  }

  function walk(folder: Origin, depth: number): Origin[] {
    const real = admit(survey, folder);
    if (!real || visited.has(real)) return [];
    visited.add(real);
    const claimed = claim?.(folder.path);
    if (claimed) return [{ ...folder, path: claimed }];
    if (depth > WALK_DEPTH) return skip(survey, folder, `it is more than ${WALK_DEPTH} folders deep`) ?? [];
    return (room > 0 ? entriesOf(folder) : []).flatMap(({ name, path, isFolder }) => {
      if (name.startsWith(".") || name === "node_modules") return [];
      if (isFolder) return walk({ ...folder, path }, depth + 1);
      return wanted.test(name) ? [{ ...folder, path }] : [];
    });
  }

  return walk(top, 0);
}
