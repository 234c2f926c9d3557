import { isAbsolute } from "node:path";
import type { Offer, OtherSetup, Reading } from "../../foreign/settings/setup.ts";
import { listUsed } from "../../foreign/settings/setup.ts";
import { type Ignores, readIgnores } from "../../host/ignore-file.ts";
import { displayPath } from "../../host/paths.ts";
import type { Places } from "../../host/places.ts";
import type { PromptPart } from "../../log/facts.ts";
import { type McpConfig, readMcpConfig } from "../../mcp/config.ts";
import type { Mcp } from "../../mcp/connect.ts";
import { loadSources, type Sources } from "../../sources/load.ts";
import type { Template } from "../../sources/skills/commands.ts";
import { type Extensions, loadExtensions } from "../extensions/load.ts";
import { isGuarded } from "../safety/policy-context.ts";
import type { Trust } from "../safety/trust.ts";
import { offerText, openTrust, waitingOffers } from "../safety/trust.ts";
import { givenRules, pathsIn } from "../settings/one-run.ts";
import type { HostOptions } from "../settings/options.ts";
import { otherFiles, readOtherAgents, readOwnHooks, withOtherAgents } from "../settings/other-agents.ts";
import type { Settings } from "../settings/schema.ts";
import { type LoadedSettings, loadSettings } from "../settings/settings.ts";
import type { EventBus } from "./events.ts";
import { type PromptSettings, RESERVED_TOOLS, usesContextFiles } from "./profile.ts";

/** What a session has read from the disk. `/reload` replaces it. */
export type Resources = {
  trusted: boolean;
  trust: Trust;
  /** weft's own, with the rules and folders that other agents' settings add. */
  settings: Settings;
  others: OtherSetup;
  /** What became of each settings file. */
  settingsParts: PromptPart[];
  ignores: Ignores;
  sources: Sources;
  extensions: Extensions;
  mcp: Mcp | undefined;
  mcpConfig: McpConfig;
  /** True until the first prompt, which need not read the sources again. */
  justRead: boolean;
  /** They are read when first wanted, since most runs use none. */
  templates(): Promise<Template[]>;
  /** The files that `templates` has left out. */
  skippedTemplates: PromptPart[];
  /** What the project offers and is left out until the user trusts it. */
  untrusted: string[];
};

/** The part of the resources that choosing a model needs, and so comes first. */
export type Config = Pick<LoadedSettings, "warnings" | "untrusted"> &
  Pick<Resources, "trusted" | "trust" | "settings" | "others" | "settingsParts" | "ignores">;

export async function loadConfig(places: Places, options: HostOptions): Promise<Config> {
  const trust = openTrust(places, options.trust);
  const { trusted, above, accepts } = trust;
  const folders = [...above.map(({ path }) => path), places.workspace];
  const { settings, warnings, untrusted, used } = await loadSettings(places, trusted, above, pathsIn(options.settings));
  const reading: Reading = { places, folders, accepts, parts: [], warnings };
  for (const { path, isPi } of used) listUsed(reading, path, isPi ? "pi's settings" : "settings");
  const given = givenRules(options);
  const others = await readOtherAgents(reading, settings);
  others.rules.push(...given);
  others.hooks.push(...(await readOwnHooks(reading, used)));
  const ignores = await readIgnores(folders, others.ignoreFiles);
  const all = withOtherAgents(settings, others);
  return { trusted, trust, settings: all, others, settingsParts: reading.parts, ignores, warnings, untrusted };
}

export function readSources(
  places: Places,
  options: PromptSettings,
  { trusted, settings, ignores, others }: Pick<Resources, "trusted" | "others" | "settings" | "ignores">,
  window: number,
): Promise<Sources> {
  const skillDirectories = [...(options.skillDirectories ?? []), ...(settings.skillDirectories ?? [])];
  const contextFiles = usesContextFiles(options);
  const guards = (path: string): boolean => isGuarded(path, places, settings.permissions);
  return loadSources({
    places,
    window,
    trusted,
    contextFiles,
    skillDirectories,
    ignores,
    guards,
    others: otherFiles(places, { settings, others }),
  });
}

/**
 * With `old`, it is a reload: servers that have not changed stay connected, and so does the old set of servers or of
 * extensions if the new one has a fault. The caller closes whatever was replaced.
 */
export async function loadResources(
  places: Places,
  options: HostOptions,
  config: Config,
  window: number,
  warn: (text: string) => void,
  old?: Resources,
): Promise<Resources> {
  const { warnings, untrusted: waiting, ...kept } = config;
  const { trusted, trust, settings } = kept;
  const sources = await readSources(places, options, config, window);
  const mcpConfig = await readMcpConfig({
    places,
    trusted,
    above: trust.above,
    imported: kept.others.servers,
    turnedOff: kept.others.serversOff,
    files: pathsIn(options.mcpConfig),
    extra: options.mcpServers,
  });
  for (const warning of [...warnings, ...sources.warnings, ...mcpConfig.warnings]) warn(warning);
  const keepsOld = old?.trusted === trusted;

  let extensions = await loadExtensions({
    places,
    trusted,
    above: trust.above,
    packages: settings.extensions ?? [],
    reserved: [...RESERVED_TOOLS, ...(options.tools ?? []).map(({ name }) => name)],
    onNotice: warn,
  });
  if (keepsOld && failedToLoad(extensions).some((source) => !failedToLoad(old.extensions).includes(source))) {
    await extensions.close();
    extensions = old.extensions;
    warn("The extensions stay as they were until that is mended.");
  }

  const untrusted = [...waiting, ...sources.untrusted, ...mcpConfig.untrusted, ...extensions.untrusted];
  const skippedTemplates: PromptPart[] = [];
  let loading: Promise<Template[]> | undefined;
  const templates = (): Promise<Template[]> =>
    (loading ??= import("../../sources/skills/commands.ts").then(({ loadCommands }) =>
      loadCommands(places, {
        trusted,
        warn,
        others: otherFiles(places, kept),
        onSkip: (part) => skippedTemplates.push(part),
      }),
    ));
  const common = { ...kept, sources, justRead: !old, templates, skippedTemplates, extensions, untrusted };
  const broke = mcpConfig.warnings.some((warning) => !old?.mcpConfig.warnings.includes(warning));
  if (keepsOld && old.mcp && broke) return { ...common, mcp: old.mcp, mcpConfig: old.mcpConfig };
  if (mcpConfig.servers.length === 0) return { ...common, mcp: undefined, mcpConfig };
  const { connectMcp } = await import("../../mcp/connect.ts");
  const running = keepsOld ? old.mcp?.connections : [];
  return { ...common, mcp: connectMcp(mcpConfig.servers, { places, onNotice: warn, running }), mcpConfig };
}

function failedToLoad({ parts }: Extensions): string[] {
  return parts.flatMap(({ source, status }) => (status === "skipped" ? [source] : []));
}

/** What waits for the folder's trust, by the names that the user is shown. */
export function untrustedNames({ untrusted }: Pick<Resources, "untrusted">, places: Places): string[] {
  return untrusted.map((source) => (isAbsolute(source) ? displayPath(source, places) : source));
}

/** `remedy` is the front end's way to trust the folder. */
export function warnOfUntrusted(
  { resources, events, places }: { resources: Resources; events: EventBus; places: Places },
  remedy: string,
): void {
  const waiting = (scope: Offer["scope"]): string[] =>
    waitingOffers(resources.trust, scope).map((offer) => offerText(offer, places, 3));
  // Instruction files and skills have had a warning each already.
  const unsaid = [
    ...untrustedNames(resources, places).filter((source) => !resources.sources.untrusted.includes(source)),
    ...waiting("folder"),
  ];
  const why = resources.trusted
    ? "These came after your trust in this folder, and"
    : "This folder is not trusted, so these";
  if (unsaid.length > 0) events.warn(`${why} are left out: ${unsaid.join(", ")}. ${remedy}`);
  const own = waiting("home");
  if (own.length > 0)
    events.warn(`These parts of your other agents' set-ups wait for your yes: ${own.join(", ")}. ${remedy}`);
}

export async function closeResources({ extensions, mcp }: Resources): Promise<void> {
  await Promise.all([extensions.close(), mcp?.close()]);
}
