import { type Entry, messageIn, type ShellMessage } from "../../log/entries.ts";
import { callsOf, type ImageBlock, imagesOf } from "../../model/messages.ts";
import { escapeRegExp, head, tail } from "../../text/strings.ts";
import { terms } from "../../text/terms.ts";
import { callText, entryText } from "../entry-text.ts";
import { foldsWithCall } from "../rebuild/fold.ts";
import { PAST_ANSWER_SOURCE } from "./past-answers.ts";

/** Reads the blob that holds the whole output of a result that was cut. */
export type WholeOutput = (blob: string) => Promise<string | undefined>;

export type Recalled = { text: string; images: ImageBlock[] };

/** `offset` is where `excerpt` starts in the text that `recallById` gives. */
export type RecallHit = { id: string; kind: string; offset: number; excerpt: string };

const MOST_TERMS = 24;
const CANDIDATES = 200;
const EXCERPT = 300;

function shellOutputIn(entry: Entry): ShellMessage["whole"] {
  const shell = messageIn(entry, "bashExecution");
  return shell?.excludeFromContext ? undefined : shell?.whole;
}

async function wholeText(entry: Entry, wholeOutput: WholeOutput): Promise<string | undefined> {
  const blob = messageIn(entry, "toolResult")?.details?.fullOutput ?? shellOutputIn(entry)?.blob;
  return (blob && (await wholeOutput(blob))) || entryText(entry);
}

function imagesIn(entry: Entry): ImageBlock[] {
  const holder = entry.type === "message" ? entry.message : entry;
  return "content" in holder ? imagesOf(holder.content) : [];
}

/** The exact text of an entry, by its id or its call's. `history` is newest first, and is read only as far as needed. */
export async function recallById(
  history: Iterable<Entry>,
  id: string,
  wholeOutput: WholeOutput,
): Promise<Recalled | undefined> {
  let found: (Recalled & { callId: string }) | undefined;
  for (const entry of history) {
    if (!found) {
      const callId = messageIn(entry, "toolResult")?.toolCallId;
      const text = [entry.id, callId, shellOutputIn(entry)?.id].includes(id)
        ? await wholeText(entry, wholeOutput)
        : undefined;
      if (text === undefined) continue;
      if (callId === undefined) return { text, images: imagesIn(entry) };
      found = { text, images: imagesIn(entry), callId };
    } else if (entry.type === "message" && entry.message.role === "assistant") {
      // A call that left the context with its result comes back with it.
      const call = callsOf(entry.message).find((candidate) => candidate.id === found?.callId);
      return call && foldsWithCall(call) ? { ...found, text: `${found.text}\n\n${callText(call)}` } : found;
    }
  }
  return found;
}

function kindOf(entry: Entry): string {
  if (entry.type !== "message") return entry.type === "custom_message" ? "notice" : "summary";
  const { message } = entry;
  if (message.role === "toolResult") return `${message.toolName} result`;
  return message.role === "bashExecution" ? "command" : message.role;
}

/** The entries that `wanted` picks, oldest first, each under its id. */
export function listing(history: Iterable<Entry>, wanted: (entry: Entry) => boolean, prefix = ""): string {
  const texts: string[] = [];
  for (const entry of history) {
    const text = wanted(entry) ? entryText(entry) : undefined;
    if (text) texts.push(`[${kindOf(entry)}, id=${prefix}${entry.id}]\n${text}`);
  }
  return texts.reverse().join("\n");
}

function excerptAt(text: string, index: number): Pick<RecallHit, "offset" | "excerpt"> {
  const before = tail(text.slice(Math.max(0, index - EXCERPT), index), EXCERPT / 3);
  const offset = index - before.length;
  return { offset, excerpt: head(text.slice(offset, offset + EXCERPT + 1), EXCERPT) };
}

function literalPattern(text: string, flags = "i"): RegExp {
  return new RegExp(escapeRegExp(text), flags);
}

/** Each place in one text where `query` stands, in any letter case. */
export function placesIn(text: string, query: string, most: number): Pick<RecallHit, "offset" | "excerpt">[] {
  const places: Pick<RecallHit, "offset" | "excerpt">[] = [];
  const pattern = literalPattern(head(query, 200), "gi");
  for (let match = pattern.exec(text); match && places.length < most; match = pattern.exec(text)) {
    places.push(excerptAt(text, match.index));
    pattern.lastIndex = match.index + EXCERPT / 2;
  }
  return places;
}

/**
 * The entries that best match `query`: the whole phrase counts most, then its rarer terms. Terms match anywhere in a
 * word, which serves Chinese and identifiers alike. It makes one pass and keeps no index, so a log may be any size.
 */
export async function search(
  history: AsyncIterable<Entry> | Iterable<Entry>,
  query: string,
  wholeOutput: WholeOutput,
  most: number,
): Promise<RecallHit[]> {
  const phrase = head(query.trim(), 200);
  const patterns = [phrase, ...new Set(terms(phrase))].slice(0, MOST_TERMS).map((term) => literalPattern(term));
  const entriesWithTerm = patterns.map(() => 0);
  let total = 0;
  let candidates: { hit: RecallHit; matched: number[] }[] = [];
  const score = (matched: number[]): number =>
    matched.reduce((sum, term) => sum + (term === 0 ? 100 : Math.log(1 + total / (entriesWithTerm[term] ?? 1))), 0);
  const best = (count: number): typeof candidates =>
    candidates.sort((a, b) => score(b.matched) - score(a.matched)).slice(0, count);

  for await (const entry of history) {
    const text = isDerived(entry) ? undefined : await wholeText(entry, wholeOutput);
    if (!text) continue;
    total++;
    const places = patterns.map((pattern) => text.search(pattern));
    const matched = places.flatMap((place, term) => (place < 0 ? [] : [term]));
    if (matched.length === 0) continue;
    for (const term of matched) entriesWithTerm[term] = (entriesWithTerm[term] ?? 0) + 1;
    const rarest = matched.reduce((a, b) => (score([b]) > score([a]) ? b : a));
    const { offset, excerpt } = excerptAt(text, places[rarest] ?? 0);
    // The excerpt is copied, because V8 keeps a whole string in memory for as long as a slice of it lives.
    candidates.push({ hit: { id: entry.id, kind: kindOf(entry), offset, excerpt: [...excerpt].join("") }, matched });
    if (candidates.length > 2 * CANDIDATES) candidates = best(CANDIDATES);
  }
  return best(most).map(({ hit }) => hit);
}

/** Checkpoints, reminders, and whatever was recalled repeat other entries, and would crowd them out of a search. */
function isDerived(entry: Entry): boolean {
  if (entry.type === "compaction") return entry.details !== undefined;
  if (entry.type === "custom_message")
    return entry.details?.kind === "continue" || entry.details?.source.startsWith(PAST_ANSWER_SOURCE) === true;
  if (entry.type !== "message") return false;
  const { message } = entry;
  if (message.role === "assistant")
    return callsOf(message).length > 0 && callsOf(message).every(({ name }) => name === "recall");
  return message.role === "toolResult" && message.toolName === "recall";
}
