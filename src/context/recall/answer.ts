import { type Entry, promptContent } from "../../log/entries.ts";
import { type Content, textContent } from "../../model/messages.ts";
import { grouped, head, oneLine } from "../../text/strings.ts";
import { headWithin } from "../tokens/estimate.ts";
import { listing, placesIn, type Recalled, type RecallHit, recallById, search, type WholeOutput } from "./lookup.ts";

export type RecallRequest = { id?: string; query?: string; offset?: number; limit?: number };

/** Where `recall` looks. */
export type RecallSource = {
  /** The active branch, newest first. */
  history(): Iterable<Entry>;
  wholeOutput: WholeOutput;
  /** What a query with no id searches, if that is more than the history. */
  searched?(): AsyncIterable<Entry>;
  /** Looks up an id that is not in the history. */
  elsewhere?(id: string): Promise<Recalled | undefined>;
};

const MOST_HITS = 8;
const MOST_CHARACTERS = 50_000;

/** Answers a call of `recall`, or throws if it is wrong. The id `user` stands for all of the user's messages. */
export async function answerRecall(source: RecallSource, request: RecallRequest, roomTokens: number): Promise<Content> {
  const { history, wholeOutput, searched = history } = source;
  const [id, query] = [request.id?.trim(), request.query?.trim()];
  if (!id) {
    if (!query) throw new Error("Give an id or a query.");
    return textContent(hitsText(await search(searched(), query, wholeOutput, MOST_HITS)));
  }
  const found =
    id === "user"
      ? { text: listing(history(), (entry) => promptContent(entry) !== undefined), images: [] }
      : ((await recallById(history(), id, wholeOutput)) ?? (await source.elsewhere?.(id)));
  if (!found) throw new Error(`Nothing has the id ${oneLine(id, 80)}. Search for it with query.`);
  const images = query || (request.offset ?? 0) > 0 ? [] : found.images;
  return [...textContent(partOfText(found.text, { ...request, id, query }, roomTokens)), ...images];
}

function hitsText(hits: readonly RecallHit[]): string {
  if (hits.length === 0) return "Nothing matches.";
  return hits.map(({ id, kind, offset, excerpt }) => `[${kind}, id=${id}, offset=${offset}]\n${excerpt}`).join("\n\n");
}

/** The places in an item's text that match `query`, or else one page of it. */
function partOfText(text: string, request: RecallRequest & { id: string }, roomTokens: number): string {
  const { id, query, offset = 0, limit = MOST_CHARACTERS } = request;
  if (query) return hitsText(placesIn(text, query, MOST_HITS * 2).map((place) => ({ ...place, id, kind: "match" })));

  const start = head(text, Math.max(0, offset)).length;
  if (start > 0 && start >= text.length) throw new Error(`It has only ${grouped(text.length)} characters.`);
  const page = head(text.slice(start), Math.min(Math.max(2, limit), MOST_CHARACTERS));
  const part = headWithin(page, Math.max(50, roomTokens - 60));
  const end = start + part.length;
  return end < text.length
    ? `${part}\n[${grouped(text.length - end)} more characters; go on with offset=${end}]`
    : part;
}
