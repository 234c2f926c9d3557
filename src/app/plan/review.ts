import { PLAN } from "../../context/wording.ts";
import { type Entry, factIn, messageIn, noticeDraft } from "../../log/entries.ts";
import type { SessionLog } from "../../log/store.ts";
import type { Inquiry } from "../../loop/ask.ts";
import type { Turn } from "../../loop/turn.ts";
import { callsOf, textContent, textOf } from "../../model/messages.ts";
import type { Runtime } from "../session/runtime.ts";
import { acceptPlan } from "./mode.ts";

// A plan is an ordinary answer under a heading, so plan mode needs no tool, and every front end already shows it.

type Reviewer = Pick<Runtime, "journal" | "askUser" | "events">;

const PLAN_HEADING = /^ {0,3}(?:#{1,6} |\*\*)[^\n]{0,40}\bplan\b/im;
const EDITED_SOURCE = "edited plan";
const [ACCEPT, EDIT] = [0, 1];

const REVIEW: Inquiry = {
  title: "Carry out this plan?",
  detail: "To send it back, say what to change.",
  choices: [{ label: "Yes, leave plan mode and start" }, { label: "Edit it first" }, { label: "No, keep planning" }],
  freeText: true,
  consent: { yes: ACCEPT, no: 2 },
};

/**
 * Asks what to do with an answer of plan mode that holds a plan. What the user types goes to `steer`, since it is a
 * message of theirs like any other. It gives the notice that keeps the turn going, if it is to go on.
 */
export async function reviewPlan(
  reviewer: Reviewer,
  answer: string,
  steer: (text: string) => void,
  signal: AbortSignal,
): ReturnType<Turn["beforeStop"]> {
  const { journal, askUser, events } = reviewer;
  let plan = answer;
  let feedback = "";
  while (PLAN_HEADING.test(answer)) {
    const inquiry = plan === answer ? REVIEW : { ...REVIEW, title: "Carry out the plan as you edited it?" };
    const verdict = await askUser(inquiry, signal);
    if (typeof verdict === "string") break;
    if (verdict.chosen[0] === ACCEPT) {
      acceptPlan(journal, plan);
      return { source: "plan accepted", content: textContent(PLAN.start), display: true };
    }
    feedback = verdict.text;
    if (verdict.chosen[0] !== EDIT) break;
    plan = await editPlan(reviewer, plan, signal);
  }
  if (plan !== answer) keepEdited(reviewer, plan);
  if (feedback) {
    steer(feedback);
    return { source: "revise the plan", content: textContent(PLAN.sentBack) };
  }
  if (!signal.aborted)
    events.emit({ type: "notice", level: "info", text: "Still in plan mode. /plan accept starts; /plan off leaves." });
  return undefined;
}

/** The plan as the user has changed it. It stays as it was if they give up, or save nothing. */
export async function editPlan({ askUser, events }: Reviewer, plan: string, signal: AbortSignal): Promise<string> {
  const answer = await askUser({ title: "Edit the plan", freeText: true, draft: plan }, signal);
  if (answer === "unanswered" && !signal.aborted) {
    const text = "The plan was not edited. Say what to change, or send /plan accept with your own on the lines below.";
    events.emit({ type: "notice", level: "info", text });
  }
  return typeof answer === "string" || !answer.text || answer.text === plan.trim() ? plan : answer.text;
}

/** Makes an edit that was not accepted the newest proposal, for the model and for `/plan accept`. */
export function keepEdited({ journal }: Reviewer, plan: string): void {
  journal.append(noticeDraft({ kind: "info", source: EDITED_SOURCE, content: textContent(PLAN.edited(plan)) }));
}

/** The newest plan since plan mode began. If no answer has the heading, the newest answer stands for one. */
export function proposedPlan(log: SessionLog): string | undefined {
  let newestAnswer: string | undefined;
  for (const entry of log.history()) {
    if (factIn(entry, "plan-mode")) break;
    if (entry.type === "custom_message" && entry.details?.source === EDITED_SOURCE) return planIn(entry);
    const reply = messageIn(entry, "assistant");
    const text = reply?.stopReason === "stop" && callsOf(reply).length === 0 ? textOf(reply.content).trim() : "";
    if (PLAN_HEADING.test(text)) return text;
    newestAnswer ||= text;
  }
  return newestAnswer || undefined;
}

/** In a notice, the plan follows one line of weft's own. */
export function planIn(entry: Entry): string {
  return entry.type === "custom_message" ? textOf(entry.content).replace(/^[^\n]*\n/, "") : "";
}
