import * as z from "zod/mini";
import { defineTool, type Intent, type Tool, type ToolOutput } from "../loop/tool.ts";

const MAX_CHARACTERS = 8000;

/** The notes are stored in the result's details, so they need no state outside the log. */
export function noteTool(): Tool {
  return defineTool({
    name: "note",
    description:
      "For long tasks: keep your plan and findings as a Markdown checklist (- [ ], - [x]). Replaces the last one. The user sees it, and it survives compaction.",
    schema: z.object({ text: z.string() }),
    describe: (): Intent => ({ kind: "think", title: "update the notes" }),
    async run({ text }): Promise<ToolOutput> {
      if (text.length > MAX_CHARACTERS) {
        throw new Error(`Notes may take ${MAX_CHARACTERS} characters, and these take ${text.length}. Shorten them.`);
      }
      return { content: "Saved.", details: { notes: text } };
    },
  });
}
