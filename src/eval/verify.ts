import { mkdtempSync, realpathSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { messageOf } from "../model/text.ts";
import { runScript } from "./shell.ts";
import { openStage, type StageOptions } from "./stage.ts";
import type { Task } from "./suite.ts";

/**
 * Why a task's check proves nothing, or undefined if it fails at the start and passes after the task's solution.
 * What the solution prints stands for the answer.
 */
export async function verifyTask(
  task: Task,
  options: Omit<StageOptions, "folder" | "hidden">,
): Promise<string | undefined> {
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), "weft-eval-")));
  const stageOptions = { ...options, folder: join(scratch, "task"), hidden: [] };
  try {
    if ((await (await openStage(task, stageOptions)).check("")).ok) return "The check passes before anything is done.";
    if (!task.solution) return "The check fails at the start, as it should, but there is no solution to make it pass.";
    const stage = await openStage(task, stageOptions);
    const solved = await runScript(task.solution, stage.places, options);
    if (!solved.ok) return `The solution fails:\n${solved.output}`;
    const { ok, output, restored } = await stage.check(solved.output);
    const undone = restored.length > 0 ? ` These are protected, and were put back: ${restored.join(", ")}.` : "";
    return ok ? undefined : `The check fails after the solution.${undone}\n${output}`.trimEnd();
  } catch (error) {
    return messageOf(error);
  } finally {
    await rm(scratch, { recursive: true, force: true, maxRetries: 3 });
  }
}
