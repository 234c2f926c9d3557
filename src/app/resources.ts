import { weftIgnore } from "../host/ignore-file.ts";
import type { Places } from "../host/places.ts";
import { readMcpConfig } from "../mcp/config.ts";
import type { Mcp } from "../mcp/connect.ts";
import { loadSources, type Sources } from "../sources/load.ts";
import { type Extensions, loadExtensions } from "./extensions/load.ts";
import type { HostOptions } from "./options.ts";
import { type LoadedSettings, loadSettings } from "./settings.ts";
import type { Settings } from "./settings-schema.ts";
import { BUILT_IN_TOOLS } from "./toolbox.ts";
import { isTrusted } from "./trust.ts";

/** What a session has read from the disk. `/reload` replaces it. */
export type Resources = {
  trusted: boolean;
  settings: Settings;
  ignores: Awaited<ReturnType<typeof weftIgnore>>;
  sources: Sources;
  extensions: Extensions;
  mcp: Mcp | undefined;
  /** What the project offers and is left out until the user trusts it. */
  untrusted: string[];
};

/** The part of the resources that choosing a model needs, and so comes first. */
export type Groundwork = LoadedSettings & Pick<Resources, "trusted" | "ignores">;

/** How long the first request waits for an MCP server that has never been seen. A later one is reached all the same. */
const MCP_GRACE_MS = 2000;

export async function layGroundwork(places: Places, options: HostOptions): Promise<Groundwork> {
  const trusted = options.trust ?? isTrusted(places);
  return { ...(await loadSettings(places, trusted)), trusted, ignores: await weftIgnore(places.workspace) };
}

export function readSources(
  places: Places,
  options: HostOptions,
  { trusted, settings }: Pick<Resources, "trusted" | "settings">,
  window: number,
): Promise<Sources> {
  const skillDirectories = [...(options.skillDirectories ?? []), ...(settings.skillDirectories ?? [])];
  const contextFiles = options.contextFiles !== false && options.prependWorkspaceInstructions !== false;
  return loadSources({ places, window, trusted, contextFiles, skillDirectories });
}

export async function loadResources(
  places: Places,
  options: HostOptions,
  ground: Groundwork,
  window: number,
  warn: (text: string) => void,
): Promise<Resources> {
  const { trusted, settings, ignores } = ground;
  const sources = await readSources(places, options, ground, window);
  const config = await readMcpConfig({ places, trusted, extra: options.mcpServers });
  const reserved = [...BUILT_IN_TOOLS, ...(options.tools ?? []).map(({ name }) => name)];
  const extensions = await loadExtensions({
    places,
    trusted,
    packages: settings.extensions ?? [],
    reserved,
    onNotice: warn,
  });
  const mcp =
    config.servers.length > 0
      ? (await import("../mcp/connect.ts")).connectMcp(config.servers, { places, onNotice: warn })
      : undefined;
  for (const warning of [...ground.warnings, ...sources.warnings, ...config.warnings]) warn(warning);
  const untrusted = [...ground.untrusted, ...sources.untrusted, ...config.untrusted, ...extensions.untrusted];
  return { trusted, settings, ignores, sources, extensions, mcp, untrusted };
}

export async function awaitServers({ mcp }: Resources): Promise<void> {
  await mcp?.ready(MCP_GRACE_MS);
}

export async function closeResources({ extensions, mcp }: Resources): Promise<void> {
  await Promise.all([extensions.close(), mcp?.close()]);
}
