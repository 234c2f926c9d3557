import type { Entry, EntryOf } from "./entries.ts";
import { branchOf, type Placed, readable, type Tape, type Warn } from "./tree.ts";

/** What the newest compaction needs, its kept tail and all after, oldest first. Nothing further back is read. */
export function recentOf(tape: Tape, leafId: string | null, warn: Warn): Entry[] {
  const entries: Entry[] = [];
  for (const { at, entry } of branchOf(tape, leafId, warn)) {
    if (entry.type === "compaction")
      return checked(throughCompaction(tape, entry, at, warn).concat(entries.reverse()), warn);
    entries.push(entry);
  }
  return checked(entries.reverse(), warn);
}

function checked(entries: Entry[], warn: Warn): Entry[] {
  if (new Set(entries.map((entry) => entry.id)).size < entries.length) {
    warn("Two entries of the session share an id. Both were kept.");
  }
  return entries;
}

function throughCompaction(tape: Tape, compaction: EntryOf<"compaction">, at: number, warn: Warn): Entry[] {
  const behind = (): Iterable<Placed> => branchOf(tape, compaction.parentId, warn, at);
  const keepsNothing = compaction.firstKeptEntryId === "" || compaction.firstKeptEntryId === compaction.id;
  const first = keepsNothing ? undefined : firstKept(behind(), compaction.firstKeptEntryId);
  const kept: Entry[] = [];
  for (const placed of first ? behind() : []) {
    kept.push(placed.entry);
    if (placed.at === first?.at) break;
  }

  const needs = new Set(compaction.details?.needs);
  for (const entry of kept) needs.delete(entry.id);
  const needed = locate(tape, needs, at, compaction.details?.offsets).map((placed) => placed.entry);
  if (needed.length < needs.size) warn("An entry that the last checkpoint carries is missing from the session.");
  return needed.concat(kept.reverse(), {
    ...compaction,
    firstKeptEntryId: first?.entry.id ?? compaction.firstKeptEntryId,
  });
}

/** Holds nothing while it looks, since the id may be nowhere. If that entry is damaged, its child starts the tail. */
function firstKept(branch: Iterable<Placed>, id: string): Placed | undefined {
  let child: Placed | undefined;
  for (const placed of branch) {
    if (placed.entry.id === id) return placed;
    if (child) break;
    if (placed.entry.parentId === id) child = placed;
  }
  return child;
}

/** Finds entries before `end`, oldest first. Offsets, given or met in a checkpoint on the way, cut the search short. */
export function locate(tape: Tape, ids: Iterable<string>, end: number, offsets?: Record<string, number>): Placed[] {
  const missing = new Set(ids);
  const found: Placed[] = [];
  const tryOffsets = (hints: Record<string, number> | undefined): void => {
    for (const id of missing) {
      const at = hints?.[id];
      if (at === undefined || !Number.isSafeInteger(at) || at < 0) continue;
      const entry = tape.entryAt(at);
      if (entry?.id === id && missing.delete(id)) found.push({ at, entry });
    }
  };
  tryOffsets(offsets);
  for (const placed of missing.size > 0 ? readable(tape.backward(end)) : []) {
    if (missing.delete(placed.entry.id)) found.push(placed);
    if (placed.entry.type === "compaction") tryOffsets(placed.entry.details?.offsets);
    if (missing.size === 0) break;
  }
  return found.sort((a, b) => a.at - b.at);
}
