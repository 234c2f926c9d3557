import type { Entry } from "./entries.ts";

// A log only grows, so a parent always lies before its child. Parents are only searched for backwards, which rules out
// cycles and makes the nearest of two equal ids win. An entry whose parent is missing is attached to the one before it.

/** One stored entry, which is parsed only if it is read. A damaged one reads as undefined, and may have no `id`. */
export type LazyEntry = { at: number; id: string | undefined; read(): Entry | undefined };

/** Entries in the order that they were written, at rising positions. */
export type EntrySource = {
  /** Oldest first. */
  forward(): Iterable<LazyEntry>;
  /** Those that start before `end`, newest first. */
  backward(end: number): Iterable<LazyEntry>;
  /** The one that starts exactly there, if any does. */
  entryAt(at: number): Entry | undefined;
};

export type EntryAt = { at: number; entry: Entry };

export type Warn = (problem: string) => void;

export function* readEntries(entries: Iterable<LazyEntry>, id?: string): Generator<EntryAt, undefined> {
  for (const lazy of entries) {
    const entry = id === undefined || lazy.id === id ? lazy.read() : undefined;
    if (entry) yield { at: lazy.at, entry };
  }
}

/** The branch that ends in `leafId`, newest first, as far as it lies before `end`. */
export function* branchOf(
  source: EntrySource,
  leafId: string | null,
  warn: Warn,
  end = Infinity,
): Generator<EntryAt, undefined> {
  let wanted = leafId;
  let before = end;
  let foundGap = false;
  // Proving that a parent is missing takes a scan to the start. After the first such scan, this index replaces it.
  let earliest: Map<string | undefined, number> | undefined;
  while (wanted !== null) {
    for (const lazy of source.backward(before)) {
      const entry: Entry | undefined = lazy.id === wanted ? lazy.read() : undefined;
      if (entry) {
        yield { at: lazy.at, entry };
        if (entry.parentId === null) return;
        wanted = entry.parentId;
        before = lazy.at;
      } else if (foundGap) {
        earliest ??= earliestPositions(source);
        if ((earliest.get(wanted) ?? Infinity) >= lazy.at) break;
      }
    }
    warn("An entry is missing from the session, so the entries around it were joined.");
    foundGap = true;
    wanted = readEntries(source.backward(before)).next().value?.entry.id ?? null;
  }
}

function earliestPositions(source: EntrySource): Map<string | undefined, number> {
  const positions = new Map<string | undefined, number>();
  for (const { id, at } of source.backward(Infinity)) positions.set(id, at);
  return positions;
}

export type TreeNode = { entry: Entry; children: TreeNode[] };

/** The roots of a session's tree, from its entries in the order that they were written. */
export function treeOf(entries: Iterable<Entry>): TreeNode[] {
  const roots: TreeNode[] = [];
  const nodes = new Map<string, TreeNode>();
  let previous: TreeNode | undefined;
  for (const entry of entries) {
    const node: TreeNode = { entry, children: [] };
    const parent = entry.parentId === null ? undefined : (nodes.get(entry.parentId) ?? previous);
    (parent?.children ?? roots).push(node);
    nodes.set(entry.id, node);
    previous = node;
  }
  return roots;
}
