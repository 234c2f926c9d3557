import type { ToolCallContent } from "@agentclientprotocol/sdk";
import { printable } from "../../text/printable.ts";
import { fencedCode } from "../../text/strings.ts";

// Editors render all of an agent's text as Markdown, so text that is not the model's is escaped or fenced.

/** Text in a fence that nothing in it can close. */
export function codeBlock(text: string): string {
  return fencedCode(printable(text).trimEnd());
}

export function literal(text: string): string {
  return printable(text).replace(/[\\`*_[\]<>#&|~]/g, "\\$&");
}

export function textPart(text: string): ToolCallContent {
  return { type: "content", content: { type: "text", text } };
}
