import { resolve } from "node:path";
import { displayPath, expandHome } from "../../host/paths.ts";
import { asRecord, asString, asTexts, fieldAt } from "../../parse/fields.ts";
import { counted } from "../../text/strings.ts";
import { suggestion } from "../../text/suggest.ts";
import { type ClaudeFile, readClaudeFiles } from "./claude-files.ts";
import { hookSwitch, readHooks } from "./hooks.ts";
import { type RuleCheck, readRules } from "./permissions.ts";
import { readPlugins } from "./plugins.ts";
import { listUnused, listUsed, type OtherSetup, type Reading, warnOfUnused } from "./setup.ts";

export type ClaudeOptions = { managedFolder: string; check: RuleCheck };

const READ_KEYS =
  /^(\$schema|permissions|env|enabledPlugins|hooks|disableAllHooks|allowManagedHooksOnly|ignorePatterns|disabledMcpjsonServers|allowManagedPermissionRulesOnly)$/i;
const READ_PERMISSION_KEYS = /^(allow|ask|deny|additionalDirectories)$/i;
/** A yes that was given to Claude Code is not one to weft, and a project could give itself this one. */
const APPROVES_SERVERS = /^(enabledMcpjsonServers|enableAllProjectMcpServers)$/i;
/** These connect and tune Claude Code itself, and may hold its key. */
const OWN_VARIABLES = /^(ANTHROPIC_|CLAUDE_CODE_|AWS_BEARER_TOKEN_BEDROCK$)/;

/** Adds what Claude Code's settings files say to `setup`, and lists each file with what became of it. */
export async function readClaudeCode(reading: Reading, setup: OtherSetup, options: ClaudeOptions): Promise<void> {
  const files = await readClaudeFiles(reading, options.managedFolder);
  const onlyManaged = (file: ClaudeFile, key: string): boolean =>
    !file.managed && files.some(({ managed, value }) => managed && fieldAt(value, key) === true);
  const hooksOff = hookSwitch(reading, files);
  setup.hooksOff = hooksOff(false);

  for (const file of files) {
    const { path, scope, value, folder } = file;
    const used: string[] = [];
    /** Whether there is something of this kind, and the user has said yes to it. */
    function takes(kind: string, items: string[]): boolean {
      const taken = items.length > 0 && reading.accepts({ file: path, kind, items, scope });
      if (taken) used.push(counted(items.length, kind.slice(0, -1)));
      return taken;
    }

    for (const verdict of ["deny", "ask"] as const) {
      const found = await readRules(reading, file, verdict, options.check);
      setup.rules.push(...found.flatMap(({ rules }) => rules));
      if (found.length > 0) used.push(counted(found.length, `${verdict} rule`));
    }
    const allowed = (await readRules(reading, file, "allow", options.check)).filter(({ rules }) => rules.length > 0);
    if (allowed.length > 0 && onlyManaged(file, "allowManagedPermissionRulesOnly"))
      listUnused(reading, `${path}: allow rules`, "the managed settings permit only their own");
    else if (
      takes(
        "allow rules",
        allowed.map(({ written }) => written),
      )
    )
      setup.rules.push(...allowed.flatMap(({ rules }) => rules));

    const more = asTexts(fieldAt(value, "permissions", "additionalDirectories"));
    if (takes("more folders", more))
      setup.folders.push(...more.map((each) => resolve(folder, expandHome(each, reading.places.userHome))));

    const variables = Object.entries(asRecord(fieldAt(value, "env")));
    const general = variables.filter(([name]) => !OWN_VARIABLES.test(name));
    if (
      takes(
        "variables",
        general.map(([name]) => name),
      )
    )
      for (const [name, text] of general) setup.env[name] = String(text);

    const serversOff = asTexts(fieldAt(value, "disabledMcpjsonServers"));
    const where = `disabledMcpjsonServers in ${displayPath(path, reading.places)}`;
    for (const name of serversOff) setup.serversOff.set(name, where);
    if (serversOff.length > 0) used.push(`${counted(serversOff.length, "MCP server")} turned off`);

    const hooks = await readHooks(reading, { ...file, off: hooksOff(file.managed) });
    setup.hooks.push(...hooks);
    if (hooks.length > 0) used.push(counted(hooks.length, "hook"));

    if (scope === "home" && fieldAt(value, "enabledPlugins")) used.push("enabledPlugins");

    if (used.length > 0) listUsed(reading, path, `in force: ${used.join(", ")}`);
    else if (!file.problem) listUnused(reading, path, "nothing in it is in force");
    await listOtherKeys(
      reading,
      file,
      variables.flatMap(([name]) => (OWN_VARIABLES.test(name) ? `env.${name}` : [])),
    );
  }
  await readPlugins(reading, setup, files);
}

/** The keys that weft has no use for are listed together. One that restricts gets a warning of its own. */
async function listOtherKeys(reading: Reading, file: ClaudeFile, unused: string[]): Promise<void> {
  const others = [
    ...Object.keys(asRecord(file.value)).flatMap((key) => (READ_KEYS.test(key) ? [] : [[key]])),
    ...Object.keys(asRecord(fieldAt(file.value, "permissions"))).flatMap((key) =>
      READ_PERMISSION_KEYS.test(key) ? [] : [["permissions", key]],
    ),
  ];
  for (const keys of others) {
    const remedy = remedyFor(keys, fieldAt(file.value, ...keys));
    if (remedy) warnOfUnused(reading, await file.locate(keys), `${keys.join(".")} is not in force. ${remedy}`);
    else if (APPROVES_SERVERS.test(keys.join(".")))
      listUnused(reading, `${file.path}: ${keys[0]}`, "the servers in .mcp.json start once you trust the folder");
    else unused.push(keys.join("."));
  }
  if (unused.length > 0)
    listUnused(reading, `${file.path}: other keys`, `weft does not take over ${unused.join(", ")}`);
}

function remedyFor(keys: string[], value: unknown): string | undefined {
  const name = keys.join(".").toLowerCase();
  if (name === "permissions.defaultmode")
    return asString(value) === "plan" ? "To plan first, start with --plan" : undefined;
  if (name === "permissions.disablebypasspermissionsmode") return "weft does not forbid --approval never";
  if (/^(allowed|denied)mcpservers$/.test(name)) return "Deny a server with the rule mcp__NAME";
  if (/^(deny|ask|disallowedtools)$/.test(name)) return "Rules go in permissions.deny or permissions.ask";
  return (
    suggestion(
      name,
      ["permissions", "permissions.deny", "permissions.ask"].filter(
        (known) => Math.abs(known.length - name.length) < 3,
      ),
    ).trim() || undefined
  );
}
