import * as z from "zod/mini";
import { defineTool, type Intent, type Tool, type ToolOutput } from "../../loop/tool.ts";
import { oneLine } from "../../text/strings.ts";
import type { Memory } from "./memory.ts";

const schema = z.object({
  save: z.optional(z.string()),
  forget: z.optional(z.string()),
  scope: z.optional(z.enum(["project", "user"])),
});

type Args = z.infer<typeof schema>;

export function memoryTool(memory: Memory): Tool<Args> {
  return defineTool({
    name: "memory",
    description:
      "Save one lasting fact or preference for later sessions, or forget a memory by its file name. No secrets or task progress.",
    schema,
    describe: ({ save, forget }: Args): Intent => ({
      kind: "think",
      title: save ? `remember ${oneLine(save, 80)}` : `forget ${oneLine(forget ?? "", 80)}`,
    }),
    async run({ save, forget, scope }: Args): Promise<ToolOutput> {
      if (!save && !forget) throw new Error("Give save, with the fact, or forget, with a memory's file name");
      // Saving comes first, so that a failed correction does not lose the old memory too.
      const saved = save ? await memory.save(save, scope) : undefined;
      const said = saved ? [`Saved as ${saved.name}.md.`] : [];
      if (forget && forget.replace(/\.md$/, "") !== saved?.name) {
        said.push(`Forgot ${(await memory.forget(forget, scope)).name}.md.`);
      }
      return { content: said.join(" ") };
    },
  });
}
