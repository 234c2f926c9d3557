import type { RunEvent } from "../../eval/run/runner.ts";
import { dollars } from "../../text/strings.ts";
import { tell } from "../output.ts";
import { passesText } from "./report-text.ts";

const BAR_CELLS = 24;
const CLEAR_LINE = "\r\x1b[K";

/** A line for each trial on stderr and, in a terminal, a bar under them. */
export function startProgress(): { show(event: RunEvent): void; end(): void } {
  const live = process.stderr.isTTY === true && process.env.TERM !== "dumb";
  const began = Date.now();
  let status = "";
  let doneBefore: number | undefined;

  function draw(text: string): void {
    if (live) process.stderr.write(CLEAR_LINE + text.slice(0, (process.stderr.columns || 80) - 1));
  }
  const redraw = (): void => draw(status && `${status}  ${clock(Date.now() - began)}`);
  const ticker = setInterval(redraw, 1000).unref();

  function show(event: RunEvent): void {
    draw("");
    if (event.type === "warning") tell(`weft: ${event.text}`);
    else {
      const { trials, total, spent, latest } = event;
      const count = `${trials.length}/${total}`;
      if (latest) tell(`${count}  ${latest.task} (${latest.variant}): ${passesText([latest])}`);
      else if (trials.length > 0) tell(`${count} were done before.`);
      doneBefore ??= trials.length;
      const msEach = (Date.now() - began) / (trials.length - doneBefore);
      status = [
        "█".repeat(Math.floor((BAR_CELLS * trials.length) / Math.max(1, total))).padEnd(BAR_CELLS, "░"),
        count,
        `${trials.filter(({ passed }) => passed).length} passed`,
        spent > 0 && dollars(spent),
        latest && `about ${clock(msEach * (total - trials.length))} left`,
      ]
        .filter(Boolean)
        .join("  ");
    }
    redraw();
  }

  return {
    show,
    end(): void {
      clearInterval(ticker);
      draw("");
    },
  };
}

function clock(ms: number): string {
  const seconds = Math.round(ms / 1000);
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
}
