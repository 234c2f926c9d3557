import { type Entry, type EntryOf, refreshTime } from "../log/entries.ts";
import type { Checkpoint, Fact, Rebuild, Tally } from "../log/facts.ts";
import { callsOf, type ToolCall } from "../model/messages.ts";
import { addUsage } from "../model/usage.ts";
import { breakCache, countRefresh } from "./cache/state.ts";
import { carriedItem, type Item, itemOf, startsTurn, tokensOf, withMessage, withoutImages } from "./items.ts";
import { type Prompt, promptChanges, promptOf } from "./prompt.ts";
import { foldItems, withoutReasoning } from "./rebuild/fold.ts";
import { calibrate, copyTally, countPrompt, countReply, countResult, countSendBack, emptyTally } from "./tally.ts";
import { PLACEHOLDER } from "./wording.ts";

type State = {
  prompt: Prompt | undefined;
  /** The prompt that comes into force at the next rebuild. */
  pendingPrompt: Prompt | undefined;
  /** What the model is shown after the prompt: the checkpoint, what it carries, and the history. */
  items: Item[];
  /** The estimated size of `items`. */
  itemTokens: number;
  /** The newest checkpoint. If pi made it, it has a summary and no `details`. */
  checkpoint: { summary: string; details: Checkpoint | undefined } | undefined;
  /** The newest reply's calls that have no result yet. */
  openCalls: ToolCall[];
  repliesSinceRebuild: number;
  repliesSinceCheckpoint: number;
  /** The replies from before the last rebuild still hold reasoning. */
  reasoningIsStale: boolean;
  tally: Tally;
};

/** All the state of a session. Only `advance` changes it, one entry at a time. */
export type View = Readonly<State>;

/** Computes the view of a branch. Entries before the newest checkpoint are skipped, unless it keeps or needs them. */
export function view(branch: readonly Entry[]): View {
  const state: State = {
    prompt: undefined,
    pendingPrompt: undefined,
    items: [],
    itemTokens: 0,
    checkpoint: undefined,
    openCalls: [],
    repliesSinceRebuild: 0,
    repliesSinceCheckpoint: 0,
    reasoningIsStale: false,
    tally: emptyTally(),
  };
  const newest = branch.findLast((entry) => entry.type === "compaction");
  const start = newest ? branch.findIndex((entry) => entry.id === newest.firstKeptEntryId || entry === newest) : 0;
  const needs = new Set(newest?.details?.needs);
  branch.forEach((entry, index) => {
    if (index < start && !needs.has(entry.id)) return;
    if (entry.type !== "compaction" || entry === newest) advance(state, entry);
    // An older checkpoint inside the kept tail no longer cuts anything, but what it folded stays folded.
    else if (entry.details) rebuild(state, entry.details.folded, entry.details.rebuild);
  });
  return state;
}

/** The estimated size of the next request, before calibration. */
export function estimatedTokens({ prompt, itemTokens }: View): number {
  return (prompt?.tokens ?? 0) + itemTokens;
}

/** Brings a view up to date with the next entry of its branch. */
export function advance(current: View, entry: Entry): void {
  const state: State = current;
  const { tally } = state;
  switch (entry.type) {
    case "message":
    case "custom_message":
      addItem(state, entry);
      break;
    case "branch_summary":
      addItem(state, entry);
      breakCache(tally, "a move in the tree");
      if (entry.usage) tally.usage = addUsage(tally.usage, entry.usage);
      break;
    case "compaction":
      compact(state, entry);
      break;
    case "context_edit":
      editItem(state, entry);
      break;
    case "custom":
      applyFact(state, entry.id, entry.data);
      break;
    case "model_change":
      tally.model = { provider: entry.provider, id: entry.modelId };
      break;
    case "thinking_level_change":
      if (tally.thinking !== entry.thinkingLevel) breakCache(tally, "the thinking level was switched");
      tally.thinking = entry.thinkingLevel;
      break;
    case "usage": {
      tally.usage = addUsage(tally.usage, entry.usage);
      const at = refreshTime(entry);
      if (at !== undefined) countRefresh(tally, at, entry.usage);
      break;
    }
    case "session_info":
      tally.name = entry.name;
      break;
  }
}

function setItems(state: State, items: Item[]): void {
  state.items = items.map((item) => asSent(item, state.tally));
  state.itemTokens = tokensOf(state.items);
}

/** Hides an item's images from a model that takes none, and gives them back once another model is in use. */
function asSent(item: Item, { concession }: Tally): Item {
  if (!concession?.omitted.some(({ kind }) => kind === "images"))
    return item.withImages ? withMessage(item, item.withImages) : item;
  const hidden = withoutImages(item, PLACEHOLDER.imageNotTaken);
  return hidden === item ? item : { ...hidden, withImages: item.message };
}

function setPrompt(state: State, prompt: Prompt | undefined): void {
  const { concession } = state.tally;
  state.prompt = prompt && concession ? promptOf(prompt.id, prompt.saved, concession.omitted) : prompt;
}

function addItem(state: State, entry: Entry): void {
  const message = entry.type === "message" ? entry.message : undefined;
  if (message?.role === "assistant") countReply(state.tally, message, state.prompt && estimatedTokens(state));

  const answered =
    message?.role === "toolResult" ? state.openCalls.find(({ id }) => id === message.toolCallId) : undefined;
  const found = itemOf(entry, answered);
  if (!found) return;
  const item = asSent(found, state.tally);
  state.items.push(item);
  state.itemTokens += item.tokens;

  if (message?.role === "toolResult") {
    state.openCalls = state.openCalls.filter((call) => call !== answered);
    countResult(state.tally, item, message);
  } else if (item.message.role === "assistant") {
    state.openCalls = callsOf(item.message);
    state.repliesSinceRebuild++;
    state.repliesSinceCheckpoint++;
  } else if (startsTurn(item)) {
    state.openCalls = [];
    countPrompt(state.tally, item);
  } else if (entry.type === "custom_message" && entry.details?.kind === "continue")
    countSendBack(state.tally, entry.details.source);
  else if (entry.type === "custom_message" && entry.details?.kind === "rule")
    state.tally.rulesSent = [...new Set([...(state.tally.rulesSent ?? []), entry.details.source])];
}

function editItem(state: State, { targetId, replacement }: EntryOf<"context_edit">): void {
  const edited = state.items.flatMap((item): Item[] => {
    if (item.id !== targetId) return [item];
    if (!replacement) return [];
    const { entry } = item;
    if (entry.type === "custom_message") return [itemOf({ ...entry, ...replacement }) ?? []].flat();
    if (entry.type !== "message" || entry.message.role === "bashExecution") return [item];
    const message =
      entry.message.role === "assistant"
        ? { ...entry.message, content: replacement.content.filter((block) => block.type === "text") }
        : { ...entry.message, ...replacement };
    return [itemOf({ ...entry, message }, item.call) ?? []].flat();
  });
  setItems(state, edited);
  const calls = edited.flatMap(({ message }) => (message.role === "assistant" ? callsOf(message) : []));
  if (!calls.some((call) => state.openCalls.includes(call))) state.openCalls = [];
  breakCache(state.tally, "an earlier message was edited");
}

function applyFact(state: State, id: string, fact: Fact): void {
  const { tally } = state;
  switch (fact.kind) {
    case "prompt":
      state.pendingPrompt = promptOf(id, fact.prompt);
      if (!fact.pending) applyPendingPrompt(state);
      break;
    case "fold":
      rebuild(state, fact.ids, fact.rebuild);
      break;
    case "pin":
      tally.pins = [...tally.pins.filter((pin) => pin !== fact.id), ...(fact.pinned ? [fact.id] : [])];
      break;
    case "overflow":
      tally.windows[`${fact.model}@${fact.declared}`] = fact.window;
      tally.rebuildsInRow = 0;
      if (fact.inputTokens) calibrate(tally, fact.model, fact.inputTokens / estimatedTokens(state));
      break;
    case "images-refused":
      setItems(
        state,
        state.items.map((item) => withoutImages(item, PLACEHOLDER.imageRefused)),
      );
      changePrefix(state, "refused images were removed");
      break;
    case "concession": {
      const { prompt, itemTokens } = state;
      const cause = "a change in what the provider takes";
      tally.concession = fact.concession;
      setPrompt(state, prompt);
      setItems(state, state.items);
      if (state.prompt?.tokens !== prompt?.tokens) changePrefix(state, cause);
      else if (state.itemTokens !== itemTokens) breakCache(tally, cause);
      break;
    }
    case "output":
      tally.output = fact.output;
      break;
    case "read-only":
      tally.readOnly = fact.readOnly;
      break;
    case "plan-mode":
      tally.planning = fact.planning;
      break;
    case "stop":
      if (fact.stop.reason === "cancelled") tally.active = [];
      tally.answered = undefined;
      tally.rebuildsInRow = 0;
      break;
    case "move":
      tally.usage = fact.usage ?? tally.usage;
      breakCache(tally, "a move in the tree");
      break;
  }
}

/** Something before the existing replies has changed, which loses the cache and makes their reasoning stale. */
function changePrefix(state: State, cause: string): void {
  state.repliesSinceRebuild = 0;
  state.reasoningIsStale = true;
  breakCache(state.tally, cause);
}

/** Puts the pending prompt in force, and removes the notices that announced its changes. */
function applyPendingPrompt(state: State): void {
  const { prompt, pendingPrompt } = state;
  if (!pendingPrompt) return;
  const [first] = prompt ? promptChanges(prompt.saved, pendingPrompt.saved) : [];
  if (first) breakCache(state.tally, `${first.source} was ${first.change}`);
  if (!prompt) breakCache(state.tally, "weft's prompt took the place of another agent's");
  setPrompt(state, pendingPrompt);
  state.pendingPrompt = undefined;
  const current = state.items.filter((item) => item.kind !== "change");
  setItems(state, current);
}

/** Why the request after a rebuild misses the cache, in words for the user. */
const REBUILD_CAUSES: Record<Rebuild["strategy"], string> = {
  fold: "old items were folded to stubs",
  checkpoint: "a checkpoint replaced the earlier history",
  "checkpoint-delta": "a new checkpoint replaced the last one and the history since",
};

function rebuild(state: State, ids: readonly string[], record: Rebuild): void {
  const { tally } = state;
  if (record.trigger !== "reload") breakCache(tally, REBUILD_CAUSES[record.strategy]);
  applyPendingPrompt(state);
  if (record.trigger === "manual" && record.strategy === "fold") {
    const paths = state.items.flatMap(({ id, files = [] }) => (ids.includes(id) ? files.map(({ path }) => path) : []));
    for (const file of tally.ledger.files) if (paths.includes(file.path)) file.dropped = true;
  }
  const folded = foldItems(state.items, new Set(ids));
  setItems(state, record.dropsReasoning ? folded.map(withoutReasoning) : folded);
  state.repliesSinceRebuild = 0;
  state.reasoningIsStale = !record.dropsReasoning;
  if (record.trigger !== "manual" && record.trigger !== "reload") tally.rebuildsInRow++;
  if (record.fallback) tally.summaryFailures++;
  else if (record.strategy !== "fold") tally.summaryFailures = 0;
}

function compact(state: State, entry: EntryOf<"compaction">): void {
  const { details } = entry;
  const start = state.items.findIndex((item) => item.id === entry.firstKeptEntryId);
  const entries = new Map(state.items.map((item) => [item.id, item.entry]));
  const carried = (details?.carried ?? []).flatMap((record) => {
    const earlier = entries.get(record.id);
    return (earlier && carriedItem(earlier, record)) ?? [];
  });
  // pi's first kept entry may have no item. `view` has then skipped all before it, so every item is kept.
  const kept = details ? (start < 0 ? [] : state.items.slice(start)) : state.items.slice(Math.max(0, start));
  const summary = itemOf(entry);
  setItems(state, [...(summary ? [summary] : []), ...carried, ...kept.filter((item) => item.kind !== "checkpoint")]);
  state.checkpoint = { summary: entry.summary, details };
  state.repliesSinceCheckpoint = 0;
  if (details) {
    state.tally = copyTally(details.tally);
    state.openCalls = [];
    setPrompt(state, state.prompt);
    rebuild(state, details.folded, details.rebuild);
  } else {
    changePrefix(state, "the agent replaced the earlier history by a summary");
  }
  if (entry.usage) state.tally.usage = addUsage(state.tally.usage, entry.usage);
}
