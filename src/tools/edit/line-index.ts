import { groupBy } from "../../text/group-by.ts";

/** Gives the first `most` places from line `from` on at which the lines of `run` stand together. */
export type LineIndex = (run: string[], from: number, most: number) => number[];

/** With an index, finding a hunk costs what the hunk does, however long the file is. */
export function lineIndex(lines: string[]): LineIndex {
  const places = groupBy(lines.keys(), (index) => lines[index]);

  return (run, from, most) => {
    // Only the places of the run's rarest line need to be tried.
    const rarest = run
      .map((line, row) => ({ row, at: places.get(line) ?? [] }))
      .reduce((best, each) => (each.at.length < best.at.length ? each : best));
    const found: number[] = [];
    for (let next = countBelow(rarest.at, from + rarest.row); next < rarest.at.length && found.length < most; next++) {
      const start = (rarest.at[next] ?? 0) - rarest.row;
      if (run.every((line, row) => line === lines[start + row])) found.push(start);
    }
    return found;
  };
}

/** How many of the sorted numbers are less than `value`. */
export function countBelow(sorted: number[], value: number): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((sorted[middle] ?? 0) < value) low = middle + 1;
    else high = middle;
  }
  return low;
}
