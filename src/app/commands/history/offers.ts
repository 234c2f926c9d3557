import { UsageError } from "../../../parse/parse.ts";
import { counted, oneLine } from "../../../text/strings.ts";
import type { RestorePlan } from "../../history/plan.ts";
import { filesIn } from "../../history/travel.ts";
import { tripText } from "../../history/trip-text.ts";
import type { Runtime } from "../../session/runtime.ts";

/** One way to do a command. Choosing it is like typing `words` after the command. */
export type CommandVariant = { label: string; words: string[] };

/** The words after a command, which must all be `known`. */
export function wordsOf(command: string, args: string, known: readonly string[]): string[] {
  const words = args.toLowerCase().split(/\s+/).filter(Boolean);
  const unknown = words.find((word) => !known.includes(word));
  if (unknown) throw new UsageError(`${command} takes ${known.join(" or ")}, not "${oneLine(unknown, 40)}"`);
  return words;
}

/** Shows the plan, and asks if there is a choice. With nobody to ask it is the first offer. Undefined for a no. */
export async function choose(
  { askUser }: Runtime,
  title: string,
  plan: RestorePlan,
  offers: readonly CommandVariant[],
  signal: AbortSignal,
): Promise<string[] | undefined> {
  const choices = offers.map(({ label }) => ({ label }));
  const detail = tripText(plan, "planned");
  const answer = offers.length > 1 ? await askUser({ title, detail, choices }, signal) : "unanswered";
  if (answer === "declined" || signal.aborted) return undefined;
  return offers[answer === "unanswered" ? 0 : (answer.chosen[0] ?? 0)]?.words;
}

export function canForce({ stuck }: RestorePlan): boolean {
  return [...stuck.values()].some((obstacle) => obstacle === "conflict" || obstacle === "unsure");
}

/** What was done, and the `remedy` if force would have done more. */
export function report(plan: RestorePlan, remedy: string): string {
  return [tripText(plan, "done"), canForce(plan) && `To overwrite what stays: ${remedy}`].filter(Boolean).join("\n");
}

/** What a move that left the files says of them. */
export function filesLeft({ changes }: RestorePlan): string | undefined {
  const count = filesIn(changes).length;
  return count > 0 ? `The files stay as they are. The model is told of the ${counted(count, "change")}.` : undefined;
}
