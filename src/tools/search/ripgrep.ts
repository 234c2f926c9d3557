import { spawn } from "node:child_process";
import { isAbsolute, resolve } from "node:path";
import picomatch from "picomatch";
import { shownPath, slashed } from "../../host/paths.ts";
import { findRepository } from "../../host/repository.ts";
import { head, oneLine } from "../../text/strings.ts";
import type { ToolHost } from "../host.ts";
import { type LinePart, partAround } from "./long-lines.ts";

/** Where one search looks, and what it has had to leave out. */
export type Scope = {
  host: ToolHost;
  signal: AbortSignal;
  folder: string;
  /** Set when only this file of the folder is searched. */
  file: string | undefined;
  glob: string | undefined;
  /** Notes for the model, which are appended to the result. */
  remarks: Set<string>;
  /** By path, the encoding guessed for each file with a matching line that is not UTF-8. */
  guesses: Map<string, string | undefined>;
};

/** A line that matches, or one of its context. */
export type Hit = LinePart & { path: string; line: number; matches: boolean };

export class PatternError extends Error {}

const HITS_LIMIT = 10_000;
const FILES_LIMIT = 100_000;
const LINES_LIMIT = 100_000;
const TIMEOUT_SECONDS = 60;

/** The files in scope whose path from its folder is `wanted`, sorted. */
export async function listFiles(scope: Scope, wanted: (relative: string) => boolean): Promise<string[]> {
  const allowedPath = pathFilter(scope);
  const paths: string[] = [];
  await ripgrep(scope, ["--files"], (relative) => {
    const path = wanted(relative) && allowedPath(relative);
    return (path ? paths.push(path) : 0) < FILES_LIMIT;
  });
  return paths.sort();
}

/** The lines that match, by path and line. `options` are ripgrep's, and hold the pattern. */
export async function findLines(scope: Scope, options: string[]): Promise<Hit[]> {
  const allowedPath = pathFilter(scope);
  const hits: Hit[] = [];
  let matched = 0;
  const format = ["--line-number", "--column", "--with-filename", "--no-context-separator", "--crlf"];
  await ripgrep(scope, [...format, ...(scope.file ? ["--text"] : []), ...options], (relative, rest) => {
    const path = allowedPath(relative);
    const [prefix, line, column] = /^(\d+)(?::(\d+):|[-:])/.exec(rest.toString("latin1", 0, 32)) ?? [];
    if (!path || !prefix) return true;
    const matches = prefix.endsWith(":");
    hits.push({
      path,
      line: Number(line),
      matches,
      ...partAround(rest.subarray(prefix.length), Number(column ?? 1) - 1),
    });
    if (matches) matched++;
    return matched < HITS_LIMIT && hits.length < LINES_LIMIT;
  });
  return hits.sort((a, b) => (a.path === b.path ? a.line - b.line : a.path < b.path ? -1 : 1));
}

/** `globs` is a list with commas between. A glob that starts with `!` excludes files. */
export function globMatcher(globs: string, scope: Scope): (relative: string) => boolean {
  const all = globs.split(/,\s*(?![^{]*\})/).filter((glob) => glob && glob !== "!");
  const wanted = all.filter((glob) => !glob.startsWith("!")).map((glob) => singleMatcher(glob, scope));
  const unwanted = all.filter((glob) => glob.startsWith("!")).map((glob) => singleMatcher(glob.slice(1), scope));
  return (relative) =>
    (!wanted.length || wanted.some((matches) => matches(relative))) && !unwanted.some((matches) => matches(relative));
}

/**
 * A glob without a slash matches names at any depth. One with a slash may be relative to the searched folder or the
 * workspace, or absolute. One without a star also matches everything in a folder of that name.
 */
function singleMatcher(glob: string, { folder, host }: Scope): (relative: string) => boolean {
  const bare = glob.replace(/^\.\/|\/$/g, "") || "**";
  const whole = bare.includes("/") ? bare : `**/${bare}`;
  const matches = picomatch(bare.includes("*") && !glob.endsWith("/") ? whole : [whole, `${whole}/**`], { dot: true });
  const prefix = isAbsolute(glob) ? slashed(folder) : shownPath(folder, host.places);
  return (relative) => matches(relative) || (whole === bare && matches(`${prefix}/${relative}`));
}

/** Gives a file's absolute path if it may be shown. Globs are applied here, since ripgrep's own override .gitignore. */
function pathFilter(scope: Scope): (relative: string) => string | undefined {
  const matches = scope.glob ? globMatcher(scope.glob, scope) : undefined;
  const withheld = scope.host.withheldIn?.(scope.folder);
  let last: { relative: string; path: string | undefined } | undefined;
  return (relative) => {
    if (last?.relative === relative) return last.path;
    last = { relative, path: undefined };
    if (matches && !matches(relative)) return undefined;
    const path = resolve(scope.folder, relative);
    if (scope.host.ignores(path)) scope.remarks.add("Files that .weftignore hides are left out.");
    else if (withheld?.(path)) scope.remarks.add("Files that the permissions guard are left out.");
    else last.path = path;
    return last.path;
  };
}

/** Calls `take` with each path and the rest of its line, until that returns false. */
async function ripgrep(
  scope: Scope,
  options: string[],
  take: (relative: string, rest: Buffer) => boolean,
): Promise<void> {
  const { rgPath } = await import("@vscode/ripgrep");
  scope.signal.throwIfAborted();
  // Inside a repository this flag would also apply the ignore files of the folders above it.
  const outsideGit = findRepository(scope.folder) ? [] : ["--no-require-git"];
  const fixed = ["--no-config", "--hidden", "--glob=!.git", "--null", "--path-separator=/", "--no-ignore-messages"];
  const child = spawn(rgPath, [...fixed, ...outsideGit, ...options, "--", `./${scope.file ?? ""}`], {
    cwd: scope.folder,
    env: scope.host.places.env,
    signal: scope.signal,
    stdio: ["ignore", "pipe", "pipe"],
    windowsHide: true,
  });
  function stop(why: string): void {
    scope.remarks.add(`The search stopped ${why}, so there may be more. Narrow it with path or glob.`);
    child.stdout.destroy();
    child.kill();
  }

  const pathsOnly = options.includes("--files");
  let chunks: Buffer[] = [];
  let stderr = "";
  child.stderr.on("data", (bytes) => {
    stderr = head(stderr + bytes, 1000);
  });
  child.stdout.on("data", (bytes: Buffer) => {
    chunks.push(bytes);
    // A long line comes in many chunks, which are joined only once.
    if (!bytes.includes(pathsOnly ? 0 : "\n")) return;
    let pending = Buffer.concat(chunks);
    for (let nul = pending.indexOf(0); nul >= 0; nul = pending.indexOf(0)) {
      const end = pathsOnly ? nul : pending.indexOf("\n", nul);
      if (end < 0) break;
      // ripgrep's notice that a file is binary has no NUL, so it shows up in front of the next path.
      const path = pending.toString("utf8", 0, nul);
      const relative = path.slice(path.lastIndexOf("\n./") + 1).slice(2);
      if (!take(relative, pending.subarray(nul + 1, end))) return stop("at its limit");
      pending = pending.subarray(end + 1);
    }
    chunks = [pending];
  });

  const timer = setTimeout(stop, TIMEOUT_SECONDS * 1000, `after ${TIMEOUT_SECONDS} seconds`);
  const code = await new Promise((done, fail) => child.on("error", fail).on("close", done)).finally(() =>
    clearTimeout(timer),
  );
  if (code !== 2) return;
  if (/^rg: (?!\.\/).*(?:regex|pattern|literal)/.test(stderr)) throw new PatternError(stderr);
  scope.remarks.add(`Not everything could be searched: ${oneLine(stderr, 200)}`);
}
