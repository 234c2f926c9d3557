import { createReadStream } from "node:fs";
import { detectEncoding, guessNote } from "../../host/text/encoding.ts";
import { counted, grouped } from "../../text/strings.ts";
import { afterLines, countBreaks, countLines, firstLines, MAX_BYTES, type OutputLimit } from "../limits.ts";

/** The lines that were asked for: `limit` of them, from line `offset` on. */
export type LineRange = { offset: number; limit: number };

const OUTLINE_TOKENS = 1500;
/** Parsing takes about a hundred times a file's size in memory, which is too much for an outline that nobody asked for. */
const OUTLINED_LIMIT = 512 * 1024;

export function binaryNote(size: number): string {
  return `[A binary file of ${counted(size, "byte")}, not shown. Use bash to inspect it.]`;
}

/** As much of the range as fits. Source code that is cut, for which `path` is given, ends with an outline of the rest. */
export async function page(text: string, range: LineRange, room: OutputLimit, path?: string): Promise<string> {
  if (!text) return "[The file is empty.]";
  const rest = text.slice(afterLines(text, range.offset - 1));
  if (!rest) throw new Error(pastTheEnd(range, countLines(text)));
  const shown = firstLines(rest, { ...room, lines: Math.min(room.lines, range.limit) });
  if (shown.length === rest.length) return shown;
  const total = grouped(countLines(text));
  const asked = countBreaks(shown) === range.limit;
  const { languageOf } = await import("../code/languages.ts");
  if (asked || !path || text.length > OUTLINED_LIMIT || !languageOf(path))
    return withCutNote(shown, range.offset, total);

  const outlineRoom = { ...room, tokens: Math.min(OUTLINE_TOKENS, room.tokens / 5) };
  const kept = firstLines(shown, { ...room, tokens: room.tokens - outlineRoom.tokens });
  const { outlineFrom } = await import("../code/outline.ts");
  const outline = await outlineFrom(range.offset + countBreaks(kept), path, text, outlineRoom);
  return withCutNote(kept, range.offset, total) + (outline && `\n[The rest declares, by line:]\n${outline}`);
}

/** Reads no further than the page, so the top of a huge log costs what a small file does. */
export async function streamedPage(
  path: string,
  size: number,
  range: LineRange,
  room: OutputLimit,
  signal: AbortSignal,
): Promise<string> {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  let note = "";
  let toSkip = range.offset - 1;
  let rest = "";
  for await (const chunk of createReadStream(path, { signal, highWaterMark: 256 * 1024 })) {
    if (!decoder) {
      const found = detectEncoding(chunk);
      if (!found) return binaryNote(size);
      decoder = new TextDecoder(found.encoding);
      note = guessNote(found.guess, "\n");
    }
    const text = decoder.decode(chunk, { stream: true });
    const start = afterLines(text, toSkip);
    toSkip -= countBreaks(text.slice(0, start));
    rest += text.slice(start);
    if (rest.length > MAX_BYTES) break;
  }
  if (!rest) throw new Error(pastTheEnd(range, range.offset - 1 - toSkip));
  const shown = firstLines(rest, { ...room, lines: Math.min(room.lines, range.limit) });
  if (shown.length === rest.length) return shown + note;
  return withCutNote(shown, range.offset, `a file of ${counted(size, "byte")}`) + note;
}

function pastTheEnd({ offset }: LineRange, lines: number): string {
  return `offset ${offset} is past the end: the file has ${counted(lines, "line")}`;
}

function withCutNote(shown: string, offset: number, whole: string): string {
  if (!shown.endsWith("\n")) {
    const kept = counted(Buffer.byteLength(shown), "byte");
    return `${shown}\n\n[Line ${offset} of ${whole} is cut after ${kept}. Use bash for the rest of it, or go on with offset=${offset + 1}.]`;
  }
  const next = offset + countBreaks(shown);
  return `${shown}\n[Lines ${offset}-${next - 1} of ${whole}. Go on with offset=${next}.]`;
}
