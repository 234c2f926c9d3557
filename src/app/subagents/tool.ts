import * as z from "zod/mini";
import { defineTool, type Intent, type Tool, type ToolOutput } from "../../loop/tool.ts";
import { isForked } from "../../sources/agents.ts";
import { findCommand } from "../../sources/skills/commands.ts";
import { oneLine } from "../../text/strings.ts";
import { withAliases } from "../../tools/aliases.ts";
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
      agent: z.optional(z.string()),
    }),
    repair: ({ task, ...input }) => ({
      ...withAliases(input, { subagent_type: "agent" }),
      tasks: [input.tasks ?? [], task ?? []].flat(),
    }),
    describe({ tasks, agent }): Intent {
      if (tasks.length === 0 || tasks.some((task) => !task.trim())) throw new Error("tasks must say what to do.");
      const { sources, others } = parent.resources;
      // A rule must see the full name, even if the model gave only its last part.
      const full =
        agent && (findCommand([...sources.agents, ...sources.skills.filter(isForked)], agent)?.name ?? agent);
      const list = tasks.map((task) => oneLine(task, 60)).join(" | ");
      // Each of a child's own calls passes the guard, so this call needs no permission.
      return {
        kind: "think",
        title: oneLine(`delegate ${full ? `to ${full}: ` : ""}${list}`, 160),
        name: `delegate:${full || "general-purpose"}`,
        mayChange: Boolean(full) || others.hooks.length > 0,
      };
    },
    async run(args, context): Promise<ToolOutput> {
      return (await import("./delegate.ts")).delegate(parent, args, context);
    },
  });
}
