import { basename } from "node:path";
import { DEFAULT_ROLE, skippedPart } from "../../context/prompt.ts";
import type { View } from "../../context/view.ts";
import { ROLE, TOOL_RULES, WORKSPACE } from "../../context/wording.ts";
import type { Places } from "../../host/places.ts";
import { findShell } from "../../host/process/shell.ts";
import type { PromptPart, SavedPrompt } from "../../log/facts.ts";
import type { Permissions } from "../../permissions/policy.ts";
import { AGENT_LIST } from "../../sources/agents.ts";
import { localDay } from "../../text/strings.ts";
import { offerName } from "../safety/trust.ts";
import { type Resources, untrustedNames } from "../session/resources.ts";
import type { Runtime } from "../session/runtime.ts";
import { docsFolder } from "../settings/places.ts";

export const SYSTEM_FLAG = "--system";
const SYSTEMS: Record<string, string> = { darwin: "macOS", linux: "Linux", win32: "Windows" };

export type PromptInputs = Pick<Runtime, "places" | "resources" | "journal" | "project" | "profile" | "tools">;

/** The parts of the newest saved prompt, whether it is in force or waits for a rebuild. */
export function savedParts({ prompt, pendingPrompt }: View): PromptPart[] {
  return (pendingPrompt ?? prompt)?.saved.parts ?? [];
}

function part(layer: PromptPart["layer"], source: string, text: string | undefined, reason: string): PromptPart[] {
  return text?.trim() ? [{ layer, source, text: text.trim(), status: "included", reason }] : [];
}

/**
 * The prompt as it would be saved now. A part that a flag set is kept for the session unless the flag is given again.
 * So is the project layer, which would otherwise change with every commit.
 */
export function currentPrompt(
  { places, resources, journal, project, profile, tools: allTools }: PromptInputs,
  outputFormat: string | undefined,
): SavedPrompt {
  const { role: options, permissions, tools: offered, offers } = profile();
  const { sources, extensions, mcp } = resources;
  const saved = savedParts(journal.view);
  const flag = (layer: PromptPart["layer"], source: string, text: string | undefined, reason: string): PromptPart[] =>
    text === undefined ? saved.filter((old) => old.source === source) : part(layer, source, text, reason);
  const file = (flagged: PromptPart[], found: typeof sources.system, reason: string): PromptPart[] => {
    if (!found) return flagged;
    const [winner] = flagged;
    if (!winner) return part("role", found.source, found.text, reason);
    return [winner, skippedPart("role", found.source, `${winner.source} is used in its place`)];
  };

  const replaced = "replaces weft's role and general rules";
  const role = file(flag("role", SYSTEM_FLAG, options.systemPrompt, replaced), sources.system, replaced);
  const added = "adds to the role";
  const description = options.workspaceDescription && WORKSPACE.about(options.workspaceDescription);
  const bare = options.prependWorkspaceInstructions === false;
  const workspace = [
    ...file(flag("role", "--append-system", options.appendSystemPrompt, added), sources.appendSystem, added),
    ...part("workspace", "environment", environment(places, permissions), "where the model is, and what it may touch"),
    ...flag("workspace", "--workspace-description", description, "the user's description of the workspace"),
    ...part("workspace", "tool rules", TOOL_RULES, "how to use the tools, and what counts as data"),
    ...part("workspace", "date", WORKSPACE.today(localDay(new Date())), "the date"),
    ...(project ? [project] : saved.filter((old) => old.layer === "project")),
    ...sources.parts.filter(({ source }) => source !== AGENT_LIST || offered.includes("delegate")),
    ...settingsParts(resources, places),
  ];
  const parts = [
    ...(role.length > 0 ? role : part("role", DEFAULT_ROLE, ROLE, "the default role and general rules")),
    ...(bare ? part("role", "--append-system", options.appendSystemPrompt, added) : workspace),
    ...extensions.parts,
    ...(mcp && (!offers || mcp.tools().some(({ name }) => offers(name))) ? mcp.parts() : []),
    ...flag("instructions", "--instructions", options.instructions, "this session's task rules"),
    ...flag("instructions", "--examples", options.examples, "examples of input and output"),
    ...part("instructions", "--schema", outputFormat, "the form that the answer must take"),
  ];
  const tools = allTools().flatMap(({ name, description, parameters, source = "built-in", hidden }) =>
    hidden ? [] : [{ name, description, parameters, source }],
  );
  return { tools, parts };
}

function environment({ workspace, env }: Places, permissions: Permissions): string {
  const { readOnly, allowOutsideWorkspace, writablePaths } = permissions;
  const reach = readOnly ? WORKSPACE.readOnly : allowOutsideWorkspace ? WORKSPACE.mayLeave : WORKSPACE.stayInside;
  const platform = `${SYSTEMS[process.platform] ?? process.platform}, ${basename(findShell(env))}`;
  const added = writablePaths.length > 0 ? ` ${WORKSPACE.addedFolders(writablePaths)}` : "";
  return `${WORKSPACE.place(workspace, platform)} ${reach}${added}\n${WORKSPACE.manual(docsFolder())}`;
}

/** What became of the files that put no text in the prompt, and of whatever waits for the user's yes. */
function settingsParts(
  { untrusted, trust, sources, settingsParts: parts, mcpConfig }: Resources,
  places: Places,
): PromptPart[] {
  const remedy = "pass --trust, or use /trust";
  const files = untrustedNames({ untrusted }, places)
    .filter((source) => !sources.parts.some((listed) => listed.source === source))
    .map((source) =>
      skippedPart(
        "workspace",
        source,
        `the folder is not trusted${/\.weft.settings\.json$/.test(source) ? ", so only its deny and ask rules hold" : ""}: ${remedy}`,
      ),
    );
  const offers = trust.offers.flatMap((offer): PromptPart[] => {
    const source = offerName(offer, places);
    if (offer.answer === undefined) return [skippedPart("workspace", source, `it needs your yes: ${remedy}`)];
    return offer.answer ? [] : [{ ...skippedPart("workspace", source, "you said no to it"), harmless: true }];
  });
  return [...parts, ...mcpConfig.parts, ...files, ...offers];
}
