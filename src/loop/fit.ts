import { budget, type Setup } from "../context/budget.ts";
import type { Plan } from "../context/rebuild/cut.ts";
import { dueRebuild } from "../context/rebuild/plan.ts";
import { render } from "../context/render.ts";
import type { View } from "../context/view.ts";
import type { Rebuild } from "../log/facts.ts";
import { grouped } from "../text/strings.ts";
import { rebuild } from "./rebuild/rebuild.ts";
import { type RebuildEnv, setupOf } from "./turn.ts";

/** A conversation needs at least this many tokens beside the fixed prompt. */
const LEAST_ROOM = 500;
/** After this many rebuilds in a row, another would gain nothing. */
const MOST_REBUILDS_IN_A_ROW = 2;

/** The rebuilds that were made. `tooLarge` says why the request still cannot be sent, if it cannot. */
export type Fitted = { rebuilds: Rebuild[]; tooLarge?: string };

/**
 * Makes the rebuilds that are due, so that the next request fits its window and costs no more than it must. The agent's
 * loop, the library's engine and the replay all call this, so the replay prices the code that really runs.
 */
export async function fit(env: RebuildEnv): Promise<Fitted> {
  const { journal, signal, now } = env;
  const rebuilds: Rebuild[] = [];
  while (!signal.aborted) {
    const setup = setupOf(env);
    const plan = nextRebuild(journal.view, setup, now());
    if (!plan) return { rebuilds, tooLarge: whyTooLarge(journal.view, setup) };
    const made = await rebuild(env, plan);
    if (made) rebuilds.push(made);
  }
  return { rebuilds };
}

/** The rebuild to make before the next request, if one is due and can help. */
export function nextRebuild(view: View, setup: Setup, now: number): Plan | undefined {
  const { used, limit, history } = budget(view, setup);
  const canHelp = used - history + LEAST_ROOM <= limit && view.tally.rebuildsInRow < MOST_REBUILDS_IN_A_ROW;
  return canHelp ? dueRebuild(view, setup, now) : undefined;
}

/** A message that names what takes the most room, or undefined if the request fits. */
export function whyTooLarge(view: View, setup: Setup): string | undefined {
  const { window, tools, prompt, used, limit, reservedForReply, scale } = budget(view, setup);
  if (used <= limit) return undefined;
  const blamesPrompt = tools + prompt > limit * 0.8;
  const [largest] = render(view)
    .parts.filter((part) => !blamesPrompt || part.id === undefined)
    .sort((a, b) => b.tokens - a.tokens);
  const size = blamesPrompt
    ? `The fixed prompt takes ${grouped(tools + prompt)}`
    : `The request takes ${grouped(used)}`;
  const remedy =
    setup.compaction.enabled === false && !blamesPrompt
      ? "Run /compact, or set compaction.enabled"
      : "Make it smaller, or use a larger window";
  return (
    `${size} tokens, too many for a window of ${grouped(window)} with ${grouped(reservedForReply)} kept for the reply. ` +
    `The largest part is ${largest?.source} (${largest?.layer}, ${grouped((largest?.tokens ?? 0) * scale)} tokens). ${remedy}.`
  );
}
