import type { Places } from "../../host/places.ts";
import type { CallOptions, Failure, Request, ToolSchema } from "../../model/provider.ts";
import { grouped } from "../../text/strings.ts";
import { addText, addThinking, type PartialReply, tokenCounts, wholeCall } from "../draft.ts";
import { chatHistory } from "./chat-history.ts";
import { chatTemplate, type TemplateOptions } from "./chat-template.ts";
import { keepSpaces } from "./detokenize.ts";
import { grammarSchema, withoutPlaceholders } from "./grammar.ts";
import type { Functions, HistoryItem } from "./library.ts";
import { readPrompt } from "./read-prompt.ts";
import { loadModel, orDispose } from "./runtime.ts";
import { untaggedCallReader } from "./untagged-call.ts";
import type { Weights } from "./weights/weights.ts";

/** A loaded model with its KV cache. It serves one request at a time. */
export type Engine = {
  /** Writes the reply into `draft`. Throws if it is cancelled. */
  generate(request: Request, draft: PartialReply, options: CallOptions): Promise<Failure | undefined>;
  close(): Promise<void>;
};

/** With less room than this for a reply, the request counts as an overflow. */
const MIN_REPLY = 64;
/** Kept free for the tokens that the runtime adds around calls. If the window fills, it silently drops history. */
const MARGIN = 32;
const MAX_CALLS = 4;
/** A penalty on repeats would spoil the exact copies that edits need. */
const SAMPLING = { temperature: 0.3, topK: 20, repeatPenalty: false } as const;

function functionsOf(tools: readonly ToolSchema[], form: (schema: unknown) => unknown): Functions {
  return Object.fromEntries(
    tools.map(({ name, description, parameters }) => [name, { description, params: form(parameters) }]),
  );
}

export async function startEngine(
  places: Places,
  weights: Weights,
  wanted: number,
  options: CallOptions,
): Promise<Engine> {
  const { library, llama, model, threads } = await loadModel(places, weights, options);
  keepSpaces(model);
  const contextSize = { max: Math.min(wanted, model.trainContextSize) };
  const context = await orDispose(llama, model.createContext({ contextSize, threads }));
  const window = context.contextSize;
  const sequence = context.getSequence();

  let shown: TemplateOptions = { functions: {}, thinks: false };
  const { wrapper: chatWrapper, isFallback } = chatTemplate(library, model, () => shown);
  const chat = new library.LlamaChat({ contextSequence: sequence, chatWrapper });

  function tokensOf(history: HistoryItem[]): number[] {
    return chatWrapper.generateContextState({ chatHistory: history }).contextText.tokenize(model.tokenizer);
  }

  async function generate(request: Request, draft: PartialReply, call: CallOptions): Promise<Failure | undefined> {
    const { signal, onCall } = call;
    const thinks = (request.thinking ?? "off") !== "off";
    shown = { functions: functionsOf(request.tools, (schema) => schema), thinks };
    const history = chatHistory(request);
    const tokens = tokensOf(history);
    const room = window - tokens.length - MARGIN;
    if (room < MIN_REPLY) {
      const message = `The request has ${grouped(tokens.length)} tokens, too many for a window of ${grouped(window)}.`;
      return { kind: "overflow", message, window, inputTokens: tokens.length };
    }
    const reused = await readPrompt(sequence, tokens, llama.gpu ? 512 : 64, call);
    const outputBefore = sequence.tokenMeter.usedOutputTokens;
    draft.counts = tokenCounts(tokens.length, 0, reused);
    addText(draft, request.prefill ?? "");

    const mayCall = request.purpose === "turn";
    const watched = isFallback && mayCall && !request.prefill ? Object.keys(shown.functions) : [];
    const reader = untaggedCallReader(watched, (text) => addText(draft, text));
    const called = new AbortController();
    let unfinished: string | undefined;
    const { functionCalls = [], metadata } = await chat.generateResponse(history, {
      ...SAMPLING,
      functions: mayCall ? functionsOf(request.tools, (schema) => grammarSchema(schema)) : undefined,
      // A weak model would otherwise edit a file in the same reply that asks to read it.
      maxParallelFunctionCalls: isFallback ? 1 : MAX_CALLS,
      maxTokens: Math.min(request.maxOutputTokens, room),
      budgets: request.thinking === "off" ? { thoughtTokens: 0 } : undefined,
      signal: AbortSignal.any([signal, called.signal]),
      stopOnAbortSignal: true,
      onResponseChunk({ type, text }): void {
        if (type) addThinking(draft, text);
        const untagged = type ? undefined : reader.add(text);
        if (untagged) onCall?.();
        if (untagged?.whole) called.abort();
      },
      onFunctionCallParamsChunk({ functionName, done }): void {
        onCall?.();
        unfinished = done ? undefined : functionName;
      },
    });
    const untagged = reader.end();
    signal.throwIfAborted();
    if (untagged) draft.blocks.push({ type: "toolCall", id: "", name: untagged.name, json: untagged.json });
    for (const { functionName: name, params } of functionCalls) {
      draft.blocks.push(wholeCall("", name, withoutPlaceholders(params ?? {}, shown.functions[name]?.params)));
    }
    const cut = metadata.stopReason === "maxTokens" && !untagged?.whole;
    if (cut && unfinished) draft.blocks.push({ type: "toolCall", id: "", name: unfinished, json: "" });
    draft.counts.output = sequence.tokenMeter.usedOutputTokens - outputBefore;
    draft.stop = cut ? "length" : "stop";
    return undefined;
  }

  return { generate, close: () => llama.dispose() };
}
