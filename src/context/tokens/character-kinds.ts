import { COMMON_HAN } from "./token-costs.ts";

// A tokenizer splits between some characters far more often than between others. So characters are sorted into a few
// dozen kinds, and a text's token count is estimated as the sum of a fitted cost for each pair of neighbours.

/** Each string is one kind. A character that is in neither this nor `RANGES` is of kind 0. */
const LISTED = [
  "0123456789",
  " ",
  "\n",
  "\t\r",
  ..."abcdefghijklmnopqrstuvwxyz",
  "AEIOU",
  "BCDFGHLMNPRST",
  "JKQVWXYZ",
  ...`".,:;/_-\\`,
  "'`",
  "([{",
  ")]}",
  "=<>",
  "*#~",
  "+&|!?%^",
  "$@",
  "äöüßÄÖÜ",
  COMMON_HAN,
];

/** Each list of ranges is one kind. A later one, and any of `LISTED`, takes precedence. */
const RANGES: [first: number, last: number][][] = [
  [[0x00, 0xbf]], // Controls and Latin-1 signs
  [
    [0xc0, 0x36f],
    [0x1e00, 0x1eff],
  ], // Accented Latin
  [[0x370, 0x6ff]], // Greek, Armenian, Hebrew, Arabic
  [[0x400, 0x52f]], // Cyrillic
  [[0x900, 0x10ff]], // South and Southeast Asia, Georgian
  [[0x2000, 0x206f]], // Dashes and quotation marks
  [
    [0x2070, 0x2bff],
    [0xfe00, 0xfe0f],
  ], // Symbols
  [[0x2500, 0x259f]], // Box drawing
  [
    [0x3000, 0x303f],
    [0xff00, 0xffff],
  ], // CJK punctuation
  [[0x3040, 0x30ff]], // Kana
  [[0x4e00, 0x9fff]], // Han
  [[0xac00, 0xd7af]], // Hangul
  [[0xd800, 0xdbff]], // The first half of a rare character
  [
    [0xd83c, 0xd83e],
    [0xdc00, 0xdfff],
  ], // Emoji, and every second half
];

export const KIND_COUNT = 1 + LISTED.length + RANGES.length;

const KINDS = new Uint8Array(0x10000);
RANGES.forEach((ranges, index) => {
  for (const [first, last] of ranges) KINDS.fill(1 + LISTED.length + index, first, last + 1);
});
LISTED.forEach((characters, index) => {
  for (let at = 0; at < characters.length; at++) KINDS[characters.charCodeAt(at)] = 1 + index;
});

const DIGIT = 1;
const NEWLINE = 3;
const FIRST_LETTER = 5;
const LAST_LETTER = 30;
const LONG_WORD = 16;

// The cost table has one cell for each pair of kinds, followed by the extra cells below.
/** One cell for each kind: the cost of a character's fourth or later repeat in a row. */
const REPEAT_ROW = KIND_COUNT * KIND_COUNT;
/** One cell for each position in a word: an extra cost for a lower-case letter, since long words are rarer. */
const PLACE_ROW = REPEAT_ROW + KIND_COUNT;
/** The cost of starting a new group of digits: the tokenizer splits numbers into threes. */
const NEXT_THREE_DIGITS = PLACE_ROW + LONG_WORD + 1;

export const CELL_COUNT = NEXT_THREE_DIGITS + 1;

/** Sums the cells of `costs` that apply to `text`, in one pass that allocates nothing. */
export function sumCosts(text: string, costs: ArrayLike<number>): number {
  let sum = 0;
  let lastCode = -1;
  let lastKind = NEWLINE;
  let repeats = 0;
  let digits = 0;
  let place = 0;
  for (let index = 0; index < text.length; index++) {
    const code = text.charCodeAt(index);
    const kind = KINDS[code] ?? 0;
    repeats = code === lastCode ? repeats + 1 : 0;
    digits = kind === DIGIT ? digits + 1 : 0;
    place = kind >= FIRST_LETTER && kind <= LAST_LETTER && repeats < 3 ? place + 1 : 0;
    let cell = lastKind * KIND_COUNT + kind;
    if (digits > 1 && digits % 3 === 1) cell = NEXT_THREE_DIGITS;
    else if (repeats >= 3 && digits === 0) cell = REPEAT_ROW + kind;
    sum += costs[cell] ?? 0;
    if (place > 3) sum += costs[PLACE_ROW + Math.min(place, LONG_WORD)] ?? 0;
    lastCode = code;
    lastKind = kind;
  }
  return sum;
}
