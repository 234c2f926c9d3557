import { basename, dirname, join } from "node:path";
import { namesIn } from "../../host/paths.ts";
import type { Places } from "../../host/places.ts";
import type { Warn } from "../../log/tree.ts";
import { messageOf } from "../../text/strings.ts";
import { claudeHome, codexHome } from "../homes.ts";

const EXTENSION = /\.jsonl(\.zst|\.gz)?$/;
/** Claude Code cuts a longer name of a project's folder, and adds a hash. */
const LONGEST_FOLDER_NAME = 200;

function stemOf(file: string): string {
  return basename(file).replace(EXTENSION, "");
}

/** The names in a folder, in order. One that cannot be read is reported, and counts as empty. */
function readFolder(folder: string, warn: Warn): string[] {
  try {
    return namesIn(folder).sort();
  } catch (error) {
    warn(`The sessions in ${folder} cannot be read: ${messageOf(error)}`);
    return [];
  }
}

/** The session files in a folder, and in its folders down to `depth`. */
export function transcriptsIn(folder: string, depth: number, warn: Warn): string[] {
  const names = readFolder(folder, warn);
  return names.flatMap((name, index) => {
    if (!EXTENSION.test(name)) return depth > 0 ? transcriptsIn(join(folder, name), depth - 1, warn) : [];
    // While a file is being compressed, it exists in both forms.
    return name === `${names[index - 1]}.zst` ? [] : join(folder, name);
  });
}

/** Claude Code's transcripts. If `cwd` is given, only those that may have been made there. */
export function claudeFiles(places: Places, warn: Warn, cwd = ""): string[] {
  const projects = join(claudeHome(places), "projects");
  const start = cwd.replace(/[^a-zA-Z0-9]/g, "-").slice(0, LONGEST_FOLDER_NAME);
  return readFolder(projects, warn)
    .filter((name) => name.startsWith(start))
    .flatMap((name) => transcriptsIn(join(projects, name), 0, warn));
}

export function isSubagentFile(file: string): boolean {
  return basename(file).startsWith("agent-");
}

/** The files of a Claude Code session's subagents: those in its own folder, and those beside it that `ids` name. */
export function subagentFiles(file: string, ids: readonly string[], warn: Warn): string[] {
  const folder = dirname(file);
  const wanted = new Set(ids.map((id) => `agent-${id}`));
  const beside = ids.length > 0 ? transcriptsIn(folder, 0, warn).filter((each) => wanted.has(stemOf(each))) : [];
  return [...beside, ...transcriptsIn(join(folder, stemOf(file), "subagents"), 2, warn).filter(isSubagentFile)];
}

/** Codex's rollouts, oldest first, and then the archived ones. */
export function codexFiles(places: Places, warn: Warn): string[] {
  return ["sessions", "archived_sessions"].flatMap((name) => transcriptsIn(join(codexHome(places), name), 3, warn));
}

/** The id that a file's name ends in. Codex adds one of its own to a thread's id for each file after the first. */
export function idInFileName(file: string): string {
  return stemOf(file).replace(/^rollout-[\d-]{10}T[\d-]{8}-(.*_)?/, "");
}
