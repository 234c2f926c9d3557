import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import * as z from "zod/mini";
import { expandHome } from "../host/paths.ts";
import type { Places } from "../host/places.ts";
import type { ProjectFolder } from "../host/project.ts";
import { readJsonFile } from "../host/text/json-file.ts";
import { isRecord, parse, problemsText } from "../parse/parse.ts";
import { messageOf } from "../text/strings.ts";

/** One entry of `mcpServers`: a program to start, or an address. `timeout` is in seconds. */
export type McpServerConfig = { enabled?: boolean; timeout?: number } & (
  | { type?: "stdio"; command: string; args?: string[]; env?: Record<string, string>; cwd?: string }
  | { type?: "http" | "sse"; url: string; headers?: Record<string, string>; oauth?: OAuthSettings }
);

/** For a sign-in service that does not let a program register itself. `scope` replaces the rights that it suggests. */
type OAuthSettings = { clientId?: string; clientSecret?: string; callbackPort?: number; scope?: string };

export type McpServers = Record<string, McpServerConfig>;

export type StdioAddress = { type: "stdio"; command: string; args: string[]; env: Record<string, string>; cwd: string };
export type HttpAddress = { type: "http" | "sse"; url: string; headers: Record<string, string>; oauth?: OAuthSettings };

/** `source` is the file that names it. */
export type McpServer = { name: string; source: string; timeoutMs: number; address: StdioAddress | HttpAddress };

export type McpConfig = {
  /** Sorted by name. */
  servers: McpServer[];
  warnings: string[];
  /** The project's files that were left unread, because it is not trusted. */
  untrusted: string[];
};

const MAX_SERVERS = 50;
const DEFAULT_TIMEOUT_SECONDS = 60;
const MAX_TIMEOUT_MS = 24 * 3600 * 1000;

export function configFiles({ weftHome, workspace }: Places): Record<"own" | "shared" | "weft", string> {
  return {
    own: join(weftHome, "mcp.json"),
    shared: join(workspace, ".mcp.json"),
    weft: join(workspace, ".weft", "mcp.json"),
  };
}

/** The key under which a file lists its servers. Programs spell it differently. */
export function serversKey(root: object): string | undefined {
  return Object.keys(root).find((name) => /^(mcp_?)?servers$/i.test(name));
}

/** Such a server is sent that header, and never a token from a sign-in. */
export function hasOwnAuthorization({ headers }: HttpAddress): boolean {
  return Object.keys(headers).some((name) => name.toLowerCase() === "authorization");
}

/** Why an entry would be left out, if it were in a file. */
export function entryProblem(entry: McpServerConfig, places: Places): string | undefined {
  const server = serverOf(entry, places, (text, unset) => withVariables(text, places.env, unset));
  return typeof server === "string" ? server : undefined;
}

/** For a repeated name, `extra` wins, then the project's `.weft/mcp.json`, its `.mcp.json`, and last the user's. */
export async function readMcpConfig(options: {
  places: Places;
  trusted: boolean;
  /** The project's folders above the workspace, outermost first. A server of theirs starts there. */
  above?: readonly ProjectFolder[];
  extra?: McpServers | undefined;
}): Promise<McpConfig> {
  const { places, trusted, above = [], extra = {} } = options;
  const { own } = configFiles(places);
  const project = [...above, { path: places.workspace, trusted }].flatMap((folder) => {
    const { shared, weft } = configFiles({ ...places, workspace: folder.path });
    return [shared, weft].flatMap((path) => (path !== own && existsSync(path) ? { path, folder } : []));
  });
  const servers = new Map<string, McpServer>();
  const warnings: string[] = [];

  function add(
    name: string,
    entry: unknown,
    source: string,
    expand: Expand,
    workspace = places.workspace,
  ): string | undefined {
    servers.delete(name);
    if (isRecord(entry) && (entry.enabled === false || entry.disabled === true)) return undefined;
    const server =
      servers.size < MAX_SERVERS
        ? serverOf(entry, { ...places, workspace }, expand)
        : `there are over ${MAX_SERVERS} servers`;
    if (typeof server === "string") return `the MCP server "${name}" is left out: ${server}`;
    servers.set(name, { name, source, ...server });
    return undefined;
  }

  for (const { path, folder } of [
    { path: own, folder: undefined },
    ...project.filter(({ folder }) => folder.trusted),
  ]) {
    const file = await readJsonFile(path).catch((error) => void warnings.push(messageOf(error)));
    if (!file) continue;
    const root = isRecord(file.value) ? file.value : undefined;
    const key = serversKey(root ?? {});
    const entries = key && root?.[key];
    if (key && isRecord(entries)) {
      for (const [name, entry] of Object.entries(entries)) {
        const problem = add(name, entry, path, (text, unset) => withVariables(text, places.env, unset), folder?.path);
        if (problem) warnings.push(`${await file.locate([key, name])}: ${problem}`);
      }
    } else if (!root || Object.keys(root).length > 0) {
      warnings.push(`${path}: it names no servers. Write {"mcpServers": {"NAME": {"command": "..."}}}`);
    }
  }
  for (const [name, entry] of Object.entries(extra)) {
    const problem = add(name, entry, "mcpServers", (text) => text);
    if (problem) warnings.push(`mcpServers: ${problem}`);
  }
  return {
    servers: [...servers.values()].sort((a, b) => (a.name < b.name ? -1 : 1)),
    warnings,
    untrusted: project.flatMap(({ path, folder }) => (folder.trusted ? [] : path)),
  };
}

/** Fills in environment variables, and adds the names of those that are not set to `unset`. */
type Expand = (text: string, unset: Set<string>) => string;

function withVariables(text: string, env: Places["env"], unset: Set<string>): string {
  return text.replace(/\$\{(?:env:)?(\w+)(?::-([^{}]*))?\}/g, (_, name: string, fallback: string | undefined) => {
    const value = fallback === undefined ? env[name] : env[name] || fallback;
    if (value === undefined) unset.add(name);
    return value ?? "";
  });
}

/** Built on use, since most starts have no server. */
const entrySchema = z.lazy(() => {
  const scalar = z.union([z.string(), z.number(), z.boolean()]);
  return z.partial(
    z.object({
      type: z.string(),
      command: z.string(),
      args: z.array(scalar),
      env: z.record(z.string(), scalar),
      cwd: z.string(),
      url: z.string(),
      headers: z.record(z.string(), scalar),
      // Other programs take other values here, which weft has always passed over.
      oauth: z.catch(
        z.partial(
          z.object({
            clientId: z.string(),
            clientSecret: z.string(),
            callbackPort: z.coerce.number(),
            scope: z.string(),
          }),
        ),
        {},
      ),
      timeout: z.coerce.number().check(z.positive()),
    }),
  );
});

/** The server, or what is wrong with its entry. */
function serverOf(entry: unknown, places: Places, expand: Expand): Omit<McpServer, "name" | "source"> | string {
  const given = isRecord(entry)
    ? Object.fromEntries(Object.entries(entry).filter(([, value]) => value !== null))
    : entry;
  const parsed = parse(entrySchema, given);
  if ("problems" in parsed) return problemsText(parsed);
  const { command, args = [], env = {}, cwd = ".", url, headers = {}, oauth, timeout } = parsed.value;
  const type = parsed.value.type?.toLowerCase().replace(/^streamable[-_]?/, "") ?? (command ? "stdio" : "http");

  const unset = new Set<string>();
  const text = (value: unknown): string => expand(String(value), unset);
  const path = (value: unknown): string => expandHome(text(value), places.userHome);
  const texts = (values: object): Record<string, string> =>
    Object.fromEntries(Object.entries(values).map(([key, value]) => [key, text(value)]));

  let address: McpServer["address"];
  if (type === "stdio" && command) {
    const folder = resolve(places.workspace, path(cwd));
    address = { type, command: path(command), args: args.map(path), env: texts(env), cwd: folder };
  } else if ((type === "http" || type === "sse") && url) {
    address = { type, url: text(url), headers: texts(headers) };
    if (oauth) {
      const { callbackPort, ...names } = oauth;
      // Only a sign-in needs these, so an unset variable does not stop the server.
      const filled = Object.entries(names).map(([key, value]) => [key, expand(value, new Set())]);
      address.oauth = { ...Object.fromEntries(filled), callbackPort };
    }
  } else {
    return ["stdio", "http", "sse"].includes(type)
      ? 'it needs a "command" or a "url"'
      : "type must be stdio, http or sse";
  }
  if (unset.size > 0) return `set ${[...unset].join(" and ")} in the environment`;
  if (address.type !== "stdio" && !(/^https?:\/\//i.test(address.url) && URL.canParse(address.url))) {
    return "url must be an http:// or https:// address";
  }
  return { address, timeoutMs: Math.min((timeout ?? DEFAULT_TIMEOUT_SECONDS) * 1000, MAX_TIMEOUT_MS) };
}
