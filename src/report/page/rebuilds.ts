import type { Item } from "../../context/items.ts";
import { paired } from "../../context/render.ts";
import type { View } from "../../context/view.ts";
import { type Entry, replyOf } from "../../log/entries.ts";
import { sum } from "../apportion.ts";
import { purposeOf } from "../bill.ts";
import { formOf, quotedIn } from "../forms.ts";
import { usageOf, type ViewWatcher } from "../past.ts";
import { rebuildIn } from "../rebuild-text.ts";
import type { PageRebuild, PageRequest, RebuildChange, TranscriptRow } from "./types.ts";

/** `watch` gathers the rebuilds of a branch. `priced` then gives them, and marks in `steps` the misses that they caused. */
type RebuildFinder = { watch: ViewWatcher; priced(steps: readonly PageRequest[]): PageRebuild[] };

export function rebuildFinder(rows: readonly TranscriptRow[]): RebuildFinder {
  const rowOf = new Map(rows.map(({ id }, index) => [id, index]));
  const rebuilds: PageRebuild[] = [];
  let request = 1;
  let summaryCost = 0;
  let started: { entry: Entry; text: string; before: Item[] } | undefined;
  return {
    watch(view: View, next: Entry | undefined): void {
      if (started) {
        const { entry, text, before } = started;
        const effects = effectsOf(entry, before, paired(view.items), rowOf);
        const checkpoint = rowOf.get(entry.id);
        rebuilds.push({ request, time: entry.timestamp, text, summaryCost, rewriteCost: 0, checkpoint, ...effects });
        [started, summaryCost] = [undefined, 0];
      }
      if (!next) return;
      // A summary that failed is logged just before the fold that took the checkpoint's place.
      if (replyOf(next)) [request, summaryCost] = [request + 1, 0];
      else if (next.type !== "branch_summary" && purposeOf(next) === "summary")
        summaryCost += usageOf(next)?.cost.total ?? 0;
      const text = rebuildIn(next, false);
      if (text) started = { entry: next, text, before: paired(view.items) };
    },
    priced(steps: readonly PageRequest[]): PageRebuild[] {
      for (const rebuild of rebuilds.toReversed()) chargeMiss(rebuild, steps);
      return rebuilds;
    },
  };
}

/** A cache that had expired, or another model's, was lost anyway. A request that reported nothing says nothing. */
function chargeMiss(rebuild: PageRebuild, steps: readonly PageRequest[]): void {
  const isCounted = ({ tokens }: PageRequest): boolean => sum(tokens) > 0;
  const last = steps.slice(0, rebuild.request - 1).findLast(isCounted);
  const { miss, model } = steps.slice(rebuild.request - 1).find(isCounted) ?? {};
  if (miss?.kind !== "changed" || miss.byRebuild || model !== last?.model) return;
  miss.byRebuild = true;
  rebuild.rewriteCost = miss.cost;
}

function effectsOf(
  entry: Entry,
  before: readonly Item[],
  after: readonly Item[],
  rowOf: ReadonlyMap<string, number>,
): Pick<PageRebuild, "changes" | "untouched"> {
  // The results that are made up for interrupted calls are no entries of their own.
  const own = (items: readonly Item[]): Item[] =>
    items.filter((item) => item.kind !== "result" || !replyOf(item.entry));
  const staying = new Map(own(after).map((item) => [item.id, item]));
  const quoted =
    entry.type === "compaction"
      ? quotedIn(
          entry,
          before.map((item) => item.entry),
        )
      : undefined;
  const changes = new Map<string, RebuildChange>();
  for (const [id, form] of quoted ?? []) if (!staying.has(id) && form !== "whole") changes.set(id, form);
  let untouched = 0;
  for (const old of own(before).filter(({ id }) => !changes.has(id))) {
    const now = staying.get(old.id);
    const form = now && formOf(now);
    if (!now) changes.set(old.id, "left");
    else if (form && form !== "whole" && now.tokens !== old.tokens) changes.set(old.id, form);
    else if (now.kind === "carried" && quoted) changes.set(old.id, "carried");
    else untouched++;
  }
  const lists: PageRebuild["changes"] = {};
  for (const [id, change] of changes) {
    const row = rowOf.get(id);
    lists[change] ??= [];
    if (row !== undefined) lists[change].push(row);
  }
  return { changes: lists, untouched };
}
