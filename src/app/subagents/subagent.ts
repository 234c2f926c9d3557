import { join, relative } from "node:path";
import { REVIEW, SUBAGENT } from "../../context/wording.ts";
import type { CommandHook } from "../../foreign/settings/command-hook.ts";
import { diskFiles } from "../../host/files.ts";
import { pathFrom, slashed } from "../../host/paths.ts";
import type { Places } from "../../host/places.ts";
import type { PromptPart } from "../../log/facts.ts";
import { openJournal, setThinking } from "../../loop/journal.ts";
import type { Dollars } from "../../model/usage.ts";
import type { Permissions } from "../../permissions/policy.ts";
import { SYSTEM_FLAG, savedParts } from "../prompt/layers.ts";
import { openApprovals } from "../safety/approvals.ts";
import { createEventBus } from "../session/events.ts";
import type { Profile } from "../session/profile.ts";
import type { Resources } from "../session/resources.ts";
import { openRuntime, type Runtime } from "../session/runtime.ts";

const MAX_STEPS = 100;
const READING_TOOLS = ["read", "search", "bash", "fetch", "recall"];
const EDITING_TOOLS = ["write", "edit", "apply_patch"];

/** What kind of subagent a run is. */
export type SubagentProfile = Pick<Profile, "offers"> &
  Pick<Permissions, "confined"> & {
    name: string;
    /** Takes the place of the parent's role. */
    systemPrompt?: string;
    /** What it is told of its job. */
    role: string;
    /** The built-in tools that it may be offered, beside those that edit. */
    tools: readonly string[];
    /** It may change the workspace itself, as far as its parent may. */
    writes?: boolean;
    maxSteps?: number;
    hooks?: readonly CommandHook[];
  };

export const READER: SubagentProfile = { name: "general-purpose", role: SUBAGENT.role, tools: READING_TOOLS };
export const GENERAL: SubagentProfile = { ...READER, role: SUBAGENT.named, writes: true };
export const REVIEWER: SubagentProfile = { name: "review", role: REVIEW.role, tools: ["read", "search", "bash"] };

type SubagentOptions = Pick<Runtime, "approve"> & {
  copy?: string;
  kind?: SubagentProfile;
  maxCost(): Dollars | undefined;
};

/**
 * A runtime with a log of its own, which borrows its parent's model, servers and extensions. It is read-only, unless it
 * `writes` or is given a `copy` of the workspace.
 * `maxCost` is asked at each step, and so is the parent's profile.
 */
export function openSubagent(parent: Runtime, { copy, kind = READER, approve, maxCost }: SubagentOptions): Runtime {
  const { places, store } = parent;
  const { view } = parent.journal;
  const workspace = copy ?? places.workspace;
  const log = store.create(workspace, parent.log);
  const journal = openJournal(log);
  setThinking(journal, view.tally.thinking);
  const fixed = subagentProfile(parent.profile(), savedParts(view), kind, copy !== undefined);
  // "Always" answers are kept by workspace, so a copy would have none.
  const approved = copy ? openApprovals(places, parent.events.warn).list() : [];
  return openRuntime({
    ...parent,
    places: { ...places, workspace },
    log,
    journal,
    events: createEventBus(),
    resources: inheritedResources(parent, copy),
    project: view.prompt?.saved.parts.find(({ layer }) => layer === "project"),
    files: copy ? diskFiles : parent.files,
    approve,
    profile(): Profile {
      const permissions = { ...parent.profile().permissions, confined: kind.confined };
      return {
        ...fixed,
        limits: { ...fixed.limits, maxCost: maxCost() },
        permissions: copy
          ? inCopy(permissions, places, copy, approved)
          : { ...permissions, readOnly: permissions.readOnly || !kind.writes },
      };
    },
  });
}

/** The parent's role comes from its `saved` prompt, since after a resume the flags that set it are gone. */
function subagentProfile(
  parent: Profile,
  saved: readonly PromptPart[],
  kind: SubagentProfile,
  hasCopy: boolean,
): Omit<Profile, "permissions"> {
  const text = (source: string): string | undefined => saved.find((part) => part.source === source)?.text;
  return {
    ...parent,
    role: {
      ...parent.role,
      systemPrompt: kind.systemPrompt ?? text(SYSTEM_FLAG),
      appendSystemPrompt: text("--append-system"),
      instructions: [text("--instructions"), kind.role, hasCopy && SUBAGENT.inCopy].filter(Boolean).join("\n"),
      examples: undefined,
    },
    agent: { name: kind.name, hooks: kind.hooks ?? [] },
    offers: kind.offers,
    tools: [...kind.tools, ...(hasCopy || kind.writes ? EDITING_TOOLS : [])].filter((name) =>
      parent.tools.includes(name),
    ),
    limits: { maxSteps: Math.min(parent.limits.maxSteps ?? Number.POSITIVE_INFINITY, kind.maxSteps ?? MAX_STEPS) },
  };
}

/** A rule that names the workspace by its full path must hold in the copy too. */
function inCopy(permissions: Permissions, places: Places, copy: string, approved: readonly string[]): Permissions {
  const names = [places.workspace, join("~", relative(places.userHome, places.workspace))].map(slashed);
  const withCopies = (rules: readonly string[]): string[] =>
    rules.flatMap((rule) => [...new Set([rule, ...names.map((name) => rule.split(name).join(slashed(copy)))])]);
  const { allow, ask, deny } = permissions.rules;
  return { ...permissions, rules: { allow: [...allow, ...approved], ask: withCopies(ask), deny: withCopies(deny) } };
}

/** The parent's resources. A path in the copy is mapped back to the parent's folder, where rules and ignores apply. */
function inheritedResources(
  { resources, places }: Pick<Runtime, "resources" | "places">,
  copy: string | undefined,
): Resources {
  const { settings, ignores, sources, extensions, mcp } = resources;
  function original(path: string): string {
    const inside = pathFrom(copy ?? places.workspace, path);
    return inside === undefined ? path : join(places.workspace, inside);
  }
  return {
    ...resources,
    justRead: true,
    settings: { ...settings, embedding: undefined },
    ignores: (path) => ignores(original(path)),
    sources: { ...sources, rulesFor: (paths, loaded) => sources.rulesFor(paths.map(original), loaded) },
    extensions: { ...extensions, beforeTurn: async () => [], beforeStop: async () => undefined, sourcesWith: () => [] },
    mcp: mcp && { ...mcp, ready: async () => {} },
  };
}
