import { join } from "node:path";
import type { Places } from "../../host/places.ts";
import { readTextFile } from "../../host/text/text-file.ts";
import { asList, asRecord, asString, asTexts, fieldAt } from "../../parse/fields.ts";
import { isRecord } from "../../parse/parse.ts";
import { codexHome } from "../homes.ts";
import { acceptsServer } from "./servers.ts";
import { type ImportedServer, listUnused, type Offer, type OtherSetup, type Reading, warnOfUnused } from "./setup.ts";

type CodexFile = { path: string; folder: string; scope: Offer["scope"] };

/** Adds the MCP servers in Codex's `config.toml`, the user's and then the project's. */
export async function readCodex(reading: Reading, setup: OtherSetup): Promise<void> {
  const { places, folders } = reading;
  const own = join(codexHome(places), "config.toml");
  await readConfig(reading, setup, { path: own, folder: places.workspace, scope: "home" });
  for (const folder of folders) {
    const path = join(folder, ".codex", "config.toml");
    if (path !== own) await readConfig(reading, setup, { path, folder, scope: "folder" });
  }
}

async function readConfig(reading: Reading, setup: OtherSetup, { path, folder, scope }: CodexFile): Promise<void> {
  const file = readTextFile(path);
  if (!file) return;
  if ("problem" in file) return warnOfUnused(reading, path, file.problem);
  if (file.cut) return warnOfUnused(reading, path, "it is over 8 MB. Make it smaller");
  const config = await parseToml(reading, path, file.text);
  if (!config) return;
  const lines = file.text.split("\n");

  for (const [name, table] of Object.entries(asRecord(fieldAt(config, "mcp_servers")))) {
    const line = lines.findIndex((text) => text.replace(/["'\s]/g, "").startsWith(`[mcp_servers.${name}]`));
    const place = line < 0 ? path : `${path}:${line + 1}`;
    const entry = entryOf(table, reading.places.env);
    const only = fieldAt(table, "enabled_tools");
    const server: ImportedServer = {
      name,
      entry,
      source: path,
      folder,
      locate: async () => place,
      variables: false,
      tools: {
        only: only === undefined ? undefined : asTexts(only),
        except: asTexts(fieldAt(table, "disabled_tools")),
      },
    };
    if (/^false$/i.test(String(fieldAt(table, "enabled"))))
      listUnused(reading, `${path}: MCP server ${name}`, "it is turned off");
    else if (acceptsServer(reading, server, scope)) {
      const token = asString(fieldAt(table, "bearer_token_env_var"));
      if (!token || reading.places.env[token]) setup.servers.push(server);
      else warnOfUnused(reading, place, `the MCP server "${name}" is left out: set ${token} in the environment`);
    }
  }

  if (fieldAt(config, "sandbox_mode") === "read-only")
    warnOfUnused(reading, `${path}: sandbox_mode`, "it is not in force. To change nothing, start with --read-only");
  const others = Object.keys(config).filter((key) => key.toLowerCase() !== "mcp_servers");
  if (others.length > 0) listUnused(reading, `${path}: other keys`, `weft does not take over ${others.join(", ")}`);
}

async function parseToml(reading: Reading, path: string, text: string): Promise<Record<string, unknown> | undefined> {
  const { parse, TomlError } = await import("smol-toml");
  try {
    return parse(text, { integersAsBigInt: "asNeeded" });
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    // The rest of the message quotes the file, which may hold a key.
    const cause = error.message.split("\n", 1)[0]?.replace("Invalid TOML document: ", "");
    return void warnOfUnused(reading, `${path}:${error.line}`, `this is not valid TOML (${cause}). Correct that line`);
  }
}

/** Codex's table in the form of `mcpServers`, with the variables that it names filled in. */
function entryOf(table: unknown, env: Places["env"]): unknown {
  if (!isRecord(table)) return table;
  const field = (key: string): unknown => fieldAt(table, key);
  const valuesOf = (names: [string, unknown][]): Record<string, string> =>
    Object.fromEntries(
      names.flatMap(([key, name]) => {
        const value = env[asString(name)];
        return value ? [[key, value]] : [];
      }),
    );
  const forwarded = asList(field("env_vars")).map((each) => asString(fieldAt(each, "name") ?? each));
  const token = env[asString(field("bearer_token_env_var"))];
  return {
    command: field("command"),
    args: field("args"),
    cwd: field("cwd"),
    env: { ...valuesOf(forwarded.map((name) => [name, name])), ...asRecord(field("env")) },
    url: field("url"),
    headers: {
      ...asRecord(field("http_headers")),
      ...valuesOf(Object.entries(asRecord(field("env_http_headers")))),
      ...(token ? { Authorization: `Bearer ${token}` } : {}),
    },
    timeout: field("tool_timeout_sec"),
  };
}
