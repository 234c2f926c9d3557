import type { CallToolResult, ContentBlock } from "@modelcontextprotocol/client";
import { jsonDigest } from "../host/digest.ts";
import type { Intent, Tool, ToolOutput } from "../loop/tool.ts";
import type { Content } from "../model/messages.ts";
import { parseJson, schemaFault } from "../parse/json-schema.ts";
import type { Parsed } from "../parse/parse.ts";
import { printable } from "../text/printable.ts";
import { oneLine } from "../text/strings.ts";
import type { Connection } from "./connection.ts";
import type { RemoteTool } from "./listing.ts";

export type ToolArguments = Record<string, unknown>;

/** Links the tool that the model sees to the server's own. Its name may be hashed, so never parse it for that. */
export type Route = { server: string; remote: RemoteTool; tool: Tool<ToolArguments> };

/** A name that every provider takes. It depends on no other tool, so it is the same in every session. */
export function toolName(server: string, tool: string): string {
  const plain = `mcp__${server}__${tool}`;
  if (/^[\w-]{1,64}$/.test(plain) && !/__|_$/.test(server)) return plain;
  const clean = (text: string): string => text.replace(/[^\w-]/g, "_");
  return `${`mcp__${clean(server).slice(0, 24)}__${clean(tool)}`.slice(0, 55)}_${jsonDigest([server, tool]).slice(0, 8)}`;
}

export function routeTo(connection: Connection, remote: RemoteTool): Route {
  const server = connection.server.name;
  const name = toolName(server, remote.name);
  const { $schema: _, ...schema } = remote.inputSchema;
  const tool: Tool<ToolArguments> = {
    name,
    description: remote.description || remote.name,
    parameters: { properties: {}, ...schema, type: "object" },
    source: `mcp:${server}`,
    async parse(input: ToolArguments): Promise<Parsed<ToolArguments>> {
      const parsed = schemaFault(remote.inputSchema) ? undefined : await parseJson(remote.inputSchema, input);
      return parsed && "problems" in parsed ? parsed : { value: input };
    },
    describe(args: ToolArguments): Intent {
      const title = oneLine(printable(`${server}: ${remote.name} ${JSON.stringify(args)}`), 300);
      return { kind: remote.readOnly ? "read" : "other", title, name };
    },
    async run(args, { signal, onOutput }): Promise<ToolOutput> {
      const onProgress = (text: string): void => onOutput(`${printable(text)}\n`);
      return outputOf(await connection.call(remote, args, { signal, onProgress }));
    },
  };
  return { server, remote, tool };
}

function outputOf({ content: blocks, structuredContent, isError }: CallToolResult): ToolOutput {
  const content = blocks.map(contentOf).filter((block) => block.type === "image" || block.text !== "");
  if (structuredContent !== undefined && !blocks.some((block) => block.type === "text")) {
    content.push({ type: "text", text: JSON.stringify(structuredContent) });
  }
  return { content: content.length > 0 ? content : "(no output)", isError: isError === true };
}

function contentOf(block: ContentBlock): Content[number] {
  switch (block.type) {
    case "text":
      return { type: "text", text: block.text };
    case "resource_link":
      return { type: "text", text: [`${block.name}: ${block.uri}`, block.description].filter(Boolean).join("\n") };
    case "resource": {
      const { resource } = block;
      if ("text" in resource) return { type: "text", text: `${resource.uri}:\n${resource.text}` };
      return binary(resource.blob, resource.mimeType ?? "binary data", resource.uri);
    }
    default:
      return binary(block.data, block.mimeType, "The result");
  }
}

function binary(data: string, mimeType: string, subject: string): Content[number] {
  if (/^image\/(png|jpeg|gif|webp)$/.test(mimeType)) return { type: "image", data, mimeType };
  const bytes = Buffer.from(data, "base64");
  if (mimeType.startsWith("text/")) return { type: "text", text: `${subject}:\n${bytes.toString()}` };
  return { type: "text", text: `[${subject} holds ${bytes.length} bytes of ${mimeType}, which cannot be shown]` };
}
