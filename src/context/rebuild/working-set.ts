import { carriedTokens, type Item, skillOf, startsTurn } from "../items.ts";
import { answerInUse } from "../recall/past-answers.ts";
import type { View } from "../view.ts";
import type { Sizes } from "./policy.ts";

/** The index of the first item after the checkpoint and what it carries. */
export function historyStart({ items, checkpoint }: View): number {
  if (!checkpoint) return 0;
  const carried = new Set(checkpoint.details?.carried.map(({ id }) => id));
  const index = items.findIndex((item) => item.kind !== "checkpoint" && !carried.has(item.id));
  return index < 0 ? items.length : index;
}

/**
 * Where the tail that stays whole begins. A reply and its results are one unit, and so are a prompt and the notices
 * that came with it. The newest unit is always in the tail.
 */
export function tailStart(view: View, tail: Sizes["tail"]): number {
  const { items } = view;
  const first = historyStart(view);
  const kept = { tokens: 0, replies: 0, turns: 0 };
  let start = items.length;
  let inUnit = false;
  for (let index = items.length - 1; index >= first; index--) {
    const item = items[index];
    if (!item) continue;
    kept.tokens += item.tokens;
    if (item.kind === "reply") kept.replies++;
    if (startsTurn(item)) kept.turns++;
    inUnit = item.kind === "reply" || startsTurn(item) || (inUnit && item.kind !== "result");
    if (!inUnit || (index > first && leadsInto(items[index - 1]))) continue;
    if (kept.tokens > tail.most && start < items.length) break;
    start = index;
    if (kept.tokens >= tail.tokens && kept.replies >= tail.replies && kept.turns >= tail.turns) break;
  }
  return start;
}

/** Whether a notice belongs to the prompt after it. A `change` notice does not, since a rebuild may remove it. */
function leadsInto(item: Item | undefined): boolean {
  return item?.kind === "memory" || item?.kind === "skill";
}

/** What stays whole wherever it is: pins, rules, the skill and the answer in use, and reads that are still to be acted on. */
export function protectedItems(view: View, { workingSet, skill }: Pick<Sizes, "workingSet" | "skill">): Set<Item> {
  const { items, tally } = view;
  const kept = new Set(items.filter((item) => tally.pins.includes(item.id) || item.kind === "rule"));
  const activeSkill = items.findLast((item) => skillOf(item));
  if (activeSkill && !activeSkill.folded && activeSkill.tokens <= skill) kept.add(activeSkill);
  const answer = answerInUse(view);
  if (answer && answer.tokens <= skill) kept.add(answer);

  const [turnId] = tally.active;
  const actedOn = new Set<string>();
  const readAgain = new Set<string>();
  let tokens = 0;
  for (const item of turnId ? items.toReversed() : []) {
    if (item.id === turnId) break;
    if (item.folded) continue;
    const reads = item.files?.filter((file) => file.action === "read") ?? [];
    for (const file of item.files ?? []) if (file.action !== "read") actedOn.add(file.path);
    const wanted = item.kind === "attachment" || reads.some((file) => !actedOn.has(file.path));
    if (!wanted || tokens + carriedTokens(item) > workingSet) continue;
    const key = JSON.stringify(item.call?.arguments ?? item.id);
    if (readAgain.has(key)) continue;
    readAgain.add(key);
    tokens += carriedTokens(item);
    kept.add(item);
  }
  return kept;
}
