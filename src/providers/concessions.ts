import type { Request } from "../model/provider.ts";
import type { Verdict } from "./failures.ts";
import { portableToolName } from "./names.ts";
import { outputLimitIn, overflowIn } from "./overflow.ts";
import type { Refused } from "./portable.ts";
import type { Quirks } from "./quirks.ts";

/** With less room than this for a reply, it is the input that must shrink. */
const LEAST_OUTPUT = 1024;

/** `request` as it was asked for, and as it was `sent`. */
type Exchange = { request: Request; sent: Request; verdict: Verdict };

/**
 * If the server refused something that the request can do without, gives the request to send next. What holds for
 * later requests too is noted in `quirks` and `refused`. Each concession takes something away, so they come to an end.
 */
export function concede(
  { request, sent, verdict }: Exchange,
  quirks: Quirks,
  refused: Refused,
): { request: Request; warning?: string } | undefined {
  const { said, failure } = verdict;
  if (failure.kind === "overflow") {
    const { window, inputTokens, atLeast } = overflowIn(said) ?? {};
    if (!window || !inputTokens) return undefined;
    const room = atLeast ? Math.floor(sent.maxOutputTokens / 2) : window - inputTokens;
    if (room < LEAST_OUTPUT || room >= sent.maxOutputTokens || inputTokens >= window) return undefined;
    return { request: { ...request, maxOutputTokens: room } };
  }
  if (failure.kind !== "invalid") return undefined;

  const limit = outputLimitIn(said);
  const lastReply = request.messages.findLast((message) => message.role === "assistant");
  const tool = blamedTool(said, request, sent);
  if (limit && limit < sent.maxOutputTokens) refused.outputAbove = limit;
  else if (quirks.maxTokensField === "max_tokens" && /use \W?max_completion_tokens/i.test(said)) {
    quirks.maxTokensField = "max_completion_tokens";
  } else if (quirks.supportsUsageInStreaming && /stream_options/.test(said)) quirks.supportsUsageInStreaming = false;
  else if (quirks.dropsStaleReasoning && sent.staleMessages && /block_binding|thinking-binding/.test(said)) {
    quirks.dropsStaleReasoning = false;
  } else if (sent.prefill && /prefill|ending with a model turn/i.test(said)) quirks.supportsPrefill = false;
  else if (tool) refused.tools.set(tool, "the server refused its schema");
  else if (sent.outputSchema && /response_format|json_?schema|(text|output_config)\.format/i.test(said)) {
    quirks.supportsOutputSchema = false;
  } else if (lastReply && !refused.reasoning.has(lastReply) && /bound to a different conversation/.test(said)) {
    refused.reasoning.add(lastReply);
    return { request, warning: "The model's earlier reasoning belongs to another prompt, so it is left out." };
  } else if (
    sent.thinking &&
    !refused.thinkingLevel &&
    /reasoning[_.]effort|thinking.?level|support thinking/i.test(said)
  ) {
    refused.thinkingLevel = true;
    return { request, warning: `The model refused the thinking level ${sent.thinking}, so its default is used.` };
  } else return undefined;
  return { request };
}

/** The tool whose schema an error points to, by name or by position. */
function blamedTool(said: string, request: Request, sent: Request): string | undefined {
  if (!/schema|parameters/i.test(said)) return undefined;
  const position = /function_?declarations\[(\d+)/i.exec(said) ?? /\btools[.[](\d+)/.exec(said);
  const name = /for function '([\w-]+)'/.exec(said)?.[1] ?? sent.tools[Number(position?.[1])]?.name;
  if (!sent.tools.some((tool) => tool.name === name)) return undefined;
  return request.tools.find((tool) => portableToolName(tool.name) === name)?.name;
}
