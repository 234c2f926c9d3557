import { messageText } from "../../context/entry-text.ts";
import { estimateTokens } from "../../context/tokens/estimate.ts";
import { type AssistantMessage, syntheticReply } from "../../model/messages.ts";
import type { Model } from "../../model/model.ts";
import type { CallOptions, Failure, Provider, Reply, Request } from "../../model/provider.ts";
import { NO_PRICES, priceUsage } from "../../model/usage.ts";

/** An answer, a reply with calls, or a failure. */
export type ScriptedReply =
  | string
  | {
      text?: string;
      thinking?: string;
      calls?: { name: string; arguments: Record<string, unknown> }[];
      cutOff?: boolean;
    }
  | { failure: Failure };

export type ScriptedStep =
  ScriptedReply | ((request: Request, signal: AbortSignal) => ScriptedReply | Promise<ScriptedReply>);

export type ScriptOptions = {
  /** What to change of a free model with a window of 200,000 tokens. */
  model?: Partial<Model>;
  /** The reply to every request for a summary. */
  summary?: ScriptedStep;
};

/** `requests` holds every request so far, summaries too. */
export type ScriptedProvider = Provider & { requests: Request[] };

/** A model that plays `steps` in order, or asks one function for every reply. It reports estimated usage. */
export function scriptedProvider(
  steps: readonly ScriptedStep[] | Extract<ScriptedStep, CallableFunction>,
  options: ScriptOptions = {},
): ScriptedProvider {
  const model: Model = {
    provider: "scripted",
    id: "model",
    contextWindow: 200_000,
    maxOutputTokens: 16_384,
    prices: NO_PRICES,
    ...options.model,
  };
  const { summary = "## Goal\nFinish the task." } = options;
  const requests: Request[] = [];
  let played = 0;

  async function complete(request: Request, { signal, onProgress }: CallOptions): Promise<Reply> {
    const number = requests.push(request);
    const timestamp = Date.now();
    const step = request.purpose === "summary" ? summary : typeof steps === "function" ? steps : steps[played++];
    if (step === undefined) return { failure: { kind: "invalid", message: "The script has no more replies." } };
    const scripted = typeof step === "function" ? await step(request, signal) : step;
    const reply = typeof scripted === "string" ? { text: scripted } : scripted;
    if ("failure" in reply) return reply;

    const { text, thinking, calls = [], cutOff } = reply;
    const content: AssistantMessage["content"] = [];
    if (thinking) {
      content.push({ type: "thinking", thinking });
      onProgress({ type: "thinking", text: thinking });
    }
    if (text) {
      content.push({ type: "text", text });
      onProgress({ type: "text", text });
    }
    const serial = `${request.messages.length}_${number}_${timestamp.toString(36)}`;
    if (!signal.aborted)
      content.push(
        ...calls.map((call, index) => ({ type: "toolCall" as const, id: `call_${serial}_${index}`, ...call })),
      );
    const sent = [request.system, JSON.stringify(request.tools), ...request.messages.map(messageText)];
    const input = sent.reduce((sum, part) => sum + estimateTokens(part) + 4, 0);
    const output = estimateTokens(JSON.stringify(content));
    const usage = priceUsage({ input, output, cacheRead: 0, cacheWrite: 0 }, model.prices);
    const stopReason = signal.aborted ? "aborted" : cutOff ? "length" : calls.length > 0 ? "toolUse" : "stop";
    const origin = { api: "scripted", provider: model.provider, model: model.id };
    return { message: syntheticReply(content, { ...origin, usage, stopReason, timestamp }) };
  }
  return { model, requests, complete };
}
