import { isUtf8 } from "node:buffer";
import { shownPath } from "../../host/paths.ts";
import { decode, decodeAs, guessNote, LEGACY_ENCODINGS } from "../../host/text/encoding.ts";
import { encode } from "../../host/text/splice.ts";
import { readTextFile } from "../../host/text/text-file.ts";
import { printable } from "../../text/printable.ts";
import { counted } from "../../text/strings.ts";
import { findLines, type Hit, listFiles, remarkOnSkipped } from "./find.ts";
import { PatternError } from "./ripgrep.ts";
import type { Scope } from "./scope.ts";

const HITS_SHOWN = 100;
const FILES_NAMED = 20;
const NON_ASCII = /[\u0080-\u{10ffff}]+/gu;

/** Models often mean `foo(bar)` literally, so a regex that is invalid or finds nothing is retried as plain text. */
export async function searchText(pattern: string, context: number, scope: Scope): Promise<string> {
  const options = ["--smart-case", `--context=${context}`, ...(/\n|\\n/.test(pattern) ? ["--multiline"] : [])];
  let hits: Hit[] = [];
  let valid = true;
  try {
    hits = await findLines(scope, [...options, "--engine=auto", `--regexp=${pattern}`]);
    const key = ({ path, line }: Hit): string => `${line}:${path}`;
    const known = new Set(hits.map(key));
    hits.push(...(await inLegacyFiles(pattern, options, scope)).filter((hit) => !known.has(key(hit))));
  } catch (error) {
    if (!(error instanceof PatternError)) throw error;
    valid = false;
  }
  if (!hits.length && /[()[\]{}*+?$^\\]/.test(pattern)) {
    hits = await findLines(scope, [...options, "--fixed-strings", `--regexp=${pattern}`]);
    if (hits.length || !valid)
      scope.remarks.add(`The pattern ${valid ? "" : "is not a valid regex, and "}was taken as plain text.`);
  }
  if (!hits.length)
    await remarkOnSkipped(scope, [...options, valid ? "--engine=auto" : "--fixed-strings", `--regexp=${pattern}`]);
  if (!hits.length && scope.glob && !(await listFiles(scope, () => true)).length)
    scope.remarks.add(`No file was searched, since the glob ${scope.glob} matches none.`);
  return listHits(hits, scope);
}

/** ripgrep compares bytes, so non-ASCII text is also searched for as its bytes in each legacy encoding. */
async function inLegacyFiles(pattern: string, options: string[], scope: Scope): Promise<Hit[]> {
  const words = [...new Set(pattern.match(NON_ASCII))];
  if (!words.length || /\[|\(\?/.test(pattern)) return [];
  const spellings = new Map<string, string>();
  for (const word of words) {
    const encoded = await Promise.all([...LEGACY_ENCODINGS.values()].map((encoding) => encode(word, encoding)));
    const escaped = encoded.flatMap((bytes) => bytes?.toString("hex").replace(/../g, "\\x$&") ?? []);
    spellings.set(word, escaped.length ? `(?-iu:${escaped.join("|")})` : word);
  }
  const spelled = pattern.replace(NON_ASCII, (word) => spellings.get(word) ?? word);
  const hits = await findLines(scope, [...options, `--regexp=${spelled}`]).catch((error) => {
    if (error instanceof PatternError) return [];
    throw error;
  });
  const isLegacyMatch = (hit: Hit): boolean =>
    hit.matches && !isUtf8(hit.bytes) && words.some((word) => lineOf(hit, scope).includes(word));
  const legacy = new Set(hits.filter(isLegacyMatch).map(({ path }) => path));
  return hits.filter(({ path }) => legacy.has(path));
}

/** The encoding is guessed from the whole file, as `read` does: one line is often too little to go by. */
function lineOf({ path, bytes, cutBefore, cutAfter }: Hit, { guesses }: Scope): string {
  if (!isUtf8(bytes) && !guesses.has(path)) {
    const file = readTextFile(path);
    guesses.set(path, (file && "text" in file && file.guess) || decode(bytes)?.guess);
  }
  const guess = isUtf8(bytes) ? undefined : guesses.get(path);
  const text = printable(guess ? decodeAs(bytes, guess) : (decode(bytes)?.text ?? "[binary]")).trimEnd();
  return `${cutBefore ? "[…]" : ""}${text}${cutAfter ? "[…]" : ""}`;
}

/**
 * Each file's path once, then its lines as grep shows them: `12:` a match, `13-` its context. Past the limit only the
 * files with the most matches are named.
 */
export function listHits(hits: Hit[], scope: Scope): string {
  const { host, guesses } = scope;
  const omitted = hits.filter(({ matches }) => matches).slice(HITS_SHOWN);
  const end = omitted[0] ? hits.indexOf(omitted[0]) : hits.length;
  const shown = hits.slice(0, end).map((hit) => ({ ...hit, text: lineOf(hit, scope) }));
  const lines = shown.map(({ path, line, matches, text }, index) => {
    const row = `${line}${matches ? ":" : "-"}${text}`;
    return path === shown[index - 1]?.path
      ? row
      : `${shownPath(path, host.places)}${guessNote(guesses.get(path))}\n${row}`;
  });
  if (!omitted.length) return lines.join("\n") || "No matches.";

  const counts = new Map<string, number>();
  for (const { path } of omitted) counts.set(path, (counts.get(path) ?? 0) + 1);
  const most = [...counts].sort((a, b) => b[1] - a[1]).slice(0, FILES_NAMED);
  const named = most.map(([path, count]) => `${shownPath(path, host.places)} (${count})`).join(", ");
  const more = `${counted(omitted.length, "more line")} in ${counted(counts.size, "file")}`;
  return `${lines.join("\n")}\n[${more}, most in ${named}. Narrow the search to see them.]`;
}
