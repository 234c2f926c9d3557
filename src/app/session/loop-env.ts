import { resolve } from "node:path";
import { isInside, realPath } from "../../host/paths.ts";
import { readTextFile } from "../../host/text/text-file.ts";
import type { Notice } from "../../log/entries.ts";
import type { Intent } from "../../loop/tool.ts";
import type { CallEnv, RebuildEnv } from "../../loop/turn.ts";
import { UsageError } from "../../parse/parse.ts";
import type { Runtime } from "./runtime.ts";

// Builds the loop's environments from a runtime.

const RESTORED_BYTES = 1024 * 1024;
const PATHS_IN_A_COMMAND = 20;

export function callEnvOf(runtime: Runtime, signal: AbortSignal): CallEnv {
  const { journal, log, tools, safety, filter, events, resources, places } = runtime;
  return {
    journal,
    signal,
    now: Date.now,
    emit: events.emit,
    tools,
    blobs: log.blobs,
    hooks: runtime.hooks,
    guard: safety.guard,
    record: runtime.history.record,
    askUser: runtime.askUser,
    ...filter,
    async rulesFor(intent: Intent, loaded: ReadonlySet<string>): Promise<Notice[]> {
      const paths = pathsReached(intent, places.workspace);
      if (paths.length === 0) return [];
      const { notices, warnings } = await resources.sources.rulesFor(paths, loaded);
      for (const warning of warnings) events.warn(warning);
      return notices;
    },
  };
}

/** Throws a `UsageError` if there is no model. */
export async function rebuildEnvOf(runtime: Runtime, signal: AbortSignal): Promise<RebuildEnv> {
  const { journal, log, places, processes, filter, events, resources } = runtime;
  const { model, compaction, warming } = runtime.profile();
  if (!model.provider) throw new UsageError(model.missing);
  return {
    journal,
    signal,
    now: Date.now,
    emit: events.emit,
    provider: model.provider,
    compaction,
    warming,
    summariser: resources.extensions.summarise ?? (await runtime.summariser()),
    cacheKey: log.header.id,
    workspace: places.workspace,
    processes: () =>
      processes.snapshots({ forModel: true }).map((each) => ({ ...each, lastOutput: filter.redact(each.lastOutput) })),
    readFile: (path) => workspaceText(runtime, path),
    beforeCheckpoint: (trigger, focus) => runtime.hooks.beforeCheckpoint(trigger, focus, signal),
    afterCheckpoint: (trigger) => runtime.hooks.afterCheckpoint(trigger, signal),
  };
}

/** A file's text, if it lies in the workspace and is no link: no guard checks this read, so it must stay inside. */
export function workspaceText(
  { places, resources, filter }: Pick<Runtime, "places" | "resources" | "filter">,
  path: string,
): string | undefined {
  try {
    const real = realPath(resolve(places.workspace, path));
    if (real !== resolve(places.workspace, path) || !isInside(places.workspace, real) || resources.ignores(real))
      return undefined;
    const file = readTextFile(real, RESTORED_BYTES);
    return file && "text" in file && !file.cut ? filter.redact(file.text) : undefined;
  } catch {
    return undefined;
  }
}

/** A shell command's paths are a guess: any word that looks like one. */
function pathsReached({ reads = [], writes = [], command = "" }: Intent, workspace: string): string[] {
  const words = command
    .split(/[\s;|&<>()"'=]+/)
    .filter((word) => word.length < 300 && /^[\w.\p{L}][^*$?:]*[/.]|^\//u.test(word));
  return [...reads, ...writes, ...words.slice(0, PATHS_IN_A_COMMAND).map((word) => resolve(workspace, word))];
}
