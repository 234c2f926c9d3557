import type { ChatWrapper, Functions, HistoryItem, Library, LlamaModel, ResponsePart } from "./library.ts";

/** What goes into the prompt besides the messages. */
export type TemplateOptions = { functions: Functions; thinks: boolean };

/**
 * `isFallback`: the model's own template cannot show calls, so Qwen's is used. Such a model is weak at calling tools.
 */
type ChatTemplate = { wrapper: ChatWrapper; isFallback: boolean };

/** An empty thought, after which a reasoning model answers at once. */
const NO_THOUGHT: ResponsePart = {
  type: "segment",
  segmentType: "thought",
  text: "",
  ended: true,
  raw: [{ type: "specialTokensText", value: "<think>\n\n</think>\n" }],
};

/** How a conversation becomes this model's prompt. `current` is called each time that a prompt is rendered. */
export function chatTemplate(library: Library, model: LlamaModel, current: () => TemplateOptions): ChatTemplate {
  const detected = library.resolveChatWrapper(model);
  const template = model.fileInfo.metadata.tokenizer?.chat_template ?? "";
  // Some ChatML templates have no syntax for calls, or do not show past ones. The runtime then invents a syntax, which
  // such models follow less well than Qwen's.
  const isFallback =
    detected.wrapperName === "ChatML" ||
    (template.includes("<|im_start|>") && template.includes("<tool_call>") && !template.includes("tool_calls"));
  const wrapper = isFallback ? qwenWrapper(library) : detected;
  const skipsThought = isFallback && template.includes("<think>");

  const render = wrapper.generateContextState.bind(wrapper);
  wrapper.generateContextState = (state): ReturnType<typeof render> => {
    const { functions, thinks } = current();
    const chatHistory = skipsThought && !thinks ? state.chatHistory.map(withoutThought) : state.chatHistory;
    // The runtime uses one schema for both the prompt and the grammar. The prompt must show the real one instead.
    return render({ ...state, chatHistory, availableFunctions: functions });
  };
  return { wrapper, isFallback };
}

/** The tools come before the system text, which names the project, so that a new session finds them cached. */
function qwenWrapper(library: Library): ChatWrapper {
  const wrapper = new library.QwenChatWrapper({ _flatFunctionResultString: true, keepOnlyLastThought: false });
  const add = wrapper.addAvailableFunctionsSystemMessageToHistory.bind(wrapper);
  wrapper.addAvailableFunctionsSystemMessageToHistory = (history, ...rest): HistoryItem[] => [
    ...add([], ...rest),
    ...history,
  ];
  return wrapper;
}

/** Past replies keep their empty thought, or the prompt would differ from the KV cache from that point on. */
function withoutThought(item: HistoryItem): HistoryItem {
  if (item.type !== "model") return item;
  const isCall = (part: ResponsePart | undefined): part is Extract<ResponsePart, { type: "functionCall" }> =>
    typeof part === "object" && part.type === "functionCall";
  const response = item.response.flatMap((part, index) => {
    const next = item.response[index + 1];
    const endsReply = isCall(part) && (!isCall(next) || next.startsNewChunk);
    return endsReply ? [part, NO_THOUGHT] : [part];
  });
  return { ...item, response: [NO_THOUGHT, ...response] };
}
