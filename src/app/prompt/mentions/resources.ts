import { resourceContent } from "../../../mcp/content.ts";
import { UsageError } from "../../../parse/parse.ts";
import { messageOf } from "../../../text/strings.ts";
import type { Runtime } from "../../session/runtime.ts";
import type { InputBlock } from "../input.ts";

type Servers = Pick<Runtime, "resources" | "askUser" | "events">;

const LISTING_MS = 2000;

/** Reads the MCP resources that a prompt names as `@SERVER:URI`. One that cannot be read is a `UsageError`. */
export async function readResources(
  mentions: readonly string[],
  { resources, askUser, events }: Servers,
  signal: AbortSignal,
): Promise<Map<string, InputBlock[]>> {
  const found = new Map<string, InputBlock[]>();
  for (const source of mentions) {
    const connection = resources.mcp?.connections.find(({ server }) => source.startsWith(`${server.name}:`));
    if (!connection) {
      events.warn(`@${source} names no MCP server, so it is sent as text.`);
      continue;
    }
    const uri = source.slice(connection.server.name.length + 1);
    const { contents } = await connection
      .request((client) => client.readResource(uri, { signal, askUser }), signal)
      .catch((error: unknown) => {
        throw new UsageError(`@${source} cannot be attached. ${messageOf(error)}`);
      });
    const blocks = contents.map(resourceContent);
    found.set(
      source,
      blocks.map((block) => (block.type === "text" ? { type: "attachment", source, text: block.text } : block)),
    );
  }
  return found;
}

/** What `@` can complete to on the servers that are running. One that is slow or fails offers nothing. */
export async function mentionableResources({ resources }: Servers): Promise<string[]> {
  const options = { signal: AbortSignal.timeout(LISTING_MS), askUser: async () => "declined" as const };
  const offering = resources.mcp?.connections.filter(
    ({ state, listing }) => state.is === "ready" && listing?.hasResources,
  );
  const lists = (offering ?? []).map(async (connection) => {
    const listed = await connection.request((client) => client.listResources(options), options.signal).catch(() => []);
    return listed.flatMap(({ uri, isTemplate }) => (isTemplate ? [] : [`${connection.server.name}:${uri}`]));
  });
  return (await Promise.all(lists)).flat();
}
