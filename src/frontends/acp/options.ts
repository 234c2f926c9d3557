import type * as acp from "@agentclientprotocol/sdk";
import { submit } from "../../app/commands/submit.ts";
import type { Runtime } from "../../app/session/runtime.ts";
import type { LiveSession } from "../../app/session/session.ts";
import { APPROVAL_MODES } from "../../app/settings/options.ts";
import { modelName, THINKING_LEVELS } from "../../model/model.ts";
import { UsageError } from "../../parse/parse.ts";
import { oneLine } from "../../text/strings.ts";
import { alternatives } from "../../text/suggest.ts";

const MODE_IDS = ["plan", ...APPROVAL_MODES] as const;

const MODES: Record<(typeof MODE_IDS)[number], { name: string; description: string }> = {
  plan: { name: "Plan", description: "Change nothing until you accept a plan" },
  always: { name: "Always ask", description: "Ask before every change" },
  risky: { name: "Ask if risky", description: "Edit the workspace and run sandboxed commands; ask about the rest" },
  never: { name: "Never ask", description: "Ask about nothing. The sandbox and deny rules still hold" },
};

/** Shown until a level is chosen. A session cannot go back to it. */
const DEFAULT_THINKING = "default";

/** What `/model` offers. It looks for local servers too, so it is asked once for a session. */
export async function usableModels(session: LiveSession): Promise<acp.SessionConfigSelectOption[]> {
  const { choose } = await submit(session, "/model", { commands: true });
  return choose?.options.map(({ label, description }) => ({ value: label, name: label, description })) ?? [];
}

/** For editors that support session modes, but not yet the config options that replace them. */
export function modesOf({ profile }: Pick<Runtime, "profile">): acp.SessionModeState {
  const { planning, approval } = profile().permissions;
  return {
    currentModeId: planning ? "plan" : approval,
    availableModes: MODE_IDS.map((id) => ({ id, ...MODES[id] })),
  };
}

export function optionsOf(
  { profile, journal }: Pick<Runtime, "profile" | "journal">,
  models: acp.SessionConfigSelectOption[],
): acp.SessionConfigOption[] {
  const { model } = profile();
  const select = (
    [id, name, category]: [string, string, string],
    currentValue: string,
    known: acp.SessionConfigSelectOption[],
  ): acp.SessionConfigOption => {
    const listed = known.some(({ value }) => value === currentValue);
    const options = listed ? known : [{ value: currentValue, name: currentValue }, ...known];
    return { type: "select", id, name, category, currentValue, options };
  };
  const modes = MODE_IDS.map((value) => ({ value, ...MODES[value] }));
  const levels = THINKING_LEVELS.map((value) => ({ value, name: value }));
  return [
    select(["mode", "Approval", "mode"], modesOf({ profile }).currentModeId, modes),
    select(["model", "Model", "model"], model.provider ? modelName(model.model) : "none", models),
    select(["thinking", "Thinking", "thought_level"], journal.view.tally.thinking ?? DEFAULT_THINKING, levels),
  ];
}

export async function setOption(session: LiveSession, id: string, value: string): Promise<void> {
  const options = optionsOf(session.runtime, []);
  if (options.some((option) => option.id === id && option.currentValue === value)) return;
  if (id === "mode") {
    const mode = oneOf(MODE_IDS, id, value);
    session.configure(mode === "plan" ? { plan: true } : { plan: false, approval: mode });
  } else if (id === "thinking") session.configure({ thinking: oneOf(THINKING_LEVELS, id, value) });
  else if (id === "model") await session.useModel({ model: value });
  else throw new UsageError(`The options are mode, model and thinking, not "${oneLine(id, 40)}"`);
}

function oneOf<T extends string>(values: readonly T[], id: string, value: string): T {
  const found = values.find((known) => known === value);
  if (!found) throw new UsageError(`${id} must be ${alternatives(values)}, not "${oneLine(value, 40)}"`);
  return found;
}
