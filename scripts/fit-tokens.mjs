// Fits src/context/tokens/token-costs.ts to o200k_base. It imports TypeScript, so it needs Node 24:
//   node scripts/fit-tokens.mjs CORPUS
// CORPUS holds a folder of UTF-8 files, of a few kilobytes each, for each kind of text. Every kind counts the same.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { countTokens, decode } from "gpt-tokenizer/encoding/o200k_base";

const TARGET = new URL("../src/context/tokens/token-costs.ts", import.meta.url);
const HAN_COUNT = 700;
const SCALE = 50;
const ZERO = "(".charCodeAt(0);
// Nothing is free, or a long run of it would fit any budget.
const LEAST = 4;
const LARGEST = "~".charCodeAt(0) - ZERO;

function write(han, rows) {
  const lines = (list) => `[\n${list.map((line) => `  ${JSON.stringify(line)},\n`).join("")}].join("")`;
  writeFileSync(
    TARGET,
    `// Written by scripts/fit-tokens.mjs.

/** The Han characters that most often share a token with a neighbour. */
export const COMMON_HAN = ${lines(han.match(/.{1,50}/g))};

/** What a cell costs in tokens, by the code of its character. Squaring gives the small costs finer steps. */
export function costOf(code: number): number {
  return ((code - ${ZERO}) / ${SCALE}) ** 2;
}

export const CELLS = ${lines(rows)};
`,
  );
}

/** Tokens are numbered by frequency, so an early one counts for more. */
function commonHan() {
  const scores = new Map();
  for (let token = 1000; token < 199_000; token++) {
    const word = /^ ?([\u4e00-\u9fff]{2,3})$/.exec(decode([token]))?.[1] ?? "";
    for (const character of word) scores.set(character, (scores.get(character) ?? 0) + 1 / token);
  }
  const ranked = [...scores.keys()].sort((a, b) => scores.get(b) - scores.get(a));
  return ranked.slice(0, HAN_COUNT).sort().join("");
}

const han = commonHan();
write(han, []);
const { CELL_COUNT, KIND_COUNT, sumCosts } = await import("../src/context/tokens/character-kinds.ts");

function sample(text, weight) {
  const uses = new Map();
  const recorder = new Proxy([], { get: (_, cell) => void uses.set(cell, (uses.get(cell) ?? 0) + 1) });
  sumCosts(text, recorder);
  const tokens = countTokens(text, { disallowedSpecial: new Set() });
  return { cells: Uint16Array.from(uses.keys()), counts: Float64Array.from(uses.values()), tokens, weight };
}

/** Poisson regression by multiplicative steps, which keep every cost positive. A rare cell stays near its `prior`. */
function fit(samples, prior, trust, rounds) {
  let costs = prior;
  for (let round = 0; round < rounds; round++) {
    const credited = prior.map((cost) => cost * trust);
    const seen = prior.map(() => trust);
    for (const { cells, counts, tokens, weight } of samples) {
      let estimate = 0;
      for (let n = 0; n < cells.length; n++) estimate += costs[cells[n]] * counts[n];
      for (let n = 0; n < cells.length; n++) {
        credited[cells[n]] += (weight * counts[n] * costs[cells[n]] * tokens) / estimate;
        seen[cells[n]] += weight * counts[n];
      }
    }
    costs = credited.map((sum, cell) => sum / seen[cell]);
  }
  return costs;
}

const [corpus] = process.argv.slice(2);
const files = [];
const pieces = [];
for (const kind of readdirSync(corpus)) {
  const texts = readdirSync(join(corpus, kind)).map((name) => readFileSync(join(corpus, kind, name), "utf8"));
  const weight = 30_000 / texts.reduce((sum, text) => sum + countTokens(text, { disallowedSpecial: new Set() }), 0);
  for (const text of texts) {
    files.push(sample(text, weight));
    for (const piece of text.match(/.{1,60}[^\n ]{0,20}\n*/gsu)) pieces.push(sample(piece, weight));
  }
}

// Short pieces tell the cells apart. Whole files then take out the bias of each kind of text.
const rough = fit(pieces, new Float64Array(CELL_COUNT).fill(0.9), 3, 100);
const costs = fit(files, rough, 2, 1500);
const cells = Array.from(costs, (cost) =>
  String.fromCharCode(ZERO + Math.min(LARGEST, Math.max(LEAST, Math.round(Math.sqrt(cost) * SCALE)))),
);
write(han, cells.join("").match(new RegExp(`.{1,${KIND_COUNT}}`, "g")));
