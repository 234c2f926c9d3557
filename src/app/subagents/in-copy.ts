import { join } from "node:path";
import type { Queue } from "../../host/async.ts";
import { slashed } from "../../host/paths.ts";
import { shellQuoted } from "../../host/process/shell.ts";
import { messageOf } from "../../text/strings.ts";
import type { Runtime } from "../session/runtime.ts";
import { patchFolder } from "../settings/places.ts";
import type { SubagentReport } from "./report.ts";
import { createWorktree, type Worktree } from "./worktree.ts";

/** Making a copy writes to the repository, which a read-only session may not do. */
export function requireWritable(parent: Runtime): void {
  const { readOnly, planning } = parent.profile().permissions;
  if (readOnly || planning)
    throw new Error(`This session is read-only${planning ? " in plan mode" : ""}, and so are its subagents.`);
}

/** Has a subagent `run` in a copy of the workspace. The report ends with how to apply its changes. */
export async function reportFromCopy(
  parent: Runtime,
  { name, signal, gitQueue }: { name: string; signal: AbortSignal; gitQueue: Queue },
  run: (copy: string) => Promise<SubagentReport>,
): Promise<SubagentReport> {
  const worktree = await gitQueue(() => createWorktree(parent.childPlaces, signal));
  const report = await run(worktree.workspace).catch(
    (error): SubagentReport => ({ text: `${name} failed: ${messageOf(error)}`, answered: false }),
  );
  return { ...report, text: `${report.text}\n${await savePatch(parent, worktree, gitQueue)}` };
}

/** Saves a child's changes as a patch, even if it did not finish, and says how to apply it. */
async function savePatch(parent: Runtime, worktree: Worktree, gitQueue: Queue): Promise<string> {
  const path = join(patchFolder(parent.places, parent.log.header.id), `${worktree.name}.patch`);
  try {
    const summary = await worktree.savePatch(path);
    await gitQueue(worktree.remove);
    if (summary === undefined) return "It changed no file.";
    const quoted = shellQuoted(slashed(path));
    return `Its changes are not applied yet:\n${summary}\nTo apply them, run: git apply ${quoted}`;
  } catch (error) {
    return `Its changes could not be handed back (${messageOf(error)}). They are in ${worktree.workspace}.`;
  }
}
