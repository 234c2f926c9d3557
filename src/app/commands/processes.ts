import { processState } from "../../context/wording.ts";
import { LOG_BYTES } from "../../host/process/output-log.ts";
import type { Background } from "../../host/process/processes.ts";
import { UsageError } from "../../parse/parse.ts";
import { commandLine, counted, messageOf, oneLine } from "../../text/strings.ts";
import { lastLogLines } from "../../tools/shell/background.ts";
import type { LiveSession } from "../session/session.ts";
import type { Outcome, SlashCommand } from "./command.ts";

const LISTED_LINES = 3;
const LOG_LINES = 100;
const FORMS = /^(?:stop\s+(?<stop>\S+)|(?:logs?\s+)?(?<id>p?\d+)(?:\s+(?<lines>[1-9]\d*))?)?$/i;

export const PROCESSES: SlashCommand = {
  name: "processes",
  hint: "[ID [lines] | stop ID]",
  description: "List the background processes, show one's log, or stop one",
  async run({ runtime: { processes, filter } }: LiveSession, args: string): Promise<Outcome> {
    const asked = FORMS.exec(args.toLowerCase())?.groups;
    if (!asked)
      throw new UsageError("/processes takes nothing, an id and how many lines of its log, or stop and an id");
    function named(id: string): Background {
      try {
        return processes.get(id);
      } catch (error) {
        throw new UsageError(messageOf(error));
      }
    }
    if (asked.id) return { text: filter.redact(logText(named(asked.id), Number(asked.lines ?? LOG_LINES))) };
    if (asked.stop) await processes.stop(named(asked.stop).id);
    const rows = processes.snapshots().flatMap(({ id }) => listed(named(id), filter.redact));
    if (rows.length === 0) return { text: "There are no background processes." };
    return { text: `${rows.join("\n")}\n\n/processes ID shows a log, and /processes stop ID stops a process.` };
  },
};

function listed(background: Background, redact: (text: string) => string): string[] {
  const title = `${background.id} ${processState(background.snapshot())}: ${commandLine(redact(background.command), 140)}`;
  return [title, ...lastLogLines(background, LISTED_LINES).map((line) => `│ ${oneLine(redact(line), 200)}`)];
}

function logText(background: Background, most: number): string {
  const { id, command, snapshot, log } = background;
  const lines = lastLogLines(background, Infinity, LOG_BYTES);
  const isWhole = log.last(LOG_BYTES).length < LOG_BYTES;
  return [
    `${id} ${processState(snapshot())}: ${command}`,
    ...(isWhole ? [] : ["[Only its last megabyte of output can be shown.]"]),
    ...(lines.length > most
      ? [`[${counted(lines.length - most, "earlier line")}: /processes ${id} ${lines.length}]`]
      : []),
    ...(lines.length > 0 ? lines.slice(-most) : ["[No output]"]),
  ].join("\n");
}
