import { type Policy, roomForResults, type Setup } from "../../context/budget.ts";
import { refreshDueAt, refreshPays, type Wait } from "../../context/cache/warming.ts";
import { RESUME_SOURCE } from "../../context/rebuild/checkpoint.ts";
import { PAST_ANSWER_SOURCE, recallAnswer } from "../../context/recall/past-answers.ts";
import { renderContent } from "../../context/render.ts";
import { type View, view } from "../../context/view.ts";
import { memoryBlobs } from "../../host/sessions/blobs.ts";
import { heldStorage, sessionLog } from "../../host/sessions/session-log.ts";
import {
  type Draft,
  type Entry,
  factDraft,
  noticeDraft,
  promptContent,
  refreshTime,
  replyOf,
} from "../../log/entries.ts";
import { refresh } from "../../loop/call-model.ts";
import { capResults } from "../../loop/cap-results.ts";
import { fit } from "../../loop/fit.ts";
import { openJournal } from "../../loop/journal.ts";
import { nextRequest } from "../../loop/request.ts";
import type { RebuildEnv } from "../../loop/turn.ts";
import {
  type AssistantMessage,
  callsOf,
  syntheticReply,
  type ToolCall,
  type ToolResultMessage,
  textContent,
  textOf,
} from "../../model/messages.ts";
import type { Request } from "../../model/provider.ts";
import { NO_USAGE, type Usage } from "../../model/usage.ts";
import { pastRequests, usageOf } from "../../report/past.ts";
import type { Assumptions } from "./assumptions.ts";
import type { CostByCause } from "./causes.ts";
import { type KnownFiles, learnFrom, linesOf, reread } from "./files.ts";
import { openMeter, standInPrompt } from "./meter.ts";
import { finderIn, type Recording } from "./recording.ts";

export type Simulation = {
  usage: Usage;
  sizes: readonly number[];
  folds: number;
  checkpoints: number;
  /** How many of the user's prompts stand word for word in the context at the end. A survey does not ask. */
  promptsKept(): number;
  /** Steps added to read again what an edit needed. */
  rereads: number;
  /** Requests that only kept the cache alive. */
  refreshes: number;
  /** Why the run ended early, if it did. */
  stopped?: string;
};

const HOUR = 3600;

/** Reprices the recording's own requests on the simulated cache, as the baseline for each policy. */
export function simulateUnchanged(recording: Recording, assumptions: Assumptions): Simulation {
  const meter = openMeter(assumptions);
  const branch = entriesOf(recording, assumptions);
  const [prompt] = standInPrompt(assumptions.unsavedPrompt).parts;
  let next = 0;
  for (const { view: before, index, reply } of pastRequests(branch)) {
    for (const entry of branch.slice(next, index + 1)) meter.follow(entry);
    next = index + 1;
    const cacheSeconds = reply.cacheSeconds ?? (reply.usage.cacheWrite1h ? HOUR : undefined);
    const request = { ...renderContent(before), cacheSeconds };
    meter.answer(before.prompt ? request : { ...request, system: prompt?.text ?? "" }, reply);
  }
  for (const entry of branch) if (!replyOf(entry)) meter.add(usageOf(entry) ?? NO_USAGE);
  return recordedRun(recording, meter);
}

/** What the recording did, with the bill and the sizes that are given. */
export function recordedRun({ branch }: Recording, { usage, sizes }: Pick<Simulation, "usage" | "sizes">): Simulation {
  return {
    usage,
    sizes,
    folds: branch.filter((entry) => entry.type === "custom" && entry.data.kind === "fold").length,
    checkpoints: branch.filter((entry) => entry.type === "compaction").length,
    promptsKept: () => promptsKept(branch, view(branch)),
    rereads: 0,
    refreshes: branch.filter((entry) => refreshTime(entry) !== undefined).length,
  };
}

/** Puts the recorded prompts, replies and results through the engine, which rebuilds as `policy` has it. */
export async function simulatePolicy(
  recording: Recording,
  assumptions: Assumptions,
  policy: Policy,
): Promise<Simulation & { causes: CostByCause }> {
  const meter = openMeter(assumptions);
  // Entry ids derive from the header, and stubs quote them, so reusing the header makes every replay the same.
  const log = sessionLog(recording.header, undefined, heldStorage([]), memoryBlobs());
  const journal = openJournal(log);
  const files: KnownFiles = new Map();
  const setup: Setup = { model: assumptions.model, compaction: { policy }, warming: "idle" };
  const env: RebuildEnv = {
    journal,
    provider: meter.provider,
    compaction: setup.compaction,
    warming: setup.warming,
    cacheKey: "",
    workspace: recording.header.cwd,
    readFile: (path) => files.get(path)?.join("\n"),
    signal: new AbortController().signal,
    now: meter.now,
    emit: () => {},
  };
  const counts = { folds: 0, checkpoints: 0, rereads: 0, refreshes: 0 };
  let lastRequest: Request | undefined;
  let waitedUntil = 0;

  /** Rebuilds as often as is due. It gives the reason if no request can be made. */
  async function prepare(): Promise<string | undefined> {
    const { rebuilds, tooLarge } = await fit(env);
    for (const { strategy } of rebuilds) counts[strategy === "fold" ? "folds" : "checkpoints"]++;
    return tooLarge;
  }

  function appendReply(reply: AssistantMessage): Entry {
    lastRequest = nextRequest(env).request;
    return journal.append({ type: "message", message: meter.answer(lastRequest, reply) });
  }

  /** Lets the time pass until a message arrives, with the refreshes that weft would have sent meanwhile. */
  async function waitFor({ role, timestamp }: { role: string; timestamp: number }): Promise<void> {
    const wait: Wait = { for: role === "toolResult" || role === "assistant" ? "work" : "user" };
    for (;;) {
      const due = refreshDueAt(journal.view, setup);
      if (!lastRequest || due === undefined || due >= timestamp || due < waitedUntil) break;
      if (!refreshPays(journal.view, setup, wait)) break;
      meter.waitUntil(due);
      if (await refresh(env, lastRequest)) break;
      counts.refreshes++;
    }
    waitedUntil = timestamp;
  }

  async function appendResult(result: ToolResultMessage): Promise<Entry> {
    const [message = result] = await capResults([result], roomForResults(journal.view, setup), log.blobs);
    return journal.append({ type: "message", message });
  }

  /** A model cannot edit text that has left its context, so it is made to pay for reading that again first. */
  async function readAgainFor(reply: AssistantMessage): Promise<string | undefined> {
    const reads = callsOf(reply)
      .flatMap(({ id }) => recording.edits.get(id) ?? [])
      .filter(({ seen }) => !seen.every(finderIn(journal.view.items)))
      .map((edit) => reread(files, edit))
      .filter(({ text }, index, all) => all.findIndex((other) => other.text === text) === index);
    if (reads.length === 0) return undefined;
    counts.rereads++;
    const idOf = (index: number): string => `reread_${counts.rereads}_${index}`;
    const calls = reads.map(
      (read, index): ToolCall => ({ type: "toolCall", id: idOf(index), name: "read", arguments: read.arguments }),
    );
    appendReply(syntheticReply(calls, { timestamp: reply.timestamp }));
    for (const [index, { text }] of reads.entries()) {
      const result = { toolCallId: idOf(index), toolName: "read", content: textContent(text), isError: false };
      await appendResult({ role: "toolResult", ...result, timestamp: reply.timestamp });
    }
    return prepare();
  }

  journal.append(factDraft({ kind: "prompt", prompt: standInPrompt(assumptions.unsavedPrompt) }));
  const ids = new Map<string, string>();
  let stopped: string | undefined;
  for (const entry of entriesOf(recording, assumptions)) {
    if (refreshTime(entry) !== undefined) continue;
    const message = entry.type === "message" ? entry.message : undefined;
    if (message) await waitFor(message);
    meter.follow(entry);
    if (message?.role === "assistant") {
      stopped = (await prepare()) ?? (await readAgainFor(message));
      if (stopped) break;
      ids.set(entry.id, appendReply(message).id);
    } else if (message?.role === "toolResult") {
      const call = journal.view.openCalls.find(({ id }) => id === message.toolCallId);
      if (call) learnFrom(files, call, message);
      meter.add(message.usage ?? NO_USAGE);
      ids.set(entry.id, (await appendResult(message)).id);
    } else {
      const words = textOf(promptContent(entry) ?? []);
      const answers = words ? recallAnswer(journal.view, words, () => log.history(), setup.model.contextWindow) : [];
      for (const notice of answers) journal.append(noticeDraft(notice));
      const draft = draftForReplay(entry, ids);
      if (draft) meter.add(usageOf(entry) ?? NO_USAGE);
      if (draft) ids.set(entry.id, journal.append(draft).id);
    }
  }
  log.close();
  const { usage, sizes, causes } = meter;
  return { usage, sizes, causes, ...counts, promptsKept: () => promptsKept(recording.branch, journal.view), stopped };
}

/** An entry for the replay's own log, whose ids differ. Whatever the recorded rebuilds added is left out. */
function draftForReplay(entry: Entry, ids: ReadonlyMap<string, string>): Draft | undefined {
  switch (entry.type) {
    case "foreign":
    case "compaction":
      return undefined;
    case "usage":
      return entry.kind === "summary" ? undefined : entry;
    case "custom_message":
      return [RESUME_SOURCE, PAST_ANSWER_SOURCE].some((own) => entry.details?.source.startsWith(own))
        ? undefined
        : entry;
    case "context_edit":
      return { ...entry, targetId: ids.get(entry.targetId) ?? "" };
    case "custom": {
      const fact = entry.data;
      if (fact.kind === "pin") return factDraft({ ...fact, id: ids.get(fact.id) ?? "" });
      if (fact.kind === "fold") return fact.rebuild.trigger === "reload" ? factDraft({ ...fact, ids: [] }) : undefined;
      return fact.kind === "overflow" ? undefined : entry;
    }
    default:
      return entry;
  }
}

function entriesOf({ branch }: Recording, { thinking }: Assumptions): readonly Entry[] {
  if (thinking) return branch;
  return branch.map((entry) => {
    const reply = replyOf(entry);
    if (!reply || entry.type !== "message") return entry;
    return { ...entry, message: { ...reply, content: reply.content.filter(({ type }) => type !== "thinking") } };
  });
}

function promptsKept(branch: readonly Entry[], { items }: View): number {
  return branch.filter((entry) => {
    const content = promptContent(entry);
    return content && linesOf(textOf(content)).every(finderIn(items));
  }).length;
}
