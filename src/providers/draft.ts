import { CALL_FAULT } from "../context/wording.ts";
import {
  type AssistantMessage,
  callsOf,
  type TextBlock,
  type ThinkingBlock,
  type ToolCall,
} from "../model/messages.ts";
import type { Model } from "../model/model.ts";
import type { CallOptions, Request } from "../model/provider.ts";
import type { Dollars, Prices, Usage } from "../model/usage.ts";
import { priceUsage, type TokenCounts, withTotal } from "../model/usage.ts";
import { quoteBigIntegers } from "../parse/big-integers.ts";
import type { Fields } from "../parse/fields.ts";
import { asCount, asRecord, asString } from "../parse/fields.ts";
import { freshId, portableToolName } from "./adapt/names.ts";
import { readArguments } from "./arguments.ts";

/** `json` is the raw text of the arguments. */
export type PartialCall = { type: "toolCall"; id: string; name: string; json: string; thoughtSignature?: string };

/** A reply while it streams. */
export type PartialReply = {
  blocks: (TextBlock | ThinkingBlock | PartialCall)[];
  counts: TokenCounts;
  /** What the provider says that it charged. */
  charge?: Dollars;
  responseId?: string;
  /** A tool call has started streaming, but is not in `blocks` yet. */
  calling?: boolean;
  /** Why the model stopped. Without it the stream was cut. */
  stop?: "stop" | "length" | "refused";
  /** Why the reply was refused, in the provider's words. */
  explanation?: string;
  /** The stream's last event has arrived. */
  ended?: boolean;
  /** An error that the server sent inside the stream. */
  error?: unknown;
  report: CallOptions["onProgress"];
};

export function newDraft(report: PartialReply["report"]): PartialReply {
  return { blocks: [], counts: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 }, report };
}

export function addText(draft: PartialReply, text: string): void {
  if (!text) return;
  const last = draft.blocks.at(-1);
  if (last?.type === "text") last.text += text;
  else draft.blocks.push({ type: "text", text });
  draft.report({ type: "text", text });
}

export function addThinking(draft: PartialReply, text: string, thinkingSignature?: string): void {
  if (!text && !thinkingSignature) return;
  const last = draft.blocks.at(-1);
  if (last?.type === "thinking" && last.thinkingSignature === thinkingSignature) last.thinking += text;
  else draft.blocks.push({ type: "thinking", thinking: text, ...(thinkingSignature ? { thinkingSignature } : {}) });
  if (text) draft.report({ type: "thinking", text });
}

/** A call from a server's fields, for formats that send the arguments as an object. */
export function wholeCall(id: unknown, name: unknown, args: unknown, signature = ""): PartialCall {
  const signed = signature ? { thoughtSignature: signature } : {};
  return { type: "toolCall", id: asString(id), name: asString(name), json: JSON.stringify(args ?? {}), ...signed };
}

/** Reads the usage of an API whose count of the prompt includes the cached tokens. */
export function tokenCounts(prompt: unknown, output: unknown, read: unknown, written?: unknown): TokenCounts {
  const [cacheRead, cacheWrite] = [asCount(read), asCount(written)];
  const input = Math.max(0, asCount(prompt) - cacheRead - cacheWrite);
  return { input, output: asCount(output), cacheRead, cacheWrite };
}

/** OpenRouter's charge. With the user's own key for the host behind it, that host's bill comes on top. */
export function chargeIn({ cost, is_byok, cost_details }: Fields): Dollars | undefined {
  if (typeof cost !== "number" || cost < 0) return undefined;
  if (!is_byok) return cost;
  const upstream = asRecord(cost_details).upstream_inference_cost;
  return typeof upstream === "number" ? cost + upstream : undefined;
}

export function draftUsage({ counts, charge }: PartialReply, prices: Prices): Usage {
  const usage = priceUsage(counts, prices);
  return charge === undefined ? usage : withTotal(usage, charge);
}

/** A draft with no `stop` was cancelled, and its message keeps only the text. */
export function messageFrom(
  draft: PartialReply,
  request: Request,
  endpoint: { api: string; model: Model },
  timestamp: number,
): AssistantMessage {
  const content = draft.stop ? finishedBlocks(draft, request) : unsignedText(draft);
  const calls = content.some((block) => block.type === "toolCall");
  const { provider, id, prices } = endpoint.model;
  return {
    role: "assistant",
    content,
    api: endpoint.api,
    provider,
    model: id,
    usage: draftUsage(draft, prices),
    stopReason: !draft.stop ? "aborted" : draft.stop === "length" ? "length" : calls ? "toolUse" : "stop",
    ...(draft.responseId ? { responseId: draft.responseId } : {}),
    timestamp,
  };
}

function unsignedText(draft: PartialReply): TextBlock[] {
  return draft.blocks.flatMap((block) =>
    block.type === "text" && block.text ? [{ type: "text", text: block.text }] : [],
  );
}

function finishedBlocks(draft: PartialReply, request: Request): AssistantMessage["content"] {
  const taken = new Set<string>();
  for (const message of request.messages) {
    if (message.role === "assistant") for (const call of callsOf(message)) taken.add(call.id);
  }
  return draft.blocks.map((block, index) => {
    if (block.type !== "toolCall") return block;
    // The time keeps a generated id distinct from those of calls that compaction has removed from the request.
    const id = block.id && !taken.has(block.id) ? block.id : freshId(`${Date.now()}${block.id}`, taken);
    taken.add(id);
    return finishedCall({ ...block, id }, request, draft.stop !== "stop" && index === draft.blocks.length - 1);
  });
}

/** A call that was cut off never runs, even if it parses: some servers close the unfinished JSON themselves. */
function finishedCall({ json, ...call }: PartialCall, request: Request, cut: boolean): ToolCall {
  const tool = request.tools.find((candidate) => portableToolName(candidate.name) === call.name);
  const name = tool?.name ?? (call.name || "unnamed");
  if (cut) return { ...call, name, arguments: {}, fault: CALL_FAULT.cutOff };
  if (!call.name) return { ...call, name, arguments: {}, fault: CALL_FAULT.unnamed };
  // An MCP server may be written in a language with 64-bit integers. Its tools take the digits back from the string.
  const exact = /^mcp(__|$)/.test(name) ? quoteBigIntegers(json) : json;
  return { ...call, name, ...readArguments(exact, tool?.parameters) };
}
