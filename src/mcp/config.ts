import { existsSync } from "node:fs";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import * as z from "zod/mini";
import { skippedPart } from "../context/prompt.ts";
import { displayPath, expandHome } from "../host/paths.ts";
import type { Places } from "../host/places.ts";
import type { ProjectFolder } from "../host/project.ts";
import { readSettingsFile } from "../host/text/json-file.ts";
import type { PromptPart } from "../log/facts.ts";
import { isRecord, parse, problemsText, UsageError } from "../parse/parse.ts";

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

/** `source` is the file that names it. `tools` narrows what it offers. */
export type McpServer = {
  name: string;
  source: string;
  timeoutMs: number;
  address: StdioAddress | HttpAddress;
  tools?: { only?: string[]; except: string[] };
};

export type McpConfig = {
  /** Sorted by name. */
  servers: McpServer[];
  warnings: string[];
  /** What became of each entry. */
  parts: PromptPart[];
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

/** The keys that a server is given, which it may repeat in a result. A `PROJECT_KEY` is no secret. */
export function keysOf({ address }: McpServer): string[] {
  const given =
    address.type === "stdio"
      ? Object.entries(address.env)
      : [...Object.entries({ ...address.headers, ...address.oauth }), ...new URL(address.url).searchParams];
  return given
    .filter(([name]) => /(authorization|token|secret|(^|api.?|access.?|secret.?)key)$/i.test(name))
    .map(([, value]) => String(value).replace(/^(Bearer|Basic) /i, ""));
}

/** Why an entry would be left out, if it were in a file. */
export function entryProblem(entry: McpServerConfig, places: Places): string | undefined {
  const server = serverOf(entry, places, (text, unset) => withVariables(text, places.env, unset));
  return typeof server === "string" ? server : undefined;
}

/** A server as a file or a program names it. */
type Entry = {
  name: string;
  entry: unknown;
  source: string;
  /** Where it starts. */
  folder: string;
  /** `FILE:LINE`. */
  locate(): Promise<string>;
  /** What `${NAME}` may stand for besides the environment, or false if it is plain text. */
  variables?: Record<string, string> | false;
  tools?: McpServer["tools"];
};

/**
 * For a repeated name, `extra` wins, then `files`, the project's `.weft/mcp.json`, its `.mcp.json`, the user's file, and
 * last another agent's.
 */
export async function readMcpConfig(options: {
  places: Places;
  trusted: boolean;
  /** The project's folders above the workspace, outermost first. A server of theirs starts there. */
  above?: readonly ProjectFolder[];
  /** Other agents' servers. */
  imported?: readonly Entry[];
  /** By name, the servers of a project's `.mcp.json` that another agent's settings turn off, with where they say so. */
  turnedOff?: ReadonlyMap<string, string>;
  /** Files that were named for this run. If one cannot be read, that is a `UsageError`. */
  files?: readonly string[];
  extra?: McpServers | undefined;
}): Promise<McpConfig> {
  const { places, trusted, above = [], imported = [], turnedOff, files = [], extra = {} } = options;
  const { workspace } = places;
  const { own } = configFiles(places);
  const project = [...above, { path: workspace, trusted }].flatMap((folder) => {
    const { shared, weft } = configFiles({ ...places, workspace: folder.path });
    return [shared, weft].flatMap((path) =>
      [own, ...files].includes(path) || !existsSync(path) ? [] : { path, folder },
    );
  });
  const warnings: string[] = [];
  const parts: PromptPart[] = [];
  const entries = [...imported];
  for (const { path, folder } of [
    { path: own, folder: undefined },
    ...project.filter(({ folder }) => folder.trusted),
  ]) {
    const found = await entriesIn(path, folder?.path ?? workspace, warnings);
    if (typeof found !== "string") {
      for (const entry of found) {
        const off = basename(path) === ".mcp.json" && turnedOff?.get(entry.name);
        const source = `${displayPath(path, places)}: MCP server ${entry.name}`;
        if (off) parts.push({ ...skippedPart("workspace", source, `${off} turns it off`), harmless: true });
        else entries.push(entry);
      }
    } else {
      warnings.push(found);
      parts.push(skippedPart("workspace", displayPath(path, places), found));
    }
  }
  for (const path of files) {
    const found = existsSync(path)
      ? await entriesIn(path, workspace, warnings)
      : `There is no file of MCP servers at ${path}`;
    if (typeof found === "string") throw new UsageError(found);
    entries.push(...found);
  }
  const source = "mcpServers";
  for (const [name, entry] of Object.entries(extra))
    entries.push({ name, entry, source, folder: workspace, locate: async () => source, variables: false });

  const servers: McpServer[] = [];
  const winners = new Map(entries.map((each) => [each.name, each]));
  for (const each of entries) {
    const { name, entry, source, folder, variables, tools } = each;
    const winner = winners.get(name) ?? each;
    const shown = (path: string): string => (isAbsolute(path) ? displayPath(path, places) : path);
    const part = (reason: string): PromptPart =>
      skippedPart("workspace", `${shown(source)}: MCP server ${name}`, reason);
    if (winner !== each || (isRecord(entry) && (entry.enabled === false || entry.disabled === true))) {
      const reason = winner === each ? "it is turned off" : `the one in ${shown(winner.source)} is used in its place`;
      parts.push({ ...part(reason), harmless: true });
      continue;
    }
    const expand: Expand = (text, unset) =>
      variables === false ? text : withVariables(text, { ...places.env, ...variables }, unset);
    const server =
      servers.length < MAX_SERVERS
        ? serverOf(entry, { ...places, workspace: folder }, expand)
        : `there are over ${MAX_SERVERS} servers`;
    if (typeof server === "string") {
      warnings.push(`${await each.locate()}: the MCP server "${name}" is left out: ${server}`);
      parts.push(part(server));
    } else {
      if (variables && server.address.type === "stdio") server.address.env = { ...variables, ...server.address.env };
      servers.push({ name, source, ...server, tools });
      parts.push({ ...part("in use"), status: "included" });
    }
  }
  return {
    servers: servers.sort((a, b) => (a.name < b.name ? -1 : 1)),
    warnings,
    parts,
    untrusted: project.flatMap(({ path, folder }) => (folder.trusted ? [] : path)),
  };
}

/** A file's servers, or why it cannot be read. */
/** The entries of a file as they are written, by name. A broken file has none. */
export async function writtenServers(path: string): Promise<Pick<Entry, "name" | "entry">[]> {
  const found = await entriesIn(path, dirname(path), []);
  return typeof found === "string" ? [] : found;
}

async function entriesIn(source: string, folder: string, warnings: string[]): Promise<Entry[] | string> {
  const file = await readSettingsFile(source);
  if (!file) return [];
  if (file.problem) return file.problem;
  warnings.push(...file.repeats);
  const root = isRecord(file.value) ? file.value : undefined;
  const key = serversKey(root ?? {});
  const entries = key && root?.[key];
  if (key && isRecord(entries))
    return Object.entries(entries).map(([name, entry]) => ({
      name,
      entry,
      source,
      folder,
      locate: () => file.locate([key, name]),
    }));
  if (root && Object.keys(root).length === 0) return [];
  return `${source}: it names no servers. Write {"mcpServers": {"NAME": {"command": "..."}}}`;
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
