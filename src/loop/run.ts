import { roomForResults } from "../context/budget.ts";
import { startsTurn } from "../context/items.ts";
import { rejectNonAnswer } from "../context/non-answers.ts";
import type { View } from "../context/view.ts";
import { type Draft, factDraft, noticeDraft } from "../log/entries.ts";
import type { Stop } from "../log/facts.ts";
import { textOf } from "../model/messages.ts";
import { messageOf } from "../text/strings.ts";
import { callModel } from "./call-model.ts";
import { fit } from "./fit.ts";
import { closeInterruptedCalls, invoke } from "./invoke.ts";
import { next } from "./next.ts";
import { setupOf, type Turn } from "./turn.ts";

/**
 * Appends `input`, then takes steps until the turn ends, and logs why it ended. With no input it resumes an unfinished
 * turn. It never throws: a failure is one of the reasons.
 */
export async function run(turn: Turn, input: readonly Draft[]): Promise<Stop> {
  let stop: Stop | undefined;
  try {
    closeInterruptedCalls(turn);
    for (const draft of input) turn.journal.append(draft);
    while (!stop) stop = await step(turn);
  } catch (error) {
    stop = { reason: "error", message: messageOf(error) };
  }
  try {
    turn.journal.append(factDraft({ kind: "stop", stop }));
  } catch (error) {
    // The log cannot be written, so no entry will tell the front end.
    if (stop.reason !== "error") stop = { reason: "error", message: messageOf(error) };
    turn.emit({ type: "stop", stop });
  }
  return stop;
}

async function step(turn: Turn): Promise<Stop | undefined> {
  const { journal, signal } = turn;
  if (journal.view.openCalls.length === 0) {
    if (signal.aborted) return { reason: "cancelled" };
    const { drafts, halt } = await turn.beforeStep();
    for (const draft of drafts) journal.append(draft);
    if (halt || signal.aborted) return halt ?? { reason: "cancelled" };
  }
  const setup = setupOf(turn);
  const chosen = next(journal.view, setup, turn.limits(), turn.now());
  switch (chosen.step) {
    case "call-model":
      return callModel(turn);
    case "run-tools":
      await invoke(turn, chosen.calls, { caller: "model", roomTokens: roomForResults(journal.view, setup) });
      return undefined;
    case "fit": {
      const { tooLarge } = await fit(turn);
      return tooLarge ? { reason: "too-large", message: tooLarge } : undefined;
    }
    case "stop":
      return chosen.stop.reason === "answered" ? checkAnswer(turn) : chosen.stop;
  }
}

/** An answer ends the turn unless `beforeStop` sends the model back to work. A limit or a failure always ends it. */
async function checkAnswer({ journal, signal, beforeStop, output, tools }: Turn): Promise<Stop | undefined> {
  const text = answerText(journal.view);
  const names = tools().map(({ name }) => name);
  // A schema's own check sends back whatever does not fit it.
  const rejected = output.outputSchema ? undefined : rejectNonAnswer(journal.view, text, names);
  const verdict = rejected ?? (await beforeStop(text));
  if (signal.aborted) return { reason: "cancelled" };
  if (!verdict) return { reason: "answered" };
  if ("reason" in verdict) return verdict;
  journal.append(noticeDraft({ ...verdict, kind: "continue" }));
  return undefined;
}

/** The text of the turn's last reply. It is empty if a prompt or a result has followed that reply. */
export function answerText({ items }: View): string {
  const last = items.findLast((item) => item.kind === "reply" || item.kind === "result" || startsTurn(item));
  return last?.kind === "reply" ? textOf(last.message.content) : "";
}
