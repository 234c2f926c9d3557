import { diffArrays } from "diff";
import type { Pacer } from "../../host/async.ts";
import { addSplice, type Splice } from "../../host/text/splice.ts";
import { countBreaks } from "../limits.ts";
import { type IndentPair, indentTranslator } from "./indentation.ts";
import { countBelow } from "./line-index.ts";
import { isBreak, looseKey, type Token, tokenize } from "./loose-text.ts";
import { nearestLines } from "./nearest.ts";

export type Edit = { oldText: string; newText: string };

/** `lines` are where the edits start once all are made, and `loose` says that one of them did not match exactly. */
type Replacements = { splices: Splice[]; lines: number[]; loose: boolean };

type Match = { start: number; end: number; splices: Splice[]; loose: boolean };

const EDITS_LIMIT = 500;
/** A loose match holds every token of the file in memory. Larger files are data, and must match exactly. */
const LOOSE_LIMIT = 2 * 1024 * 1024;
const MATCHES_NAMED = 8;
/** Past this many changed tokens a replacement counts as all new, since comparing takes quadratic time. */
const DIFF_EDITS = 1000;

/** Finds each edit's unique match in the original `text`. If it cannot, its error tells the model how to retry. */
export async function findReplacements(text: string, edits: Edit[], pause: Pacer): Promise<Replacements> {
  if (!edits.length || edits.length > EDITS_LIMIT) throw new Error(`edits must hold 1 to ${EDITS_LIMIT} edits`);
  const [exact, loose] = [exactMatcher(text), looseMatcher(text)];
  function matchOf(given: Edit, index: number): Match & { index: number } {
    const edit = { oldText: withLf(given.oldText), newText: withLf(given.newText) };
    const name = edits.length > 1 ? `edits[${index}].oldText` : "oldText";
    if (!edit.oldText && text) throw new Error(`${name} is empty. To add text, repeat a line beside it in both texts`);
    const found = exact(edit) ?? loose(edit);
    if (!found)
      throw new Error(`${name} is not in the file, so nothing was changed. ${nearestLines(text, edit.oldText)}`);
    if (!Array.isArray(found)) return { ...found, index };
    const lines = [...new Set(found.map((start) => lineAt(text, start)))].join(", ");
    throw new Error(`${name} occurs more than once (line ${lines}), so nothing was changed. Add lines around it`);
  }

  const matches: ReturnType<typeof matchOf>[] = [];
  for (const [index, edit] of edits.entries()) {
    await pause();
    matches.push(matchOf(edit, index));
  }

  matches.sort((a, b) => a.start - b.start);
  let [line, previous]: [number, (typeof matches)[number]?] = [1];
  const lines = matches.map((match) => {
    if (previous && match.start < previous.end) {
      throw new Error(`edits[${previous.index}] and edits[${match.index}] overlap, so nothing was changed. Merge them`);
    }
    line += countBreaks(text.slice(previous?.start, match.start));
    for (const { start, end, text: fresh } of previous?.splices ?? [])
      line += countBreaks(fresh) - countBreaks(text.slice(start, end));
    previous = match;
    return line;
  });
  return { splices: matches.flatMap((match) => match.splices), lines, loose: matches.some((match) => match.loose) };
}

/** Gives the match if it is unique, the start of each if there are several, or undefined if there is none. */
type Matcher = (edit: Edit) => Match | number[] | undefined;

/** Matches exactly, except for line endings. */
function exactMatcher(text: string): Matcher {
  const view = withLf(text);
  const shortened = Array.from(text.matchAll(/\r\n/g), ({ index }, count) => index - count);
  const original = (at: number): number => at + countBelow(shortened, at);

  return ({ oldText, newText }) => {
    const found = occurrences(view, oldText);
    const [at] = found;
    if (at === undefined) return undefined;
    if (found.length > 1) return found.map(original);
    const [start, end] = [original(at), original(at + oldText.length)];
    const actual = text.slice(start, end);
    const ending = endingAt(text, start);
    const uniform = actual === oldText.replaceAll("\n", ending) && !actual.includes("\ufffd");
    const splices = uniform
      ? [{ start, end, text: newText.replaceAll("\n", ending) }]
      : merge(tokenize(oldText), tokenize(newText), shifted(tokenize(actual), start), ending, (indent) => indent);
    return { start, end, splices, loose: false };
  };
}

/** Matches while ignoring blanks and look-alike characters. */
function looseMatcher(text: string): Matcher {
  let file: { tokens: Token[]; key: string; gaps: number[] } | undefined;

  return ({ oldText, newText }) => {
    if (!oldText.trim() || text.length > LOOSE_LIMIT) return undefined;
    if (!file) {
      const tokens = tokenize(text);
      const key = ` ${looseKey(tokens)}`;
      file = { tokens, key, gaps: Array.from(key.matchAll(/ /g), ({ index }) => index) };
    }
    const { tokens, key, gaps } = file;
    const old = tokenize(oldText);
    const found = occurrences(key, ` ${looseKey(old)}`).map((at) => countBelow(gaps, at));
    const [first] = found;
    if (first === undefined) return undefined;
    if (found.length > 1) return found.map((index) => tokens[index]?.start ?? 0);

    const startsLine = first === 0 || isBreak(tokens[first - 1]);
    const pairs = old.flatMap((token, index): IndentPair[] => {
      const indented = index ? isBreak(old[index - 1]) : startsLine && token.space;
      return indented && token.body && !isBreak(token) ? [[token.space, tokens[first + index]?.space ?? ""]] : [];
    });
    if (!pairs.length && startsLine) pairs.push(["", tokens[first]?.space ?? ""]);
    const reindent = indentTranslator(pairs);
    if (!reindent) return undefined;

    // Blanks at either edge belong to the match only where oldText has some too.
    const actual = tokens.slice(first, first + old.length).map((token, index): Token => {
      const body = index === old.length - 1 ? "" : token.body;
      if (old[index]?.space || (index && body)) return { ...token, body };
      return { start: token.start + (body ? token.space.length : 0), space: "", body };
    });
    const [start, end] = [actual[0]?.start ?? 0, endOf(actual.at(-1))];
    const indentsFirst = startsLine && Boolean(old[0]?.space);
    const splices = merge(old, tokenize(newText), actual, endingAt(text, start), reindent, indentsFirst);
    return { start, end, splices, loose: true };
  };
}

/**
 * A three-way merge: applies the difference between `old` and `fresh` to the file's tokens, `actual`. Those match `old`
 * token for token, so whatever the model left alone keeps the file's own characters, blanks and line endings.
 */
function merge(
  old: Token[],
  fresh: Token[],
  actual: Token[],
  ending: string,
  reindent: (indent: string) => string,
  indentsFirst = false,
): Splice[] {
  const bodies = (tokens: Token[]): string[] => tokens.map(({ body }) => body);
  const runs = diffArrays(bodies(old), bodies(fresh), { maxEditLength: DIFF_EDITS }) ?? [
    { removed: true, added: false, count: old.length },
    { removed: false, added: true, count: fresh.length },
  ];
  const startsLine = (tokens: Token[], index: number): boolean => (index ? isBreak(tokens[index - 1]) : indentsFirst);
  const spaceFor = (token: Token, index: number): string =>
    startsLine(fresh, index) && (token.space || (token.body && !isBreak(token))) ? reindent(token.space) : token.space;

  const splices: Splice[] = [];
  let at = actual[0]?.start ?? 0;
  function put(length: number, text: string): void {
    addSplice(splices, { start: at, end: at + length, text });
    at += length;
  }

  let [from, to] = [0, 0];
  for (const { added, removed, count } of runs) {
    for (let step = 0; step < count; step++) {
      const [mine, theirs] = [added ? undefined : actual[from], removed ? undefined : fresh[to]];
      if (mine && theirs) {
        const same = theirs.space === old[from]?.space && startsLine(old, from) === startsLine(fresh, to);
        if (!same) put(mine.space.length, spaceFor(theirs, to));
        at = endOf(mine);
      } else if (mine) put(mine.space.length + mine.body.length, "");
      else if (theirs) put(0, spaceFor(theirs, to) + (isBreak(theirs) ? ending : theirs.body));
      if (mine) from++;
      if (theirs) to++;
    }
  }
  return splices;
}

function endOf(token: Token | undefined): number {
  return token ? token.start + token.space.length + token.body.length : 0;
}

function shifted(tokens: Token[], by: number): Token[] {
  return tokens.map((token) => ({ ...token, start: token.start + by }));
}

function occurrences(text: string, part: string): number[] {
  if (!part) return [0];
  const found: number[] = [];
  for (let at = text.indexOf(part); at >= 0 && found.length < MATCHES_NAMED; at = text.indexOf(part, at + 1))
    found.push(at);
  return found;
}

function withLf(text: string): string {
  return text.replace(/\r\n?/g, "\n");
}

function lineAt(text: string, index: number): number {
  return countBreaks(text.slice(0, index)) + 1;
}

/** The ending of the line that holds `index`, or of the line before if that is the last and has none. */
function endingAt(text: string, index: number): string {
  const own = /\r\n?|\n/.exec(text.slice(index))?.[0];
  if (own) return own;
  const before = Math.max(text.lastIndexOf("\n", index), text.lastIndexOf("\r", index));
  return /\r\n?|\n/.exec(text.slice(Math.max(0, before - 1)))?.[0] ?? "\n";
}
