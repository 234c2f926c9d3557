import { existsSync, lstatSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { pacer } from "../../host/async.ts";
import { runGit } from "../../host/git.ts";
import { isInside, realPath, shownPath, withSeparator } from "../../host/paths.ts";
import { findRepository } from "../../host/repository.ts";
import { orUndefined } from "../../parse/or-undefined.ts";
import { firstFew } from "../../text/strings.ts";
import type { Scope } from "./scope.ts";

// What ripgrep passes over though it belongs to the project. Paths are from the scope's folder.

const FOLDERS_LIMIT = 20_000;
const LINKS_FOLLOWED = 200;

/** The files that git tracks although an ignore pattern covers them. */
export async function committedButIgnored({ folder, host, signal, remarks }: Scope): Promise<string[]> {
  const repository = findRepository(folder);
  if (!repository || !existsSync(join(repository.gitFolder, "index"))) return [];
  const args = ["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"];
  const listed = await runGit(args, { folder, env: host.places.env, signal });
  if ("output" in listed) {
    const isFile = (path: string): boolean | undefined => orUndefined(() => lstatSync(join(folder, path)).isFile());
    return [...new Set(listed.output.split("\0"))].filter(isFile);
  }
  remarks.add(`Committed files that an ignore pattern covers were not searched: ${listed.problem}.`);
  return [];
}

/**
 * The symbolic links under `folders` that are to be searched. A link that leads outside is only named, since the guard
 * has not allowed that place. ripgrep could follow links itself, but only all of them.
 */
export async function linksToFollow(
  scope: Scope,
  folders: string[],
  ignored: Set<string>,
  followed: Set<string>,
): Promise<string[]> {
  const { folder, host, remarks } = scope;
  const top = realPath(folder);
  const links: string[] = [];
  const others: string[] = [];
  for (const link of await linksUnder(scope, folders, ignored)) {
    const path = join(folder, link);
    const target = realPath(path);
    if (!existsSync(path) || host.ignores(path) || leadsBack(target, path)) continue;
    const isAllowed = isInside(top, target) || isInside(host.places.workspace, target);
    const stats = lstatSync(target);
    if (!stats.isFile() && !stats.isDirectory()) continue;
    if (isAllowed && followed.size < LINKS_FOLLOWED) {
      followed.add(link);
      links.push(link);
    } else others.push(shownPath(path, host.places));
  }
  if (others.length)
    remarks.add(`Links that were not followed: ${firstFew(others.sort())}. Give one as path to search it.`);
  return links;
}

/** Whether a link leads to a folder that the path to it has already passed through. */
function leadsBack(target: string, link: string): boolean {
  for (let folder = dirname(link); dirname(folder) !== folder; folder = dirname(folder)) {
    if (realPath(folder) === target) return true;
  }
  return false;
}

async function linksUnder(
  { folder, signal, remarks }: Scope,
  starts: string[],
  ignored: Set<string>,
): Promise<string[]> {
  const pause = pacer(signal);
  const links: string[] = [];
  const folders = starts.map((start) => start && `${start}/`);
  for (const [count, prefix] of folders.entries()) {
    if (count === FOLDERS_LIMIT) {
      remarks.add("Links in the deepest folders were not followed.");
      break;
    }
    await pause();
    for (const entry of orUndefined(() => readdirSync(withSeparator(folder) + prefix, { withFileTypes: true })) ?? []) {
      if (entry.isFile() || entry.name === ".git" || ignored.has(prefix + entry.name)) continue;
      if (entry.isSymbolicLink()) links.push(prefix + entry.name);
      else if (entry.isDirectory()) folders.push(`${prefix}${entry.name}/`);
    }
  }
  return links;
}
