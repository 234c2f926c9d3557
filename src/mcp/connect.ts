import { isDeepStrictEqual } from "node:util";
import { estimateTokens, headWithin } from "../context/tokens/estimate.ts";
import { WORKSPACE } from "../context/wording.ts";
import { within } from "../host/async.ts";
import type { Places } from "../host/places.ts";
import type { PromptPart } from "../log/facts.ts";
import type { Tool } from "../loop/tool.ts";
import { schemaFault } from "../parse/json-schema.ts";
import { printable } from "../text/printable.ts";
import { counted } from "../text/strings.ts";
import type { McpServer } from "./config.ts";
import { Connection } from "./connection.ts";
import { gatewayTool } from "./gateway.ts";
import type { Listing } from "./listing.ts";
import { type Route, routeTo } from "./remote-tool.ts";

/** A row of `/mcp`. `detail` says why a server failed, or which of its tools are set aside. */
type McpStatus = {
  name: string;
  source: string;
  transport: McpServer["address"]["type"];
  state: Connection["state"]["is"];
  tools: number;
  prompts: number;
  hasResources: boolean;
  detail: string;
};

export type Mcp = {
  connections: readonly Connection[];
  /** The servers' tools, current or cached. The same listings give the same bytes, which keeps the prompt cache. */
  tools(): Tool[];
  parts(): PromptPart[];
  status(): McpStatus[];
  /** Waits this long at most, and only for servers that have no cached listing. */
  ready(graceMs: number): Promise<void>;
  /** Leaves open the connections that `next` has taken over. */
  close(next?: Mcp): Promise<void>;
};

/** What schemas and names together may add to every request. */
const BUDGET_TOKENS = 1200;
/** The same for the servers' instructions. */
const INSTRUCTION_TOKENS = 1000;

type Catalogue = { listings: (Listing | undefined)[]; routes: Route[]; tools: Tool[]; parts: PromptPart[] };

/**
 * Returns at once. The servers start in the background, and `onNotice` hears of their failures. It takes over those of
 * `running` whose entries are unchanged, since a restart would lose their state, such as a browser's pages.
 */
export function connectMcp(
  servers: readonly McpServer[],
  { places, onNotice, running = [] }: { places: Places; onNotice(text: string): void; running?: readonly Connection[] },
): Mcp {
  const connections = servers.map(
    (server) =>
      running.find((old) => old.state.is !== "failed" && isDeepStrictEqual(old.server, server)) ??
      new Connection(server, places, onNotice),
  );
  let catalogue = catalogueOf(connections);
  function current(): Catalogue {
    if (connections.some(({ listing }, index) => listing !== catalogue.listings[index])) {
      catalogue = catalogueOf(connections);
    }
    return catalogue;
  }
  const gateway = gatewayTool(connections, () => current().routes);
  return {
    connections,
    tools: () => (connections.length > 0 ? [gateway, ...current().tools] : []),
    parts: () => current().parts,
    status: () => connections.map(statusOf),
    ready(graceMs: number): Promise<void> {
      const awaited = connections.map(({ state, listing }) => !listing && state.is === "starting" && state.settled);
      return within(graceMs, Promise.all(awaited));
    },
    async close(next?: Mcp): Promise<void> {
      await Promise.all(connections.map((connection) => next?.connections.includes(connection) || connection.close()));
    },
  };
}

function statusOf(connection: Connection): McpStatus {
  const { server, state, listing } = connection;
  const setAside = (listing?.setAside ?? []).map((tool) => `set aside ${tool}`).join("; ");
  return {
    name: server.name,
    source: server.source,
    transport: server.address.type,
    state: state.is,
    tools: offeredTools(connection).length,
    prompts: listing?.prompts.length ?? 0,
    hasResources: listing?.hasResources ?? false,
    detail: state.is === "failed" ? state.reason : setAside,
  };
}

function offeredTools({ server: { tools }, listing }: Connection): Listing["tools"] {
  return (listing?.tools ?? []).filter(
    ({ name }) => (tools?.only?.includes(name) ?? true) && !tools?.except.includes(name),
  );
}

function catalogueOf(connections: readonly Connection[]): Catalogue {
  const routes = connections.flatMap((connection) =>
    offeredTools(connection).map((remote) => routeTo(connection, remote)),
  );
  // A provider may reject a whole request for one faulty schema, so such tools are offered only through `mcp`.
  const portable = routes.filter(({ remote }) => !schemaFault(remote.inputSchema));
  const schemas = portable.map(({ tool }) => [tool.name, tool.description, tool.parameters]);
  const schemaTokens = estimateTokens(JSON.stringify(schemas));
  const listed = new Set(schemaTokens <= BUDGET_TOKENS ? portable : []);
  const hidden = routes.filter((route) => !listed.has(route));
  return {
    listings: connections.map(({ listing }) => listing),
    routes,
    tools: routes.map((route) => (listed.has(route) ? route.tool : { ...route.tool, hidden: true })),
    parts: [
      ...partsOf(connections, hidden, BUDGET_TOKENS - (listed.size > 0 ? schemaTokens : 0)),
      ...instructionParts(connections),
      ...resourceParts(connections),
    ],
  };
}

/** Lists the hidden tools by name. The longest lists are replaced by counts until the rest fit the budget. */
function partsOf(connections: readonly Connection[], hidden: Route[], budget: number): PromptPart[] {
  const rows = connections.flatMap(({ server, listing }) => {
    const names = hidden.filter((route) => route.server === server.name).map(({ remote }) => remote.name);
    if (listing && names.length === 0) return [];
    const line = (tools?: string): string => printable(WORKSPACE.mcpServer(server.name, tools));
    const part: PromptPart = {
      layer: "workspace",
      source: `mcp:${server.name}`,
      text: line(listing && names.join(", ").replace(/\s+/g, " ")),
      status: "included",
      reason: listing ? "names only: the mcp tool fetches their schemas" : "it had not listed its tools",
    };
    return [{ part, count: listing ? line(counted(names.length, "tool")) : part.text }];
  });
  let tokens = rows.reduce((sum, { part }) => sum + estimateTokens(part.text), 0);
  for (const { part, count } of rows.toSorted((a, b) => b.part.text.length - a.part.text.length)) {
    if (tokens <= budget || count.length >= part.text.length) continue;
    tokens -= estimateTokens(part.text) - estimateTokens(count);
    part.text = count;
    part.status = "clipped";
    part.reason = "too many tools to name: the mcp tool searches them";
  }
  return rows.map(({ part }) => part);
}

/** Short instructions stay whole, and long ones share what is left of the budget. */
function instructionParts(connections: readonly Connection[]): PromptPart[] {
  const all = connections
    .map(({ server, listing }) => ({ name: printable(server.name), text: listing?.instructions.trim() ?? "" }))
    .filter(({ text }) => text);
  let left = INSTRUCTION_TOKENS;
  return all
    .toSorted((a, b) => a.text.length - b.text.length)
    .map(({ name, text }, rank): PromptPart => {
      const kept = headWithin(text, left / (all.length - rank));
      left -= estimateTokens(kept);
      const cut = kept !== text;
      return {
        layer: "workspace",
        source: `mcp:${name} instructions`,
        text: WORKSPACE.mcpInstructions(name, kept, cut),
        status: cut ? "clipped" : "included",
        reason: cut ? "too long: the mcp tool gives the rest" : "how the server wants its tools used",
      };
    });
}

function resourceParts(connections: readonly Connection[]): PromptPart[] {
  const names = connections.filter(({ listing }) => listing?.hasResources).map(({ server }) => printable(server.name));
  if (names.length === 0) return [];
  const reason = "the mcp tool lists and reads them";
  return [
    { layer: "workspace", source: "mcp resources", text: WORKSPACE.mcpResources(names), status: "included", reason },
  ];
}
