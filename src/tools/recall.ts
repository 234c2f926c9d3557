import * as z from "zod/mini";
import { defineTool, type Intent, type Tool, type ToolOutput } from "../loop/tool.ts";
import { oneLine } from "../text/strings.ts";
import type { Archive } from "./recall-lookup.ts";

export function recallTool(archive: Archive): Tool {
  return defineTool({
    name: "recall",
    description:
      "Get back the exact text of anything earlier in this conversation, even if folded, compacted or cut. Give id, or query to search, or both to search within one item.",
    schema: z.object({
      id: z.optional(z.string()),
      query: z.optional(z.string()),
      offset: z.optional(z.number().check(z.describe("Characters to skip"))),
      limit: z.optional(z.number()),
      sessions: z.optional(z.boolean().check(z.describe("Search earlier sessions instead"))),
    }),
    describe: ({ id, query }): Intent => ({ kind: "think", title: oneLine(`recall ${id ?? ""} ${query ?? ""}`, 100) }),
    async run(request, context): Promise<ToolOutput> {
      return (await import("./recall-lookup.ts")).lookUp(archive, request, context);
    },
  });
}
