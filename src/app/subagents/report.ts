import { sep } from "node:path";
import { estimateTokens, headWithin } from "../../context/tokens/estimate.ts";
import { factDraft } from "../../log/entries.ts";
import type { Stop } from "../../log/facts.ts";
import type { Approve } from "../../loop/guard.ts";
import { stopText } from "../../report/stop-text.ts";
import { oneLine } from "../../text/strings.ts";
import { answer } from "../prompt/answer.ts";
import { wordsIn } from "../prompt/input.ts";
import type { PromptRequest } from "../prompt/prepare.ts";
import { workspaceText } from "../session/loop-env.ts";
import type { Runtime } from "../session/runtime.ts";
import { checkEvidence } from "./evidence.ts";

export type SubagentReport = { text: string; answered: boolean };

/** `tokens` is the most that the report may take, and `onStep` gets the title of each call. */
type ReportOptions = { name: string; signal: AbortSignal; tokens: number; onStep(title: string): void };

/** Runs a subagent to its end and closes it. The report says whether its citations hold, and why it did not finish. */
export async function reportOf(
  child: Runtime,
  parent: Runtime,
  request: PromptRequest,
  { name, signal, tokens, onStep }: ReportOptions,
): Promise<SubagentReport> {
  try {
    child.events.subscribe((event) => {
      if (event.type === "tool-start") onStep(event.title);
      if (event.type === "notice" && event.level === "warning") parent.events.warn(`${name}: ${event.text}`);
    });
    const task = oneLine(wordsIn(request.input), 200) || name;
    const agent = child.profile().agent?.name ?? name;
    parent.journal.append(factDraft({ kind: "subagent", id: child.log.header.id, agent, task }));
    const { text, stop, refused, sessionId } = await answer(child, request, signal);
    parent.refused.push(...refused.map((call) => ({ ...call, subagent: sessionId })));
    const { workspace } = child.places;
    const whole = workspace === parent.places.workspace ? text : text.replaceAll(workspace + sep, "");
    const cut = estimateTokens(whole) > tokens;
    const shown = cut ? headWithin(whole, tokens) : whole;
    const touched = child.journal.view.tally.ledger.files.map(({ path }) => path);
    const readFile = (path: string): string | undefined => workspaceText(child, path);
    const lines = [
      shown && `${shown}${cut ? "\n[The rest of the report is in its log]" : ""}`,
      checkEvidence(shown, { workspace, touched, readFile }),
      whyUnfinished(stop),
    ];
    return { text: lines.filter(Boolean).join("\n"), answered: stop.reason === "answered" };
  } finally {
    await child.close();
  }
}

function whyUnfinished(stop: Stop): string | undefined {
  if (stop.reason === "step-limit") return "It did not finish: it reached its limit of steps.";
  if (stop.reason === "cost-limit") return "It did not finish: the cost limit was reached.";
  return stop.reason === "answered" ? undefined : `It did not finish. ${stopText(stop)}`;
}

/** Asks under the parent's call, the only one that front ends know. No "always": it could name a temporary copy. */
export function approverFor(parent: Runtime, name: string, callId?: string): Approve | undefined {
  const approve = parent.approve();
  if (!approve) return undefined;
  return (question, signal) =>
    approve(
      { ...question, callId: callId ?? question.callId, reason: `${name}: ${question.reason}`, always: [] },
      signal,
    );
}
