import { type Message, type ToolResultMessage, textContent, textOf } from "../model/messages.ts";
import { NO_USAGE } from "../model/usage.ts";
import { remembered } from "./json.ts";
import type { Quirks } from "./quirks.ts";

const ACKNOWLEDGEMENT: Message = {
  role: "assistant",
  content: [{ type: "text", text: "Noted." }],
  api: "",
  provider: "",
  model: "",
  usage: NO_USAGE,
  stopReason: "stop",
  timestamp: 0,
};

const imagesApart = remembered((result: ToolResultMessage): { result: Message; images?: Message } => {
  const images = result.content.filter((block) => block.type === "image");
  if (!images.length) return { result };
  const label = textContent(`From the result of ${result.toolName}:`);
  return {
    result: { ...result, content: textContent(textOf(result.content) || "The image follows.") },
    images: { role: "user", content: [...label, ...images], timestamp: result.timestamp },
  };
});

/** For the formats whose results hold only text: their images follow the last of a run of results, as the user's. */
export function arranged(messages: readonly Message[], quirks: Quirks): Message[] {
  const out: Message[] = [];
  function add(message: Message): void {
    const last = out.at(-1);
    if (message.role === "user" && last?.role === "user" && quirks.requiresAlternatingRoles) {
      out[out.length - 1] = { ...last, content: [...last.content, ...message.content] };
    } else if (message.role === "user" && last?.role === "toolResult" && quirks.requiresAssistantAfterToolResult) {
      out.push(ACKNOWLEDGEMENT, message);
    } else out.push(message);
  }

  const waiting: Message[] = [];
  for (const [index, message] of messages.entries()) {
    const apart = message.role === "toolResult" ? imagesApart(message) : { result: message };
    add(apart.result);
    if (apart.images) waiting.push(apart.images);
    if (messages[index + 1]?.role !== "toolResult") waiting.splice(0).forEach(add);
  }
  return out;
}

/** Joins the encoded parts of neighbours that share a `kind`, for the formats in which they are one turn. */
export function runsOf<Kind>(pieces: readonly { kind: Kind; json: string }[]): { kind: Kind; json: string }[] {
  const runs: { kind: Kind; json: string }[] = [];
  for (const { kind, json } of pieces) {
    const last = runs.at(-1);
    if (last && last.kind === kind) last.json += `,${json}`;
    else runs.push({ kind, json });
  }
  return runs;
}
