import type { Entry } from "./entries.ts";

// A log only grows, so a parent always lies before its child. Looking for parents only backwards makes a cycle
// impossible and settles a repeated id (the nearest wins). An entry whose parent is not there follows the one before it.

/** One stored entry, which is parsed only if it is read. A damaged one reads as undefined, and may have no `id`. */
export type Slot = { at: number; id: string | undefined; read(): Entry | undefined };

/** Entries in the order that they were written, at rising positions. */
export type Tape = {
  /** Oldest first. */
  forward(): Iterable<Slot>;
  /** Those that start before `end`, newest first. */
  backward(end: number): Iterable<Slot>;
  /** The one that starts exactly there, if any does. */
  entryAt(at: number): Entry | undefined;
};

export type Placed = { at: number; entry: Entry };

export type Warn = (problem: string) => void;

export function* readable(slots: Iterable<Slot>, id?: string): Generator<Placed, undefined> {
  for (const slot of slots) {
    const entry = id === undefined || slot.id === id ? slot.read() : undefined;
    if (entry) yield { at: slot.at, entry };
  }
}

/** The branch that ends in `leafId`, newest first, as far as it lies before `end`. */
export function* branchOf(tape: Tape, leafId: string | null, warn: Warn, end = Infinity): Generator<Placed, undefined> {
  let wanted = leafId;
  let before = end;
  let bridged = false;
  // Only a search to the very start proves a gap. After the first, an index spares that search for each of the others.
  let earliest: Map<string | undefined, number> | undefined;
  while (wanted !== null) {
    for (const slot of tape.backward(before)) {
      const entry: Entry | undefined = slot.id === wanted ? slot.read() : undefined;
      if (entry) {
        yield { at: slot.at, entry };
        if (entry.parentId === null) return;
        wanted = entry.parentId;
        before = slot.at;
      } else if (bridged) {
        earliest ??= earliestPositions(tape);
        if ((earliest.get(wanted) ?? Infinity) >= slot.at) break;
      }
    }
    warn("An entry is missing from the session, so the entries around it were joined.");
    bridged = true;
    wanted = readable(tape.backward(before)).next().value?.entry.id ?? null;
  }
}

function earliestPositions(tape: Tape): Map<string | undefined, number> {
  const positions = new Map<string | undefined, number>();
  for (const { id, at } of tape.backward(Infinity)) positions.set(id, at);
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
