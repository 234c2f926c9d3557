const WIDE =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{Emoji_Presentation}\u3000-\u303f\uff01-\uff60]/gu;

/** The columns that a line takes in a terminal, near enough to align a table. */
function columns(text: string): number {
  return [...text].length + (text.match(WIDE)?.length ?? 0);
}

/** Rows as aligned lines. The columns listed in `right` are aligned to the right. */
export function table(rows: readonly (readonly string[])[], right: readonly number[] = []): string {
  const widths: number[] = [];
  for (const row of rows)
    for (const [index, cell] of row.entries()) widths[index] = Math.max(widths[index] ?? 0, columns(cell));
  const line = (row: readonly string[]): string =>
    row
      .map((cell, index) => {
        const gap = " ".repeat((widths[index] ?? 0) - columns(cell));
        return right.includes(index) ? gap + cell : cell + gap;
      })
      .join("  ")
      .trimEnd();
  return rows.map(line).join("\n");
}
