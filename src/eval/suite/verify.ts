import { messageOf } from "../../text/strings.ts";
import { runScript } from "../run/shell.ts";
import { openWorkspace, type WorkspaceOptions, withScratch } from "../run/workspace.ts";
import type { Task } from "./suite.ts";

/** Why a task's check proves nothing, or undefined if it fails at the start and passes after the task's solution. */
export function verifyTask(
  task: Task,
  options: Omit<WorkspaceOptions, "folder" | "hidden">,
): Promise<string | undefined> {
  return withScratch(options.places, (folder) => faultOf(task, { ...options, folder, hidden: [] })).catch(messageOf);
}

/** The solution's output is given to the check as the answer. */
async function faultOf(task: Task, options: WorkspaceOptions): Promise<string | undefined> {
  if ((await (await openWorkspace(task, options)).check("")).ok) return "The check passes before anything is done.";
  if (!task.solution) return "The check fails at the start, as it should, but there is no solution to make it pass.";
  const workspace = await openWorkspace(task, options);
  const solved = await runScript(task.solution, workspace.places, options);
  if (!solved.ok) return `The solution fails:\n${solved.output}`;
  const { ok, output, restored } = await workspace.check(solved.output);
  const undone = restored.length > 0 ? ` These are protected, and were put back: ${restored.join(", ")}.` : "";
  return ok ? undefined : `The check fails after the solution.${undone}\n${output}`.trimEnd();
}
