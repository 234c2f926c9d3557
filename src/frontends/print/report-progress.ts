import type { SessionEvent } from "../../loop/events.ts";
import { tell } from "../output.ts";
import { progressLine } from "./progress.ts";
import { progressBar } from "./progress-bar.ts";

/** Tells of each event on stderr. */
export function progressReporter(showCosts: () => boolean): (event: SessionEvent) => void {
  const bar = progressBar();
  return (event) => {
    if (event.type === "download") return bar.show(event.done, event.total, event.label);
    const line = progressLine(event, showCosts());
    if (line) tell(line);
  };
}
