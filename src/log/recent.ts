import type { Entry, EntryOf } from "./entries.ts";
import { branchOf, type EntryAt, type EntrySource, readEntries, type Warn } from "./tree.ts";

/** The end of a branch, oldest first: the last compaction, the entries that it keeps or needs, and all after it. */
export function recentOf(source: EntrySource, leafId: string | null, warn: Warn): Entry[] {
  const entries: Entry[] = [];
  for (const { at, entry } of branchOf(source, leafId, warn)) {
    if (entry.type === "compaction")
      return warnOfRepeats(throughCompaction(source, entry, at, warn).concat(entries.reverse()), warn);
    entries.push(entry);
  }
  return warnOfRepeats(entries.reverse(), warn);
}

function warnOfRepeats(entries: Entry[], warn: Warn): Entry[] {
  if (new Set(entries.map((entry) => entry.id)).size < entries.length) {
    warn("Two entries of the session share an id. Both were kept.");
  }
  return entries;
}

function throughCompaction(source: EntrySource, compaction: EntryOf<"compaction">, at: number, warn: Warn): Entry[] {
  const behind = (): Iterable<EntryAt> => branchOf(source, compaction.parentId, warn, at);
  const keepsNothing = compaction.firstKeptEntryId === "" || compaction.firstKeptEntryId === compaction.id;
  const first = keepsNothing ? undefined : firstKept(behind(), compaction.firstKeptEntryId);
  const kept: Entry[] = [];
  for (const found of first ? behind() : []) {
    kept.push(found.entry);
    if (found.at === first?.at) break;
  }

  const needs = new Set(compaction.details?.needs);
  for (const entry of kept) needs.delete(entry.id);
  const needed = locate(source, needs, at, compaction.details?.offsets).map((found) => found.entry);
  if (needed.length < needs.size) warn("An entry that the last checkpoint carries is missing from the session.");
  return needed.concat(kept.reverse(), {
    ...compaction,
    firstKeptEntryId: first?.entry.id ?? compaction.firstKeptEntryId,
  });
}

/** Finds the entry `id`, or its child if it is damaged. It collects nothing, as it may scan the whole log. */
function firstKept(branch: Iterable<EntryAt>, id: string): EntryAt | undefined {
  let child: EntryAt | undefined;
  for (const found of branch) {
    if (found.entry.id === id) return found;
    if (child) break;
    if (found.entry.parentId === id) child = found;
  }
  return child;
}

/** Finds entries by id before `end`, oldest first. It tries the offsets that checkpoints store before it scans. */
export function locate(
  source: EntrySource,
  ids: Iterable<string>,
  end: number,
  offsets?: Record<string, number>,
): EntryAt[] {
  const missing = new Set(ids);
  const located: EntryAt[] = [];
  const tryOffsets = (hints: Record<string, number> | undefined): void => {
    for (const id of missing) {
      const at = hints?.[id];
      if (at === undefined || !Number.isSafeInteger(at) || at < 0) continue;
      const entry = source.entryAt(at);
      if (entry?.id === id && missing.delete(id)) located.push({ at, entry });
    }
  };
  tryOffsets(offsets);
  for (const found of missing.size > 0 ? readEntries(source.backward(end)) : []) {
    if (missing.delete(found.entry.id)) located.push(found);
    if (found.entry.type === "compaction") tryOffsets(found.entry.details?.offsets);
    if (missing.size === 0) break;
  }
  return located.sort((a, b) => a.at - b.at);
}
