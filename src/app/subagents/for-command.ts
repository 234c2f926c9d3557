import { logUsage } from "../../loop/turn.ts";
import type { PromptRequest } from "../prompt/prepare.ts";
import { rebuildEnvOf } from "../session/loop-env.ts";
import type { Runtime } from "../session/runtime.ts";
import { approverFor, reportOf, type SubagentReport } from "./report.ts";
import { openSubagent, type SubagentProfile } from "./subagent.ts";

const REPORT_TOKENS = 4000;

/** `name` labels its steps and questions, and `billedAs` is the `kind` of the entry for its usage. */
type CommandSubagent = { name: string; billedAs: string; kind?: SubagentProfile; copy?: string; signal: AbortSignal };

/** Runs a subagent for a command of the user's. No call of the model's carries its steps or its usage, so this does. */
export async function runForCommand(
  runtime: Runtime,
  request: PromptRequest,
  { name, billedAs, kind, copy, signal }: CommandSubagent,
): Promise<SubagentReport> {
  const env = await rebuildEnvOf(runtime, signal);
  const child = openSubagent(runtime, {
    kind,
    copy,
    approve: () => approverFor(runtime, name),
    maxCost: () => runtime.profile().limits.maxCost,
  });
  const onStep = (step: string): void =>
    runtime.events.emit({ type: "notice", level: "info", text: `${name}: ${step}` });
  try {
    return await reportOf(child, runtime, request, { name, signal, tokens: REPORT_TOKENS, onStep });
  } finally {
    logUsage(env, billedAs, child.journal.view.tally.usage);
  }
}
