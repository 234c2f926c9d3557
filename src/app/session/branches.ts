import { callLabel } from "../../context/calls.ts";
import { itemOf } from "../../context/items.ts";
import { sizes } from "../../context/rebuild/policy.ts";
import { parseSections, sectionsText } from "../../context/rebuild/sections.ts";
import { type Draft, type Entry, factDraft, factIn, promptContent } from "../../log/entries.ts";
import type { SessionLog } from "../../log/store.ts";
import { type TreeNode, treeOf } from "../../log/tree.ts";
import { type Journal, setThinking } from "../../loop/journal.ts";
import { summarise } from "../../loop/rebuild/summarise.ts";
import { type RebuildEnv, setupOf } from "../../loop/turn.ts";
import { callsOf, textOf } from "../../model/messages.ts";
import { UsageError } from "../../parse/parse.ts";
import { commandLine, oneLine } from "../../text/strings.ts";
import { setPlanning } from "../plan/mode.ts";

/** A place in the tree that the user can go to. `depth` counts the forks above it. */
export type Point = { id: string; label: string; depth: number; active: boolean };

/**
 * Where a move ends. Going to a prompt stops just before it, so that it can be edited and sent again. `leaving` and
 * `arriving` are the entries between there and here that only one of the two branches has, oldest first.
 */
export type Destination = { leafId: string | null; draft?: string; leaving: Entry[]; arriving: Entry[] };

function labelOf(entry: Entry): string | undefined {
  if (entry.type === "compaction") return "checkpoint";
  if (entry.type === "branch_summary") return "summary of another branch";
  if (entry.type !== "message") return undefined;
  const { message } = entry;
  if (message.role === "bashExecution") return `! ${commandLine(message.command, 100)}`;
  if (message.role === "toolResult") return `  ${message.toolName}: ${oneLine(textOf(message.content), 80)}`;
  const said = message.role === "user" ? [] : callsOf(message).map(callLabel);
  const text = oneLine([textOf(message.content), ...said].join(" "), 160);
  return message.role === "user" ? `you: ${text}` : `weft: ${text || "(no reply)"}`;
}

/** The whole tree with only ids and labels, since a session can be far larger than memory. */
function outline(log: SessionLog): { roots: TreeNode[]; labels: Map<string, string> } {
  const labels = new Map<string, string>();
  function* bare(): Iterable<Entry> {
    for (const entry of log.entries()) {
      const { id, parentId, timestamp } = entry;
      const label = labelOf(entry);
      // The label is copied, because V8 keeps a whole string in memory for as long as a slice of it lives.
      if (label) labels.set(id, [...label].join(""));
      yield { type: "foreign", id, parentId, timestamp, raw: {} };
    }
  }
  return { roots: treeOf(bare()), labels };
}

/** Whether a branch has anything to show. Undoing a move leaves a branch with only facts on it. */
function hasPoints(top: TreeNode, labels: ReadonlyMap<string, string>): boolean {
  const pending = [top];
  for (let node = pending.pop(); node; node = pending.pop()) {
    if (labels.has(node.entry.id)) return true;
    pending.push(...node.children);
  }
  return false;
}

function idsOf(branch: Iterable<Entry>): Set<string> {
  const ids = new Set<string>();
  for (const { id } of branch) ids.add(id);
  return ids;
}

/** Every point of every branch, each branch before the ones that were started later. */
export function points(log: SessionLog): Point[] {
  const { roots, labels } = outline(log);
  const active = idsOf(log.history());
  const found: Point[] = [];
  function below(all: TreeNode[], depth: number): { node: TreeNode; depth: number }[] {
    const nodes = all.length > 1 ? all.filter((node) => hasPoints(node, labels)) : all;
    return nodes.map((node, index) => ({ node, depth: index < nodes.length - 1 ? depth + 1 : depth })).reverse();
  }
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

/** Whether an entry was appended only for the prompt that follows it. */
function leadsIn(entry: Entry): boolean {
  if (entry.type === "custom_message") return entry.details?.kind === "memory" || entry.details?.kind === "skill";
  return factIn(entry, "template") !== undefined || factIn(entry, "snapshot")?.snapshot.leadsTo === "prompt";
}

/** Whether an entry may be logged between a prompt and the entries that were appended for it. */
function standsAmongLeadIns(entry: Entry): boolean {
  return (
    entry.type === "custom_message" ||
    entry.type === "usage" ||
    Boolean(factIn(entry, "prompt") ?? factIn(entry, "decision") ?? factIn(entry, "process-end"))
  );
}

/** The last entry before a prompt and all that leads in to it. */
function beforePrompt(log: SessionLog, prompt: Entry): string | null {
  let first = prompt;
  for (const entry of log.history(prompt.parentId)) {
    if (leadsIn(entry)) first = entry;
    else if (!standsAmongLeadIns(entry)) break;
  }
  const [before] = log.history(first.parentId);
  return before?.id ?? null;
}

/** A prompt as the user typed it: the command, if it came from a template or a skill. */
function typedText(log: SessionLog, prompt: Entry): string {
  for (const entry of log.history(prompt.parentId)) {
    const template = factIn(entry, "template");
    if (template) return template.typed;
    if (!leadsIn(entry) && !standsAmongLeadIns(entry)) break;
  }
  return textOf(promptContent(prompt) ?? []);
}

/** Extends a turn's last entry over the snapshots after it, so that going to an answer brings its hooks' changes too. */
function withLastHook(log: SessionLog, id: string): string {
  let last = id;
  for (const entry of log.entries()) {
    if (entry.parentId !== last) continue;
    if (factIn(entry, "stop")) return last;
    if (!factIn(entry, "snapshot") && !factIn(entry, "process-end") && entry.type !== "usage") break;
    last = entry.id;
  }
  return id;
}

/** The way to an entry of any branch. */
export function destination(log: SessionLog, id: string): Destination {
  const [target] = log.has(id) ? log.history(id) : [];
  if (!target) throw new UsageError(`This session has no entry ${oneLine(id, 40)}. /tree lists them`);
  const prompt = promptContent(target);
  const leafId = prompt ? beforePrompt(log, target) : withLastHook(log, id);
  const active = idsOf(log.history());
  const arriving: Entry[] = [];
  let shared: string | null = null;
  for (const entry of log.history(leafId)) {
    if (active.has(entry.id)) {
      shared = entry.id;
      break;
    }
    arriving.push(entry);
  }
  return {
    leafId,
    draft: prompt && typedText(log, target),
    leaving: entriesAfter(log, shared),
    arriving: arriving.reverse(),
  };
}

/** The way to just before a prompt of the active branch. It reads only that far back. */
export function backTo(log: SessionLog, prompt: Entry): Destination {
  const leafId = beforePrompt(log, prompt);
  return { leafId, draft: typedText(log, prompt), leaving: entriesAfter(log, leafId), arriving: [] };
}

/** The entries of the active branch that follow `id`, oldest first. */
export function entriesAfter(log: SessionLog, id: string | null): Entry[] {
  const entries: Entry[] = [];
  for (const entry of log.history()) {
    if (entry.id === id) break;
    entries.push(entry);
  }
  return entries.reverse();
}

/** A summary of the entries that a move leaves. */
export async function branchSummary(env: RebuildEnv, leaving: readonly Entry[]): Promise<Draft> {
  const tokens = sizes(env.journal.view, setupOf(env)).summary;
  const items = leaving.flatMap((entry) => itemOf(entry) ?? []);
  const outcome = await summarise(env, tokens, undefined, items);
  if ("failure" in outcome)
    throw new Error(`The branch could not be summarised, so nothing was moved: ${outcome.failure}`);
  const summary = sectionsText(parseSections(outcome.text), tokens);
  return { type: "branch_summary", fromId: leaving.at(-1)?.id ?? "", summary, usage: outcome.usage };
}

/**
 * Makes `leafId` the leaf, and logs the move. The session's name, thinking level and cost carry over to that branch.
 * A move can turn plan mode on, but never off: only the user does that.
 */
export function move(journal: Journal, leafId: string | null, summary?: Draft): void {
  const { name, thinking, usage, planning } = journal.view.tally;
  journal.moveTo(leafId);
  journal.append(factDraft({ kind: "move", usage }));
  if (summary) journal.append(summary);
  if (name !== journal.view.tally.name && name) journal.append({ type: "session_info", name });
  setThinking(journal, thinking);
  if (planning) setPlanning(journal, true);
}
