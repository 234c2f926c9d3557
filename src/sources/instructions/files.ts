import { basename, join } from "node:path";
import { isInside, realPath } from "../../host/paths.ts";
import { withoutComments } from "../markdown.ts";
import { findFile, foldersDownTo, isPresent, shown, statOf } from "../paths.ts";
import { type Origin, pass, readSource, type Survey } from "../scan.ts";
import { FILE_LIMIT, INDEX_LIMIT, type Shelf, shelveWithImports } from "./documents.ts";

const layer = "instruction-files";

type Placement = { reason: string; rank: number; scope?: string };

export function isInstructionFile(path: string): boolean {
  return /^(agents(\.override)?|claude(\.local)?|\.ling)\.md$/i.test(basename(path));
}

/** The user's own file: the first that exists of weft's, pi's and Claude Code's. */
export function shelveUserInstructions(survey: Survey, shelf: Shelf): void {
  const { weftHome, piHome, userHome } = survey.places;
  const paths = [
    findFile(weftHome, "AGENTS.md"),
    findFile(piHome, "AGENTS.md") ?? findFile(piHome, "CLAUDE.md"),
    findFile(join(userHome, ".claude"), "CLAUDE.md"),
  ];
  for (const path of paths) {
    if (!path) continue;
    const [first] = shelf.documents;
    if (first) pass(survey, { path, layer }, `${first.source} is used in its place`);
    else shelveFile(survey, shelf, { path, layer }, { reason: "your instructions for every project", rank: 1 });
  }
}

/** The files of each folder from the file system's root down to the workspace. */
export function shelveFolderInstructions(survey: Survey, shelf: Shelf): void {
  const { workspace } = survey.places;
  const hidden = hiddenByWorktree(survey);
  foldersDownTo(workspace).forEach((folder, depth) => {
    const reason = folder === workspace ? "in the workspace" : "in a folder above the workspace";
    for (const origin of filesIn(survey, folder)) {
      if (hidden.size > 0 && !isInside(survey.root, folder) && hidden.has(realPath(origin.path))) {
        pass(survey, origin, "this worktree has its own copy");
      } else shelveFile(survey, shelf, origin, { reason, rank: 2 + depth });
    }
  });
}

export function shelveSubfolderInstructions(survey: Survey, shelf: Shelf, folder: string): void {
  const scope = `for work under ${shown(folder, survey.places)}/`;
  for (const origin of filesIn(survey, folder)) shelveFile(survey, shelf, origin, { reason: scope, scope, rank: 0 });
}

function shelveFile(survey: Survey, shelf: Shelf, origin: Origin, placement: Placement): void {
  const file = readSource(survey, origin);
  if (!file) return;
  const name = basename(origin.path).toLowerCase();
  // Claude Code's users keep notes to one another in comments, knowing that they are not sent.
  const text = name.startsWith("claude") ? withoutComments(file.text) : file.text;
  const reason = text === file.text ? placement.reason : `${placement.reason}; without its HTML comments`;
  const limit = name === ".ling.md" ? INDEX_LIMIT : FILE_LIMIT;
  shelveWithImports(survey, shelf, origin, { ...file, ...placement, text, reason, limit, title: "Instructions from" });
}

function filesIn(survey: Survey, folder: string): Origin[] {
  const boundary = isInside(survey.root, folder) ? survey.root : folder;
  // In the home folder these are other tools' settings, and not a project's.
  const nested = (holder: string, name: string): string | undefined =>
    folder !== survey.places.userHome && isPresent(join(folder, holder))
      ? findFile(join(folder, holder), name)
      : undefined;
  const override = findFile(folder, "AGENTS.override.md");
  const usual = [findFile(folder, "AGENTS.md") ?? nested(".agents", "AGENTS.md"), findFile(folder, "CLAUDE.md")];
  const replaces = override !== undefined && statOf(override)?.isFile();
  for (const path of usual) if (path && replaces) pass(survey, { path, layer }, "AGENTS.override.md replaces it");
  return [
    override,
    ...(replaces ? [] : usual),
    nested(".claude", "CLAUDE.md"),
    findFile(folder, "CLAUDE.local.md"),
    findFile(folder, ".ling.md"),
  ].flatMap((path) => (path ? [{ path, layer, boundary }] : []));
}

/** The real paths of the main checkout's files of which a worktree nested in it has its own copy. */
function hiddenByWorktree(survey: Survey): Set<string> {
  const { root, repository } = survey;
  if (!repository || repository.mainRoot === root || !isInside(repository.mainRoot, root)) return new Set();
  const own = filesIn({ ...survey, skipped: [] }, root).filter(
    ({ path }) => statOf(path) && isInside(root, realPath(path)),
  );
  return new Set(own.map(({ path }) => realPath(repository.mainRoot + path.slice(root.length))));
}
