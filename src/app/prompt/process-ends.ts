import { fence } from "../../context/fence.ts";
import { HEADING, processState } from "../../context/wording.ts";
import type { ProcessEnd, Processes } from "../../host/process/processes.ts";
import { type Draft, factDraft, noticeDraft } from "../../log/entries.ts";
import { textContent } from "../../model/messages.ts";
import { commandLine, oneLine, tail } from "../../text/strings.ts";
import type { TextFilter } from "../safety/text-filter.ts";

// The end of a background process is shown to the user at once, and told to the model at its next step.

const SHOWN_LINES = 5;
const TOLD_CHARACTERS = 2000;

export function endFact(end: ProcessEnd, { redact }: TextFilter): Draft {
  const lines = end.lines ? redact(end.lines).split("\n").slice(-SHOWN_LINES) : [];
  const title = `Background process ${end.id} ${processState(end)}: ${commandLine(redact(end.command), 80)}`;
  const failed = end.exitCode !== undefined && end.exitCode !== 0;
  const text = [title, ...lines.map((line) => `│ ${oneLine(line, 200)}`)].join("\n");
  return factDraft({ kind: "process-end", text, failed });
}

export function endDrafts(processes: Processes, { redact, warnOfInjection }: TextFilter): Draft[] {
  return processes.takeUntold().map((end) => {
    const source = `background process ${end.id}`;
    // The command goes inside the fence too, since a template or a misled model may have written it.
    const data = `$ ${commandLine(redact(end.command), 80)}\n${tail(redact(end.lines), TOLD_CHARACTERS)}`;
    warnOfInjection(data, source);
    const text = `${HEADING.processEnd(end.id, processState(end))}\n${fence("data", data.trimEnd())}`;
    return noticeDraft({ kind: "info", source, content: textContent(text) });
  });
}

/** For a session that closes. Without it, the model would go on in the belief that its servers still run. */
export function goneDrafts(processes: Processes): Draft[] {
  const running = processes.snapshots({ forModel: true }).filter(({ status }) => status === "running");
  const ids = [...processes.takeUntold(), ...running].map(({ id }) => id);
  if (ids.length === 0) return [];
  const content = textContent(HEADING.processesGone(ids));
  return [noticeDraft({ kind: "info", source: "background processes", content })];
}
