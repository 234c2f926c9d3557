import { decode } from "../../host/text/encoding.ts";
import { type Entry, promptContent } from "../../log/entries.ts";
import type { PathState } from "../../log/facts.ts";
import type { SessionLog } from "../../log/store.ts";
import { unifiedDiff } from "../../text/unified-diff.ts";
import { backTo } from "../session/branches.ts";
import type { Runtime } from "../session/runtime.ts";
import { recordsChanges } from "./changes.ts";
import type { Contents } from "./contents.ts";
import { type RenamingChange, withRenames } from "./renames.ts";
import { planTrip } from "./travel.ts";
import { nameOf, shownName, withoutImpliedFolders } from "./trip-text.ts";

/** One path's change: a line that sums it up, and a unified diff if its text has changed. A rename has two `paths`. */
export type FileDiff = { paths: string[]; title: string; patch?: string };

/**
 * What the last prompt, or `all` of the active branch, has changed: from what taking it back would leave, to the files
 * as they are now. So the line numbers are today's, and the user's own edits are left out wherever they can be told apart.
 */
export async function diffsOf(
  runtime: Runtime,
  all: boolean,
  signal: AbortSignal,
): Promise<{ diffs: FileDiff[]; unshown: string[] }> {
  const { changes, contents, stuck, forced, unheld } = await planTrip(
    runtime,
    { leaving: entriesOf(runtime.log, all), arriving: [] },
    signal,
    true,
  );
  const made = changes.map(({ path, before, after }) => ({ path, before: after, after: before }));
  const diffs = await Promise.all(
    withRenames(withoutImpliedFolders(made), contents).map((change) =>
      diffOf(change, contents, forced.has(change.path)),
    ),
  );
  const redacted = diffs.map((diff) => ({ ...diff, patch: diff.patch && runtime.filter.redact(diff.patch) }));
  return { diffs: redacted, unshown: [...stuck.keys(), ...unheld] };
}

/** The entries of the last prompt, or of `all` the active branch, oldest first. */
function entriesOf(log: SessionLog, all: boolean): Entry[] {
  const entries: Entry[] = [];
  for (const entry of log.history()) {
    if (!all && promptContent(entry)) return backTo(log, entry).leaving;
    // Most of a long session's size is in entries that say nothing of changes.
    if (recordsChanges(entry)) entries.push(entry);
  }
  return entries.reverse();
}

async function diffOf(
  change: RenamingChange,
  { bytesOf, sameBytes }: Contents,
  mayBeUsers: boolean,
): Promise<FileDiff> {
  const { path, from, before, after } = change;
  function textIn(state: PathState): string | null | undefined {
    const bytes = bytesOf(state);
    if (!bytes) return null;
    return state?.kind === "link" ? `a link to ${Buffer.from(bytes)}\n` : decode(bytes)?.text;
  }
  const [old, fresh] = [textIn(before), textIn(after)];
  const isBinary = old === undefined || fresh === undefined;
  const patch =
    isBinary || old === fresh ? undefined : await unifiedDiff({ before: old, after: fresh }, shownName(path));
  const lines = patch?.split("\n").slice(2) ?? [];
  const count = (mark: string): number => lines.filter((line) => line.startsWith(mark)).length;
  const modes = [before, after].flatMap((state) => state?.mode?.toString(8) ?? []);
  const notes = [
    !before && "new",
    !after && "deleted",
    modes.length === 2 && modes[0] !== modes[1] && `mode ${modes.join(" → ")}`,
    !patch && before && after && !sameBytes(before, after) && !isBinary && "encoding",
    isBinary && "binary",
    count("+") > 0 && `+${count("+")}`,
    count("-") > 0 && `-${count("-")}`,
    mayBeUsers && "(may hold your own changes)",
  ];
  const paths = from === undefined ? [path] : [from, path];
  const name = [...paths.slice(0, -1), nameOf(change)].map(shownName).join(" → ");
  return { paths, title: `${name}  ${notes.filter(Boolean).join(" ")}`.trimEnd(), patch };
}
