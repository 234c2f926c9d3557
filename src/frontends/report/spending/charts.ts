import { CAUSES, type CostByCause, totalOf } from "../../../eval/replay/causes.ts";
import { dollars } from "../../../text/strings.ts";
import { CAUSE_TEXT, type SpendingRow } from "./rows.ts";

// The charts are SVG that stretches to its box. They hold no text of a session's, and a table has each of their figures.

const DAY = 86_400_000;
const CHART_DAYS = { least: 14, most: 92 };

function rounded(share: number): number {
  return Number(share.toFixed(4));
}

/** A box for each cause, end to end. `place` gives its attributes from where it starts and its length, as shares of `full`. */
function stack(costs: CostByCause, full: number, place: (start: number, length: number) => string): string {
  let start = 0;
  return CAUSES.filter((cause) => costs[cause] > 0)
    .map((cause) => {
      const box = place(rounded(start / full), rounded(costs[cause] / full));
      start += costs[cause];
      return `<rect class="${cause}" ${box}/>`;
    })
    .join("");
}

/** A row's cost by cause, where `full` dollars fill the width. If `compared`, weft's cost is a thin bar beneath. */
export function bar({ costs, withWeft }: SpendingRow, full: number, compared: boolean): string {
  const boxes = stack(costs, full, (x, width) => `x="${x}" width="${width}" height="${compared ? 0.62 : 1}"`);
  const weft = compared ? `<rect class="weft" y=".76" width="${rounded(withWeft / full)}" height=".24"/>` : "";
  return `<svg class="bar" viewBox="0 0 1 1" preserveAspectRatio="none" aria-hidden="true">${boxes}${weft}</svg>`;
}

function swatch(key: string): string {
  return `<svg class="swatch" viewBox="0 0 1 1" aria-hidden="true"><rect class="${key}" width="1" height="1"/></svg>`;
}

/** A column for each of the newest days. `days` are named by their dates, newest first. */
export function dayChart(days: readonly SpendingRow[], compared: boolean): string {
  const last = Date.parse(days[0]?.name ?? "");
  const ageOf = ({ name }: SpendingRow): number => Math.round((last - Date.parse(name)) / DAY);
  const shown = days.filter((day) => ageOf(day) < CHART_DAYS.most);
  if (shown.length === 0) return "";
  const width = Math.max(CHART_DAYS.least, ...shown.map((day) => ageOf(day) + 1));
  const full = Math.max(...shown.map(({ costs, withWeft }) => Math.max(totalOf(costs), withWeft)));
  const columns = shown.map((day) => {
    const x = width - 1 - ageOf(day);
    const boxes = stack(
      day.costs,
      full,
      (y, height) => `x="${x + 0.1}" width=".8" y="${rounded(1 - y - height)}" height="${height}"`,
    );
    const y = rounded(1 - day.withWeft / full);
    const mark = compared ? `<line x1="${x}" x2="${x + 1}" y1="${y}" y2="${y}"/>` : "";
    const beside = compared ? `, with weft ${dollars(day.withWeft)}` : "";
    return `<g><title>${day.name}: ${dollars(totalOf(day.costs))}${beside}</title>${boxes}${mark}</g>`;
  });
  const first = new Date(last - (width - 1) * DAY).toISOString().slice(0, 10);
  const key = CAUSES.map((cause) => `<span>${swatch(cause)}${CAUSE_TEXT[cause].name}</span>`);
  return `<div class="axis"><span>${dollars(full)} a day</span><span>${shown.length < days.length ? "earlier days are in the tables" : ""}</span></div>
<svg class="chart" viewBox="0 0 ${width} 1" preserveAspectRatio="none" role="img" aria-label="The cost of each day. The tables below give the figures.">${columns.join("")}</svg>
<div class="axis"><span>${first}</span><span>${days[0]?.name}</span></div>
<div class="legend">${key.join("")}${compared ? "<span>━ With weft</span>" : ""}</div>`;
}
