import { basename, join } from "node:path";
import { INSTRUCTION_FILES } from "../../context/wording.ts";
import { displayPath, isInside, realPath } from "../../host/paths.ts";
import { withoutComments } from "../markdown.ts";
import { type FileOwner, homeOf } from "../owners.ts";
import { findFile, findFileIn, foldersDownTo, statOf } from "../paths.ts";
import { freshScan, type Origin, readSource, type Scan, skipHarmless, skipQuietly } from "../scan.ts";
import { addWithImports, FILE_LIMIT, INDEX_LIMIT, type InstructionScan } from "./documents.ts";

const layer = "instruction-files";

type Placement = { reason: string; rank: number; scope?: string };

const FOR_EVERY_PROJECT: Placement = { reason: "your instructions for every project", rank: 1 };

export function isInstructionFile(path: string): boolean {
  return /^(agents(\.override)?|claude(\.local)?|gemini|\.ling)\.md$/i.test(basename(path));
}

/** The user's own file: the first that exists of weft's, pi's, Claude Code's, Codex's, Gemini CLI's and Copilot's. */
export function addUserInstructions(scan: InstructionScan): void {
  const { weftHome, piHome } = scan.places;
  const codex = homeOf(scan, "codex");
  const paths = [
    findFile(weftHome, "AGENTS.md"),
    findFile(piHome, "AGENTS.md") ?? findFile(piHome, "CLAUDE.md"),
    findFile(homeOf(scan, "claudeCode"), "CLAUDE.md"),
  ];
  for (const path of paths) {
    if (!path) continue;
    const [first] = scan.documents;
    if (first) skipQuietly(scan, { path, layer }, `${first.source} is used in its place`);
    else addFile(scan, { path, layer }, FOR_EVERY_PROJECT);
  }
  const more: [FileOwner, string | undefined][] = [
    ["codex", findFileIn(codex, "AGENTS.override.md") ?? findFileIn(codex, "AGENTS.md")],
    ["gemini", findFileIn(homeOf(scan, "gemini"), "GEMINI.md")],
    ["copilot", findFileIn(homeOf(scan, "copilot"), "copilot-instructions.md")],
  ];
  for (const [agent, path] of more) {
    const [first] = scan.documents;
    if (path && admits(scan, agent, { path, layer }, first?.source)) addFile(scan, { path, layer }, FOR_EVERY_PROJECT);
  }
}

/** Whether to use another agent's instructions. People keep the same text for each agent, so a `rival` file wins. */
export function admits(scan: Scan, agent: FileOwner, origin: Origin, rival: string | undefined): boolean {
  if (rival === undefined || scan.others.switches?.[agent] !== undefined) return true;
  skipHarmless(scan, origin, `${rival} is used in its place. To load both, set otherAgents.${agent} to true`);
  return false;
}

/** The files of each folder from the file system's root down to the workspace. */
export function addFolderInstructions(scan: InstructionScan): void {
  const { workspace } = scan.places;
  const hidden = hiddenByWorktree(scan);
  foldersDownTo(workspace).forEach((folder, depth) => {
    const reason = folder === workspace ? "in the workspace" : "in a folder above the workspace";
    for (const origin of filesIn(scan, folder)) {
      if (hidden.size > 0 && !isInside(scan.root, folder) && hidden.has(realPath(origin.path))) {
        skipHarmless(scan, origin, "this worktree has its own copy");
      } else addFile(scan, origin, { reason, rank: 2 + depth });
    }
  });
}

export function addSubfolderInstructions(scan: InstructionScan, folder: string): void {
  const scope = INSTRUCTION_FILES.folderScope(displayPath(folder, scan.places));
  const gemini = (scan.geminiNames ?? []).flatMap((name) => findFile(folder, name) ?? []);
  for (const origin of [
    ...filesIn(scan, folder),
    ...gemini.map((path): Origin => ({ path, layer, boundary: scan.root })),
  ])
    addFile(scan, origin, { reason: scope, scope, rank: 0 });
}

export function addFile(scan: InstructionScan, origin: Origin, placement: Placement): void {
  const file = readSource(scan, origin);
  if (!file) return;
  const name = basename(origin.path).toLowerCase();
  // Claude Code does not send HTML comments, so its users keep private notes in them.
  const text = name.startsWith("claude") ? withoutComments(file.text) : file.text;
  const reason = text === file.text ? placement.reason : `${placement.reason}; without its HTML comments`;
  const limit = name === ".ling.md" ? INDEX_LIMIT : FILE_LIMIT;
  addWithImports(scan, origin, { ...file, ...placement, text, reason, limit, title: INSTRUCTION_FILES.instructions });
}

function filesIn(scan: Scan, folder: string): Origin[] {
  const boundary = isInside(scan.root, folder) ? scan.root : folder;
  // In the home folder these are other tools' settings, and not a project's.
  const nested = (holder: string, name: string): string | undefined =>
    folder === scan.places.userHome ? undefined : findFileIn(join(folder, holder), name);
  const override = findFile(folder, "AGENTS.override.md");
  const usual = [findFile(folder, "AGENTS.md") ?? nested(".agents", "AGENTS.md"), findFile(folder, "CLAUDE.md")];
  const replaces = override !== undefined && statOf(override)?.isFile();
  for (const path of usual) if (path && replaces) skipQuietly(scan, { path, layer }, "AGENTS.override.md replaces it");
  return [
    override,
    ...(replaces ? [] : usual),
    nested(".claude", "CLAUDE.md"),
    findFile(folder, "CLAUDE.local.md"),
    findFile(folder, ".ling.md"),
  ].flatMap((path) => (path ? [{ path, layer, boundary }] : []));
}

/** In a worktree nested in the main checkout: the real paths of the main checkout's files that it has a copy of. */
function hiddenByWorktree(scan: Scan): Set<string> {
  const { root, repository } = scan;
  if (!repository || repository.mainRoot === root || !isInside(repository.mainRoot, root)) return new Set();
  const own = filesIn(freshScan(scan), root).filter(({ path }) => statOf(path) && isInside(root, realPath(path)));
  return new Set(own.map(({ path }) => realPath(repository.mainRoot + path.slice(root.length))));
}
