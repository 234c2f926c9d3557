import { resolve } from "node:path";
import { asRecord, asString, asTexts, fieldAt } from "../../parse/fields.ts";
import { isRecord } from "../../parse/parse.ts";
import { claudeStateFile } from "../homes.ts";
import { type ImportedServer, listUnused, type Offer, type Reading, readTheirJson, warnOfUnused } from "./setup.ts";

/** The servers in `~/.claude.json`: the user's, and then those for this project. Nothing else in it is used. */
export async function readClaudeServers(reading: Reading): Promise<ImportedServer[]> {
  const source = claudeStateFile(reading.places);
  const file = await readTheirJson(reading, source);
  if (!file) return [];
  const projects = Object.keys(asRecord(fieldAt(file.value, "projects")));
  const scopes = reading.folders.flatMap((folder) =>
    projects.filter((path) => resolve(path) === folder).map((path) => ({ keys: ["projects", path], folder })),
  );
  const disabled = scopes.flatMap(({ keys }) => asTexts(fieldAt(file.value, ...keys, "disabledMcpServers")));
  const servers = new Map<string, ImportedServer>();
  for (const { keys, folder } of [{ keys: [], folder: reading.places.workspace }, ...scopes]) {
    const entries = fieldAt(file.value, ...keys, "mcpServers") ?? {};
    if (!isRecord(entries))
      warnOfUnused(reading, await file.locate([...keys, "mcpServers"]), "mcpServers must be an object, in braces");
    for (const [name, entry] of Object.entries(asRecord(entries))) {
      const locate = (): Promise<string> => file.locate([...keys, "mcpServers", name]);
      if (disabled.includes(name))
        listUnused(reading, `${source}: MCP server ${name}`, "it is turned off for this project");
      else servers.set(name, { name, entry, source, folder, locate });
    }
  }
  return [...servers.values()].filter((server) => acceptsServer(reading, server, "home"));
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
