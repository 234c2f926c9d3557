import { terms } from "./terms.ts";

/** How often each keyword occurs in a text, and how many there are in all. */
export type Keywords = { counts: Map<string, number>; length: number };

/** `overlap`, from 0 to 1, is how much of the shorter of the two texts is in the other. Rare words weigh more. */
type Match = { bm25: number; overlap: number };

const SATURATION = 1.2;
const LENGTH_WEIGHT = 0.75;

/** With only a few memories, word frequency cannot tell which words are meaningless, so they are listed. */
const STOP_WORDS = new Set(
  `a about after again all also always am an and any are as at be because been before but by can could did do does don
  for from get go had has have he hello her here hi his how i if in into is it its just last let like ll make may me more must
  my need never new next no not now of ok okay on once one only or other our out over please re she should so some than thank
  thanks that the their them then there these they this those through time to too under up us use used uses using ve very want
  was we were what when where which while who why will with without would yes you your
  一下 一个 不是 不要 不能 为什么 什么 今天 他们 你们 你好 使用 可以 可能 哪个 哪里 因为 如何 如果 已经 帮我 应该 必须 怎么 怎样 我们
  我的 所以 所有 时候 是否 没有 现在 用户 的时 给我 能不 谢谢 还是 这个 这些 这里 那个 需要`.split(/\s+/),
);

/** Stems that nearly every request to a coding agent has. */
const CODING_WORDS = new Set(
  "add change code create explain file fix function goes look project remove run show work write 代码 修改 函数 文件 添加 解释 项目"
    .split(" ")
    .map(stem),
);

export function keywordsOf(text: string): Keywords {
  const counts = new Map<string, number>();
  const kept = terms(text)
    .filter((term) => term.length > 1 && !STOP_WORDS.has(term))
    .map(stem)
    .filter((term) => !CODING_WORDS.has(term));
  for (const term of kept) counts.set(term, (counts.get(term) ?? 0) + 1);
  return { counts, length: kept.length };
}

/** Joins the plain English inflections: deploy, deploys, deployed, deploying. */
function stem(term: string): string {
  return term
    .replace(/(?<=[a-z]{2})ie[sd]$/, "y")
    .replace(/(?<=[a-z]{2}[^s\d])s$/, "")
    .replace(/(?<=[a-z]{3})(ing|ed|e)$/, "")
    .replace(/(?<=[a-z]{2})([a-z])\1$/, "$1");
}

export function matchKeywords(query: Keywords, candidates: readonly { keywords: Keywords }[]): Match[] {
  const passages = candidates.map(({ keywords }) => keywords);
  const passageCounts = new Map<string, number>();
  for (const { counts } of passages)
    for (const term of counts.keys()) passageCounts.set(term, (passageCounts.get(term) ?? 0) + 1);
  const meanLength = passages.reduce((sum, { length }) => sum + length, 0) / passages.length;

  function rarity(term: string): number {
    const held = passageCounts.get(term) ?? 1;
    return Math.log(1 + (passages.length - held + 0.5) / (held + 0.5));
  }

  const weightOf = ({ counts }: Keywords): number => [...counts.keys()].reduce((sum, term) => sum + rarity(term), 0);
  // Half of a Chinese query's character pairs span two words, so a pair that no passage has counts for half.
  const isUnmatchedHan = (term: string): boolean => !passageCounts.has(term) && /\p{sc=Han}/u.test(term);
  const queryTerms = [...query.counts.keys()];
  const queryWeight = queryTerms.reduce((sum, term) => sum + rarity(term) / (isUnmatchedHan(term) ? 2 : 1), 0);
  return passages.map((passage) => {
    const damping = SATURATION * (1 - LENGTH_WEIGHT + (LENGTH_WEIGHT * passage.length) / meanLength);
    let bm25 = 0;
    let shared = 0;
    for (const [term, count] of passage.counts) {
      if (!query.counts.has(term)) continue;
      bm25 += (rarity(term) * count * (SATURATION + 1)) / (count + damping);
      shared += rarity(term);
    }
    return { bm25, overlap: shared && shared / Math.min(queryWeight, weightOf(passage)) };
  });
}
