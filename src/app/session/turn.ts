import { resolve } from "node:path";
import { isInside, realPath } from "../../host/paths.ts";
import { readTextFile } from "../../host/text/text-file.ts";
import type { Notice } from "../../log/entries.ts";
import type { Limits } from "../../loop/next.ts";
import type { Intent } from "../../loop/tool.ts";
import type { RebuildEnv, Turn } from "../../loop/turn.ts";
import { UsageError } from "../../parse/parse.ts";
import type { LiveSession } from "./session.ts";

// What the loop is given of a session.

const RESTORED_BYTES = 1024 * 1024;
const PATHS_IN_A_COMMAND = 20;

export async function workbenchOf(session: LiveSession, signal: AbortSignal): Promise<RebuildEnv> {
  const { journal, log, places, processes, choice } = session;
  if (!choice.provider) throw new UsageError(choice.missing);
  return {
    journal,
    provider: choice.provider,
    compaction: session.setup.compaction,
    summariser: session.resources.extensions.summarise ?? (await session.models.summariser()),
    cacheKey: log.header.id,
    workspace: places.workspace,
    processes: () =>
      processes.snapshots().map((process) => ({ ...process, lastOutput: session.admission.scrub(process.lastOutput) })),
    readFile: (path) => restoredText(session, path),
    signal,
    now: Date.now,
    emit: (event) => session.emit(event),
  };
}

export async function turnOf(
  session: LiveSession,
  signal: AbortSignal,
  limits: Limits,
  output: Turn["output"],
): Promise<Turn> {
  return {
    ...(await workbenchOf(session, signal)),
    limits,
    output,
    tools: () => session.tools(),
    blobs: session.log.blobs,
    guard: session.safety.guard,
    intercept: (call) => session.resources.extensions.intercept(call),
    rulesFor: (intent, loaded) => rulesFor(session, intent, loaded),
    ...session.admission,
    warn: (text, topic) => session.warn(text, topic),
    takeSteering: () => session.takeSteering().flatMap((input) => session.drafts(input)),
  };
}

/** No guard sees this read, and a path may have become a link since a tool used it. So it keeps to the workspace. */
function restoredText({ places, resources, admission }: LiveSession, path: string): string | undefined {
  try {
    const real = realPath(resolve(places.workspace, path));
    if (real !== resolve(places.workspace, path) || !isInside(places.workspace, real) || resources.ignores(real))
      return undefined;
    const file = readTextFile(real, RESTORED_BYTES);
    return file && "text" in file && !file.cut ? admission.scrub(file.text) : undefined;
  } catch {
    return undefined;
  }
}

async function rulesFor(
  session: LiveSession,
  { reads = [], writes = [], command = "" }: Intent,
  loaded: ReadonlySet<string>,
): Promise<Notice[]> {
  // A shell command's paths are a guess: any word that looks like one.
  const words = command
    .split(/[\s;|&<>()"'=]+/)
    .filter((word) => word.length < 300 && /^[\w.\p{L}][^*$?:]*[/.]|^\//u.test(word));
  const guessed = words.slice(0, PATHS_IN_A_COMMAND).map((word) => resolve(session.places.workspace, word));
  const paths = [...reads, ...writes, ...guessed];
  if (paths.length === 0) return [];
  const { notices, warnings } = await session.resources.sources.rulesFor(paths, loaded);
  for (const warning of warnings) session.warn(warning);
  return notices;
}
