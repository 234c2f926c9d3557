import { isDeepStrictEqual } from "node:util";
import type { CallToolResult, ContentBlock, ReadResourceResult } from "@modelcontextprotocol/client";
import { decode } from "../host/text/encoding.ts";
import type { ToolOutput } from "../loop/tool.ts";
import type { Content } from "../model/messages.ts";
import { isRecord } from "../parse/parse.ts";
import { parseMarked, unmarked } from "./numbers.ts";

// What a server sends, as a model reads it.

type Block = Content[number];

export function outputOf({ content: blocks, structuredContent, isError }: CallToolResult): ToolOutput {
  const content = blocks.map(contentOf).filter((block) => block.type === "image" || block.text !== "");
  if (structuredContent !== undefined && !repeats(structuredContent, blocks)) {
    content.push({ type: "text", text: unmarked(JSON.stringify(structuredContent)) });
  }
  return { content: content.length > 0 ? content : "(no output)", isError: isError === true };
}

/** Most servers send their data in both forms. Some wrap the structured one, as in `{"result": …}`. */
function repeats(structured: unknown, blocks: readonly ContentBlock[]): boolean {
  const texts = blocks.flatMap((block) => (block.type === "text" ? [block.text] : []));
  const values = texts.map((text) => parseMarked(text) ?? text);
  const shown = [...texts, ...values, ...(blocks.length > 0 ? [texts, values, blocks] : [])];
  const wrapped = isRecord(structured) && Object.keys(structured).length === 1 ? Object.values(structured) : [];
  return [structured, ...wrapped].some((data) => shown.some((form) => isDeepStrictEqual(form, data)));
}

export function contentOf(block: ContentBlock): Block {
  switch (block.type) {
    case "text":
      return { type: "text", text: block.text };
    case "resource_link":
      return { type: "text", text: [`${block.name}: ${block.uri}`, block.description].filter(Boolean).join("\n") };
    case "resource":
      return resourceContent(block.resource);
    default:
      return binary(block.data, block.mimeType, "The result");
  }
}

export function resourceContent(resource: ReadResourceResult["contents"][number]): Block {
  if ("text" in resource) return { type: "text", text: `${resource.uri}:\n${resource.text}` };
  return binary(resource.blob, resource.mimeType ?? "binary data", resource.uri);
}

function binary(data: string, mimeType: string, subject: string): Block {
  if (/^image\/(png|jpeg|gif|webp)$/.test(mimeType)) return { type: "image", data, mimeType };
  const bytes = Buffer.from(data, "base64");
  const decoded = /^text\/|json|xml|yaml/.test(mimeType) && decode(bytes);
  if (decoded) return { type: "text", text: `${subject}:\n${decoded.text}` };
  return { type: "text", text: `[${subject} holds ${bytes.length} bytes of ${mimeType}, which cannot be shown]` };
}
