import * as z from "zod/mini";
import { defineTool, type Intent, type Tool, type ToolOutput } from "../../loop/tool.ts";
import { oneLine } from "../../text/strings.ts";
import type { Runtime } from "../session/runtime.ts";

const MAX_TASKS = 8;

export function delegateTool(parent: Runtime): Tool {
  return defineTool({
    name: "delegate",
    description:
      "Run tasks in parallel subagents that return short reports. For broad searches or independent work. They see none of this conversation. Read-only, unless write: then each edits a copy and returns a patch.",
    schema: z.object({
      tasks: z.array(z.string()).check(z.maxLength(MAX_TASKS)),
      write: z.optional(z.boolean()),
    }),
    repair: ({ task, ...input }) => ({ ...input, tasks: [input.tasks ?? [], task ?? []].flat() }),
    describe({ tasks }): Intent {
      if (tasks.length === 0 || tasks.some((task) => !task.trim())) throw new Error("tasks must say what to do.");
      // Each of a child's own calls passes the guard, so this call needs no permission.
      return { kind: "think", title: oneLine(`delegate ${tasks.map((task) => oneLine(task, 60)).join(" | ")}`, 160) };
    },
    async run({ tasks, write = false }, context): Promise<ToolOutput> {
      return (await import("./delegate.ts")).delegate(parent, tasks, write, context);
    },
  });
}
