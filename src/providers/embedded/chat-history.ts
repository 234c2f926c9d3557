import { PLACEHOLDER } from "../../context/wording.ts";
import type { AssistantMessage, Content } from "../../model/messages.ts";
import type { Request } from "../../model/provider.ts";
import type { FunctionCall, HistoryItem, ResponsePart } from "./library.ts";

function plain(content: Content): string {
  return content.map((block) => (block.type === "text" ? block.text : PLACEHOLDER.imageNotSeen)).join("\n");
}

/** A conversation in node-llama-cpp's format, where one model item holds a whole run of calls with their results. */
export function chatHistory({ system, messages, prefill }: Request): HistoryItem[] {
  const history: HistoryItem[] = system ? [{ type: "system", text: system }] : [];
  const calls = new Map<string, FunctionCall>();
  const response = (): ResponsePart[] => {
    const last = history.at(-1);
    if (last?.type === "model") return last.response;
    history.push({ type: "model", response: [] });
    return response();
  };

  function addReply({ content }: AssistantMessage): void {
    let startsNewChunk = true;
    for (const block of content) {
      if (block.type === "text") response().push(block.text);
      if (block.type !== "toolCall") continue;
      const call: FunctionCall = {
        type: "functionCall",
        name: block.name,
        params: block.arguments,
        result: "",
        startsNewChunk,
      };
      calls.set(block.id, call);
      response().push(call);
      startsNewChunk = false;
    }
  }

  for (const message of messages) {
    const last = history.at(-1);
    if (message.role === "assistant") addReply(message);
    else if (message.role === "toolResult") {
      const call = calls.get(message.toolCallId);
      if (call) call.result = plain(message.content);
    } else if (last?.type === "user") last.text += `\n\n${plain(message.content)}`;
    else history.push({ type: "user", text: plain(message.content) });
  }
  response().push(...(prefill ? [prefill] : []));
  return history;
}
