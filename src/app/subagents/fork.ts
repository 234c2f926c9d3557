import { SUBAGENT } from "../../context/wording.ts";
import { createQueue } from "../../host/async.ts";
import { type Draft, noticeDraft } from "../../log/entries.ts";
import { logUsage } from "../../loop/turn.ts";
import { textContent } from "../../model/messages.ts";
import type { PromptRequest } from "../prompt/prepare.ts";
import { rebuildEnvOf } from "../session/loop-env.ts";
import type { Runtime } from "../session/runtime.ts";
import { reportFromCopy, requireWritable } from "./in-copy.ts";
import { forkAssignment } from "./named.ts";
import { approverFor, reportOf, type SubagentReport } from "./report.ts";
import { openSubagent } from "./subagent.ts";

const REPORT_TOKENS = 4000;

/** Gives a command with `context: fork` to a subagent. The entries hand its report to the main model. */
export async function runForked(
  runtime: Runtime,
  name: string,
  request: PromptRequest,
  signal: AbortSignal,
): Promise<Draft[]> {
  const env = await rebuildEnvOf(runtime, signal);
  const { kind, before, terms, inWorktree } = await forkAssignment(runtime, request, signal);
  if (inWorktree) requireWritable(runtime);
  const onStep = (step: string): void =>
    runtime.events.emit({ type: "notice", level: "info", text: `${name}: ${step}` });
  function run(copy?: string): Promise<SubagentReport> {
    const child = openSubagent(runtime, {
      kind,
      copy,
      approve: () => approverFor(runtime, name),
      maxCost: () => runtime.profile().limits.maxCost,
    });
    return reportOf(
      child,
      runtime,
      { ...request, before, terms },
      { name, signal, tokens: REPORT_TOKENS, onStep },
    ).finally(() => logUsage(env, "fork", child.journal.view.tally.usage));
  }
  const { text } = await runtime.history.record({ caller: "model", signal, intents: [], hook: true }, () =>
    inWorktree ? reportFromCopy(runtime, { name, signal, gitQueue: createQueue() }, run) : run(),
  );
  return [
    noticeDraft({ kind: "attachment", source: `the report of ${name}`, content: textContent(text) }),
    noticeDraft({ kind: "info", source: name, content: textContent(SUBAGENT.forked) }),
  ];
}
