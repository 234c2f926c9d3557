import { PLAN } from "../../context/wording.ts";
import { closeInterruptedCalls } from "../../loop/invoke.ts";
import { UsageError } from "../../parse/parse.ts";
import { acceptedPlan, acceptPlan } from "../plan/mode.ts";
import { editPlan, keepEdited, planIn, proposedPlan } from "../plan/review.ts";
import { callEnvOf } from "../session/loop-env.ts";
import type { Runtime } from "../session/runtime.ts";
import type { LiveSession } from "../session/session.ts";
import type { Outcome, SlashCommand } from "./command.ts";

export const PLAN_COMMAND: SlashCommand = {
  name: "plan",
  hint: "[task|accept|edit|show|off]",
  description: "Explore read-only, and propose a plan before any change",
  run(session: LiveSession, args: string): Outcome | Promise<Outcome> {
    const { runtime } = session;
    // A word is a subcommand only alone on its line, since "edit the header" is a task.
    const [, ownPlan] = /^accept[ \t]*(?:\r?\n(.*))?$/is.exec(args) ?? [];
    switch (ownPlan ? "accept" : args.toLowerCase()) {
      case "accept":
        return session.exclusive(async (signal) => accept(runtime, ownPlan?.trim() ?? proposal(runtime), signal));
      case "edit":
        return session.exclusive((signal) => edit(runtime, signal));
      case "show":
        return show(runtime);
      case "off":
        session.configure({ plan: false });
        return { text: "Plan mode is off." };
      case "":
      case "on":
        session.configure({ plan: true });
        return { text: "Plan mode is on: nothing is changed until you accept a plan. /plan off leaves it." };
      default:
        session.configure({ plan: true });
        return { prompt: args };
    }
  },
};

function proposal({ journal, log }: Runtime): string {
  const plan = journal.view.tally.planning && proposedPlan(log);
  if (!plan) throw new UsageError("No plan is waiting. /plan TASK asks for one");
  return plan;
}

function accept(runtime: Runtime, plan: string, signal: AbortSignal): Outcome {
  closeInterruptedCalls(callEnvOf(runtime, signal));
  acceptPlan(runtime.journal, plan);
  return { send: { input: PLAN.start } };
}

async function edit(runtime: Runtime, signal: AbortSignal): Promise<Outcome> {
  const before = proposal(runtime);
  const plan = await editPlan(runtime, before, signal);
  if (plan === before) return { text: "The plan is unchanged." };
  closeInterruptedCalls(callEnvOf(runtime, signal));
  keepEdited(runtime, plan);
  return { text: "The plan is edited. /plan accept starts it." };
}

function show({ journal: { view }, log }: Runtime): Outcome {
  const proposed = view.tally.planning && proposedPlan(log);
  if (proposed) return { text: "Proposed, and not yet accepted:", markdown: proposed };
  const accepted = acceptedPlan(view);
  if (accepted) return { text: "Accepted, and kept until /drop accepted plan:", markdown: planIn(accepted.entry) };
  return { text: "There is no plan. /plan TASK asks for one." };
}
