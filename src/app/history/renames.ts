import { basename } from "node:path";
import { hashOf } from "../../host/files.ts";
import type { PathChange, PathState } from "../../log/facts.ts";
import { groupBy } from "../../text/group-by.ts";
import type { Contents } from "./contents.ts";

/** With `from`, the file was renamed, and `before` is what that path held. */
export type RenamingChange = PathChange & { from?: string };

/** As in git, a file counts as renamed if half of it is still there. */
const LEAST_SHARED = 0.5;

/** Joins a deleted file and a new one if their bytes are the same, or their names and most of their lines. */
export function withRenames(changes: readonly PathChange[], { bytesOf }: Contents): RenamingChange[] {
  const sources = new Map<PathChange, PathChange>();
  const deleted = new Set(changes.filter(({ before, after }) => !after && before?.kind === "file"));
  const made = changes.filter(({ before, after }) => !before && after?.kind === "file");
  if (deleted.size === 0 || made.length === 0) return [...changes];
  const bytesIn = (state: PathState): Uint8Array => bytesOf(state) ?? new Uint8Array();
  const digest = ({ before, after }: PathChange): string => hashOf(bytesIn(before ?? after));

  function isAlike({ before }: PathChange, { after }: PathChange): boolean {
    const linesOf = (state: PathState): Set<string> => new Set(Buffer.from(bytesIn(state)).toString().split("\n"));
    const [old, fresh] = [linesOf(before), linesOf(after)];
    const shared = [...old].filter((line) => line && fresh.has(line)).length;
    return shared >= LEAST_SHARED * (Math.max(old.size, fresh.size) - 1) && shared > 0;
  }

  function pairBy(keyOf: (change: PathChange) => string, fits?: typeof isAlike): void {
    const waiting = groupBy([...deleted].reverse(), keyOf);
    for (const change of made.filter((each) => !sources.has(each))) {
      const source = waiting.get(keyOf(change))?.pop();
      if (!source || fits?.(source, change) === false) continue;
      sources.set(change, source);
      deleted.delete(source);
    }
  }

  pairBy((change) => `${basename(change.path)} ${digest(change)}`);
  pairBy(digest, ({ before }) => bytesIn(before).length > 0);
  pairBy(({ path }) => basename(path), isAlike);
  const used = new Set(sources.values());
  return changes.flatMap((change): RenamingChange[] => {
    const source = sources.get(change);
    return used.has(change) ? [] : [source ? { ...change, from: source.path, before: source.before } : change];
  });
}
