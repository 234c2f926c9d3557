import { head } from "../../text/strings.ts";

const SHOWN_LINES = 30;
const LINE_LENGTH = 300;
/** Only this many occurrences of a word are counted: a commoner word hardly helps to find the place. */
const COMMON = 200;

/** Shows the lines of `text` that are most like `wanted`, so that the model can copy them without another read. */
export function nearestLines(text: string, wanted: string): string {
  const lines = text.split(/\r\n?|\n/);
  const sought = wanted
    .trim()
    .split(/\r\n?|\n/)
    .slice(0, SHOWN_LINES);
  const places = new Map(sought.flatMap(wordsOf).map((word): [string, number[]] => [word, []]));
  for (const [index, line] of lines.entries()) for (const word of wordsOf(line)) places.get(word)?.push(index);

  // Each shared word votes for the line on which the text would start. Rarer words get more weight.
  const votes = new Map<number, number>();
  for (const [row, line] of sought.entries()) {
    for (const found of wordsOf(line).map((word) => places.get(word) ?? [])) {
      for (const index of found.slice(0, COMMON))
        votes.set(index - row, (votes.get(index - row) ?? 0) + 1 / found.length);
    }
  }
  const best = [...votes].sort((a, b) => b[1] - a[1])[0]?.[0];
  if (best === undefined && lines.length > SHOWN_LINES) return "Nothing in the file is like it. Read the file again.";

  const start = Math.max(0, (best ?? 0) - 1);
  const near = lines.slice(start, best === undefined ? undefined : best + sought.length + 1);
  const shown = near.map((line) => (line.length > LINE_LENGTH ? `${head(line, LINE_LENGTH)}…` : line)).join("\n");
  const visible = shown.replaceAll("\t", "→").replace(/(?<! ) +$/gm, (blanks) => "·".repeat(blanks.length));
  const legend = visible === shown ? "" : " (→ is a tab, · a trailing space)";
  return `The nearest text is at lines ${start + 1}-${start + near.length}${legend}:\n${visible}`;
}

function wordsOf(line: string): string[] {
  return [...new Set(line.toLowerCase().match(/\w+|\S/gu))];
}
