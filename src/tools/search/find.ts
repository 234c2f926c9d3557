import { resolve } from "node:path";
import { realPath, shownPath } from "../../host/paths.ts";
import { firstFew } from "../../text/strings.ts";
import { globMatcher } from "./globs.ts";
import { type LinePart, partAround } from "./long-lines.ts";
import { committedButIgnored, linksToFollow } from "./passed-over.ts";
import { ripgrep, type Take } from "./ripgrep.ts";
import type { Scope } from "./scope.ts";

/** A line that matches, or one of its context. */
export type Hit = LinePart & { path: string; line: number; matches: boolean };

const HITS_LIMIT = 10_000;
const LINES_LIMIT = 100_000;
const FILES_LIMIT = 100_000;
const TIMEOUT_SECONDS = 60;
/** Windows allows 32,767 characters on a command line. */
const PATHS_AT_ONCE = 100;
const SKIPPED_MS = 2000;
const SKIPPED_NAMED = 5;

/** The files in scope whose path from its folder is `wanted`, sorted. */
export async function listFiles(scope: Scope, wanted: (relative: string) => boolean): Promise<string[]> {
  const paths = new Set<string>();
  await walk(scope, ["--files"], (throughLink) => {
    const allowedPath = pathFilter(scope, throughLink);
    return (relative) => {
      const path = wanted(relative) && allowedPath(relative);
      return (path ? paths.add(path) : paths).size < FILES_LIMIT;
    };
  });
  return [...paths].sort();
}

/** The lines that match, by path and line. `options` are ripgrep's, and hold the pattern. */
export async function findLines(scope: Scope, options: string[]): Promise<Hit[]> {
  const hits: Hit[] = [];
  let matched = 0;
  const format = ["--line-number", "--column", "--with-filename", "--no-context-separator", "--crlf"];
  /** A file is shown once, under the first name that reaches it. */
  const shown = new Set<string>();
  await walk(scope, [...format, ...(scope.file ? ["--text"] : []), ...options], (throughLink) => {
    const allowedPath = pathFilter(scope, throughLink);
    let file: { relative: string; path: string | undefined } | undefined;
    return (relative, rest) => {
      if (file?.relative !== relative) {
        const path = allowedPath(relative);
        const real = path && realPath(path);
        file = { relative, path: real && !shown.has(real) ? path : undefined };
        if (real) shown.add(real);
      }
      const [prefix, line, column] = /^(\d+)(?::(\d+):|[-:])/.exec(rest.toString("latin1", 0, 32)) ?? [];
      if (!file.path || !prefix) return true;
      const matches = prefix.endsWith(":");
      const part = partAround(rest.subarray(prefix.length), Number(column ?? 1) - 1);
      hits.push({ path: file.path, line: Number(line), matches, ...part });
      if (matches) matched++;
      return matched < HITS_LIMIT && hits.length < LINES_LIMIT;
    };
  });
  return hits.sort((a, b) => (a.path === b.path ? a.line - b.line : a.path < b.path ? -1 : 1));
}

/**
 * For a search that found nothing: takes a short look at the ignored and binary files, and remarks on those that
 * match. `query` is ripgrep's options for a pattern, or a test of paths.
 */
export async function remarkOnSkipped(scope: Scope, query: string[] | ((relative: string) => boolean)): Promise<void> {
  if (scope.file) return;
  const allowedPath = pathFilter(scope, false);
  const isText = Array.isArray(query);
  const options = ["--no-ignore", ...(isText ? ["--files-with-matches", "--binary", "--crlf", ...query] : ["--files"])];
  const found: string[] = [];
  const take: Take = (relative) => {
    const path = (isText || query(relative)) && allowedPath(relative);
    return (path ? found.push(shownPath(path, scope.host.places)) : 0) <= SKIPPED_NAMED;
  };
  const { stopped } = await ripgrep(scope, { options, paths: [""], deadline: performance.now() + SKIPPED_MS, take });
  const skipped = isText ? "Ignored and binary files" : "Ignored files";
  if (found.length) {
    const names = firstFew(found.sort().slice(0, SKIPPED_NAMED)) + (stopped ? " and perhaps more" : "");
    scope.remarks.add(
      `${skipped} were skipped, and these match: ${names}. Give a file or folder as path to search it.`,
    );
  } else if (stopped) scope.remarks.add(`${skipped} were skipped. Give a file or folder as path to search it.`);
}

/** Runs ripgrep on the scope, then on the committed files that it ignored, and then behind the links. */
async function walk(scope: Scope, options: string[], takerFor: (throughLink: boolean) => Take): Promise<void> {
  const deadline = performance.now() + TIMEOUT_SECONDS * 1000;
  const ignored = new Set<string>();
  async function searched(paths: string[], throughLink: boolean): Promise<boolean> {
    for (let at = 0; at < paths.length; at += PATHS_AT_ONCE) {
      const run = { options, paths: paths.slice(at, at + PATHS_AT_ONCE), deadline, take: takerFor(throughLink) };
      const outcome = await ripgrep(scope, run);
      for (const path of outcome.ignored) ignored.add(path);
      if (!outcome.stopped) continue;
      const why = outcome.stopped === "time" ? `after ${TIMEOUT_SECONDS} seconds` : "at its limit";
      scope.remarks.add(`The search stopped ${why}, so there may be more. Narrow it with path or glob.`);
      return false;
    }
    return true;
  }

  if (!(await searched([scope.file ?? ""], false)) || scope.file) return;
  if (ignored.size && !(await searched(await committedButIgnored(scope), false))) return;
  const followed = new Set<string>();
  for (let links = [""]; links.length; ) {
    links = await linksToFollow(scope, links, ignored, followed);
    if (!(await searched(links, true))) return;
  }
}

/** Gives a file's absolute path if it may be shown. Globs are applied here, since ripgrep's own override .gitignore. */
function pathFilter(scope: Scope, throughLink: boolean): (relative: string) => string | undefined {
  const { folder, glob, host, remarks } = scope;
  const matches = glob ? globMatcher(glob, scope) : undefined;
  // A link may lead to any part of the workspace, which can hold guarded files though the folder does not.
  const guards = [folder, ...(throughLink ? [host.places.workspace] : [])].map((each) => host.withheldIn?.(each));
  return (relative) => {
    if (matches && !matches(relative)) return undefined;
    const path = resolve(folder, relative);
    const ignoreFile = host.ignores(path);
    if (ignoreFile) remarks.add(`Files that ${ignoreFile} hides are left out.`);
    else if (guards.some((withheld) => withheld?.(path))) remarks.add("Files that the permissions guard are left out.");
    else return path;
    return undefined;
  };
}
