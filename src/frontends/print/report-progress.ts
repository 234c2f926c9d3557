import type { SessionEvent } from "../../loop/events.ts";
import { printable } from "../../text/printable.ts";
import { tell } from "../output.ts";
import { progressLine } from "./progress.ts";

const BAR_CELLS = 20;

/** Tells of each event on stderr. A download is a bar in a terminal, and a line for each tenth elsewhere. */
export function progressReporter(showCosts: () => boolean): (event: SessionEvent) => void {
  let lastBar = "";
  return (event) => {
    if (event.type !== "download") {
      const line = progressLine(event, showCosts());
      if (line) tell(line);
      return;
    }
    const { label, done, total } = event;
    const live = process.stderr.isTTY;
    const step = live ? 1 : 10;
    const percent = Math.floor((100 * done) / Math.max(1, total) / step) * step;
    const filled = "█".repeat((percent * BAR_CELLS) / 100).padEnd(BAR_CELLS, "░");
    const bar = `${filled} ${String(percent).padStart(3)}% of ${Math.round(total / 1e6)} MB  ${printable(label)}`;
    if (bar === lastBar) return;
    lastBar = bar;
    if (live) process.stderr.write(`\r\x1b[K${bar.slice(0, process.stderr.columns - 1)}${done < total ? "" : "\n"}`);
    else tell(bar);
  };
}
