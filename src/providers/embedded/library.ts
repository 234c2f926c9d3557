import { join } from "node:path";
import { pathToFileURL } from "node:url";

// The types of the part of node-llama-cpp that we use. It is installed on first use, so its own cannot be imported.

/** It has a top-level `await`, so only a real `import()` loads it. The build keeps this file apart for that. */
export function importLibrary(folder: string): Promise<Library> {
  return import(pathToFileURL(join(folder, "node_modules/node-llama-cpp/dist/index.js")).href);
}

export type Library = {
  getLlama(options: { build: "never"; logLevel: "disabled"; progressLogs: false }): Promise<Llama>;
  resolveChatWrapper(model: LlamaModel): ChatWrapper;
  QwenChatWrapper: new (options: { _flatFunctionResultString: true; keepOnlyLastThought: false }) => ChatWrapper;
  LlamaChat: new (options: { contextSequence: Sequence; chatWrapper: ChatWrapper }) => LlamaChat;
};

export type Llama = {
  gpu: string | false;
  cpuMathCores: number;
  loadModel(options: { modelPath: string; loadSignal?: AbortSignal }): Promise<LlamaModel>;
  dispose(): Promise<void>;
};

/** Control tokens are left out, unless `special`. */
type Detokenize = (tokens: readonly number[], special?: boolean) => string;

type Vocabulary = { model?: string; tokens?: readonly string[]; token_type?: readonly number[] };

export type LlamaModel = {
  trainContextSize: number;
  fileInfo: { metadata: { tokenizer?: { chat_template?: string; ggml?: Vocabulary } } };
  tokenizer: ((text: string) => number[]) & { detokenize: Detokenize };
  detokenize: Detokenize;
  tokenize(text: string): number[];
  createContext(options: {
    contextSize: { max: number };
    threads: number;
  }): Promise<{ contextSize: number; getSequence(): Sequence }>;
  createEmbeddingContext(options: { contextSize: number; batchSize: number; threads: number }): Promise<{
    getEmbeddingFor(tokens: number[]): Promise<{ vector: readonly number[] }>;
  }>;
};

export type Sequence = {
  /** How many tokens the KV cache holds. */
  nextTokenIndex: number;
  tokenMeter: { usedOutputTokens: number };
  adaptStateToTokens(tokens: number[], allowShift: false): Promise<void>;
  evaluateWithoutGeneratingNewTokens(tokens: number[]): Promise<void>;
};

export type Functions = Record<string, { description: string; params: unknown }>;

export type FunctionCall = {
  type: "functionCall";
  name: string;
  params: unknown;
  result: string;
  startsNewChunk: boolean;
};

/** `raw` is its exact text in the prompt. */
type Thought = { type: "segment"; segmentType: "thought"; text: string; ended: boolean; raw: unknown };

export type ResponsePart = string | FunctionCall | Thought;

export type HistoryItem = { type: "system" | "user"; text: string } | { type: "model"; response: ResponsePart[] };

export type ChatWrapper = {
  wrapperName: string;
  addAvailableFunctionsSystemMessageToHistory(history: HistoryItem[], ...rest: unknown[]): HistoryItem[];
  generateContextState(options: { chatHistory: HistoryItem[]; availableFunctions?: Functions }): {
    contextText: { tokenize(tokenizer: unknown): number[] };
  };
};

export type LlamaChat = {
  generateResponse(
    history: HistoryItem[],
    options: {
      functions?: Functions;
      maxParallelFunctionCalls: number;
      maxTokens: number;
      budgets?: { thoughtTokens: number };
      temperature: number;
      topK: number;
      repeatPenalty: false;
      signal: AbortSignal;
      stopOnAbortSignal: true;
      onResponseChunk(chunk: { type?: "segment"; text: string }): void;
      onFunctionCallParamsChunk(chunk: { functionName: string; done: boolean }): void;
    },
  ): Promise<{ functionCalls?: { functionName: string; params: unknown }[]; metadata: { stopReason: string } }>;
};
