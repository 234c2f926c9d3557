import { SUBAGENT } from "../../context/wording.ts";
import { createQueue } from "../../host/async.ts";
import { type Draft, noticeDraft } from "../../log/entries.ts";
import { textContent } from "../../model/messages.ts";
import type { PromptRequest } from "../prompt/prepare.ts";
import type { Runtime } from "../session/runtime.ts";
import { runForCommand } from "./for-command.ts";
import { reportFromCopy, requireWritable } from "./in-copy.ts";
import { forkAssignment } from "./named.ts";
import type { SubagentReport } from "./report.ts";

/** Gives a command with `context: fork` to a subagent. The entries hand its report to the main model. */
export async function runForked(
  runtime: Runtime,
  name: string,
  request: PromptRequest,
  signal: AbortSignal,
): Promise<Draft[]> {
  const { kind, before, terms, inWorktree } = await forkAssignment(runtime, request, signal);
  if (inWorktree) requireWritable(runtime);
  const run = (copy?: string): Promise<SubagentReport> =>
    runForCommand(runtime, { ...request, before, terms }, { name, billedAs: "fork", kind, copy, signal });
  const { text } = await runtime.history.record({ caller: "model", signal, intents: [], hook: true }, () =>
    inWorktree ? reportFromCopy(runtime, { name, signal, gitQueue: createQueue() }, run) : run(),
  );
  return [
    noticeDraft({ kind: "attachment", source: `the report of ${name}`, content: textContent(text) }),
    noticeDraft({ kind: "info", source: name, content: textContent(SUBAGENT.forked) }),
  ];
}
