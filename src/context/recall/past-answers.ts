import { type Entry, type Notice, replyOf } from "../../log/entries.ts";
import type { PastAnswer, Words } from "../../log/facts.ts";
import { callsOf, textContent, textOf } from "../../model/messages.ts";
import { type Keywords, keywordsOf, matchKeywords } from "../../text/keywords.ts";
import { memoize } from "../../text/memoize.ts";
import { head, oneLine, tail } from "../../text/strings.ts";
import { type Item, startsTurn } from "../items.ts";
import { middleOut } from "../rebuild/transcript.ts";
import { estimateTokens } from "../tokens/estimate.ts";
import type { View } from "../view.ts";
import { PLACEHOLDER } from "../wording.ts";

// "Build design 2" means nothing once the answer with the designs has left the context. So a checkpoint keeps an index
// of the final answers that it replaces, and a prompt that refers to one brings it back.

/** How the `source` of the notice that brings an answer back begins. */
export const PAST_ANSWER_SOURCE = "your earlier answer";

/** A shorter answer, such as "Done.", has nothing to refer to. */
const LEAST_CHARACTERS = 60;
const MOST_KEYWORDS = 60;
/** What a message asks for is said at its start or its end, and the middle of a long one is a paste. */
const ASKING_CHARACTERS = 300;
const MOST_TOKENS = 4000;
const WINDOW_SHARE = 0.08;

/** A line that names a part of an answer: a heading, or one that starts in bold or with a number. */
const TITLE = /^ {0,3}(?:#|[-*| ]{0,3}(?:\*\*|\d{1,2}[.)、])).*/gm;
/** Names that fit the items of any list, as in `do 2` or `the second one`. */
const ANY_ITEM = /^(?:option|choice|item|point|number|idea|suggestion|approach|proposal|one|do|with|take|选项|方案)$/i;
const LOOKS_BACK =
  /\b(?:you(?:'d| had| have)? (?:\w+ed|said|wrote|gave|told|found|drew)|did you|your|earlier|previous(?:ly)?|back to|we (?:discussed|agreed))\b|之前|刚才|前面|你(?:说|提|建议)/i;

/** Whether a text has a second item under any kind of label: `2.`, `B)`, `Option 2:`, `| 2 |`, `方案二`. */
function hasSecondItem(text: string): boolean {
  return /^[#*|\-( ]{0,8}(?:[\p{L} ]{0,20}[ #]|\p{sc=Han}{1,3})?[2B二](?:[.):*|、：（]| [-–—(|]| *$)/mu.test(text);
}

/** The names in `design 2`, `the second option`, `方案二`, `第二个方案`. `Step 2:` starts a part of its own. */
function numberedThings(text: string): string[] {
  const pattern =
    /(\p{L}{2,20}) (?:#?\d|[A-F]|two|three|four)(?![\p{L}\d:]|[.,]\d)|\b(?:[Ff]irst|[Ss]econd|[Tt]hird|[Ff]ourth) (\p{L}+)|第[一二三四五\d][个种条]?(\p{sc=Han}{2})|(\p{sc=Han}{2}) ?[二三四五\dA-F](?![A-Za-z\d:：])/gu;
  return [...text.matchAll(pattern)].map((match) => match.slice(1).join(""));
}

function askingPart(text: string): string {
  const start = head(text, ASKING_CHARACTERS);
  return `${start}\n${tail(text.slice(start.length), ASKING_CHARACTERS)}`;
}

// Finding keywords is slow beside a step, so what is learnt of an entry is kept.
const answerIn = new WeakMap<Entry, PastAnswer>();
const meantBy = new WeakMap<Entry | Words, string | undefined>();
const keywordsIn = memoize(({ keywords }: PastAnswer): Keywords => {
  const terms = keywords.split(" ");
  return { counts: new Map(terms.map((term) => [term, 1])), length: terms.length };
});

/** The final answers among some items, each with the keywords of the prompt that asked for it. */
export function answersIn(items: readonly Item[]): PastAnswer[] {
  let asked = "";
  return items.flatMap((item) => {
    const { id, entry, message } = item;
    if (startsTurn(item)) asked = head(textOf(message.content), ASKING_CHARACTERS);
    const text = message.role === "assistant" && callsOf(message).length === 0 ? textOf(message.content) : "";
    if (text.length < LEAST_CHARACTERS) return [];
    const answer = answerIn.get(entry) ?? describeAnswer(id, text, asked);
    answerIn.set(entry, answer);
    return answer;
  });
}

function describeAnswer(id: string, text: string, asked: string): PastAnswer {
  const titles = (text.match(TITLE) ?? []).map((line) => head(line, 60));
  const { counts } = keywordsOf([asked, head(text, 120), ...titles, head(text, 2000)].join("\n"));
  const keywords = [...counts.keys()].slice(0, MOST_KEYWORDS).join(" ");
  const subject = oneLine(head(text, 400).replace(/[#*`]+/g, ""), 80);
  return { id, subject, keywords, ...(hasSecondItem(text) && { numbered: true }) };
}

/** A line for each of as many answers as fit in `tokens`. Those with numbered parts come first, and then the newest. */
export function answersText(answers: readonly PastAnswer[], tokens: number): string {
  const lineOf = ({ id, subject }: PastAnswer): string => `${id}: ${subject}`;
  const listed = new Set<PastAnswer>();
  let left = tokens;
  const list = (answer: PastAnswer, keepFree: number): void => {
    const cost = estimateTokens(lineOf(answer)) + 1;
    if (listed.has(answer) || cost > left - keepFree) return;
    listed.add(answer);
    left -= cost;
  };
  for (const answer of answers.toReversed()) if (answer.numbered) list(answer, tokens / 2);
  for (const answer of answers.toReversed()) list(answer, 0);
  return answers.flatMap((answer) => (listed.has(answer) ? lineOf(answer) : [])).join("\n");
}

/** The id of the answer that a prompt refers to, if any. Of those that match equally well, it is the newest. */
function answerReferredTo(prompt: string, view: View): string | undefined {
  const answers = [...(view.checkpoint?.details?.answers ?? []), ...answersIn(view.items)];
  if (answers.length === 0) return undefined;
  const words = askingPart(prompt);
  const query = keywordsOf(words);
  const things = numberedThings(words);
  const names = [...keywordsOf(things.join(" ")).counts.keys()];
  const isAnyItem = things.some((name) => ANY_ITEM.test(name));
  const looksBack = LOOKS_BACK.test(words);
  const asked = [...query.counts.keys()];
  const candidates = answers.map((answer) => {
    const keywords = keywordsIn(answer);
    return { answer, keywords, shared: asked.filter((term) => keywords.counts.has(term)).length };
  });
  // Most prompts can refer to nothing, and weighing the keywords of every answer is the slow part.
  if (!looksBack && things.length === 0 && candidates.every(({ shared }) => shared < 3)) return undefined;
  const matches = matchKeywords(query, candidates);
  const scored = candidates.map(({ answer, keywords: { counts }, shared }, index) => {
    const overlap = matches[index]?.overlap ?? 0;
    // A numbered thing is looked for in the lists that name it, then in any list. Other words only choose among those.
    const likeness = shared >= 2 ? overlap : 0;
    if (answer.numbered && names.some((name) => counts.has(name))) return { answer, score: 2 + likeness };
    if (answer.numbered && isAnyItem) return { answer, score: 1 + likeness };
    const isMeant = looksBack ? likeness >= 0.3 : shared >= 3 && likeness >= 0.7;
    return { answer, score: isMeant ? likeness : 0 };
  });
  const best = Math.max(...scored.map(({ score }) => score));
  return best > 0 ? scored.findLast(({ score }) => score === best)?.answer.id : undefined;
}

function sourceFor(id: string): string {
  return `${PAST_ANSWER_SOURCE} (id=${id})`;
}

/** The item that shows an answer: the reply itself, or the notice that brought it back. */
function itemShowing({ items }: View, id: string): Item | undefined {
  const source = sourceFor(id);
  return items.findLast((item) => item.id === id || (item.label === source && !item.folded));
}

/** The item with the answer that the prompt being worked on refers to. A rebuild must not take it away. */
export function answerInUse(view: View): Item | undefined {
  const [id] = view.tally.active;
  const isActive = (each: { id: string }): boolean => each.id === id;
  const item = view.items.findLast(isActive);
  const words = view.checkpoint?.details?.words.findLast(isActive);
  const prompt = item?.entry ?? words;
  if (!prompt) return undefined;
  if (!meantBy.has(prompt))
    meantBy.set(prompt, answerReferredTo(item ? textOf(item.message.content) : (words?.text ?? ""), view));
  const meant = meantBy.get(prompt);
  return meant === undefined ? undefined : itemShowing(view, meant);
}

/**
 * The notice that brings back the answer that a prompt refers to, unless that is in the context. `history` is newest
 * first, and is read only if there is such an answer.
 */
export function recallAnswer(view: View, prompt: string, history: () => Iterable<Entry>, window: number): Notice[] {
  const id = view.checkpoint?.details?.answers?.length ? answerReferredTo(prompt, view) : undefined;
  if (id === undefined || itemShowing(view, id)) return [];
  for (const entry of history()) {
    if (entry.id !== id) continue;
    const tokens = Math.min(MOST_TOKENS, window * WINDOW_SHARE);
    const text = middleOut(textOf(replyOf(entry)?.content ?? []), tokens, () => PLACEHOLDER.answerCut(id));
    return [{ kind: "memory", source: sourceFor(id), content: textContent(text) }];
  }
  return [];
}
