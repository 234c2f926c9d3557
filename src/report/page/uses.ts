import type { BlockSize } from "../apportion.ts";
import { KINDS, keysOf, type PagePiece, type PageRequest, type RowUse, type TranscriptRow } from "./types.ts";

/** What one token has come to in all requests so far: how often it was counted, and what that cost. */
type Meter = { sent: number; cost: number };

/** The meters before a request: for any token, and for what is taken off a token of reasoning. */
type Reading = { requests: number; any: Meter; reasoning: Meter };

/** The mean price of one of the request's input tokens. */
export function inputPrice({ cost, costs, fitting }: PageRequest): number {
  return (cost - (costs.at(-1) ?? 0)) / (fitting.total || 1);
}

/** The part of a request that is the prompt and the tools. */
export function promptSize({ sizes }: PageRequest): number {
  return sizes[keysOf(KINDS).indexOf("prompt")] ?? 0;
}

/**
 * What each row that was sent came to, the largest first. A piece is charged the difference between the readings at
 * which it joined and left, so this takes time for each change and not for each piece of each request.
 */
export function usesOf(
  rows: readonly TranscriptRow[],
  pieces: readonly PagePiece[],
  steps: readonly PageRequest[],
): RowUse[] {
  const uses = rows.map((_, row): RowUse => ({ row, times: 0, sent: 0, cost: 0 }));
  const held: { piece: PagePiece; since: Reading }[] = [];
  let now: Reading = { requests: 0, any: { sent: 0, cost: 0 }, reasoning: { sent: 0, cost: 0 } };

  function charge(row: number | undefined, { tokens, reasoning }: BlockSize, since: Reading, counts: boolean): void {
    const use = uses[row ?? -1];
    if (!use) return;
    if (counts) use.times += now.requests - since.requests;
    for (const key of ["sent", "cost"] as const)
      use[key] += tokens * (now.any[key] - since.any[key]) - reasoning * (now.reasoning[key] - since.reasoning[key]);
  }

  function release(from: number): void {
    const leaving = held.splice(from);
    const own = new Set(leaving.map(({ piece }) => piece.row));
    for (const { piece, since } of leaving) {
      // The messages that a checkpoint quotes are charged for their part of it.
      let left = piece.tokens;
      for (const [row, form] of piece.holds ?? []) {
        if (form !== "quoted" || own.has(row)) continue;
        const tokens = Math.min(left, rows[row]?.tokens ?? 0);
        charge(row, { tokens, reasoning: 0 }, since, true);
        left -= tokens;
      }
      charge(piece.row, { ...piece, tokens: left }, since, isMostOf(piece, rows[piece.row ?? -1]));
    }
  }

  for (const step of steps) {
    release(step.keeps);
    for (const piece of step.adds.flatMap((index) => pieces[index] ?? [])) held.push({ piece, since: now });
    const { scale, uncounted } = step.fitting;
    const plus = ({ sent, cost }: Meter, tokens: number): Meter => ({
      sent: sent + tokens,
      cost: cost + tokens * inputPrice(step),
    });
    now = { requests: now.requests + 1, any: plus(now.any, scale), reasoning: plus(now.reasoning, scale * uncounted) };
  }
  release(0);
  return uses
    .filter(({ sent }) => sent > 0)
    .map((use) => ({ ...use, sent: Math.round(use.sent), cost: Number(use.cost.toFixed(7)) }))
    .sort((a, b) => b.sent - a.sent);
}

/** A reply that has lost its reasoning still counts as sent, unless that was the larger part of it. */
function isMostOf({ form, tokens }: PagePiece, row: TranscriptRow | undefined): boolean {
  return form === "whole" || (form === "no-reasoning" && 2 * tokens >= (row?.tokens ?? 0));
}
