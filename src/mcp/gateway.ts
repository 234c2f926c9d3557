import * as z from "zod/mini";
import type { ToolContext } from "../loop/tool.ts";
import { defineTool, type Intent, type NormalisedCall, type Tool, type ToolOutput } from "../loop/tool.ts";
import type { Parsed } from "../parse/parse.ts";
import { counted, oneLine } from "../text/strings.ts";
import { alternatives, suggestion } from "../text/suggest.ts";
import type { Connection } from "./connection.ts";
import type { Route, ToolArguments } from "./remote-tool.ts";
import type { ResourceRequest } from "./resources.ts";
import { describeResource, getResource, LIST } from "./resources.ts";

const MAX_MATCHES = 15;
const MAX_SCHEMAS = 3;
/** A search does not wait longer for a server whose tools are still unknown. */
const SEARCH_WAIT_MS = 10_000;

const schema = z.object({
  search: z.optional(z.string()),
  server: z.optional(z.string()),
  tool: z.optional(z.string()),
  arguments: z.optional(z.looseObject({})),
  resource: z.optional(z.string().check(z.describe(`A server's resource to read by URI, or "${LIST}"`))),
});

type Query = z.infer<typeof schema>;
type Call = { route: Route; args: ToolArguments };
type Action = { query: Query } | Call | ResourceRequest;

/** The `mcp` tool. Its schema never changes, so a tool that it finds costs the cache nothing. */
export function gatewayTool(connections: readonly Connection[], routes: () => Route[]): Tool<Action> {
  function named({ server, tool }: Query): Route[] {
    const all = routes().filter((route) => !server || route.server === server);
    const exact = all.filter((route) => route.tool.name === tool);
    return exact.length > 0 ? exact : all.filter((route) => route.remote.name === tool);
  }

  /** A query is a call if it names exactly one tool and gives arguments. */
  function callIn(query: Query): Call | undefined {
    const [route, ...others] = named(query);
    return route && others.length === 0 && query.arguments ? { route, args: query.arguments } : undefined;
  }

  /** `server` may be left out where only one could have resources. */
  function resourceIn({ server: name, resource, search }: Query & { resource: string }): Parsed<ResourceRequest> {
    const able = connections.filter(({ listing }) => listing?.hasResources ?? true);
    const [connection, ...others] = name ? connections.filter(({ server }) => server.name === name) : able;
    if (connection && others.length === 0) return { value: { connection, resource, search } };
    const names = able.map(({ server }) => server.name);
    return {
      problems: [
        { path: ["server"], message: names[0] ? `server must be ${alternatives(names)}` : "no server has resources" },
      ],
    };
  }

  async function lookUp(query: Query, signal: AbortSignal): Promise<ToolOutput> {
    const asked = connections.filter(({ server }) => !query.server || server.name === query.server);
    if (asked.length === 0) {
      throw new Error(`server must be ${alternatives(connections.map(({ server }) => server.name))}.`);
    }
    // A server with a cached listing is not waited for, unless that listing lacks the tool.
    const lacking = query.tool !== undefined && named(query).length === 0;
    const unknown = asked.filter((connection) => lacking || !connection.listing);
    await Promise.all(unknown.map((connection) => connection.ensureStarted(SEARCH_WAIT_MS, signal)));
    const absent = asked.flatMap(({ server, state, listing }) => {
      if (state.is === "failed") return [`${server.name} is not running: ${state.reason}`];
      return listing ? [] : [`${server.name} is still starting.`];
    });
    const candidates = routes().filter((route) => asked.some(({ server }) => server.name === route.server));
    if (!query.tool) {
      const advice = query.server ? asked[0]?.listing?.instructions : "";
      return { content: [advice, found(candidates, query.search ?? ""), ...absent].filter(Boolean).join("\n") };
    }
    const [route, ...others] = named(query);
    if (route && others.length === 0) {
      const note = query.arguments ? "\nIt was not called. Check the arguments against this, and call again." : "";
      return { content: withSchema(route) + note, isError: note !== "" };
    }
    const names = candidates.map(({ remote }) => remote.name);
    const problem = route
      ? `Several servers have ${query.tool}. Give server: ${alternatives([route, ...others].map(({ server }) => server))}.`
      : `There is no tool ${query.tool}.${suggestion(query.tool, names)}`;
    return { content: [problem, ...absent].join("\n"), isError: true };
  }

  const lookup = defineTool({
    name: "mcp",
    description:
      "Use the tools of MCP servers. `search` finds tools by keywords; `server` alone lists its tools; `tool` gives one's schema; `tool` with `arguments` ({} if none) calls it.",
    source: "mcp",
    schema,
    describe: ({ search, server, tool }): Intent => ({
      kind: "search",
      title: oneLine(`mcp ${tool ?? search ?? server ?? ""}`, 100),
    }),
    run: (query, { signal }) => lookUp(query, signal),
  });

  return {
    ...lookup,
    async interpret(input: ToolArguments): Promise<NormalisedCall> {
      const parsed = await lookup.parse(input);
      const call = "value" in parsed && callIn(parsed.value);
      return call ? { name: call.route.tool.name, arguments: call.args } : { name: lookup.name, arguments: input };
    },
    async parse(input: ToolArguments): Promise<Parsed<Action>> {
      const parsed = await lookup.parse(input);
      if ("problems" in parsed) return parsed;
      const { resource, tool } = parsed.value;
      if (resource && !tool) return resourceIn({ ...parsed.value, resource });
      const call = callIn(parsed.value);
      if (!call) return { value: { query: parsed.value } };
      const { route } = call;
      const args = await route.tool.parse(call.args);
      if ("value" in args) return { value: { route, args: args.value } };
      return { problems: [...args.problems, { path: [], message: withSchema(route) }] };
    },
    describe(action: Action): Intent {
      if ("resource" in action) return describeResource(action);
      return "route" in action ? action.route.tool.describe(action.args) : lookup.describe(action.query);
    },
    run(action: Action, context: ToolContext): Promise<ToolOutput> {
      if ("resource" in action) return getResource(action, context);
      return "route" in action ? action.route.tool.run(action.args, context) : lookup.run(action.query, context);
    },
  };
}

function heading({ server, remote }: Route): string {
  return `${remote.name} (server ${server})`;
}

function withSchema(route: Route): string {
  const { $schema: _, ...parameters } = route.remote.inputSchema;
  return `${heading(route)}: ${route.remote.description}\narguments: ${JSON.stringify(parameters)}`;
}

/** The best matches come with their schemas, which saves the model a step. */
function found(routes: Route[], search: string): string {
  const words = search.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  const brief = (route: Route): string => `${heading(route)}: ${oneLine(route.remote.description, 100)}`;
  if (words.length === 0) return routes.map(brief).join("\n") || "There are no tools.";
  const matches = ranked(routes, words.slice(0, 20));
  const lines = matches.slice(0, MAX_MATCHES).map((route, rank) => (rank < MAX_SCHEMAS ? withSchema : brief)(route));
  if (matches.length > MAX_MATCHES) lines.push(`${counted(matches.length - MAX_MATCHES, "more tool")} matched.`);
  return lines.join("\n") || `None of ${counted(routes.length, "tool")} matched. Try other words.`;
}

/** A word scores more in a name, and less the more tools have it. It matches substrings, so Chinese works too. */
function ranked(routes: Route[], words: string[]): Route[] {
  const rows = routes.map((route) => ({
    route,
    name: `${route.server} ${route.remote.name}`.toLowerCase(),
    description: route.remote.description.toLowerCase(),
    score: 0,
  }));
  for (const word of words) {
    const stem = word.length > 3 ? word.replace(/s$/, "") : word;
    const holders = rows.filter(({ name, description }) => name.includes(stem) || description.includes(stem));
    for (const row of holders)
      row.score += (row.name.includes(stem) ? 3 : 1) * Math.log(1 + rows.length / holders.length);
  }
  return rows
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score || a.name.length - b.name.length)
    .map(({ route }) => route);
}
