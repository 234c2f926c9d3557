import { grouped, head } from "../../text/strings.ts";
import { headWithin } from "../tokens/estimate.ts";
import { placesIn, type RecallHit } from "./lookup.ts";

// What `recall` answers the model.

export const MOST_HITS = 8;
const MOST_CHARACTERS = 50_000;

export function hitsText(hits: readonly RecallHit[]): string {
  if (hits.length === 0) return "Nothing matches.";
  return hits.map(({ id, kind, offset, excerpt }) => `[${kind}, id=${id}, offset=${offset}]\n${excerpt}`).join("\n\n");
}

/** The places in an item's text that match `query`, or else one page of it. */
export function partOfText(
  text: string,
  lookup: { id: string; query?: string; offset?: number; limit?: number },
  roomTokens: number,
): string {
  const { id, offset = 0, limit = MOST_CHARACTERS } = lookup;
  const query = lookup.query?.trim();
  if (query) return hitsText(placesIn(text, query, MOST_HITS * 2).map((place) => ({ ...place, id, kind: "match" })));

  const start = head(text, Math.max(0, offset)).length;
  if (start > 0 && start >= text.length) throw new Error(`It has only ${grouped(text.length)} characters.`);
  const part = headWithin(
    head(text.slice(start), Math.min(Math.max(2, limit), MOST_CHARACTERS)),
    Math.max(50, roomTokens - 60),
  );
  const end = start + part.length;
  return end < text.length
    ? `${part}\n[${grouped(text.length - end)} more characters; go on with offset=${end}]`
    : part;
}
