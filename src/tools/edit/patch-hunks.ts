import type { Pacer } from "../../host/async.ts";
import { addSplice, type Splice } from "../../host/text/splice.ts";
import { type IndentPair, indentTranslator } from "./indentation.ts";
import { countBelow, type LineIndex, lineIndex } from "./line-index.ts";
import { looseKey, tokenize } from "./loose-text.ts";
import { nearestLines } from "./nearest.ts";
import type { Hunk } from "./patch-grammar.ts";

type Line = { start: number; text: string; ending: string };

/** Where a hunk's first old line is, and how to indent its new ones. */
type Place = { index: number; reindent(indent: string): string };

const unchanged = (text: string): string => text;

/** Finds the hunks in order. Context lines are left untouched, and new lines take the ending of the line before. */
export async function hunkSplices(text: string, hunks: Hunk[], pause: Pacer): Promise<Splice[]> {
  const matches = [...text.matchAll(/([^\r\n]*)(\r\n?|\n|$)/g)].filter(([whole]) => whole);
  const lines = matches.map(({ index, 1: text = "", 2: ending = "" }): Line => ({ start: index, text, ending }));
  const startOf = (index: number): number => lines[index]?.start ?? text.length;
  const endingNear = (index: number): string => lines[index]?.ending || lines.at(-2)?.ending || "\n";
  const locate = locator(text, lines);

  const splices: Splice[] = [];
  let cursor = 0;
  for (const [number, hunk] of hunks.entries()) {
    await pause();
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
function locator(text: string, lines: Line[]): (hunk: Hunk, from: number) => Place | undefined {
  const exact = lines.map(({ text }) => text);
  const loosely = (line: string): string => looseKey(tokenize(line));
  const indentOf = (line = ""): string => /^[ \t]*/.exec(line)?.[0] ?? "";
  const starts = lines.map(({ start }) => start);
  const exactRuns = lineIndex(exact);
  let trimmedRuns: LineIndex | undefined;
  let looseRuns: LineIndex | undefined;

  /** The first line from `start` on that is the anchor, or else the first that holds it. */
  function anchorLine(anchor: string, start: number): number | undefined {
    trimmedRuns ??= lineIndex(exact.map((line) => line.trim()));
    const [whole] = trimmedRuns([anchor], start, 1);
    if (whole !== undefined) return whole;
    const at = text.indexOf(anchor, starts[start] ?? text.length);
    return at < 0 ? undefined : countBelow(starts, at + 1) - 1;
  }

  function afterAnchors({ anchors }: Hunk, from: number): number | undefined {
    let found: number | undefined;
    for (const anchor of anchors) found = anchorLine(anchor, found ?? from) ?? found;
    return found;
  }

  return (hunk, from) => {
    const old = oldLines(hunk);
    // Anchors only choose among several matches, and looking for one that is not there costs the rest of the file.
    const unique = old.length ? only(exactRuns(old, from, 2)) : undefined;
    if (unique !== undefined) return { index: unique, reindent: unchanged };
    const anchor = afterAnchors(hunk, from);
    if (!old.length)
      return { index: anchor === undefined || hunk.atEnd ? lines.length : anchor + 1, reindent: unchanged };

    const start = Math.max(anchor ?? from, hunk.atEnd ? lines.length - old.length : 0);
    const anchorLost = hunk.anchors.length > 0 && anchor === undefined;
    const [index] = anchorLost ? [] : exactRuns(old, start, 1);
    if (index !== undefined) return { index, reindent: unchanged };

    looseRuns ??= lineIndex(exact.map(loosely));
    const near = only(looseRuns(old.map(loosely), start, 2));
    if (near === undefined) return undefined;
    const pairs = old.flatMap((line, row): IndentPair[] =>
      line.trim() ? [[indentOf(line), indentOf(exact[near + row])]] : [],
    );
    const reindent = indentTranslator(pairs);
    return reindent && { index: near, reindent };
  };
}

function only(found: number[]): number | undefined {
  return found.length === 1 ? found[0] : undefined;
}
