import { ANSWER } from "../../context/wording.ts";
import { type Message, textContent } from "../../model/messages.ts";
import type { Omission, Request, ToolSchema } from "../../model/provider.ts";
import { memoize } from "../../text/memoize.ts";
import { messageOf } from "../../text/strings.ts";
import type { Endpoint } from "../endpoint.ts";
import { historyAdapter } from "./history.ts";
import { portableToolName } from "./names.ts";
import type { Quirks } from "./quirks.ts";
import { portableSchema } from "./schemas.ts";
import { thinkingOf } from "./thinking.ts";

/** What a server has refused, and so is not sent to it again. */
export type Refused = {
  /** The reason, by the tool. A tool whose schema has changed is another object, and is tried again. */
  tools: WeakMap<ToolSchema, string>;
  /** The reasoning in these messages, and in all before them. */
  reasoning: WeakSet<Message>;
  thinkingLevel?: boolean;
  outputAbove?: number;
  /** The user has been told that the balance limits the replies. */
  lowBalance?: boolean;
};

/** Gives the function that turns a request into one that this endpoint takes, and lists what it left out. */
export function requestAdapter(
  endpoint: Endpoint,
  quirks: Quirks,
  refused: Refused,
): (request: Request) => { sent: Request; omitted: Omission[] } {
  const adaptHistory = historyAdapter(endpoint, quirks);
  const adaptTools = toolAdapter(quirks, refused);
  // A prefill instruction stays on the message that it was added to, since removing it would change the prefix.
  const instructed = new WeakMap<Message, Message>();

  return (request) => {
    const { tools, omitted } = adaptTools(request.tools);
    const thinking = refused.thinkingLevel ? undefined : request.thinking;
    const thinks = thinkingOf(request, endpoint, quirks)?.on ?? (endpoint.reasoning && endpoint.server !== undefined);
    const prefill =
      quirks.supportsPrefill && !thinks && !/\s$/.test(request.prefill ?? "") ? request.prefill : undefined;
    const asking = request.prefill && !prefill && request.messages.findLast((message) => message.role === "user");
    if (asking && !instructed.has(asking)) {
      const instruction = textContent(ANSWER.prefill(request.prefill ?? ""));
      instructed.set(asking, { ...asking, content: [...asking.content, ...instruction] });
    }

    const rejected = request.messages.findLastIndex((message) => refused.reasoning.has(message)) + 1;
    const stale = Math.max(rejected, endpoint.model.bindsReasoning ? request.staleMessages : 0);
    const canDropStale = quirks.dropsStaleReasoning && thinkingOf(request, endpoint, quirks)?.on !== false;
    const hasStale = rejected > 0 || request.messages.slice(0, stale).some(holdsReasoning);
    const messages = request.messages.map((message) => instructed.get(message) ?? message);
    const takesSchema = quirks.supportsOutputSchema && (quirks.supportsOutputSchemaWithTools || !tools.length);
    if (rejected > 0) omitted.push({ kind: "other", name: "earlier reasoning", reason: "the server refused it" });
    if (thinking !== request.thinking)
      omitted.push({ kind: "other", name: "the thinking level", reason: "the server refused it" });
    const sent = {
      ...request,
      tools,
      thinking,
      prefill,
      cacheSeconds: quirks.supportsLongCacheRetention ? request.cacheSeconds : undefined,
      messages: adaptHistory(messages, hasStale && !canDropStale ? stale : 0),
      staleMessages: hasStale && canDropStale ? stale : 0,
      maxOutputTokens: Math.floor(Math.min(request.maxOutputTokens, refused.outputAbove ?? Number.POSITIVE_INFINITY)),
      outputSchema: takesSchema && !prefill ? request.outputSchema : undefined,
    };
    return { sent, omitted };
  };
}

function holdsReasoning(message: Message): boolean {
  return message.role === "assistant" && message.content.some((block) => block.type === "thinking");
}

/** A tool that cannot be sent is left out, so that the others still work. */
function toolAdapter(
  quirks: Quirks,
  refused: Refused,
): (all: readonly ToolSchema[]) => { tools: ToolSchema[]; omitted: Omission[] } {
  const adapt = memoize((tool: ToolSchema): ToolSchema | string => {
    try {
      const parameters = portableSchema(tool.parameters, quirks.requiresPlainParameterNames);
      return { name: portableToolName(tool.name), description: tool.description, parameters };
    } catch (error) {
      return messageOf(error);
    }
  });
  return (all) => {
    const tools: ToolSchema[] = [];
    const omitted: Omission[] = [];
    for (const tool of all) {
      const full = tools.length >= quirks.maxTools ? `the model takes at most ${quirks.maxTools} tools` : undefined;
      const adapted = refused.tools.get(tool) ?? full ?? adapt(tool);
      if (typeof adapted === "string") omitted.push({ kind: "tool", name: tool.name, reason: adapted });
      else tools.push(adapted);
    }
    return { tools, omitted };
  };
}
