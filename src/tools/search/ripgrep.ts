import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { slashed } from "../../host/paths.ts";
import { findRepository } from "../../host/repository.ts";
import { head, oneLine } from "../../text/strings.ts";
import type { Scope } from "./scope.ts";

export class PatternError extends Error {}

/** Is given each path and the rest of its line. Returns false to stop the search. */
export type Take = (relative: string, rest: Buffer) => boolean;

type Run = {
  options: string[];
  /** Files and folders, from the scope's folder. The empty path is that folder. */
  paths: string[];
  /** When to give up, on the clock of `performance.now`. */
  deadline: number;
  take: Take;
};

/** `ignored` holds the files and folders that an ignore pattern made it pass over. */
type Outcome = { stopped?: "limit" | "time"; ignored: string[] };

/** Only ripgrep's log tells what it passed over. */
const LOG_LINE = /^rg: DEBUG\|(?:ignore::walk\|[^ ]* ignoring \.[\\/](.*): Ignore\(IgnoreMatch\(Gitignore)?/;
const FIXED = ["--no-config", "--hidden", "--glob=!.git", "--no-ignore-dot", "--no-ignore-messages", "--debug"];

/** One run of ripgrep in the scope's folder. */
export async function ripgrep(scope: Scope, { options, paths, deadline, take }: Run): Promise<Outcome> {
  const { rgPath } = await import("@vscode/ripgrep");
  scope.signal.throwIfAborted();
  // Inside a repository this flag would also apply the ignore files of the folders above it.
  const outsideGit = findRepository(scope.folder) ? [] : ["--no-require-git"];
  const args = [...FIXED, ...outsideGit, "--null", "--path-separator=/", ...options];
  const child = spawn(rgPath, [...args, "--", ...paths.map((path) => `./${path}`)], {
    cwd: scope.folder,
    env: scope.host.places.env,
    signal: scope.signal,
    stdio: ["ignore", "pipe", "pipe"],
    windowsHide: true,
  });
  const outcome: Outcome = { ignored: [] };
  function stop(why: Outcome["stopped"]): void {
    outcome.stopped ??= why;
    child.stdout.destroy();
    child.kill();
  }

  let errors = "";
  createInterface({ input: child.stderr }).on("line", (line) => {
    const [logged, ignored] = LOG_LINE.exec(line) ?? [];
    if (ignored) outcome.ignored.push(slashed(ignored));
    else if (!logged) errors = head(`${errors}${line}\n`, 1000);
  });

  const pathsOnly = options.some((option) => option.startsWith("--files"));
  let chunks: Buffer[] = [];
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
      if (!take(relative, pending.subarray(nul + 1, end))) return stop("limit");
      pending = pending.subarray(end + 1);
    }
    chunks = [pending];
  });

  const timer = setTimeout(stop, Math.max(0, deadline - performance.now()), "time");
  const code = await new Promise((done, fail) => child.on("error", fail).on("close", done)).finally(() =>
    clearTimeout(timer),
  );
  if (code !== 2) return outcome;
  if (/^rg: (?!\.\/).*(?:regex|pattern|literal)/m.test(errors)) throw new PatternError(errors);
  scope.remarks.add(`Not everything could be searched: ${oneLine(errors, 200)}`);
  return outcome;
}
