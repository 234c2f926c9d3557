import { budget, type Setup } from "../../context/budget.ts";
import { cacheIsCold } from "../../context/cache/state.ts";
import type { View } from "../../context/view.ts";
import { type Model, modelName, THINKING_LEVELS } from "../../model/model.ts";
import { writePrice } from "../../model/usage.ts";
import { UsageError } from "../../parse/parse.ts";
import { listModels } from "../../providers/catalogue/choose.ts";
import { dollars, grouped, oneLine } from "../../text/strings.ts";
import { alternatives, suggestion } from "../../text/suggest.ts";
import { closeModel, selectModel, selectorFor } from "../session/model-choice.ts";
import { setupFor } from "../session/profile.ts";
import type { LiveSession } from "../session/session.ts";
import { APPROVAL_MODES } from "../settings/options.ts";
import type { Outcome, SlashCommand } from "./command.ts";

export const MODEL_COMMANDS: SlashCommand[] = [
  {
    name: "model",
    hint: "[name]",
    description: "Switch the model, once you know what the lost cache costs",
    run: model,
  },
  oneOf(
    "thinking",
    "Set the thinking level",
    THINKING_LEVELS,
    ({ view }) => view.tally.thinking,
    (session, thinking) => session.configure({ thinking }),
  ),
  oneOf(
    "approval",
    "Set what needs your approval",
    APPROVAL_MODES,
    ({ runtime }) => runtime.profile().permissions.approval,
    (session, approval) => session.configure({ approval }),
  ),
];

/** A command that sets one of a few values, and offers them when given none. */
function oneOf<T extends string>(
  name: string,
  description: string,
  values: readonly T[],
  get: (session: LiveSession) => T | undefined,
  set: (session: LiveSession, value: T) => void,
): SlashCommand {
  function run(session: LiveSession, args: string): Outcome {
    const options = values.map((label) => ({ label, command: `/${name} ${label}`, current: label === get(session) }));
    if (!args) return { choose: { title: description, options } };
    const value = values.find((known) => known === args.toLowerCase());
    if (!value)
      throw new UsageError(
        `/${name} takes ${alternatives(values)}, not "${oneLine(args, 40)}".${suggestion(args, values)}`,
      );
    set(session, value);
    return { text: `${name}: ${value}` };
  }
  return { name, hint: "[value]", description, run };
}

async function model(session: LiveSession, args: string): Promise<Outcome> {
  const { places, resources, profile } = session.runtime;
  const { model: current, provider } = profile().model;
  if (!args) {
    const options = (await listModels(places))
      .filter(({ usable }) => usable)
      .map(({ name, model: { contextWindow }, reason }) => ({
        label: name,
        description: `${grouped(contextWindow)} tokens; ${reason}`,
        command: `/model ${name}`,
        current: name === modelName(current),
      }));
    return options.length > 0
      ? { choose: { title: "Switch to", options } }
      : { text: "No model is set up. weft models says what each needs." };
  }
  const name = args.replace(/\s+now$/, "");
  if (provider && name === modelName(current)) return { text: `The model stays ${name}.` };
  const selector = selectorFor(name, session.options, current);
  if (name === args && session.view.tally.cache) {
    const choice = await selectModel(places, resources.settings, selector);
    await closeModel(choice);
    const options = [
      { label: `Switch to ${modelName(choice.model)}`, command: `/model ${name} now` },
      { label: `Stay with ${modelName(current)}`, command: `/model ${modelName(current)}` },
    ];
    if (choice.provider)
      return { choose: { title: switchCost(session.view, setupFor(profile()), choice.model), options } };
  }
  await session.useModel(selector);
  const later = session.busy ? " The turn that is running keeps the old one." : "";
  return { text: `The model is now ${modelName(profile().model.model)}.${later}` };
}

function switchCost(view: View, setup: Setup, target: Model): string {
  const { used } = budget(view, setup);
  const { prices } = setup.model;
  const staying = cacheIsCold(view.tally, setup.model, Date.now()) ? writePrice(prices) : prices.cacheRead;
  const cost =
    target.prices.input > 0
      ? `about ${dollars((used * writePrice(target.prices)) / 1e6)}, against ${dollars((used * staying) / 1e6)} here`
      : "it has no known price, so that costs time";
  const fits =
    used <= budget(view, { ...setup, model: target }).limit
      ? ""
      : " They are too many for its window, so they will be compacted first.";
  return `Switching loses the cache: ${grouped(used)} tokens are sent afresh (${cost}).${fits}`;
}
