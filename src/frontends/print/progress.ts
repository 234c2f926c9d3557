import type { SessionEvent } from "../../loop/events.ts";
import { textOf } from "../../model/messages.ts";
import { cacheMissText, rebuildText, refreshText } from "../../report/rebuild-text.ts";
import { oneLine } from "../../text/strings.ts";

/** The line of progress for an event, if it has one, for a front end that prints plain lines. */
export function progressLine(event: SessionEvent, showCosts: boolean): string | undefined {
  switch (event.type) {
    case "tool-start":
      return `· ${oneLine(event.title, 200)}`;
    case "tool-end": {
      const { isError, content, details } = event.result;
      if (details?.rejected === "refused") return `  refused: ${textOf(content)}`;
      if (!isError) return undefined;
      // A command ends with its failure, while a tool's own error starts with it.
      const lines = textOf(content).trimEnd().split("\n");
      return `  ${oneLine(lines.at(details?.exitCode === undefined ? 0 : -1) ?? "", 200)}`;
    }
    case "notice":
      return event.level === "warning" ? `warning: ${event.text}` : event.text;
    case "retry":
      return `${event.reason.replace(/\.$/, "")}. Trying again in ${Math.ceil(event.delayMs / 1000)} s.`;
    case "waiting":
      // At 10, 20, 40, 80 seconds and so on, since a slow local model may take many minutes.
      return Number.isInteger(Math.log2(event.seconds / 10))
        ? `Still waiting for the model, after ${event.seconds} s.`
        : undefined;
    case "rebuild":
      return event.rebuild.trigger === "manual" ? undefined : rebuildText(event.rebuild, showCosts);
    case "refresh":
      return refreshText(1, event.cost);
    case "cache-miss":
      return showCosts ? cacheMissText(event) : undefined;
    default:
      return undefined;
  }
}
