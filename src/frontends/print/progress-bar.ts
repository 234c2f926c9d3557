import { printable } from "../../text/printable.ts";
import { tell } from "../output.ts";

const BAR_CELLS = 20;

type ProgressBar = {
  /** `size` names the total. Without it, the counts are bytes. */
  show(done: number, total: number, label: string, size?: string): void;
  /** Takes an unfinished bar off the screen, so that other text can be written. */
  clear(): void;
};

/** Shows how much is done, on stderr: as a bar in a terminal, and as a line for each tenth elsewhere. */
export function progressBar(): ProgressBar {
  let last = "";
  let isOnScreen = false;
  return {
    show(done, total, label, size = `${Math.round(total / 1e6)} MB`) {
      const live = process.stderr.isTTY;
      const step = live ? 1 : 10;
      const percent = Math.floor((100 * done) / Math.max(1, total) / step) * step;
      const filled = "█".repeat((percent * BAR_CELLS) / 100).padEnd(BAR_CELLS, "░");
      const bar = `${filled} ${String(percent).padStart(3)}% of ${size}  ${printable(label)}`;
      if (bar === last) return;
      last = bar;
      isOnScreen = live && done < total;
      if (live) process.stderr.write(`\r\x1b[K${bar.slice(0, process.stderr.columns - 1)}${isOnScreen ? "" : "\n"}`);
      else tell(bar);
    },
    clear() {
      if (!isOnScreen) return;
      process.stderr.write("\r\x1b[K");
      isOnScreen = false;
      last = "";
    },
  };
}
