// Most byte strings are valid in several legacy encodings, so each reading is scored by how much it looks like writing.

export const LEGACY_ENCODINGS = ["gb18030", "shift_jis", "big5", "euc-kr", "windows-1251", "windows-1252"] as const;
export type LegacyEncoding = (typeof LEGACY_ENCODINGS)[number];

type DoubleByte = {
  encoding: LegacyEncoding;
  /** Matches any two-byte character, and captures one from the encoding's block of everyday characters. */
  pairs: RegExp;
  /** The language's commonest characters, which tell apart encodings whose everyday blocks overlap. */
  frequent: RegExp;
};

const DOUBLE_BYTE: DoubleByte[] = [
  {
    encoding: "gb18030",
    pairs: /([\xa1-\xa3\xb0-\xd7][\xa1-\xfe])|[\x81-\xfe]./gs,
    frequent: /[的一是不了在有人这中大为上个我以要用时来到文数件名本你好行出回请码试，。]/g,
  },
  {
    encoding: "shift_jis",
    pairs: /([\x81-\x83\x88-\x98].)|[\x81-\x9f\xe0-\xfc]./gs,
    frequent: /[\u3041-\u30fc日本、。]/g,
  },
  {
    encoding: "big5",
    pairs: /([\xa1\xa4-\xc5].)|[\x81-\xfe]./gs,
    frequent: /[的一是不了在有人這中大為上個我以要用時來到文數件名本你好行出回請碼試，。]/g,
  },
  {
    encoding: "euc-kr",
    pairs: /([\xa1\xb0-\xc8][\xa1-\xfe])|[\x81-\xfe]./gs,
    frequent: /[이다는의에을를하가고지한로기서은사니요합수자리도일스트정세어]/g,
  },
];

const SAMPLE_BYTES = 16 * 1024;

export function likeliestLegacy(bytes: Buffer): LegacyEncoding {
  const firstHigh = bytes.findIndex((byte) => byte > 0x7f);
  const start = Math.max(0, firstHigh - 1);
  const sample = bytes.subarray(start, start + SAMPLE_BYTES);
  const raw = sample.toString("latin1");
  const scores: [LegacyEncoding, number][] = [
    ["windows-1252", westernScore(raw)],
    ...DOUBLE_BYTE.map((form): [LegacyEncoding, number] => [form.encoding, doubleByteScore(sample, raw, form)]),
    ["windows-1251", cyrillicScore(raw)],
  ];
  return scores.reduce((best, next) => (next[1] > best[1] ? next : best))[0];
}

/** Accents and typographic marks stand alone or in twos, among ASCII letters. */
function westernScore(raw: string): number {
  let score = 0;
  for (const { 0: run, index } of raw.matchAll(/[\x80-\xff]+/g)) {
    if (run.length === 1) score += 2;
    else if (run.length <= 3 && touches(/[a-z]/i, raw, index, run.length)) score += run.length;
  }
  return score;
}

/** Whole words of high bytes, in lower case after their first letter. */
function cyrillicScore(raw: string): number {
  const words = raw.match(/(?<![a-zA-Z\x80-\xff])[\xc0-\xff][\xe0-\xff\xb8]{2,}(?![a-zA-Z\xc0-\xff])/g) ?? [];
  return words.join("").length * 2;
}

function doubleByteScore(sample: Buffer, raw: string, { encoding, pairs, frequent }: DoubleByte): number {
  const text = new TextDecoder(encoding).decode(sample, { stream: true });
  let score = 2 * (text.match(frequent)?.length ?? 0) - 8 * (text.match(/[\ufffd\p{Co}]/gu)?.length ?? 0);
  let lastEnd = -1;
  for (const { 1: everyday, index } of raw.matchAll(pairs)) {
    const inRun = index === lastEnd || raw.charCodeAt(index + 2) > 0x7f;
    const standsAlone = raw.charCodeAt(index + 1) > 0x7f && !touches(/[a-z]/i, raw, index, 2);
    if (everyday) score += inRun || standsAlone ? 3 : 1;
    lastEnd = index + 2;
  }
  return score;
}

function touches(neighbour: RegExp, raw: string, index: number, length: number): boolean {
  return neighbour.test(raw.charAt(index - 1) + raw.charAt(index + length));
}
