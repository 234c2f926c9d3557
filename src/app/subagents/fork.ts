import { SUBAGENT } from "../../context/wording.ts";
import { type Draft, noticeDraft } from "../../log/entries.ts";
import { logUsage } from "../../loop/turn.ts";
import { textContent } from "../../model/messages.ts";
import type { PromptRequest } from "../prompt/prepare.ts";
import { rebuildEnvOf } from "../session/loop-env.ts";
import type { Runtime } from "../session/runtime.ts";
import { forkAssignment } from "./named.ts";
import { approverFor, reportOf } from "./report.ts";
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
  const { kind, before, terms } = await forkAssignment(runtime, request, signal);
  const child = openSubagent(runtime, {
    kind,
    approve: () => approverFor(runtime, name),
    maxCost: () => runtime.profile().limits.maxCost,
  });
  const onStep = (step: string): void =>
    runtime.events.emit({ type: "notice", level: "info", text: `${name}: ${step}` });
  const { text } = await runtime.history
    .record({ caller: "model", signal, intents: [], hook: true }, () =>
      reportOf(child, runtime, { ...request, before, terms }, { name, signal, tokens: REPORT_TOKENS, onStep }),
    )
    .finally(() => logUsage(env, "fork", child.journal.view.tally.usage));
  return [
    noticeDraft({ kind: "attachment", source: `the report of ${name}`, content: textContent(text) }),
    noticeDraft({ kind: "info", source: name, content: textContent(SUBAGENT.forked) }),
  ];
}
