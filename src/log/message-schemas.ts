import * as z from "zod/mini";
import { type Content, type Message, type ToolDetails, textContent } from "../model/messages.ts";
import { NO_USAGE, promptTokens, type Usage } from "../model/usage.ts";
import { isRecord } from "../parse/parse.ts";
import type { ShellMessage } from "./entries.ts";

// pi does not validate its session files, so they hold every variant that it or an extension ever wrote. These schemas
// normalise them. Each is built on first use, so that a new session does not pay for it.

const text = z.string();

export const count = z.lazy(() => z.catch(z.number(), 0));
export const flag = z.lazy(() => z.catch(z.boolean(), false));
export const label = z.lazy(() => z.catch(text, ""));

export const usage: z.ZodMiniType<Usage> = z.lazy(() => {
  const counts = { input: count, output: count, cacheRead: count, cacheWrite: count };
  const cost = z.catch(z.object({ ...counts, total: count }), NO_USAGE.cost);
  return z.pipe(
    z.catch(z.looseObject({ ...counts, cacheWrite1h: z.optional(count), totalTokens: count, cost }), NO_USAGE),
    z.transform((read) => ({ ...read, totalTokens: read.totalTokens || promptTokens(read) + read.output })),
  );
});

const textBlock = z.lazy(() => z.looseObject({ type: z.literal("text"), text }));

/** A list of blocks, or a bare string. A block that cannot be read leaves a note in its place. */
function blocks<Block>(block: z.ZodMiniType<Block>): z.ZodMiniType<(Block | Content[number])[]> {
  const unreadable = { type: "text", text: "[content of an unknown kind]" } as const;
  return z.union([z.array(z.catch(z.union([textBlock, block]), unreadable)), z.pipe(text, z.transform(textContent))]);
}

export const content: z.ZodMiniType<Content> = z.lazy(() =>
  blocks(z.looseObject({ type: z.literal("image"), data: text, mimeType: text })),
);

const replyContent = z.lazy(() => {
  const thinking = z.looseObject({ type: z.literal("thinking"), thinking: text });
  const call = z.looseObject({
    type: z.literal("toolCall"),
    id: label,
    name: text,
    arguments: z.catch(z.custom<Record<string, unknown>>(isRecord), () => ({})),
  });
  return z.pipe(
    blocks(z.union([call, thinking])),
    z.transform((list) => list.filter((block) => block.type !== "image")),
  );
});

/** pi's `diff` is a listing with line numbers, where ours is a unified diff. */
const PI_DIFF = /^[-+ ] *(\d+ |\.\.\.)/;

const toolDetails: z.ZodMiniType<ToolDetails> = z.lazy(() =>
  z.partial(
    z.looseObject({
      title: label,
      files: z.array(z.looseObject({ path: text, action: z.enum(["read", "changed", "deleted"]) })),
      diff: text.check(z.refine((diff) => !PI_DIFF.test(diff))),
      exitCode: z.nullable(z.number()),
      fullOutput: text,
      notes: text,
      children: z.array(text),
      elapsedMs: z.number(),
    }),
  ),
);

const anyMessage: z.ZodMiniType<Message | ShellMessage> = z.lazy(() =>
  z.discriminatedUnion("role", [
    z.looseObject({ role: z.literal("user"), content, timestamp: count }),
    z.looseObject({
      role: z.literal("assistant"),
      content: replyContent,
      api: label,
      provider: label,
      model: label,
      usage,
      stopReason: z.catch(z.enum(["stop", "length", "toolUse", "error", "aborted"]), "stop"),
      cacheSeconds: z.catch(z.optional(z.number()), undefined),
      timestamp: count,
    }),
    z.looseObject({
      role: z.literal("toolResult"),
      toolCallId: text,
      toolName: label,
      content: z.catch(content, () => []),
      isError: flag,
      details: z.catch(z.optional(toolDetails), undefined),
      usage: z.optional(usage),
      timestamp: count,
    }),
    z.looseObject({
      role: z.literal("bashExecution"),
      command: text,
      output: label,
      exitCode: z.catch(z.optional(z.number()), undefined),
      cancelled: flag,
      truncated: flag,
      timestamp: count,
    }),
  ]),
);

export function parseMessage(message: Record<string, unknown>): Message | ShellMessage | undefined {
  return anyMessage.safeParse(message).data;
}
