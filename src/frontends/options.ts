import { readFileSync } from "node:fs";
import { textIn } from "../app/prompt/attachments.ts";
import type { SessionOptions } from "../app/session/host.ts";
import { APPROVAL_MODES, type HostOptions } from "../app/settings/options.ts";
import { POLICIES } from "../context/budget.ts";
import { THINKING_LEVELS } from "../model/model.ts";
import { UsageError } from "../parse/parse.ts";
import { messageOf } from "../text/strings.ts";
import { type Arguments, choiceFlag, numberFlag, textFlag } from "./arguments.ts";
import type { FlagName } from "./flags.ts";

/** The command line, as the library's options. */
export async function agentOptions(args: Arguments): Promise<HostOptions> {
  const on = (name: FlagName): true | undefined => args.flags.has(name) || undefined;
  const off = (name: FlagName): false | undefined => (args.flags.has(name) ? false : undefined);
  const policy = choiceFlag(args, "policy", POLICIES);
  const examples = textFlag(args, "examples");
  return {
    model: textFlag(args, "model"),
    baseUrl: textFlag(args, "base-url"),
    local: on("local"),
    thinking: choiceFlag(args, "thinking", THINKING_LEVELS),
    contextWindow: numberFlag(args, "context-window"),
    maxCost: numberFlag(args, "max-cost", "dollars"),
    maxSteps: numberFlag(args, "max-steps"),
    workspace: textFlag(args, "workspace"),
    systemPrompt: textOrFile(args, "system"),
    appendSystemPrompt: textOrFile(args, "append-system"),
    instructions: textOrFile(args, "instructions"),
    workspaceDescription: textOrFile(args, "workspace-description"),
    contextFiles: off("no-context-files"),
    compaction: policy && { policy },
    examples: examples && (await (await import("../app/prompt/structured.ts")).readExamples(examples)),
    approval: choiceFlag(args, "approval", APPROVAL_MODES),
    allow: args.flags.get("allow"),
    deny: args.flags.get("deny"),
    settings: args.flags.get("settings"),
    mcpConfig: args.flags.get("mcp-config"),
    sandbox: off("no-sandbox"),
    readOnly: on("read-only"),
    plan: on("plan"),
    allowOutsideWorkspace: on("allow-outside-workspace"),
    additionalDirectories: args.flags.get("add-dir"),
    trust: on("trust"),
  };
}

export function sessionOptions(args: Arguments): SessionOptions {
  const given = (["continue", "resume", "session", "fork"] as const).filter((name) => args.flags.has(name));
  if (given.length > 1) throw new UsageError(`--${given[0]} and --${given[1]} each choose a session. Give one of them`);
  return {
    resume: textFlag(args, "session") ?? (args.flags.has("continue") || undefined),
    fork: textFlag(args, "fork"),
    save: !args.flags.has("no-session"),
  };
}

function textOrFile({ flags }: Arguments, name: FlagName): string | undefined {
  const texts = flags.get(name)?.map((value) => {
    if (!value.startsWith("@")) return value;
    try {
      return textIn(readFileSync(value.slice(1)), value.slice(1)).replace(/\r\n?/g, "\n");
    } catch (error) {
      throw new UsageError(`--${name} ${value}: ${messageOf(error)}`);
    }
  });
  return texts?.join("\n\n");
}
