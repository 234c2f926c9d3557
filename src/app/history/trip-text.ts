import { parentPath } from "../../host/history/listing.ts";
import type { PathChange } from "../../log/facts.ts";
import { printable } from "../../text/printable.ts";
import { firstFew } from "../../text/strings.ts";
import type { Obstacle, RestorePlan } from "./plan.ts";
import type { Trip } from "./travel.ts";

const OBSTACLES: Record<Obstacle, string> = {
  conflict: "someone else's change to it cannot be merged",
  unsure: "it changed while a background command ran or after weft was killed, so the change may be yours",
  gone: "its saved copy is gone",
  "too-large": "it is now over 16 MB, or is not a regular file",
  outside: "it is outside the workspace",
  blocked: "something else is in its way",
};

const VERBS = {
  planned: { restore: "Put back", remove: "Remove", merge: "Merge with later changes" },
  done: { restore: "Put back", remove: "Removed", merge: "Merged with later changes" },
};

const MOST_NAMED = 12;

/** What a trip will do or has done to the workspace, and what it leaves, a line for each kind. */
export function tripText(trip: RestorePlan & Partial<Trip>, tense: keyof typeof VERBS): string {
  const { changes, merged, stuck, unheld = [], commands = [], pruned } = trip;
  const line = (label: string, names: readonly string[]): string[] =>
    names.length > 0 ? [`${label}: ${firstFew(names.toSorted().map(shownName), MOST_NAMED)}`] : [];
  const kindOf = ({ path, after }: PathChange): string => (after ? (merged.has(path) ? "merge" : "restore") : "remove");
  const shown = withoutImpliedFolders(changes);
  return [
    ...Object.entries(VERBS[tense]).flatMap(([kind, verb]) =>
      line(verb, shown.filter((change) => kindOf(change) === kind).map(nameOf)),
    ),
    ...(changes.length === 0 ? ["No file has to change."] : []),
    ...Object.entries(OBSTACLES).flatMap(([obstacle, why]) =>
      line(
        `Stays changed, since ${why}`,
        [...stuck.keys()].filter((path) => stuck.get(path) === obstacle),
      ),
    ),
    ...line(
      "Stays changed, since the history does not hold it (ignored or moved from there, over 16 MB, or git's own)",
      unheld,
    ),
    ...line("Some of what these commands did is not taken back", commands),
    ...(pruned ? ["Some of the snapshots have been pruned, so what those commands changed stays."] : []),
  ].join("\n");
}

/** A folder that comes or goes with what is in it needs no mention. */
export function withoutImpliedFolders(changes: readonly PathChange[]): PathChange[] {
  const parents = new Set(changes.map(({ path }) => parentPath(path)));
  return changes.filter(
    ({ path, before, after }) => !(parents.has(path) && !(before && after) && (before ?? after)?.kind === "folder"),
  );
}

export function nameOf({ path, before, after }: PathChange): string {
  return (after ?? before)?.kind === "folder" ? `${path}/` : path;
}

/** A name may hold a line break or an escape sequence. */
export function shownName(name: string): string {
  return /\p{Cc}/u.test(name) ? printable(JSON.stringify(name)) : name;
}
