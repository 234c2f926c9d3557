import type { ToolCallContent } from "@agentclientprotocol/sdk";
import { printable } from "../../text/printable.ts";

// Editors render an agent's text as Markdown. Only the model's own words are meant as that.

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
