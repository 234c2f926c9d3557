import { addSplice, type Splice } from "../../host/text/splice.ts";
import { type IndentPair, indentTranslator } from "./indentation.ts";
import { looseKey, tokenize } from "./loose-text.ts";
import { nearestLines } from "./nearest.ts";
import type { Hunk } from "./patch-grammar.ts";

type Line = { start: number; text: string; ending: string };

/** Where a hunk's first old line is, and how to indent its new ones. */
type Place = { index: number; reindent(indent: string): string };

const unchanged = (text: string): string => text;

/** Finds the hunks in order. Context lines are left untouched, and new lines take the ending of the line before. */
export function hunkSplices(text: string, hunks: Hunk[]): Splice[] {
  const matches = [...text.matchAll(/([^\r\n]*)(\r\n?|\n|$)/g)].filter(([whole]) => whole);
  const lines = matches.map(({ index, 1: text = "", 2: ending = "" }): Line => ({ start: index, text, ending }));
  const startOf = (index: number): number => lines[index]?.start ?? text.length;
  const endingNear = (index: number): string => lines[index]?.ending || lines.at(-2)?.ending || "\n";
  const locate = locator(lines);

  const splices: Splice[] = [];
  let cursor = 0;
  for (const [number, hunk] of hunks.entries()) {
    const place = locate(hunk, cursor);
    if (!place) {
      const nearest = nearestLines(text, oldLines(hunk).join("\n"));
      const order = locate(hunk, 0) ? " after the hunk before it" : " in one place";
      throw new Error(`Hunk ${number + 1} does not match${order}, so nothing was changed. ${nearest}`);
    }
    cursor = place.index;
    for (const { mark, text: content } of hunk.lines) {
      const start = startOf(cursor);
      if (mark !== "+") cursor++;
      if (mark === " ") continue;
      const indented = content.replace(/^[ \t]*(?=\S)/, place.reindent);
      const added = mark === "+" ? indented + endingNear(Math.max(0, cursor - 1)) : "";
      addSplice(splices, { start, end: startOf(cursor), text: added });
    }
  }

  // A file without a final line ending stays without one.
  const last = splices.at(-1);
  if (last?.text && last.end === text.length && lines.at(-1)?.ending === "") {
    const separator = last.start === text.length ? endingNear(lines.length - 1) : "";
    last.text = separator + last.text.replace(/(?:\r\n?|\n)$/, "");
  }
  return splices;
}

function oldLines(hunk: Hunk): string[] {
  return hunk.lines.filter(({ mark }) => mark !== "+").map(({ text }) => text);
}

/**
 * Gives the function that finds a hunk. The first exact match after the anchors wins. A loose match, or one that
 * ignores the anchors, counts only if it is unique.
 */
function locator(lines: Line[]): (hunk: Hunk, from: number) => Place | undefined {
  const exact = lines.map(({ text }) => text);
  const loosely = (line: string): string => looseKey(tokenize(line));
  const indentOf = (line = ""): string => /^[ \t]*/.exec(line)?.[0] ?? "";
  let loose: string[] | undefined;

  function afterAnchors({ anchors }: Hunk, from: number): number | undefined {
    let found: number | undefined;
    for (const anchor of anchors) {
      const start = found ?? from;
      const whole = exact.findIndex((line, index) => index >= start && line.trim() === anchor);
      const index = whole >= 0 ? whole : exact.findIndex((line, index) => index >= start && line.includes(anchor));
      if (index >= 0) found = index;
    }
    return found;
  }

  return (hunk, from) => {
    const old = oldLines(hunk);
    const anchor = afterAnchors(hunk, from);
    if (!old.length)
      return { index: anchor === undefined || hunk.atEnd ? lines.length : anchor + 1, reindent: unchanged };

    const start = Math.max(anchor ?? from, hunk.atEnd ? lines.length - old.length : 0);
    const anchorLost = hunk.anchors.length > 0 && anchor === undefined;
    const [first] = anchorLost ? [] : runsOf(old, exact, start);
    const index = first ?? only(runsOf(old, exact, from));
    if (index !== undefined) return { index, reindent: unchanged };

    loose ??= exact.map(loosely);
    const near = only(runsOf(old.map(loosely), loose, start));
    if (near === undefined) return undefined;
    const pairs = old.flatMap((line, row): IndentPair[] =>
      line.trim() ? [[indentOf(line), indentOf(exact[near + row])]] : [],
    );
    const reindent = indentTranslator(pairs);
    return reindent && { index: near, reindent };
  };
}

/** The first two places from `from` on at which `lines` holds `run`. */
function runsOf(run: string[], lines: string[], from: number): number[] {
  const found: number[] = [];
  for (let index = from; index + run.length <= lines.length && found.length < 2; index++) {
    if (run.every((line, row) => line === lines[index + row])) found.push(index);
  }
  return found;
}

function only(found: number[]): number | undefined {
  return found.length === 1 ? found[0] : undefined;
}
