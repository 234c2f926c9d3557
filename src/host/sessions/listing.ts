import { statSync } from "node:fs";
import { basename, join, sep } from "node:path";
import type { Header } from "../../log/entries.ts";
import { shortHash } from "../../log/ids.ts";
import type { SessionSummary } from "../../log/store.ts";
import { orUndefined } from "../../parse/or-undefined.ts";
import { UsageError } from "../../parse/parse.ts";
import { head } from "../../text/strings.ts";
import { namesIn, realPath } from "../paths.ts";
import { withSource } from "./lines.ts";
import { chooseById } from "./session-log.ts";
import { readSummary } from "./summary.ts";

// Under `root`, a session is `<folder's name>-<hash of its real path>/<time>_<id>.jsonl`.

const EXTENSION = ".jsonl";
export const SUBAGENTS = "subagents";

export function fileFor(root: string, header: Header): string {
  const name = `${header.timestamp.replace(/[:.]/g, "-")}_${header.id}${EXTENSION}`;
  return join(root, header.subagent ? SUBAGENTS : folderName(header.cwd), name);
}

function folderName(cwd: string): string {
  return `${head(basename(cwd), 40).replace(/[^\w\u0080-\uffff-]/g, "_")}-${shortHash(cwd)}`;
}

export function idInName(file: string): string {
  const name = basename(file, EXTENSION);
  return name.slice(name.indexOf("_") + 1);
}

export function isPath(ref: string): boolean {
  return /[\\/.]/.test(ref);
}

/** The file that a path, an id or the start of an id names. */
export function findSession(root: string, ref: string): string {
  if (isPath(ref)) {
    if (statSync(ref, { throwIfNoEntry: false })?.isFile()) return realPath(ref);
    throw new UsageError(`There is no session file ${ref}. \`weft sessions\` lists the saved sessions.`);
  }
  const files = namesIn(root).flatMap((folder) => filesIn(join(root, folder)));
  const candidates = files.map((file) => ({ id: idInName(file), file }));
  return realPath(chooseById(candidates, ref).file);
}

/** Newest first. A file is read only when the iteration reaches it. */
export function* summaries(root: string, cwd?: string): Generator<SessionSummary, undefined> {
  const wanted = cwd === undefined ? undefined : realPath(cwd);
  const folders = wanted === undefined ? namesIn(root).filter((name) => name !== SUBAGENTS) : [folderName(wanted)];
  const files = folders
    .flatMap((folder) => filesIn(join(root, folder)))
    .flatMap((file) => {
      const stats = statSync(file, { throwIfNoEntry: false });
      return stats?.isFile() && stats.size > 0 ? [{ file, modified: stats.mtimeMs, bytes: stats.size }] : [];
    })
    .sort((a, b) => b.modified - a.modified || (a.file < b.file ? 1 : -1));
  for (const { file, modified, bytes } of files) {
    // A file that cannot be read is still listed, and opening it says why.
    const summary = orUndefined(() => withSource(file, (source) => readSummary(source, bytes)));
    const { header, name, firstPrompt = "" } = summary ?? {};
    // If the header is damaged, the session belongs to the workspace in whose folder it is stored.
    const itsCwd = header?.cwd || wanted || "";
    if (header?.subagent || (wanted !== undefined && itsCwd !== wanted)) continue;
    const id = header?.id ?? idInName(file);
    yield { id, file, cwd: itsCwd, name, firstPrompt, modified: Math.round(modified), bytes };
  }
}

function filesIn(folder: string): string[] {
  return namesIn(folder)
    .filter((name) => name.endsWith(EXTENSION))
    .map((name) => folder + sep + name);
}
