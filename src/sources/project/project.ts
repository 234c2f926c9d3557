import { basename, join } from "node:path";
import { estimateTokens, headWithin } from "../../context/tokens/estimate.ts";
import { WORKSPACE } from "../../context/wording.ts";
import type { Ignores } from "../../host/ignore-file.ts";
import { below, isInside, realPath } from "../../host/paths.ts";
import type { Places } from "../../host/places.ts";
import type { PromptPart } from "../../log/facts.ts";
import { printable } from "../../text/printable.ts";
import { counted, firstFew, oneLine } from "../../text/strings.ts";
import { type FolderEntry, isPresent, listFolder } from "../paths.ts";
import { type GitFacts, gitFacts } from "./git-facts.ts";
import { gitIgnores } from "./git-ignores.ts";
import { MANIFEST_NAMES, type Manifest, readManifests } from "./manifests.ts";

type Folder = { path: string; entries: FolderEntry[]; more: boolean };
type Facts = {
  name: string;
  manifests: (Manifest & { folder: string })[];
  git?: GitFacts;
  top: Folder;
  subfolders: Folder[];
  /** The patterns of git's ignore files that were not applied. */
  unapplied: string[];
};

/** How many of each kind of thing are named. */
type Detail = { stacks: number; changes: number; subject: number; entries: number; children: number };

const MOST_TOKENS = 400;
/** The first request waits for git no longer than this, unless WEFT_GIT_TIMEOUT_MS says so. */
const GIT_TIMEOUT_MS = 500;
const ENTRIES_READ = { top: 300, subfolder: 100 };
const SUBFOLDERS_READ = 20;
const PACKAGES_READ = 8;
const NEVER_SHOWN = /^(\.git|\.DS_Store|node_modules|__pycache__|\.venv)$/;
/** Folders whose every child is a project of its own. */
const MONOREPO_FOLDERS = /^(packages|apps|services|crates|libs|modules)$/;

/** From the most detailed to the least. The first that fits is sent. */
const DETAILS: Detail[] = [
  { stacks: 8, changes: 10, subject: 72, entries: 30, children: 8 },
  { stacks: 6, changes: 6, subject: 60, entries: 24, children: 4 },
  { stacks: 6, changes: 5, subject: 50, entries: 20, children: 0 },
  { stacks: 5, changes: 3, subject: 30, entries: 10, children: 0 },
];

/**
 * Summarises the project from its manifests, git and the top of its tree, in bounded time whatever its size. `ignores`
 * hides absolute paths in addition to those that git ignores.
 */
export async function detectProject(places: Places, ignores: Ignores): Promise<PromptPart> {
  const gitTimeoutMs = Number(places.env.WEFT_GIT_TIMEOUT_MS) || GIT_TIMEOUT_MS;
  const [git, files] = await Promise.all([gitFacts(places, ignores, gitTimeoutMs), readFileFacts(places, ignores)]);
  const facts = { ...files, git };
  let text = "";
  for (const detail of DETAILS) {
    text = describe(facts, detail);
    if (estimateTokens(text) <= MOST_TOKENS) break;
  }
  const sent = headWithin(text, MOST_TOKENS);
  const omissions = [
    ...(git && "problem" in git.changes ? [`git status was left out: ${git.changes.problem}`] : []),
    ...(sent === text ? [] : [`cut at ${MOST_TOKENS} tokens`]),
  ];
  const problems = facts.manifests.flatMap(({ folder, problem }) => (problem ? [folder + problem] : []));
  const reason = [
    "detected at the start of the session",
    ...omissions,
    ...problems,
    ...facts.unapplied.slice(0, 10),
  ].join("; ");
  const status = omissions.length > 0 ? "clipped" : "included";
  return { layer: "project", source: "project", text: sent, status, reason };
}

async function readFileFacts(places: Places, ignores: Ignores): Promise<Facts> {
  const { workspace } = places;
  const unapplied: string[] = [];
  const withoutIgnored = gitIgnores(places, (reason) => unapplied.push(reason));
  const isOwn = (path: string): boolean => isInside(workspace, realPath(path));

  async function read(path: string, limit: number): Promise<Folder> {
    try {
      const { entries, more } = listFolder(path, limit);
      // A few names from a crowded subfolder would say nothing.
      if (more && path !== workspace) return { path, more, entries: [] };
      const visible = entries.filter((each) => !NEVER_SHOWN.test(each.name) && !ignores(each.path));
      return { path, more, entries: await withoutIgnored(path, visible) };
    } catch {
      return { path, entries: [], more: true };
    }
  }

  function readChildren({ entries }: Folder, count: number): Promise<Folder>[] {
    return entries
      .filter(({ name, isFolder }) => isFolder && !name.startsWith("."))
      .slice(0, count)
      .filter(({ path }) => isOwn(path))
      .map(({ path }) => read(path, ENTRIES_READ.subfolder));
  }

  const top = await read(workspace, ENTRIES_READ.top);
  const subfolders = await Promise.all(readChildren(top, SUBFOLDERS_READ));
  const holders = subfolders.filter(({ path }) => MONOREPO_FOLDERS.test(basename(path)));
  const packages = await Promise.all(holders.flatMap((holder) => readChildren(holder, PACKAGES_READ)));
  const manifests = await Promise.all(
    [top, ...[...subfolders, ...packages].filter(({ more }) => !more)].map(async ({ path, entries, more }) => {
      const listed = new Set(entries.map(({ name }) => name));
      const names = MANIFEST_NAMES.filter((name) =>
        more ? isPresent(join(path, name)) && !ignores(join(path, name)) : listed.has(name),
      );
      const found = await readManifests(path, new Set(names.filter((name) => isOwn(join(path, name)))));
      return found.map((manifest) => ({ ...manifest, folder: path === workspace ? "" : `${below(workspace, path)}/` }));
    }),
  );
  return { name: basename(workspace), manifests: manifests.flat(), top, subfolders, unapplied };
}

function describe(facts: Facts, detail: Detail): string {
  const own = facts.manifests.filter(({ folder }) => !folder);
  const name = own.find((each) => each.name)?.name ?? facts.name;
  const description = own.find((each) => each.description)?.description;
  const scripts = own.flatMap((each) => each.scripts ?? []);
  return [
    WORKSPACE.project,
    `Name: ${clean(name, 80)}`,
    ...(description ? [`About: ${clean(description, 160)}`] : []),
    ...stackLines(facts.manifests, detail.stacks),
    ...(scripts.length > 0 ? [`Scripts: ${firstNames(scripts, 10)}`] : []),
    ...(facts.git ? gitLines(facts.git, detail) : ["Git: not a repository"]),
    ...treeLines(facts, detail),
  ].join("\n");
}

/** One line for each language, so that a rare one is not crowded out by the many packages of another. */
function stackLines(manifests: Facts["manifests"], count: number): string[] {
  const languages = new Map<string, { tools: string[]; folders: string[] }>();
  for (const { stack, folder } of manifests) {
    const [language = "", ...tools] = stack;
    const known = languages.get(language) ?? { tools: [], folders: [] };
    languages.set(language, { tools: [...known.tools, ...tools], folders: [...known.folders, folder] });
  }
  return [...languages].map(([language, { tools, folders }]) => {
    const where = folders.includes("") ? "" : ` in ${firstNames(folders, 3)}`;
    return `Stack: ${language}${tools.length > 0 ? ` (${firstNames([...new Set(tools)], count)})` : ""}${where}`;
  });
}

function gitLines({ branch, changes, commits }: GitFacts, detail: Detail): string[] {
  const state =
    "problem" in changes
      ? `status left out (${clean(changes.problem, 80)})`
      : changes.length === 0
        ? "clean"
        : `${counted(changes.length, "change")}: ${firstNames(changes, detail.changes)}`;
  return [
    `Git: ${branch ? `${clean(branch, 60)}, ` : ""}${state}`,
    ...(commits.length > 0 ? ["Commits:", ...commits.map((commit) => `  ${clean(commit, detail.subject + 8)}`)] : []),
  ];
}

function treeLines({ top, subfolders }: Facts, detail: Detail): string[] {
  if (top.entries.length === 0) return top.more ? [] : ["Files: none"];
  const opened = subfolders.filter(({ entries }) => entries.length > 0 && detail.children > 0);
  return [
    `Files: ${listing(top, detail.entries)}`,
    ...opened.map((folder) => `  ${clean(basename(folder.path), 60)}/: ${listing(folder, detail.children)}`),
  ];
}

/** Folders first and dotfiles last, since the end is what gets cut. */
function listing({ entries, more }: Folder, count: number): string {
  const order = ({ name, isFolder }: FolderEntry): number => (name.startsWith(".") ? 2 : isFolder ? 0 : 1);
  const names = entries
    .toSorted((a, b) => order(a) - order(b))
    .map(({ name, isFolder }) => (isFolder ? `${name}/` : name));
  return more ? `${firstNames(names.slice(0, count), count)} and many more` : firstNames(names, count);
}

function firstNames(names: readonly string[], count: number): string {
  return firstFew(
    names.map((name, index) => (index < count ? clean(name, 60) : name)),
    count,
  );
}

/** The text comes from the repository, so it is kept to one line and cannot pose as another part of the prompt. */
function clean(text: string, length: number): string {
  return oneLine(printable(text), length);
}
