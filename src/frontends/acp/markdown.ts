import type { ToolCallContent } from "@agentclientprotocol/sdk";
import { printable } from "../../text/printable.ts";

// Editors render all of an agent's text as Markdown, so text that is not the model's is escaped or fenced.

/** Text in a fence that nothing in it can close. */
export function codeBlock(text: string): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}\n${printable(text).trimEnd()}\n${fence}`;
}

export function literal(text: string): string {
  return printable(text).replace(/[\\`*_[\]<>#&|~]/g, "\\$&");
}

export function textPart(text: string): ToolCallContent {
  return { type: "content", content: { type: "text", text } };
}
