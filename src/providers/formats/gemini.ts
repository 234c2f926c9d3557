import { type AssistantMessage, callsOf, type Message, type TextBlock, textOf } from "../../model/messages.ts";
import type { Request } from "../../model/provider.ts";
import { asCount, asList, asRecord, asString, type Fields } from "../../parse/fields.ts";
import type { Quirks } from "../adapt/quirks.ts";
import { thinkingOf } from "../adapt/thinking.ts";
import { addText, addThinking, type PartialReply, tokenCounts, wholeCall } from "../draft.ts";
import type { Endpoint } from "../endpoint.ts";
import { arrangeMessages, turnsJson } from "./arrangement.ts";
import { arrayJson, encodedOnce, itemsJson, type Json, objectJson, toJson } from "./encoding.ts";
import { basePath, keyHeaders, PLACEHOLDER_SIGNATURE, toolsEncoder, type Wire } from "./wire.ts";

const FILTERED = /SAFETY|RECITATION|BLOCK|PROHIBITED|SPII|LANGUAGE|ESCALATION|PUP_/;

/** Gemini's `generateContent`. */
export function gemini(endpoint: Endpoint, quirks: Quirks): Wire {
  const model = encodeURIComponent(endpoint.model.id.replace(/^models\//, ""));
  const path = `${basePath(endpoint, /\/models$/) || "/v1beta"}/models/${model}:streamGenerateContent?alt=sse`;
  const partsJson = encodedOnce((message: Message) => itemsJson(partsOf(message, quirks)));
  const toolsJson = toolsEncoder(({ name, description, parameters }) => ({
    name,
    description,
    parametersJsonSchema: parameters,
  }));

  function body(request: Request): Json {
    // Tool results share one turn, and a user message after them needs a turn of its own.
    const pieces = arrangeMessages(request.messages, quirks).map((message) => ({
      kind: message.role,
      json: partsJson(message),
    }));
    if (request.prefill) pieces.push({ kind: "assistant", json: toJson({ text: request.prefill }) });
    const systemInstruction = request.system ? { parts: [{ text: request.system }] } : undefined;
    const functionDeclarations = toolsJson(request);
    const plain = { generationConfig: settings(request, endpoint, quirks), systemInstruction };
    return objectJson(plain, {
      tools: functionDeclarations && arrayJson([objectJson({}, { functionDeclarations })]),
      contents: turnsJson(pieces, (kind) => `{"role":"${kind === "assistant" ? "model" : "user"}","parts":`),
    });
  }

  const headers = keyHeaders(endpoint, "x-goog-api-key");
  return { framing: "events", reader, encode: (request) => ({ path, headers, body: body(request) }) };
}

function settings(request: Request, endpoint: Endpoint, quirks: Quirks): Fields {
  const thinking = thinkingOf(request, endpoint, quirks);
  const amount = quirks.forceAdaptiveThinking
    ? { thinkingLevel: thinking?.effort.toUpperCase() }
    : { thinkingBudget: thinking?.budget };
  return {
    maxOutputTokens: request.maxOutputTokens,
    thinkingConfig: endpoint.reasoning ? { includeThoughts: thinking?.on ?? true, ...amount } : undefined,
    responseMimeType: request.outputSchema && "application/json",
    responseJsonSchema: request.outputSchema,
    ...endpoint.samplingParams,
  };
}

function partsOf(message: Message, quirks: Quirks): Fields[] {
  if (message.role === "assistant") return replyParts(message, quirks);
  if (message.role === "user") {
    return message.content.map((block) =>
      block.type === "text" ? { text: block.text } : { inlineData: { mimeType: block.mimeType, data: block.data } },
    );
  }
  const id = quirks.supportsCallIds ? message.toolCallId : undefined;
  const response = { [message.isError ? "error" : "output"]: textOf(message.content) };
  return [{ functionResponse: { id, name: message.toolName, response } }];
}

function replyParts(message: AssistantMessage, quirks: Quirks): Fields[] {
  const [first] = callsOf(message);
  return message.content.flatMap((block): Fields[] => {
    if (block.type === "text") return textParts(block);
    if (block.type === "thinking") {
      return block.thinkingSignature
        ? [{ text: block.thinking, thought: true, thoughtSignature: block.thinkingSignature }]
        : [];
    }
    const functionCall = { id: quirks.supportsCallIds ? block.id : undefined, name: block.name, args: block.arguments };
    const standIn = quirks.requiresThoughtSignature && block === first ? PLACEHOLDER_SIGNATURE : undefined;
    return [{ functionCall, thoughtSignature: block.thoughtSignature ?? standIn }];
  });
}

/**
 * Gemini wants a signature back on the exact part that carried it, but streamed parts are joined into one text block.
 * So the block stores `start:end:signature`, to split that part out again. A signature from pi covers the whole block.
 */
function textParts({ text, textSignature }: TextBlock): Fields[] {
  const [, start, end, thoughtSignature] = /^(\d+):(\d+):(.*)$/s.exec(textSignature ?? "") ?? [];
  if (!thoughtSignature) return [{ text, thoughtSignature: textSignature }];
  const parts = [
    { text: text.slice(0, Number(start)) },
    { text: text.slice(Number(start), Number(end)), thoughtSignature },
    { text: text.slice(Number(end)) },
  ];
  return parts.filter((part) => part.text || part.thoughtSignature);
}

function addSignedText(draft: PartialReply, words: string, signature: string): void {
  const last = draft.blocks.at(-1);
  if (last?.type !== "text" || last.textSignature) draft.blocks.push({ type: "text", text: "" });
  const block = draft.blocks.at(-1);
  if (block?.type === "text")
    block.textSignature = `${block.text.length}:${block.text.length + words.length}:${signature}`;
  addText(draft, words);
}

function reader(draft: PartialReply): (chunk: Fields) => void {
  return (chunk) => {
    draft.responseId ||= asString(chunk.responseId);
    const candidate = asRecord(asList(chunk.candidates)[0]);
    for (const part of asList(asRecord(candidate.content).parts)) addPart(draft, asRecord(part));
    const usage = asRecord(chunk.usageMetadata);
    if (usage.promptTokenCount) {
      const output = asCount(usage.candidatesTokenCount) + asCount(usage.thoughtsTokenCount);
      draft.counts = tokenCounts(usage.promptTokenCount, output, usage.cachedContentTokenCount);
    }
    const finish = asRecord(chunk.promptFeedback).blockReason ? "BLOCKED" : asString(candidate.finishReason);
    if (!finish) return;
    if (finish === "STOP") draft.stop = "stop";
    else if (/MAX_TOKENS|CONTINUATION/.test(finish)) draft.stop = "length";
    else if (FILTERED.test(finish)) draft.stop = "refused";
    else draft.error = { error: `the reply ended with ${finish}` };
    draft.ended = usage.promptTokenCount !== undefined;
  };
}

function addPart(draft: PartialReply, part: Fields): void {
  const signature = asString(part.thoughtSignature);
  if (part.functionCall) {
    const { id, name, args } = asRecord(part.functionCall);
    draft.blocks.push(wholeCall(id, name, args, signature));
  } else if (part.thought) addThinking(draft, asString(part.text), signature || undefined);
  else if (signature) addSignedText(draft, asString(part.text), signature);
  else addText(draft, asString(part.text));
}
