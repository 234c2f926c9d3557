import { existsSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { displayPath, isInside, namesIn } from "../../host/paths.ts";
import type { JsonFile } from "../../host/text/json-file.ts";
import { asRecord, asString, asTexts, fieldAt } from "../../parse/fields.ts";
import { orUndefined } from "../../parse/or-undefined.ts";
import { isRecord } from "../../parse/parse.ts";
import { claudeHome } from "../homes.ts";
import type { ClaudeFile } from "./claude-files.ts";
import { readHooks } from "./hooks.ts";
import { serverText } from "./servers.ts";
import {
  type ImportedPlugin,
  type ImportedServer,
  listUnused,
  listUsed,
  type OtherSetup,
  type Reading,
  readTheirJson,
  warnOfUnused,
} from "./setup.ts";

/** An installed plugin. Its `id` is `name@marketplace`. */
type Plugin = { id: string; name: string; root: string; manifest: Located; variables: ImportedPlugin["variables"] };

type Located = JsonFile & { path: string };

/** Adds the plugins that are installed and enabled in Claude Code, each once the user has said yes to it. */
export async function readPlugins(reading: Reading, setup: OtherSetup, settings: readonly ClaudeFile[]): Promise<void> {
  const home = join(claudeHome(reading.places), "plugins");
  const index = join(home, "installed_plugins.json");
  const file = await readTheirJson(reading, index);
  const installed = asRecord(fieldAt(file?.value, "plugins"));
  const enabled = enabledPlugins(reading, settings, Object.keys(installed));

  for (const id of new Set([...Object.keys(installed), ...enabled.keys()])) {
    const kind = `plugin ${id}`;
    const root = installPath(installed[id], reading.folders, home);
    const leaveOut = (reason: string): void => listUnused(reading, `${index}: ${kind}`, reason);
    if (enabled.get(id) === false) leaveOut("enabledPlugins turns it off");
    else if (!root) leaveOut("it is not installed for this project. Install it in Claude Code");
    else if (!existsSync(root))
      warnOfUnused(
        reading,
        (await file?.locate(["plugins", id])) ?? index,
        `the folder of the ${kind} is gone. Install it again in Claude Code`,
      );
    else {
      const plugin = await pluginAt(reading, id, root, home);
      if (plugin && !(enabled.get(id) ?? fieldAt(plugin.manifest.value, "defaultEnabled") !== false))
        leaveOut("it is off unless enabledPlugins turns it on");
      else if (plugin) await addPlugin(reading, setup, plugin, index);
    }
  }
  warnOfUninstalled(reading);
}

/** Claude Code also loads a plugin that lies in a folder of skills. weft finds only its skills there. */
function warnOfUninstalled(reading: Reading): void {
  const holders = new Set([claudeHome(reading.places), ...reading.folders.map((folder) => join(folder, ".claude"))]);
  for (const skills of [...holders].map((holder) => join(holder, "skills"))) {
    for (const root of (orUndefined(() => namesIn(skills)) ?? []).map((name) => join(skills, name))) {
      if (!existsSync(join(root, ".claude-plugin"))) continue;
      const say = existsSync(join(root, "hooks")) ? warnOfUnused : listUnused;
      say(reading, root, "only the skills of this plugin are used. For the rest, install it in Claude Code");
    }
  }
}

/** A project needs a yes to overrule the user, since a plugin may be a guard. */
function enabledPlugins(reading: Reading, settings: readonly ClaudeFile[], installed: string[]): Map<string, boolean> {
  const enabled = new Map<string, boolean>();
  for (const { path, scope, value } of settings) {
    const said = Object.entries(asRecord(fieldAt(value, "enabledPlugins"))).map(
      ([id, on]) => [id, !/^false$/i.test(String(on))] as const,
    );
    const items = said
      .filter(([id, on]) => installed.includes(id) && on !== (enabled.get(id) ?? true))
      .map(([id, on]) => `${id} ${on ? "on" : "off"}`);
    if (scope === "home" || items.length === 0 || reading.accepts({ file: path, kind: "enabledPlugins", items, scope }))
      for (const [id, on] of said) enabled.set(id, on);
  }
  return enabled;
}

/** Old versions linger on the disk, so the index decides. A copy that was installed for this project wins. */
function installPath(copies: unknown, folders: string[], home: string): string | undefined {
  const all = [copies].flat().map((copy) => ({
    path: asString(fieldAt(copy, "installPath")),
    project: asString(fieldAt(copy, "projectPath")),
  }));
  const copy =
    all.find(({ project }) => project && folders.includes(resolve(project))) ?? all.find(({ project }) => !project);
  return copy?.path ? resolve(home, copy.path) : undefined;
}

/** Undefined if its manifest is broken. It need not have one. */
async function pluginAt(reading: Reading, id: string, root: string, home: string): Promise<Plugin | undefined> {
  const path = join(root, ".claude-plugin", "plugin.json");
  const file = existsSync(path) ? await readTheirJson(reading, path) : { value: {}, locate: async () => path };
  if (!file) return undefined;
  const name = asString(fieldAt(file.value, "name")).trim() || id.replace(/(?<=.)@.*/s, "");
  const dataIn = (plugins: string): string => join(plugins, "data", id.replace(/[^\w-]/g, "-"));
  // weft makes no folder among Claude Code's, so a plugin that has none there yet gets one in the weft home.
  const data = existsSync(dataIn(home)) ? dataIn(home) : dataIn(join(reading.places.weftHome, "plugins"));
  const variables = { CLAUDE_PLUGIN_ROOT: root, CLAUDE_PLUGIN_DATA: data };
  return { id, name, root, manifest: { ...file, path }, variables };
}

async function addPlugin(reading: Reading, setup: OtherSetup, plugin: Plugin, index: string): Promise<void> {
  const { id, name, root, variables } = plugin;
  const { places, folders } = reading;
  const folder = folders[0] ?? places.workspace;
  // Its faults matter only once the user wants it.
  const own: Reading = { ...reading, parts: [], warnings: [] };
  const [skills, commands, agents] = await Promise.all([
    pathsOf(own, plugin, "skills", "skills", true),
    pathsOf(own, plugin, "commands", "commands", false),
    pathsOf(own, plugin, "agents", "agents", false),
  ]);
  const hookFiles = await filesOf(own, plugin, "hooks", join("hooks", "hooks.json"));
  const hooks = (
    await Promise.all(hookFiles.map((file) => readHooks(own, { ...file, folder, env: variables, off: setup.hooksOff })))
  ).flat();
  const servers = (await filesOf(own, plugin, "mcpServers", ".mcp.json")).flatMap((file) =>
    Object.entries(asRecord(fieldAt(file.value, "mcpServers"))).map(
      ([key, entry]): ImportedServer => ({
        name: `plugin_${name}_${key}`,
        entry,
        source: file.path,
        folder,
        variables: { ...variables, CLAUDE_PROJECT_DIR: folder },
        locate: () => file.locate(["mcpServers", key]),
      }),
    ),
  );
  const programs = [join(root, "bin")].filter(existsSync);
  const items = [
    ...hooks.map(({ event, command }) => `${event}: ${command.replaceAll(`${root}/`, "")}`),
    ...servers.map(({ entry }) => `MCP server ${serverText(entry)}`),
    ...Object.entries({ programs, skills, commands, agents }).flatMap(([kind, paths]) =>
      paths.length > 0 ? kind : [],
    ),
  ];
  const kind = `plugin ${id}`;
  if (items.length > 0 && !reading.accepts({ file: index, kind, items, scope: "home" })) return;

  reading.parts.push(...own.parts);
  reading.warnings.push(...own.warnings);
  if (items.length > 0) listUsed(reading, `${index}: ${kind}`, `in force, from ${displayPath(root, places)}`);
  else listUnused(reading, `${index}: ${kind}`, "it has no skills, commands, agents, hooks or MCP servers");
  for (const path of [".lsp.json", "output-styles"].map((each) => join(root, each)).filter(existsSync))
    listUnused(reading, path, "weft does not take it over");
  setup.plugins.push({ name, variables, skills, commands, agents });
  setup.hooks.push(...hooks);
  setup.servers.push(...servers);
  for (const path of programs) setup.env.PATH = [setup.env.PATH ?? places.env.PATH ?? [], path].flat().join(delimiter);
}

/** The paths that the manifest names for `key`. They replace the `usual` one, unless they `add` to it. */
async function pathsOf(
  reading: Reading,
  { root, manifest }: Plugin,
  key: string,
  usual: string,
  add: boolean,
): Promise<string[]> {
  const named = asTexts(fieldAt(manifest.value, key));
  const paths = add || named.length === 0 ? [join(root, usual)].filter(existsSync) : [];
  for (const written of named) {
    const path = resolve(root, written.replace(/^\$\{CLAUDE_PLUGIN_ROOT\}/, "."));
    if (isInside(root, path) && existsSync(path)) paths.push(path);
    else warnOfUnused(reading, await manifest.locate([key]), `${key} names ${written}, which is not in the plugin`);
  }
  return [...new Set(paths)];
}

/** The files of hooks or of servers, with what the manifest holds itself. Each is given the form `{ [key]: ... }`. */
async function filesOf(reading: Reading, plugin: Plugin, key: string, usual: string): Promise<Located[]> {
  const inline = [fieldAt(plugin.manifest.value, key)].flat().filter(isRecord);
  const files: Located[] = inline.map((value) => ({ ...plugin.manifest, value }));
  for (const path of await pathsOf(reading, plugin, key, usual, true)) {
    const file = await readTheirJson(reading, path);
    if (file) files.push({ ...file, path });
  }
  return files.map((file) => (fieldAt(file.value, key) ? file : { ...file, value: { [key]: file.value } }));
}
