import { callLabel } from "../../context/calls.ts";
import { itemOf } from "../../context/items.ts";
import { sizes } from "../../context/rebuild/policy.ts";
import { parseSections, sectionsText } from "../../context/rebuild/sections.ts";
import { type Draft, type Entry, factDraft, promptContent } from "../../log/entries.ts";
import type { SessionLog } from "../../log/store.ts";
import { type TreeNode, treeOf } from "../../log/tree.ts";
import { type Journal, setThinking } from "../../loop/journal.ts";
import { summarise } from "../../loop/summarise.ts";
import { type RebuildEnv, setupOf } from "../../loop/turn.ts";
import { callsOf, textOf } from "../../model/messages.ts";
import { UsageError } from "../../parse/parse.ts";
import { oneLine } from "../../text/strings.ts";

/** A place in the tree that the user can go to. `depth` counts the forks above it. */
export type Point = { id: string; label: string; depth: number; active: boolean };

/** Where a move ends. Going to a prompt stops just before it, so that it can be edited and sent again. */
export type Destination = { leafId: string | null; draft?: string; leaving: Entry[] };

type ById = Map<string, string>;
type Outline = { target: Entry | undefined; roots: TreeNode[]; labels: ById; parents: ById; leadIns: Set<string> };

function labelOf(entry: Entry): string | undefined {
  if (entry.type === "compaction") return "checkpoint";
  if (entry.type === "branch_summary") return "summary of another branch";
  if (entry.type !== "message") return undefined;
  const { message } = entry;
  if (message.role === "bashExecution") return `! ${oneLine(message.command, 100)}`;
  if (message.role === "toolResult") return `  ${message.toolName}: ${oneLine(textOf(message.content), 80)}`;
  const said = message.role === "user" ? [] : callsOf(message).map(callLabel);
  return `${message.role === "user" ? "you" : "weft"}: ${oneLine([textOf(message.content), ...said].join(" "), 160)}`;
}

/** The whole tree with only ids and labels, since a session can be far larger than memory. One entry is kept whole. */
function outline(log: SessionLog, targetId?: string): Outline {
  const labels = new Map<string, string>();
  const leadIns = new Set<string>();
  let target: Entry | undefined;
  function* bare(): Iterable<Entry> {
    for (const entry of log.entries()) {
      const { id, parentId, timestamp } = entry;
      const label = labelOf(entry);
      // The label is copied, because V8 keeps a whole string in memory for as long as a slice of it lives.
      if (label) labels.set(id, [...label].join(""));
      if (leadsIn(entry)) leadIns.add(id);
      if (id === targetId) target = entry;
      yield { type: "foreign", id, parentId, timestamp, raw: {} };
    }
  }
  const roots = treeOf(bare());
  const parents = new Map<string, string>();
  const pending = [...roots];
  for (const { entry, children } of pending) {
    for (const child of children) {
      parents.set(child.entry.id, entry.id);
      pending.push(child);
    }
  }
  return { roots, labels, parents, leadIns, target };
}

/** Whether an entry was appended only for the prompt that follows it. */
function leadsIn(entry: Entry): boolean {
  if (entry.type === "custom") return entry.data.kind === "template";
  return entry.type === "custom_message" && (entry.details?.kind === "memory" || entry.details?.kind === "skill");
}

function ancestry(parents: ReadonlyMap<string, string>, leafId: string | null | undefined): Set<string> {
  const ids = new Set<string>();
  for (let id = leafId; id && !ids.has(id); id = parents.get(id)) ids.add(id);
  return ids;
}

/** Every point of every branch, each branch before the ones that were started later. */
export function points(log: SessionLog): Point[] {
  const { roots, labels, parents } = outline(log);
  const [leaf] = log.history();
  const active = ancestry(parents, leaf?.id);
  const found: Point[] = [];
  const below = (nodes: TreeNode[], depth: number): { node: TreeNode; depth: number }[] =>
    nodes.map((node, index) => ({ node, depth: index < nodes.length - 1 ? depth + 1 : depth })).reverse();
  const pending = below(roots, 0);
  for (let next = pending.pop(); next; next = pending.pop()) {
    const { node, depth } = next;
    const { id } = node.entry;
    const label = labels.get(id);
    if (label) found.push({ id, label, depth, active: active.has(id) });
    for (const child of below(node.children, depth)) pending.push(child);
  }
  return found;
}

export function destination(log: SessionLog, id: string): Destination {
  const { parents, leadIns, target } = outline(log, id);
  if (!target) throw new UsageError(`This session has no entry ${oneLine(id, 40)}. /tree lists them`);
  const prompt = promptContent(target);
  let leafId: string | null = id;
  if (prompt) {
    do leafId = parents.get(leafId) ?? null;
    while (leafId && leadIns.has(leafId));
  }
  const kept = ancestry(parents, leafId);
  const leaving: Entry[] = [];
  for (const entry of log.history()) {
    if (kept.has(entry.id)) break;
    leaving.push(entry);
  }
  return { leafId, draft: prompt && textOf(prompt), leaving };
}

/** A summary of the entries that a move leaves, which are newest first. */
export async function branchSummary(env: RebuildEnv, leaving: readonly Entry[]): Promise<Draft> {
  const tokens = sizes(env.journal.view, setupOf(env)).summary;
  const items = leaving.toReversed().flatMap((entry) => itemOf(entry) ?? []);
  const outcome = await summarise(env, tokens, undefined, items);
  if ("failure" in outcome)
    throw new Error(`The branch could not be summarised, so nothing was moved: ${outcome.failure}`);
  const summary = sectionsText(parseSections(outcome.text), tokens);
  return { type: "branch_summary", fromId: leaving[0]?.id ?? "", summary, usage: outcome.usage };
}

/** Makes `leafId` the leaf, and logs the move. The session's name and thinking level carry over to that branch. */
export function move(journal: Journal, leafId: string | null, summary?: Draft): void {
  const { name, thinking } = journal.view.tally;
  journal.moveTo(leafId);
  journal.append(summary ?? factDraft({ kind: "move" }));
  if (name !== journal.view.tally.name && name) journal.append({ type: "session_info", name });
  setThinking(journal, thinking);
}
