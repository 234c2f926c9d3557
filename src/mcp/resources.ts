import type { Intent, ToolOutput } from "../loop/tool.ts";
import { printable } from "../text/printable.ts";
import { oneLine } from "../text/strings.ts";
import type { Connection } from "./connection.ts";
import { resourceContent } from "./content.ts";
import { toolName } from "./remote-tool.ts";
import type { McpCallOptions } from "./requests.ts";

/** The model's use of a server's resources. `resource` is a URI, or `LIST`, which `search` may narrow. */
export type ResourceRequest = { connection: Connection; resource: string; search?: string };

/** No URI can be mistaken for it, since it has no scheme. */
export const LIST = "list";

/** Rules see it as a read-only tool of the server's, so that one for `mcp__SERVER` covers it. */
export function describeResource({ connection: { server }, resource }: ResourceRequest): Intent {
  const title = oneLine(printable(`${server.name}: resource ${resource}`), 300);
  return { kind: "read", title, name: toolName(server.name, "resource") };
}

export async function getResource(request: ResourceRequest, options: McpCallOptions): Promise<ToolOutput> {
  const { connection, resource, search = "" } = request;
  if (resource !== LIST) {
    const { contents } = await connection.request((client) => client.readResource(resource, options), options.signal);
    return { content: contents.length > 0 ? contents.map(resourceContent) : "(empty)" };
  }
  const words = search.toLowerCase().split(/\s+/);
  const lines = (await connection.request((client) => client.listResources(options), options.signal))
    .map(({ uri, name, description }) => [uri, name, oneLine(description ?? "", 200)].filter(Boolean).join(" | "))
    .filter((line) => words.every((word) => line.toLowerCase().includes(word)));
  return { content: lines.join("\n") || "No resource was found." };
}
