import { NO_USAGE, type Usage } from "./usage.ts";

// Messages have the shapes of pi's session format, so they are stored as they are.

export type TextBlock = { type: "text"; text: string; textSignature?: string };

/** `data` is base64. */
export type ImageBlock = { type: "image"; data: string; mimeType: string };

/** `thinkingSignature` holds whatever the provider needs back, untouched. */
export type ThinkingBlock = { type: "thinking"; thinking: string; thinkingSignature?: string; redacted?: boolean };

export type ToolCall = {
  type: "toolCall";
  id: string;
  name: string;
  arguments: Record<string, unknown>;
  thoughtSignature?: string;
  /** Why the call cannot run: it was cut off, or its arguments were not JSON. `arguments` is then empty. */
  fault?: string;
};

export type Content = (TextBlock | ImageBlock)[];

export type UserMessage = { role: "user"; content: Content; timestamp: number };

export type AssistantMessage = {
  role: "assistant";
  content: (TextBlock | ThinkingBlock | ToolCall)[];
  api: string;
  provider: string;
  model: string;
  usage: Usage;
  stopReason: "stop" | "length" | "toolUse" | "error" | "aborted";
  errorMessage?: string;
  responseId?: string;
  firstTokenMs?: number;
  elapsedMs?: number;
  /** The cache lifetime that the request asked for, if it was not the usual one. */
  cacheSeconds?: number;
  /** When the request was sent, in Unix milliseconds. */
  timestamp: number;
};

/** A file that a tool saw or changed. `path` is absolute. */
export type FileTouch = {
  path: string;
  action: "read" | "changed" | "deleted";
  /** A hash of the content as the tool left it, by which a later change by someone else is detected. */
  hash?: string;
  /** The file also holds changes that the model has not seen, so `hash` does not describe what it has read. */
  unseen?: true;
  /** The blob that holds the content before a change, or null if there was no file. */
  before?: string | null;
};

/** What a tool reports beside its text: for display and the ledger, never sent to the model. */
export type ToolDetails = {
  /** The call as it was shown while it ran: `read src/app.ts`. */
  title?: string;
  files?: FileTouch[];
  /** A unified diff of every change made. */
  diff?: string;
  /** The exit status of a shell command; null if it was killed. */
  exitCode?: number | null;
  /** The blob that holds the whole output, when the model was given only a part. */
  fullOutput?: string;
  /** The model's checklist after this call, as Markdown. */
  notes?: string;
  /** The ids of the sessions of subagents that this call ran. */
  children?: string[];
  /** The call was stopped before it ran. */
  rejected?: "unknown-tool" | "bad-arguments" | "refused" | "held" | "interrupted";
  elapsedMs?: number;
};

export type ToolResultMessage = {
  role: "toolResult";
  toolCallId: string;
  toolName: string;
  content: Content;
  isError: boolean;
  details?: ToolDetails;
  /** What the tool itself spent on models. */
  usage?: Usage;
  timestamp: number;
};

export type Message = UserMessage | AssistantMessage | ToolResultMessage;

export function textContent(text: string): Content {
  return [{ type: "text", text }];
}

/** The text blocks of some content, without thinking, calls or images. */
export function textOf(content: Message["content"]): string {
  return content
    .filter((block) => block.type === "text")
    .map(({ text }) => text)
    .join("\n");
}

export function callsOf(message: AssistantMessage): ToolCall[] {
  return message.content.filter((block) => block.type === "toolCall");
}

export function imagesOf(content: Message["content"]): ImageBlock[] {
  return content.filter((block) => block.type === "image");
}

/** The model that wrote a reply. */
export function authorOf({ provider, model }: AssistantMessage): { provider: string; id: string } {
  return { provider, id: model };
}

/** A finished reply that came from no real provider. */
export function syntheticReply(
  content: AssistantMessage["content"],
  fields: Partial<AssistantMessage> = {},
): AssistantMessage {
  const stopReason = content.some(({ type }) => type === "toolCall") ? "toolUse" : "stop";
  return {
    role: "assistant",
    content,
    api: "",
    provider: "",
    model: "",
    usage: NO_USAGE,
    stopReason,
    timestamp: 0,
    ...fields,
  };
}
