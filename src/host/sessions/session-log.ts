import type { Draft, Entry, Header } from "../../log/entries.ts";
import { nextEntryId } from "../../log/ids.ts";
import { recentOf } from "../../log/recent.ts";
import { withParent } from "../../log/records.ts";
import { type Blobs, NoSuchSession, type SessionLog } from "../../log/store.ts";
import { branchOf, type EntryAt, type EntrySource, type LazyEntry, readEntries, type Warn } from "../../log/tree.ts";
import { UsageError } from "../../parse/parse.ts";

/** Where a session's entries are kept. `add` returns the entry as it was stored. */
export type Storage = EntrySource & { add(entry: Entry): Entry; close(): void };

export type Warnings = { list: string[]; add: Warn };

const MAX_WARNINGS = 10;

/** Collects warnings without repeats and up to a limit, since each read meets the same damage again. */
export function warnings(earlier: readonly string[] = []): Warnings {
  const list = [...earlier];
  return {
    list,
    add(problem) {
      const warning = list.length < MAX_WARNINGS ? problem : "The session has more damage than is listed here.";
      if (!list.includes(warning)) list.push(warning);
    },
  };
}

/** `known` is what `recent` would read from `storage`, if the caller has that already. */
export function sessionLog(
  header: Header,
  file: string | undefined,
  storage: Storage,
  blobs: Blobs,
  problems: Warnings = warnings(),
  known?: Entry[],
): SessionLog {
  let leafId = readEntries(storage.backward(Infinity)).next().value?.entry.id ?? null;
  let lastId = leafId ?? header.id;
  let closed = false;
  // Read now, so that opening a session reports its damage. The first call of `recent` reuses the result.
  let opening: Entry[] | undefined = known ?? recentOf(storage, leafId, problems.add);
  const has = (id: string): boolean => !readEntries(storage.backward(Infinity), id).next().done;
  return {
    header,
    file,
    blobs,
    warnings: problems.list,
    recent() {
      const entries = opening ?? recentOf(storage, leafId, problems.add);
      opening = undefined;
      return entries;
    },
    append(draft) {
      if (closed) throw new Error(`Session ${header.id} is closed. Open it again to add to it.`);
      const link = { id: nextEntryId(lastId), parentId: leafId, timestamp: new Date().toISOString() };
      const entry = storage.add(Object.assign({ type: draft.type, ...link }, draft, link));
      leafId = lastId = entry.id;
      opening = undefined;
      return entry;
    },
    history: (from = leafId) => entriesOf(branchOf(storage, from, problems.add)),
    entries: () => entriesOf(readEntries(storage.forward())),
    has,
    moveTo(id) {
      if (id !== null && !has(id)) throw new UsageError(`This session has no entry ${id}.`);
      leafId = id;
      opening = undefined;
    },
    close() {
      if (!closed) storage.close();
      closed = true;
    },
  };
}

function* entriesOf(placed: Iterable<EntryAt>): Generator<Entry, undefined> {
  for (const { entry } of placed) yield entry;
}

/** Keeps entries in `held`. They follow those of `base`, whose positions all lie below its `size`. */
export function heldStorage(held: Entry[], base?: EntrySource & { size: number }): Storage {
  const start = base?.size ?? 0;
  const slot = (index: number): LazyEntry => ({ at: start + index, id: held[index]?.id, read: () => held[index] });
  return {
    *forward() {
      if (base) yield* base.forward();
      for (let index = 0, length = held.length; index < length; index++) yield slot(index);
    },
    *backward(end) {
      for (let index = Math.min(held.length, end - start) - 1; index >= 0; index--) yield slot(index);
      if (base) yield* base.backward(end);
    },
    entryAt: (at) => (at < start ? base?.entryAt(at) : held[at - start]),
    add(entry) {
      held.push(entry);
      return entry;
    },
    close() {},
  };
}

/** A session is saved only once it has an entry for which this is true. */
export function isMessage(draft: Draft | Entry): boolean {
  return draft.type === "message" || (draft.type === "custom_message" && draft.details?.kind === "untrusted");
}

export function newHeader(cwd: string, parent?: SessionLog, role?: "subagent"): Header {
  const header: Header = { type: "session", version: 3, id: randomId(), timestamp: new Date().toISOString(), cwd };
  if (parent?.file !== undefined) header.parentSession = parent.file;
  if (parent) header.ancestors = [...(parent.header.ancestors ?? []), parent.header.id];
  if (parent && role) header.subagent = true;
  return header;
}

/** A random UUID, so that a short prefix identifies it. It is no secret, so `node:crypto` need not be loaded. */
function randomId(): string {
  return "xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx".replaceAll("x", () => Math.floor(Math.random() * 16).toString(16));
}

/** The same as `branchCopy`, if the branch has no compaction. Opening its log has then read all of it already. */
export function uncompactedCopy(source: SessionLog): Entry[] | undefined {
  const entries = source.recent();
  if (entries.some(({ type }) => type === "compaction")) return undefined;
  return entries.map((entry, index) => withParent(entry, entries[index - 1]?.id ?? null));
}

/** The active branch up to `leafId`, oldest first, relinked across any lost entries. It streams the entries. */
export function* branchCopy(source: SessionLog, leafId: string | null | undefined): Generator<Entry, undefined> {
  if (leafId === null) return;
  const linkOf = (entry: Entry): string => `${entry.id} ${entry.parentId} ${entry.timestamp}`;
  const links: string[] = [];
  for (const entry of source.history()) {
    if (links.length > 0 || leafId === undefined || entry.id === leafId) links.push(linkOf(entry));
  }
  if (leafId !== undefined && links.length === 0) throw new UsageError(`The active branch has no entry ${leafId}.`);
  let parentId: string | null = null;
  for (const entry of source.entries()) {
    if (links.length === 0) return;
    if (linkOf(entry) !== links.at(-1)) continue;
    links.pop();
    yield withParent(entry, parentId);
    parentId = entry.id;
  }
}

/** The one candidate whose id is `ref`, or starts with it. */
export function chooseById<Candidate extends { id: string }>(candidates: Candidate[], ref: string): Candidate {
  const start = ref.toLowerCase();
  const matches = candidates.filter(({ id }) => start !== "" && id.toLowerCase().startsWith(start));
  const chosen = matches.length === 1 ? matches[0] : matches.find(({ id }) => id === ref);
  if (chosen) return chosen;
  if (matches.length === 0) throw new NoSuchSession(`There is no session "${ref}". \`weft sessions\` lists them.`);
  const examples = matches.slice(0, 3).map(({ id }) => id);
  throw new UsageError(`"${ref}" starts ${matches.length} sessions' ids (${examples.join(", ")}). Give more of it.`);
}
