import { estimateTokens } from "../context/tokens/estimate.ts";
import { head, tail } from "../text/strings.ts";

/** The most that one result may hold. */
export type OutputLimit = { lines: number; bytes: number; tokens: number };

const MAX_LINES = 2000;
export const MAX_BYTES = 50 * 1024;

/** Reserved for the note that says what was cut. */
const NOTE_TOKENS = 100;

export function outputLimit(roomTokens: number): OutputLimit {
  return { lines: MAX_LINES, bytes: MAX_BYTES, tokens: Math.max(roomTokens / 2, roomTokens - NOTE_TOKENS) };
}

export function shareOf({ lines, bytes, tokens }: OutputLimit, share: number): OutputLimit {
  return { lines: Math.floor(lines * share), bytes: Math.floor(bytes * share), tokens: tokens * share };
}

/** What is left of the room once `text` is in it. */
export function less({ lines, bytes, tokens }: OutputLimit, text: string): OutputLimit {
  return {
    lines: Math.max(0, lines - countLines(text)),
    bytes: Math.max(0, bytes - Buffer.byteLength(text)),
    tokens: Math.max(0, tokens - estimateTokens(text)),
  };
}

/** The longest start of `text` that fits. It ends with a whole line, unless the first is itself too long. */
export function firstLines(text: string, room: OutputLimit): string {
  const kept = shrinkToFit(head(text.slice(0, afterLines(text, room.lines)), room.bytes), room, head);
  return kept.length === text.length ? text : kept.slice(0, kept.lastIndexOf("\n") + 1) || kept;
}

/** The longest end of `text` that fits. It starts with a whole line, unless that would lose most of it. */
export function lastLines(text: string, room: OutputLimit): string {
  const kept = shrinkToFit(tail(text, room.bytes).split("\n").slice(-room.lines).join("\n"), room, tail);
  if (kept.length === text.length || text[text.length - kept.length - 1] === "\n") return kept;
  const start = kept.indexOf("\n") + 1;
  return start < kept.length / 2 ? kept.slice(start) : kept;
}

function shrinkToFit(text: string, room: OutputLimit, cut: (text: string, length: number) => string): string {
  let kept = text;
  while (kept) {
    const bytes = Buffer.byteLength(kept);
    // No token is shorter than a byte, so most results need no estimate.
    const excess = Math.max(bytes / room.bytes, bytes > room.tokens ? estimateTokens(kept) / room.tokens : 0);
    if (excess <= 1) break;
    kept = cut(kept, kept.length * Math.min(0.98, 1 / excess));
  }
  return kept;
}

/** The index after `count` lines, or the text's length if it has fewer. */
export function afterLines(text: string, count: number): number {
  let at = 0;
  for (let line = 0; line < count && at < text.length; line++) at = text.indexOf("\n", at) + 1 || text.length;
  return at;
}

/** The lines from `first` to `last`, counted from 1. */
export function linesBetween(text: string, first: number, last: number): string {
  return text.slice(afterLines(text, first - 1), afterLines(text, last));
}

export function countBreaks(text: string): number {
  let count = 0;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) count++;
  return count;
}

export function countLines(text: string): number {
  return countBreaks(text) + (text && !text.endsWith("\n") ? 1 : 0);
}
