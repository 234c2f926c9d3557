import { jsonDigest } from "../host/digest.ts";
import type { Intent, Tool, ToolOutput } from "../loop/tool.ts";
import { printable } from "../text/printable.ts";
import { oneLine } from "../text/strings.ts";
import type { Connection } from "./connection.ts";
import { outputOf } from "./content.ts";
import type { RemoteTool } from "./listing.ts";
import { checkArguments, unmarked } from "./numbers.ts";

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
    parse: (input) => checkArguments(remote.inputSchema, input),
    describe(args: ToolArguments): Intent {
      const title = oneLine(printable(`${server}: ${remote.name} ${unmarked(JSON.stringify(args))}`), 300);
      return { kind: remote.readOnly ? "read" : "other", title, name };
    },
    async run(args, { signal, askUser, onOutput }): Promise<ToolOutput> {
      const onProgress = (text: string): void => onOutput(`${printable(text)}\n`);
      return outputOf(await connection.call(remote, args, { signal, askUser, onProgress }));
    },
  };
  return { server, remote, tool };
}
