import type { SessionEvent } from "../../loop/events.ts";
import { grouped } from "../../text/strings.ts";
import { tell } from "../output.ts";
import { progressLine } from "./progress.ts";
import { progressBar } from "./progress-bar.ts";

/** Tells of each event on stderr. */
export function progressReporter(showCosts: () => boolean): (event: SessionEvent) => void {
  const bar = progressBar();
  return (event) => {
    if (event.type === "download") return bar.show(event.done, event.total, event.label);
    if (event.type === "reading")
      return bar.show(event.done, event.total, "Reading the prompt", `${grouped(event.total)} tokens`);
    const line = progressLine(event, showCosts());
    if (line) tell(line);
  };
}
