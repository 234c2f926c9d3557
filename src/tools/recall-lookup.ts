import { setImmediate } from "node:timers/promises";
import { answerRecall, type RecallRequest, type RecallSource } from "../context/recall/answer.ts";
import { listing, type Recalled, recallById, type WholeOutput } from "../context/recall/lookup.ts";
import { decode } from "../host/text/encoding.ts";
import { type Entry, messageIn } from "../log/entries.ts";
import type { SessionLog, SessionStore } from "../log/store.ts";
import type { ToolContext, ToolOutput } from "../loop/tool.ts";
import { orUndefined } from "../parse/or-undefined.ts";

/** This session's log, and the store that holds its subagents' and the project's earlier sessions. */
export type Archive = { log: SessionLog; store: SessionStore; workspace: string };

const MOST_SESSIONS = 200;

export async function lookUp(
  archive: Archive,
  request: RecallRequest & { sessions?: boolean },
  context: ToolContext,
): Promise<ToolOutput> {
  const { log } = archive;
  const source: RecallSource = {
    history: () => log.history(),
    wholeOutput: wholeOutputOf(log),
    searched: () =>
      interruptible(request.sessions ? earlierSessions(archive) : branchWithChildren(archive), context.signal),
    elsewhere: (id) => inOtherSession(archive, id),
  };
  return { content: await answerRecall(source, request, context.roomTokens) };
}

function wholeOutputOf({ blobs }: SessionLog): WholeOutput {
  return async (blob) => {
    const bytes = await blobs.get(blob);
    return bytes && (decode(bytes)?.text ?? Buffer.from(bytes).toString());
  };
}

/** `id` is a session's, or `SESSION:ENTRY`. */
async function inOtherSession({ log, store, workspace }: Archive, id: string): Promise<Recalled | undefined> {
  // Only this project's sessions and this branch's subagents may be opened, and never a file by its path.
  const [sessionId = "", entryId] = id.split(":");
  const known = childIds(log).includes(sessionId) || store.list(workspace).some((session) => session.id === sessionId);
  if (!known) return undefined;
  const other = store.peek(sessionId);
  try {
    if (entryId) return await recallById(other.history(), entryId, wholeOutputOf(other));
    return { text: listing(other.history(), () => true, `${sessionId}:`), images: [] };
  } finally {
    other.close();
  }
}

function childrenIn(entry: Entry): string[] {
  return messageIn(entry, "toolResult")?.details?.children ?? [];
}

function childIds(log: SessionLog): string[] {
  const ids: string[] = [];
  for (const entry of log.history()) ids.push(...childrenIn(entry));
  return ids;
}

function* branchWithChildren({ log, store }: Archive): Iterable<Entry> {
  for (const entry of log.history()) {
    yield entry;
    for (const child of childrenIn(entry)) yield* entriesOf(store, child);
  }
}

function* earlierSessions({ log, store, workspace }: Archive): Iterable<Entry> {
  for (const { id } of store.list(workspace).slice(0, MOST_SESSIONS))
    if (id !== log.header.id) yield* entriesOf(store, id);
}

/** Another session's entries, under ids that lead back to it. One that is gone or unreadable has none. */
function* entriesOf(store: SessionStore, sessionId: string): Iterable<Entry> {
  const other = orUndefined(() => store.peek(sessionId));
  if (!other) return;
  try {
    for (const entry of other.history()) yield { ...entry, id: `${sessionId}:${entry.id}` };
  } finally {
    other.close();
  }
}

/** Lets the screen and a cancellation through while a long log is searched. */
async function* interruptible(entries: Iterable<Entry>, signal: AbortSignal): AsyncIterable<Entry> {
  let count = 0;
  for (const entry of entries) {
    if (++count % 500 === 0) await setImmediate(undefined, { signal });
    yield entry;
  }
}
