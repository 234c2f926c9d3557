import type { Item } from "../../context/items.ts";
import type { View } from "../../context/view.ts";
import { PLAN } from "../../context/wording.ts";
import { factDraft, noticeDraft } from "../../log/entries.ts";
import type { Journal } from "../../loop/journal.ts";
import { textContent } from "../../model/messages.ts";

// Plan mode changes neither the system prompt nor the tools, so a switch keeps the cache. The guard reads the mode from
// the log, and the model reads it from a notice. That notice and the accepted plan are pinned, so no rebuild loses them.

const MODE_SOURCE = "plan mode";
const PLAN_SOURCE = "accepted plan";

/** The guard follows at once. The model is told at its next step. */
export function setPlanning(journal: Journal, planning: boolean | undefined): void {
  if (planning !== undefined && planning !== Boolean(journal.view.tally.planning))
    journal.append(factDraft({ kind: "plan-mode", planning }));
}

/** Tells the model of a switch. Call it only between requests, or the notice would come ahead of a reply that never saw it. */
export function announceMode(journal: Journal): void {
  const { tally, openCalls } = journal.view;
  const told = pinnedNotice(journal.view, MODE_SOURCE);
  if (openCalls.length > 0 || Boolean(told) === Boolean(tally.planning)) return;
  if (told) {
    unpin(journal, told);
    journal.append(noticeDraft({ kind: "info", source: "plan mode ended", content: textContent(PLAN.ended) }));
  } else appendPinned(journal, MODE_SOURCE, PLAN.mode);
}

/** Ends plan mode, and puts `plan` in the place of any earlier one. */
export function acceptPlan(journal: Journal, plan: string): void {
  setPlanning(journal, false);
  announceMode(journal);
  const earlier = acceptedPlan(journal.view);
  if (earlier) unpin(journal, earlier);
  appendPinned(journal, PLAN_SOURCE, PLAN.accepted(plan));
}

export function acceptedPlan(view: View): Item | undefined {
  return pinnedNotice(view, PLAN_SOURCE);
}

function pinnedNotice({ items, tally: { pins } }: View, source: string): Item | undefined {
  if (pins.length === 0) return undefined;
  return items.findLast(({ id, kind, label }) => kind === "info" && label === source && pins.includes(id));
}

function appendPinned(journal: Journal, source: string, text: string): void {
  const { id } = journal.append(noticeDraft({ kind: "info", source, content: textContent(text) }));
  journal.append(factDraft({ kind: "pin", id, pinned: true }));
}

function unpin(journal: Journal, { id }: Item): void {
  journal.append(factDraft({ kind: "pin", id, pinned: false }));
}
