import type { Draft } from "../log/entries.ts";
import { factDraft, promptContent } from "../log/entries.ts";
import type { Stop } from "../log/facts.ts";
import { messageOf } from "../text/strings.ts";
import { callModel } from "./call-model.ts";
import { next } from "./next.ts";
import { rebuild } from "./rebuild.ts";
import { closeInterruptedCalls, runTools } from "./run-tools.ts";
import type { Turn } from "./turn.ts";

/** Appends `input`, then takes steps until the turn ends. With no input it resumes. It reports failures, never throws. */
export async function run(turn: Turn, input: readonly Draft[]): Promise<Stop> {
  let stop: Stop | undefined;
  try {
    closeInterruptedCalls(turn);
    deliver(turn, input);
    while (!stop) stop = await step(turn);
    if (stop.reason !== "answered") turn.journal.append(factDraft({ kind: "stop", stop }));
  } catch (error) {
    stop = { reason: "error", message: messageOf(error) };
  }
  return stop;
}

async function step(turn: Turn): Promise<Stop | undefined> {
  const { journal, provider, compaction, limits, signal } = turn;
  if (journal.view.openCalls.length === 0) {
    if (signal.aborted) return { reason: "cancelled" };
    deliver(turn, turn.takeSteering());
  }
  const chosen = next(journal.view, { model: provider.model, compaction }, limits, turn.now());
  switch (chosen.step) {
    case "call-model":
      return callModel(turn);
    case "run-tools":
      await runTools(turn, chosen.calls);
      return undefined;
    case "rebuild":
      await rebuild(turn, chosen.plan);
      return undefined;
    case "stop":
      return chosen.stop;
  }
}

function deliver({ journal, emit }: Turn, drafts: readonly Draft[]): void {
  for (const draft of drafts) {
    const entry = journal.append(draft);
    const content = promptContent(entry);
    if (content) emit({ type: "prompt", id: entry.id, content });
  }
}
