import { decode, decodeAs, guessNote } from "../../host/text/encoding.ts";
import { printable } from "../../text/printable.ts";
import { grouped } from "../../text/strings.ts";
import { withoutTestProgress } from "./test-progress.ts";

/** `lossy` means that more than colours and repeated lines was removed. */
type Tidied = { text: string; lossy: boolean };

const BINARY = "[binary data, not shown]";
const REPEATS_SHOWN = 3;
/** How much of an unfinished escape sequence is held back until the rest of it arrives. */
const ESCAPE_LIMIT = 4096;

// biome-ignore lint/suspicious/noControlCharactersInRegex: these mark binary data
const NOT_TEXT = /[\ufffd\x01-\x06\x0e-\x1a\x1c-\x1f]|\0(?=\0)/g;
const OPEN_ESCAPE =
  // biome-ignore lint/suspicious/noControlCharactersInRegex: these start escape sequences
  /(?:(?:\x1b\[|\x9b)[0-?]*[ -/]*|(?:\x1b[\]PX^_]|[\x90\x98\x9d-\x9f])[^\x07\x1b\x9c\n]*\x1b?|\x1b[ -/]*)$/;

/** A command's output as a terminal would leave it, without escapes, binary data, repeated lines or test progress. */
export function tidy(bytes: Uint8Array): Tidied {
  const lines: string[] = [];
  let lossy = false;
  let repeats = 0;
  function endRun(): void {
    const line = lines.at(-1) ?? "";
    if (line !== BINARY && repeats > REPEATS_SHOWN && repeats * (line.length + 1) > 80) {
      lines.push(`[the line above repeats ${grouped(repeats)} more times]`);
    } else if (line !== BINARY) lines.push(...Array<string>(repeats).fill(line));
    repeats = 0;
  }

  const decoded = decode(bytes);
  for (const raw of (decoded?.text ?? decodeAs(bytes, "utf-8")).split("\n")) {
    const binary = looksBinary(raw) || (lines.at(-1) === BINARY && raw.search(NOT_TEXT) >= 0);
    const frames = binary ? [BINARY] : raw.replaceAll("\0", "\n").split("\r").map(printable).filter(Boolean);
    const line = frames.at(-1) ?? "";
    lossy ||= binary || frames.length > 1;
    if (line === lines.at(-1)) repeats++;
    else {
      endRun();
      lines.push(line);
    }
  }
  endRun();
  const whole = lines.join("\n");
  const text = withoutTestProgress(whole);
  return { text: text + guessNote(decoded?.guess, lines.at(-1) ? "\n" : ""), lossy: lossy || text !== whole };
}

function looksBinary(text: string): boolean {
  return (text.match(NOT_TEXT)?.length ?? 0) > 1 + text.length / 5;
}

/** Turns output into printable text as it arrives. The result is the same wherever the chunks are split. */
export function liveText(): (bytes: Uint8Array) => string {
  const decoder = new TextDecoder();
  let held = "";
  let afterReturn = false;
  return (bytes) => {
    const chunk = decoder.decode(bytes, { stream: true });
    const text = held + (afterReturn ? chunk.replace(/^\n/, "") : chunk).replace(/\r\n?/g, "\n");
    if (chunk) afterReturn = chunk.endsWith("\r");
    held = OPEN_ESCAPE.exec(text.slice(-ESCAPE_LIMIT))?.[0] ?? "";
    return printable(text.slice(0, text.length - held.length));
  };
}

/** Passes output on for display, at a rate that a screen can follow. */
export function liveOutput(show: (text: string) => void): (bytes: Buffer) => void {
  const [periodMs, bytesEachPeriod] = [100, 32 * 1024];
  let toText = liveText();
  let [periodStart, used] = [0, 0];
  let inBinary = false;
  return (bytes) => {
    if (performance.now() - periodStart > periodMs) [periodStart, used] = [performance.now(), 0];
    if (used > bytesEachPeriod) return;
    const shown = bytes.subarray(0, bytesEachPeriod - used);
    const binary = shown.length > 16 && looksBinary(shown.toString());
    let text = binary ? (inBinary ? "" : `${BINARY}\n`) : toText(shown);
    inBinary = binary;
    used += bytes.length;
    if (used > bytesEachPeriod) [text, toText] = [`${text}\n…\n`, liveText()];
    if (text) show(text);
  };
}
