import * as z from "zod/mini";
import { defineTool, type Intent, type Tool, type ToolOutput } from "../loop/tool.ts";
import { oneLine } from "../text/strings.ts";

/**
 * What the user types in answer goes to `steer`, and not into the result. As a message of theirs it has their authority
 * and outlives every checkpoint, while a result is only data.
 */
export function askTool(steer: (text: string) => void): Tool {
  return defineTool({
    name: "ask",
    description: "Ask the user what only they can decide.",
    schema: z.object({ question: z.string(), choices: z.optional(z.array(z.string())) }),
    describe({ question }): Intent {
      if (!question.trim()) throw new Error("question must say what to decide.");
      return { kind: "think", title: oneLine(`ask ${question}`, 160) };
    },
    async run({ question, choices = [] }, { askUser, signal }): Promise<ToolOutput> {
      const labels = choices.filter((label) => label.trim());
      const inquiry = { title: question, choices: labels.map((label) => ({ label })), freeText: true };
      const answer = await askUser(inquiry, signal);
      if (typeof answer === "object" && answer.text) {
        steer(answer.text);
        return { content: "The user's answer follows." };
      }
      const chosen = typeof answer === "object" ? labels.find((_, index) => answer.chosen.includes(index)) : undefined;
      return { content: chosen === undefined ? "The user gave no answer." : `The user chose: ${chosen}` };
    },
  });
}
