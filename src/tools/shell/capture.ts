import type { Blobs } from "../../log/store.ts";
import type { ToolContext } from "../../loop/tool.ts";
import { counted, messageOf } from "../../text/strings.ts";
import { countBreaks, firstLines, lastLines, outputLimit, shareOf } from "../limits.ts";
import { matchesByFile } from "./matches.ts";
import { withAdviceInNote } from "./test-progress.ts";
import { tidy } from "./tidy.ts";

/** Collects output of any size in bounded memory. */
type Capture = {
  add(bytes: Buffer): void;
  /** The text for the model, and the id of a blob with the whole output if the text leaves any of it out. */
  finish(): Promise<{ text: string; fullOutput?: string }>;
};

/** How much of each end is kept in memory. It is more than is shown, since tidying may shrink it a great deal. */
const END_BYTES = 256 * 1024;
const SAVED_BYTES = 50 * 1024 * 1024;
/** Failures and totals are at the end, so that gets more of the room. */
const HEAD_SHARE = 0.3;
/** About what 50 KB of code takes. As many bytes of hashes or numbers would take twice that. */
const MOST_TOKENS = 12_000;

export function captureOutput({ blobs, callId, roomTokens }: ToolContext, command = ""): Capture {
  const saved = savedOutput(blobs);
  let first: Buffer | undefined;
  let chunks: Buffer[] = [];
  let [held, total] = [0, 0];

  return {
    add(bytes: Buffer): void {
      chunks.push(bytes);
      held += bytes.length;
      total += bytes.length;
      if (first) saved.write(bytes);
      else if (held > 2 * END_BYTES) {
        first = Buffer.concat(chunks);
        saved.write(first);
      }
      while (first && held - (chunks[0]?.length ?? 0) > END_BYTES) held -= chunks.shift()?.length ?? 0;
    },

    async finish(): Promise<{ text: string; fullOutput?: string }> {
      const last = Buffer.concat(chunks);
      chunks = [];
      const room = outputLimit(Math.min(roomTokens, MOST_TOKENS));
      const start = tidy(first ? toLineEnd(first.subarray(0, END_BYTES)) : last);
      const grouped = matchesByFile(command, start.text);
      const fits = !first && firstLines(grouped, room) === grouped;
      if (fits && !start.lossy) return { text: grouped };

      if (!first) saved.write(last);
      const { id, problem } = await saved.end();
      const extent = total > SAVED_BYTES ? "the first 50 MB" : "all of it";
      const advice = id ? `recall id=${callId} gives ${extent}` : `it could not be saved (${problem})`;
      if (fits) {
        const text = withAdviceInNote(grouped, advice) ?? `${grouped.trimEnd()}\n[The output was tidied; ${advice}.]`;
        return { text, fullOutput: id };
      }

      // It is cut before it is grouped, since a match would otherwise lose the name of its file.
      const top = firstLines(start.text, shareOf(room, HEAD_SHARE));
      const rest = first ? tidy(fromLineStart(last)).text : start.text.slice(top.length);
      const bottom = lastLines(rest, shareOf(room, 1 - HEAD_SHARE));
      const lines = first ? 0 : countBreaks(rest) - countBreaks(bottom);
      const gap = `${lines ? counted(lines, "line") : "The middle"} left out of ${counted(total, "byte")}`;
      return { text: matchesByFile(command, `${top.trimEnd()}\n[… ${gap}; ${advice} …]\n${bottom}`), fullOutput: id };
    },
  };
}

function toLineEnd(bytes: Buffer): Buffer {
  const end = bytes.lastIndexOf("\n") + 1;
  return end > bytes.length / 2 ? bytes.subarray(0, end) : bytes;
}

/** Skips to the next line, or else to the next UTF-8 character, since the cut may have fallen inside one. */
function fromLineStart(bytes: Buffer): Buffer {
  const line = bytes.subarray(0, bytes.length / 2).indexOf("\n") + 1;
  const character = bytes.subarray(0, 4).findIndex((byte) => (byte & 0xc0) !== 0x80);
  return bytes.subarray(line || Math.max(0, character));
}

/** Saves output to a blob, up to the size limit. If saving fails, `end` reports it and the command is not affected. */
function savedOutput(blobs: Blobs): { write(bytes: Buffer): void; end(): Promise<{ id?: string; problem?: string }> } {
  let blob: ReturnType<Blobs["stream"]> | undefined;
  let problem: string | undefined;
  let size = 0;
  return {
    write(bytes: Buffer): void {
      if (problem !== undefined || size >= SAVED_BYTES) return;
      try {
        blob ??= blobs.stream();
        blob.write(bytes.subarray(0, SAVED_BYTES - size));
        size += bytes.length;
      } catch (error) {
        problem = messageOf(error);
      }
    },
    async end(): Promise<{ id?: string; problem?: string }> {
      try {
        const id = await blob?.end();
        return problem === undefined ? { id } : { problem };
      } catch (error) {
        return { problem: problem ?? messageOf(error) };
      }
    },
  };
}
