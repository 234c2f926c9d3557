import { oneLine } from "../../../text/strings.ts";
import { clean, clip, visiblePrefix } from "../draw/lines.ts";
import { bold, type Theme } from "../draw/theme.ts";
import { visibleWidth } from "../pi-tui.ts";
import { pressed } from "./keys.ts";

export type MenuRow = { label: string; description?: string; current?: boolean };

/** The selection after a key, or undefined if the key does not move it. */
export function moveSelection(data: string, selected: number, count: number, page: number): number | undefined {
  if (count === 0) return undefined;
  if (pressed(data, "tui.select.up")) return (selected + count - 1) % count;
  if (pressed(data, "tui.select.down")) return (selected + 1) % count;
  if (pressed(data, "tui.select.pageUp")) return Math.max(0, selected - page);
  if (pressed(data, "tui.select.pageDown")) return Math.min(count - 1, selected + page);
  return undefined;
}

/** At most `height` rows, around the selected one. */
export function menuLines(
  rows: readonly MenuRow[],
  selected: number,
  { width, height, theme }: { width: number; height: number; theme: Theme },
): string[] {
  const start = Math.max(0, Math.min(selected - Math.floor(height / 2), rows.length - height));
  const shown = rows.slice(start, start + height).map(({ label, description = "", current }) => ({
    label: clean(visiblePrefix(label, width)).replaceAll("\n", " ") + (current ? " ✓" : ""),
    description: clean(oneLine(description, width)),
  }));
  const widest = (texts: string[]): number => Math.max(0, ...texts.map(visibleWidth));
  const forDescriptions = width < 60 ? 0 : Math.min(widest(shown.map((row) => row.description)) + 2, width * 0.3);
  const column = Math.min(widest(shown.map((row) => row.label)), Math.floor(width - 3 - forDescriptions));
  const room = width - column - 5;
  return shown.map((row, index) => {
    const label = clip(row.label, column);
    const chosen = start + index === selected;
    const gap = " ".repeat(Math.max(0, column - visibleWidth(label)) + 2);
    const more =
      row.description && room >= 8 ? gap + theme.fg(chosen ? "muted" : "dim", clip(row.description, room)) : "";
    return (chosen ? theme.fg("accent", `→ ${bold(label)}`) : `  ${label}`) + more;
  });
}
