import { resolve } from "node:path";
import { displayPath } from "../../host/paths.ts";
import { asRecord, asString, asTexts, fieldAt } from "../../parse/fields.ts";
import { isRecord } from "../../parse/parse.ts";
import { claudeStateFile } from "../homes.ts";
import {
  type ImportedServer,
  listUnused,
  type Offer,
  type OtherSetup,
  type Reading,
  readTheirJson,
  warnOfUnused,
} from "./setup.ts";

/** Adds the servers in `~/.claude.json`: the user's, and then those for this project. Nothing else in it is used. */
export async function readClaudeServers(reading: Reading, setup: OtherSetup): Promise<void> {
  const source = claudeStateFile(reading.places);
  const file = await readTheirJson(reading, source);
  if (!file) return;
  const projects = Object.keys(asRecord(fieldAt(file.value, "projects")));
  const scopes = reading.folders.flatMap((folder) =>
    projects.filter((path) => resolve(path) === folder).map((path) => ({ keys: ["projects", path], folder })),
  );
  const named = (key: string): string[] => scopes.flatMap(({ keys }) => asTexts(fieldAt(file.value, ...keys, key)));
  const disabled = named("disabledMcpServers");
  for (const key of ["disabledMcpServers", "disabledMcpjsonServers"])
    for (const name of named(key)) setup.serversOff.set(name, `${key} in ${displayPath(source, reading.places)}`);
  const isOn = ({ name, source: path }: ImportedServer): boolean => {
    // Claude Code lists a plugin's server as `plugin:NAME:SERVER`.
    const isOff = disabled.some((each) => each.replaceAll(":", "_") === name);
    if (isOff) listUnused(reading, `${path}: MCP server ${name}`, "it is turned off for this project");
    return !isOff;
  };
  const servers = new Map<string, ImportedServer>();
  for (const { keys, folder } of [{ keys: [], folder: reading.places.workspace }, ...scopes]) {
    const entries = fieldAt(file.value, ...keys, "mcpServers") ?? {};
    if (!isRecord(entries))
      warnOfUnused(reading, await file.locate([...keys, "mcpServers"]), "mcpServers must be an object, in braces");
    for (const [name, entry] of Object.entries(asRecord(entries))) {
      const locate = (): Promise<string> => file.locate([...keys, "mcpServers", name]);
      servers.set(name, { name, entry, source, folder, locate });
    }
  }
  const own = [...servers.values()].filter((server) => isOn(server) && acceptsServer(reading, server, "home"));
  setup.servers = [...setup.servers.filter((server) => !server.name.startsWith("plugin_") || isOn(server)), ...own];
}

export function acceptsServer(
  reading: Reading,
  { name, entry, source }: ImportedServer,
  scope: Offer["scope"],
): boolean {
  return reading.accepts({ file: source, kind: `MCP server ${name}`, items: [serverText(entry)], scope });
}

/** What a server runs or reaches. Further arguments and an address's path often hold a key, so they are not shown. */
export function serverText(entry: unknown): string {
  const url = asString(fieldAt(entry, "url"));
  if (url) return URL.canParse(url) ? new URL(url).origin : "an address";
  const args = asTexts(fieldAt(entry, "args"));
  const shown = args
    .slice(0, /^(-y|--yes|-m|-c|run)$/.test(args[0] ?? "") ? 2 : 1)
    .map((arg) => arg.replace(/(=|:\/\/).*/s, "$1…"));
  return [asString(fieldAt(entry, "command")), ...shown, ...(args.length > shown.length ? ["…"] : [])].join(" ");
}
