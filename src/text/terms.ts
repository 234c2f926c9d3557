// Making a pattern with Unicode classes takes about a millisecond, so those stand where they are used.

const ASCII_WORDS = /\w+/g;
const NOT_ASCII = /[\u0080-\uffff]/;
const IDENTIFIER_BREAKS = /_+|(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})/;
/** The segmenter's time grows faster than its input, so it is fed in pieces. */
const PIECES = /.{1,200}/gsu;

let segmenter: Intl.Segmenter | undefined;

/**
 * The search terms of a text, in lower case and with repeats. An identifier gives itself and its parts. Chinese gives
 * its words and each pair of neighbouring characters, since a query and a text may be segmented differently.
 */
export function terms(text: string): string[] {
  const found: string[] = [];
  if (!NOT_ASCII.test(text)) {
    for (const word of text.match(ASCII_WORDS) ?? []) addIdentifier(word, found);
    return found;
  }
  // Runs of the scripts that put no spaces between words. It captures, so that `split` keeps them.
  const unspaced = /([\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}ー]+)/u;
  for (const word of text.normalize("NFKC").match(/[\p{L}\p{N}\p{M}_]+/gu) ?? []) {
    word.split(unspaced).forEach((run, index) => {
      if (index % 2 === 1) addUnspaced(run, found);
      else if (run) addIdentifier(run, found);
    });
  }
  return found;
}

function addIdentifier(word: string, found: string[]): void {
  const lower = word.toLowerCase();
  found.push(lower);
  if (lower === word && !word.includes("_")) return;
  const parts = word.split(IDENTIFIER_BREAKS);
  if (parts.length === 1) return;
  for (const part of parts) if (part) found.push(part.toLowerCase());
}

function addUnspaced(run: string, found: string[]): void {
  segmenter ??= new Intl.Segmenter("zh", { granularity: "word" });
  const pairs = new Set<string>();
  // A lookahead, so that the pairs overlap.
  for (const [, pair = ""] of run.matchAll(/(?=(\p{sc=Han}{2}))/gu)) {
    found.push(pair);
    pairs.add(pair);
  }
  for (const piece of run.match(PIECES) ?? []) {
    for (const { segment } of segmenter.segment(piece)) if (!pairs.has(segment)) found.push(segment);
  }
}
