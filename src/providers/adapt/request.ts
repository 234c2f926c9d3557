import { type Message, textContent } from "../../model/messages.ts";
import type { CallOptions, Request, ToolSchema } from "../../model/provider.ts";
import { messageOf } from "../../text/strings.ts";
import type { Endpoint } from "../endpoint.ts";
import { memoize } from "../formats/encoding.ts";
import { historyAdapter } from "./history.ts";
import { portableToolName } from "./names.ts";
import type { Quirks } from "./quirks.ts";
import { portableSchema } from "./schemas.ts";
import { thinkingOf } from "./thinking.ts";

/** What a server has refused, and so is not sent to it again. */
export type Refused = {
  /** The reason, by the tool's name. */
  tools: Map<string, string>;
  /** The reasoning in these messages, and in all before them. */
  reasoning: WeakSet<Message>;
  thinkingLevel?: boolean;
  outputAbove?: number;
};

type Report = CallOptions["onProgress"];

/** Gives the function that turns a request into one that this endpoint takes. */
export function requestAdapter(
  endpoint: Endpoint,
  quirks: Quirks,
  refused: Refused,
): (request: Request, report: Report) => Request {
  const adaptHistory = historyAdapter(endpoint, quirks);
  const adaptTools = toolAdapter(quirks, refused);
  // Once sent, an instruction stays in its place: taking it out would change the prefix.
  const instructed = new WeakMap<Message, Message>();

  return (request, report) => {
    const tools = adaptTools(request.tools, report);
    const thinking = refused.thinkingLevel ? undefined : request.thinking;
    const thinks = thinkingOf(request, endpoint, quirks)?.on ?? (endpoint.reasoning && endpoint.server !== undefined);
    const prefill =
      quirks.supportsPrefill && !thinks && !/\s$/.test(request.prefill ?? "") ? request.prefill : undefined;
    const asking = request.prefill && !prefill && request.messages.findLast((message) => message.role === "user");
    if (asking && !instructed.has(asking)) {
      const instruction = textContent(`Start your final answer with exactly this text: ${request.prefill}`);
      instructed.set(asking, { ...asking, content: [...asking.content, ...instruction] });
    }

    const rejected = request.messages.findLastIndex((message) => refused.reasoning.has(message)) + 1;
    const stale = Math.max(rejected, endpoint.model.bindsReasoning ? request.staleMessages : 0);
    const dropping = quirks.dropsStaleReasoning && thinkingOf(request, endpoint, quirks)?.on !== false;
    const troubled = rejected > 0 || request.messages.slice(0, stale).some(holdsReasoning);
    const messages = request.messages.map((message) => instructed.get(message) ?? message);
    const takesSchema = quirks.supportsOutputSchema && (quirks.supportsOutputSchemaWithTools || !tools.length);
    return {
      ...request,
      tools,
      thinking,
      prefill,
      messages: adaptHistory(messages, troubled && !dropping ? stale : 0),
      staleMessages: troubled && dropping ? stale : 0,
      maxOutputTokens: Math.floor(Math.min(request.maxOutputTokens, refused.outputAbove ?? Number.POSITIVE_INFINITY)),
      outputSchema: takesSchema && !prefill ? request.outputSchema : undefined,
    };
  };
}

function holdsReasoning(message: Message): boolean {
  return message.role === "assistant" && message.content.some((block) => block.type === "thinking");
}

/** A tool that cannot be sent is set aside, with one warning, so that the others still work. */
function toolAdapter(quirks: Quirks, refused: Refused): (tools: readonly ToolSchema[], report: Report) => ToolSchema[] {
  const warned = new Set<string>();
  const adapt = memoize((tool: ToolSchema): ToolSchema | string => {
    try {
      const parameters = portableSchema(tool.parameters, quirks.requiresPlainParameterNames);
      return { name: portableToolName(tool.name), description: tool.description, parameters };
    } catch (error) {
      return messageOf(error);
    }
  });
  return (tools, report) => {
    const kept: ToolSchema[] = [];
    for (const tool of tools) {
      const full = kept.length >= quirks.maxTools ? `the model takes at most ${quirks.maxTools} tools` : undefined;
      const adapted = refused.tools.get(tool.name) ?? full ?? adapt(tool);
      if (typeof adapted !== "string") kept.push(adapted);
      else if (!warned.has(tool.name)) {
        warned.add(tool.name);
        report({ type: "notice", level: "warning", text: `The tool ${tool.name} is set aside: ${adapted}.` });
      }
    }
    return kept;
  };
}
