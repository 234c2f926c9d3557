import { setImmediate } from "node:timers/promises";
import { hitsText, MOST_HITS, partOfText } from "../context/recall/answer.ts";
import { listing, type Recalled, recallById, search, type WholeOutput } from "../context/recall/lookup.ts";
import { decode } from "../host/text/encoding.ts";
import { type Entry, promptContent } from "../log/entries.ts";
import type { SessionLog, SessionStore } from "../log/store.ts";
import type { ToolContext, ToolOutput } from "../loop/tool.ts";
import { textContent } from "../model/messages.ts";
import { oneLine } from "../text/strings.ts";

/** This session's log, and the store that holds its subagents' and the project's earlier sessions. */
export type Archive = { log: SessionLog; store: SessionStore; workspace: string };

type Lookup = { id?: string; query?: string; offset?: number; limit?: number; sessions?: boolean };

const MOST_SESSIONS = 200;

export async function lookUp(archive: Archive, lookup: Lookup, context: ToolContext): Promise<ToolOutput> {
  const { id, offset = 0 } = lookup;
  const query = lookup.query?.trim();
  if (!id) {
    if (!query) throw new Error("Give an id or a query.");
    const entries = lookup.sessions ? earlierSessions(archive) : branchWithChildren(archive);
    return {
      content: hitsText(await search(pausing(entries, context.signal), query, wholeOutputOf(archive.log), MOST_HITS)),
    };
  }
  const found = await byId(archive, id.trim());
  if (!found) throw new Error(`Nothing has the id ${oneLine(id, 80)}. Search for it with query.`);
  const images = query || offset > 0 ? [] : found.images;
  return { content: [...textContent(partOfText(found.text, { ...lookup, id }, context.roomTokens)), ...images] };
}

function wholeOutputOf({ blobs }: SessionLog): WholeOutput {
  return async (blob) => {
    const bytes = await blobs.get(blob);
    return bytes && (decode(bytes)?.text ?? Buffer.from(bytes).toString());
  };
}

/** `user`, an entry's or a call's id, a session's id, or `SESSION:ENTRY`. */
async function byId(archive: Archive, id: string): Promise<Recalled | undefined> {
  const { log, store, workspace } = archive;
  if (id === "user") return { text: listing(log.history(), (entry) => promptContent(entry) !== undefined), images: [] };
  const own = await recallById(log.history(), id, wholeOutputOf(log));
  if (own) return own;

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
  return (entry.type === "message" && entry.message.role === "toolResult" && entry.message.details?.children) || [];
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
  let other: SessionLog;
  try {
    other = store.peek(sessionId);
  } catch {
    return;
  }
  try {
    for (const entry of other.history()) yield { ...entry, id: `${sessionId}:${entry.id}` };
  } finally {
    other.close();
  }
}

/** Lets the screen and a cancellation through while a long log is searched. */
async function* pausing(entries: Iterable<Entry>, signal: AbortSignal): AsyncIterable<Entry> {
  let count = 0;
  for (const entry of entries) {
    if (++count % 500 === 0) await setImmediate(undefined, { signal });
    yield entry;
  }
}
