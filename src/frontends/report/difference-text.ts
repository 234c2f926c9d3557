import { structuredPatch } from "diff";
import type { BlockChange, Difference } from "../../report/difference.ts";
import { printable } from "../../text/printable.ts";
import { counted, grouped, oneLine } from "../../text/strings.ts";
import { table } from "../../text/table.ts";

const MARKS: Record<BlockChange["change"], string> = { added: "+", changed: "~", folded: "~", removed: "-" };
const KEPT = { whole: "word for word in the checkpoint", shortened: "shortened in the checkpoint" };
const LARGEST_SHOWN = 8;

/** For each kind of change it lists only the largest items, unless `all` is set. */
export function differenceText({ tokensBefore, tokensAfter, sharedTokens, changes }: Difference, all: boolean): string {
  const sizes = `${grouped(tokensBefore)} → ${grouped(tokensAfter)} tokens.`;
  if (changes.length === 0) return `${sizes} Nothing changed.`;
  const extended = sharedTokens === tokensBefore;
  const start = extended
    ? "It only adds to the request before."
    : `Only the first ${grouped(sharedTokens)} are the same.`;
  const rows = (["removed", "folded", "changed", "added"] as const).flatMap((kind) => {
    const own = changes.filter(({ change }) => change === kind);
    const largest = new Set(
      own.toSorted((a, b) => Math.abs(growth([b])) - Math.abs(growth([a]))).slice(0, LARGEST_SHOWN),
    );
    const isShown = (change: BlockChange): boolean =>
      all || change.id === undefined || change.inCheckpoint !== undefined || largest.has(change);
    const rest = own.filter((change) => !isShown(change));
    const row = (some: BlockChange[], ...cells: string[]): string[] => [
      `${MARKS[kind]} ${kind}`,
      signed(growth(some)),
      ...cells,
    ];
    return [
      ...own
        .filter(isShown)
        .map((change) =>
          row(
            [change],
            change.layer,
            printable(oneLine(change.source, 60)),
            change.id ?? "",
            change.inCheckpoint ? KEPT[change.inCheckpoint] : "",
          ),
        ),
      ...(rest.length > 0 ? [row(rest, "", `${counted(rest.length, "smaller item")}; --all lists them`)] : []),
    ];
  });
  return [tokensBefore > 0 ? `${sizes} ${start}` : sizes, table(rows, [1]), ...changes.flatMap(patchOf)].join("\n\n");
}

function growth(changes: readonly BlockChange[]): number {
  return changes.reduce((sum, { tokensBefore, tokensAfter }) => sum + tokensAfter - tokensBefore, 0);
}

function signed(tokens: number): string {
  return `${tokens < 0 ? "-" : "+"}${grouped(Math.abs(tokens))}`;
}

function patchOf({ source, texts }: BlockChange): string[] {
  if (!texts) return [];
  const { hunks } = structuredPatch("", "", `${texts.before}\n`, `${texts.after}\n`, "", "", { context: 1 });
  return [printable(`${source}:\n${hunks.map(({ lines }) => lines.join("\n")).join("\n…\n")}`)];
}
