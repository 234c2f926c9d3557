import type { TranscriptRow } from "../../../report/page/types.ts";
import { escapeRegExp } from "../../../text/strings.ts";
import { element } from "./element.ts";

/** In one text, so that a search for a single letter stays quick. */
const MOST_MARKS = 500;
const EXCERPT = { before: 16, after: 120 };

/** Matches the words as typed, in any letter case and with any white space between them. */
export function patternFor(query: string): RegExp | undefined {
  const words = escapeRegExp(query.trim());
  return words ? new RegExp(words.replace(/\s+/g, "\\s+"), "gi") : undefined;
}

export function matches({ text, label }: TranscriptRow, pattern: RegExp): boolean {
  return text.search(pattern) >= 0 || label.search(pattern) >= 0;
}

export function marked(text: string, pattern: RegExp): (Node | string)[] {
  const parts: (Node | string)[] = [];
  let from = 0;
  for (const { index, 0: found } of text.matchAll(pattern)) {
    parts.push(text.slice(from, index), element("mark", "", found));
    from = index + found.length;
    if (parts.length >= 2 * MOST_MARKS) break;
  }
  return [...parts, text.slice(from)];
}

/** The first match in a text, with a little of what is around it. */
export function excerpt(text: string, pattern: RegExp): (Node | string)[] {
  const at = text.search(pattern);
  const start = Math.max(0, at - EXCERPT.before);
  return at < 0 ? [] : [start > 0 ? "…" : "", ...marked(text.slice(start, at + EXCERPT.after), pattern)];
}
