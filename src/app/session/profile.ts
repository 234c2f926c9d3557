import type { CacheWarming, CompactionOptions, Setup } from "../../context/budget.ts";
import type { CommandHook } from "../../foreign/settings/command-hook.ts";
import type { OtherSetup } from "../../foreign/settings/setup.ts";
import type { Limits } from "../../loop/turn.ts";
import type { Permissions } from "../../permissions/policy.ts";
import type { HostOptions } from "../settings/options.ts";
import type { Settings } from "../settings/schema.ts";
import type { ModelChoice } from "./model-choice.ts";

/** The names that an extension's tool may not have. The list is closed, so that an update never takes a user's tool. */
export const RESERVED_TOOLS = [
  "read",
  "write",
  "edit",
  "apply_patch",
  "search",
  "bash",
  "recall",
  "note",
  "memory",
  "delegate",
];

export const BUILT_IN_TOOLS = [...RESERVED_TOOLS, "fetch"];

/** What goes into the system prompt beside the project's files, and which of those files are read. */
export type PromptSettings = Pick<
  HostOptions,
  | "systemPrompt"
  | "appendSystemPrompt"
  | "instructions"
  | "examples"
  | "workspaceDescription"
  | "prependWorkspaceInstructions"
  | "contextFiles"
  | "skillDirectories"
>;

/** What kind of agent a run is. It is plain data: the main agent and a subagent differ only in this. */
export type Profile = {
  model: ModelChoice;
  compaction: CompactionOptions;
  warming: CacheWarming;
  role: PromptSettings;
  /** The names of the built-in tools that it is offered. */
  tools: readonly string[];
  /** Narrows all of its tools, those of extensions and servers too. */
  offers?(tool: string): boolean;
  /** For each prompt. */
  limits: Omit<Limits, "since">;
  permissions: Permissions;
  /** Whether a person is at the front end. */
  attended: boolean;
  /** Which subagent it is, and the hooks that hold for it alone. The main agent has none. */
  agent?: { name: string; hooks: readonly CommandHook[] };
};

/** The main agent's profile. An option wins over the setting of the same meaning. */
export function mainProfile(
  options: HostOptions,
  { settings, others }: { settings: Settings; others: OtherSetup },
  model: ModelChoice,
  planning: boolean | undefined,
): Profile {
  const { sandbox, permissions, cacheWarming = "idle" } = settings;
  return {
    model,
    compaction: { ...settings.compaction, ...options.compaction },
    warming: options.cacheWarming ?? (cacheWarming === "idle" && !options.attended ? "streaming" : cacheWarming),
    role: options,
    attended: options.attended ?? false,
    tools: options.builtInTools ?? (options.answersQuestions ? [...BUILT_IN_TOOLS, "ask"] : BUILT_IN_TOOLS),
    limits: { maxSteps: options.maxSteps, maxCost: options.maxCost },
    permissions: {
      approval: options.approval ?? settings.approval ?? "risky",
      readOnly: options.readOnly ?? false,
      planning,
      sandbox: options.sandbox ?? sandbox?.enabled ?? true,
      allowOutsideWorkspace: options.allowOutsideWorkspace ?? false,
      rules: { allow: permissions?.allow ?? [], ask: permissions?.ask ?? [], deny: permissions?.deny ?? [] },
      origins: Object.fromEntries(others.rules.map(({ text, origin }) => [text, origin])),
      allowedHosts: sandbox?.allowedHosts ?? [],
      allowTrustd: sandbox?.allowTrustd,
      writablePaths: [
        ...new Set(
          [sandbox?.writablePaths, options.additionalDirectories, options.addedFolders].flatMap((paths) => paths ?? []),
        ),
      ],
    },
  };
}

export function setupFor({ model, compaction, warming }: Profile): Setup {
  return { model: model.model, compaction, warming };
}

/** Whether instruction files, rules and memory are used. */
export function usesContextFiles({ contextFiles, prependWorkspaceInstructions }: PromptSettings): boolean {
  return contextFiles !== false && prependWorkspaceInstructions !== false;
}
