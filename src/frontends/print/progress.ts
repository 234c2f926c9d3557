import { cacheMissText, rebuildText } from "../../app/rebuild-text.ts";
import type { Event } from "../../loop/events.ts";
import { textOf } from "../../model/messages.ts";
import { oneLine } from "../../model/text.ts";

/** The line of progress that an event is worth, for a front end that prints plain lines. */
export function progressLine(event: Event, showCosts: boolean): string | undefined {
  switch (event.type) {
    case "tool-start":
      return `· ${oneLine(event.title, 200)}`;
    case "tool-end": {
      const { isError, content, details } = event.result;
      if (details?.rejected === "refused") return `  refused: ${textOf(content)}`;
      return isError
        ? `  ${oneLine(
            textOf(content)
              .trimEnd()
              .split("\n")
              .at(details?.exitCode === undefined ? 0 : -1) ?? "",
            200,
          )}`
        : undefined;
    }
    case "notice":
      return event.level === "warning" ? `warning: ${event.text}` : event.text;
    case "retry":
      return `${event.reason.replace(/\.$/, "")}. Trying again in ${Math.ceil(event.delayMs / 1000)} s.`;
    case "waiting":
      return `Still waiting for the model, after ${event.seconds} s.`;
    case "rebuild":
      return event.rebuild.trigger === "manual" ? undefined : rebuildText(event.rebuild, showCosts);
    case "cache-miss":
      return showCosts ? cacheMissText(event) : undefined;
    default:
      return undefined;
  }
}
