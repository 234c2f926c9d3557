import * as z from "zod/mini";
import { answerRecall } from "../../context/recall/answer.ts";
import type { Entry } from "../../log/entries.ts";
import { textOf } from "../../model/messages.ts";
import { parse, problemsText } from "../../parse/parse.ts";
import { messageOf } from "../../text/strings.ts";

/** The `recall` tool as each format's `tools` takes it. */
export type RecallTools = {
  openai: { type: "function"; function: { name: "recall"; description: string; parameters: RecallSchema } };
  anthropic: { name: "recall"; description: string; input_schema: RecallSchema };
};

type RecallSchema = { type: "object"; properties: Record<string, object> };

export function recallTools(): RecallTools {
  const name = "recall";
  const description =
    "Get back the exact text of anything earlier in this conversation, even if [folded] or compacted. Give id, or query to search, or both to search within one item. Never copy a [folded] stub into a file.";
  const schema: RecallSchema = {
    type: "object",
    properties: {
      id: { type: "string" },
      query: { type: "string" },
      offset: { type: "number", description: "Characters to skip" },
    },
  };
  return {
    openai: { type: "function", function: { name, description, parameters: schema } },
    anthropic: { name, description, input_schema: schema },
  };
}

const lookupSchema = z.object({
  id: z.nullish(z.string()),
  query: z.nullish(z.string()),
  offset: z.nullish(z.number()),
});

/** It never throws: a mistake in the arguments is the model's, and goes back to it as the answer. */
export async function recall(entries: readonly Entry[], args: unknown, roomTokens: number): Promise<string> {
  try {
    const parsed = parse(lookupSchema, typeof args === "string" ? JSON.parse(args) : args);
    if ("problems" in parsed) return problemsText(parsed);
    const { id, query, offset } = parsed.value;
    // The caller passes whole results, so there are no blobs with more output.
    const source = { history: () => entries.toReversed(), wholeOutput: async () => undefined };
    return textOf(await answerRecall(source, { id: id ?? "", query: query ?? "", offset: offset ?? 0 }, roomTokens));
  } catch (error) {
    return messageOf(error);
  }
}
