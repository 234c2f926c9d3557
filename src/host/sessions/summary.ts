import { type Entry, type Header, messageIn } from "../../log/entries.ts";
import { parseEntry, parseHeader } from "../../log/records.ts";
import type { SessionSummary } from "../../log/store.ts";
import { textOf } from "../../model/messages.ts";
import { orUndefined } from "../../parse/or-undefined.ts";
import { isRecord } from "../../parse/parse.ts";
import { oneLine } from "../../text/strings.ts";
import { recordOn } from "./file-tape.ts";
import { type ByteSource, type Line, linesBackward, linesForward } from "./lines.ts";

/** The writer keeps a line with the session's name within this many bytes of the file's end. */
export const TAIL_BYTES = 8 * 1024;

/** The first prompt follows the saved system prompt, which is far shorter than this. */
const HEAD_BYTES = 1024 * 1024;

const PROMPT_LENGTH = 200;

const FACT_START = '{"type":"custom",';

type FileSummary = Pick<SessionSummary, "name" | "firstPrompt"> & { header: Header | undefined };

/** What a list shows of a session, from the head and the tail of its file. */
export function readSummary(source: ByteSource, size: number): FileSummary {
  let header: Header | undefined;
  let firstPrompt: string | undefined;
  let earlyName: string | undefined;
  for (const line of linesForward(source, 0, size)) {
    if (line.at === 0) header = parseHeader(recordOn(line))?.header;
    else if (mayBePrompt(line)) firstPrompt = promptOn(line);
    else if (line.bytes.includes('"session_info"')) earlyName = nameOn(line) ?? earlyName;
    if (firstPrompt !== undefined || line.at > HEAD_BYTES) break;
  }
  return { header, firstPrompt: firstPrompt ?? "", name: (latestName(source, size) ?? earlyName) || undefined };
}

export function promptLine(entry: Entry | undefined): string | undefined {
  const isUntrusted = entry?.type === "custom_message" && entry.details?.kind === "untrusted";
  const content = isUntrusted ? entry.content : messageIn(entry, "user")?.content;
  return content && oneLine(textOf(content), PROMPT_LENGTH);
}

export function latestName(source: ByteSource, size: number): string | undefined {
  for (const line of linesBackward(source, 0, size)) {
    const mayName = line.bytes.includes('"session') || line.bytes.includes('"tally"');
    const name = mayName ? nameOn(line) : undefined;
    if (name !== undefined || size - line.at > TAIL_BYTES) return name;
  }
  return undefined;
}

/** A cheap test before parsing. It skips the saved system prompt, which would double the time that a list takes. */
function mayBePrompt({ bytes }: Line): boolean {
  if (bytes.toString("latin1", 0, FACT_START.length) === FACT_START) return false;
  return bytes.includes('"user"') || bytes.includes('"untrusted"');
}

function promptOn(line: Line): string | undefined {
  // A session of a newer weft is still listed. Opening it says why it cannot be read.
  return orUndefined(() => promptLine(parseEntry(recordOn(line))));
}

function nameOn(line: Line): string | undefined {
  const { type, name, sessionName, details } = recordOn(line) ?? {};
  const tallied = isRecord(details) && isRecord(details.tally) ? details.tally.name : undefined;
  const found = type === "session_info" ? (name ?? "") : (sessionName ?? tallied);
  return typeof found === "string" ? found : undefined;
}
