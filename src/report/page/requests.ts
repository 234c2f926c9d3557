import { blockTokens, thinkingTokens } from "../../context/items.ts";
import type { Entry } from "../../log/entries.ts";
import { authorOf, callsOf } from "../../model/messages.ts";
import { type Model, modelName } from "../../model/model.ts";
import type { Usage } from "../../model/usage.ts";
import { apportion, sum } from "../apportion.ts";
import { cacheMiss } from "../cache-miss.ts";
import { blockText } from "../difference.ts";
import { quotedIn } from "../forms.ts";
import type { ViewWatcher } from "../past.ts";
import { billedModel } from "../prices.ts";
import { type SizedBlock, sizedRequests } from "../sizes.ts";
import {
  CHARGES,
  type Charges,
  KINDS,
  type Kind,
  keysOf,
  type PagePiece,
  type PageRequest,
  type TranscriptRow,
} from "./types.ts";

/** The sizes of a request's blocks up to some place: by kind, and the reasoning among the replies. */
type Totals = Record<Kind | "reasoning", number>;

const NO_TOTALS: Totals = { prompt: 0, checkpoint: 0, user: 0, notice: 0, reply: 0, call: 0, result: 0, reasoning: 0 };

export function chargesOf(usage: Usage): Charges {
  const charges = keysOf(CHARGES);
  const costs = charges.map((key) => Number(usage.cost[key].toFixed(9)));
  return { tokens: charges.map((key) => usage[key]), costs, cost: Number(usage.cost.total.toFixed(9)) };
}

/** Every request of a branch, and the pieces that they are made of. Each row that was sent is given its real size. */
export function requestsOf(
  branch: readonly Entry[],
  rows: readonly TranscriptRow[],
  models: ReadonlyMap<string, Model | undefined>,
  watch: ViewWatcher,
): { steps: PageRequest[]; pieces: PagePiece[]; savesPrompt: boolean } {
  const rowOf = new Map(rows.map(({ id }, index) => [id, index]));
  const entries = new Set(branch);
  const billed = new Map([...models].map(([name, listed]) => [name, billedModel(branch, name, listed)]));
  const numbers = new Map<SizedBlock, number>();
  const pieces: PagePiece[] = [];
  const steps: PageRequest[] = [];
  const running: Totals[] = [];
  let savesPrompt = true;

  function addPiece(block: SizedBlock, request: number): number {
    const { entry, key, tokens } = block;
    const index = rowOf.get(key);
    const row = rows[index ?? -1];
    const piece = { ...pieceOf(block, row), row: index };
    // An extension of pi's can put other text in the place of an entry's.
    if (entry && !entries.has(entry) && piece.form === "whole") piece.form = "partial";
    if (entry?.type === "compaction")
      piece.holds = [...quotedIn(entry, branch.slice(0, branch.indexOf(entry)))].flatMap(([id, form]) => {
        const held = rowOf.get(id);
        return held === undefined ? [] : [[held, form]];
      });
    if (row && !row.firstSent) Object.assign(row, { firstSent: request }, piece.form === "whole" && { tokens });
    numbers.set(block, pieces.length);
    return pieces.push(piece) - 1;
  }

  for (const { number, index, view, reply, blocks, keeps, fitting } of sizedRequests(branch, watch)) {
    running.length = keeps;
    const adds = blocks.slice(keeps).map((block) => {
      const piece = numbers.get(block) ?? addPiece(block, number);
      running.push(withBlock(running.at(-1) ?? NO_TOTALS, block, pieces[piece]?.kind ?? "result"));
      return piece;
    });
    const totals = { ...(running.at(-1) ?? NO_TOTALS) };
    totals.prompt += fitting.unlogged;
    totals.reply -= totals.reasoning * fitting.uncounted;
    const model = modelName(authorOf(reply));
    savesPrompt &&= view.prompt !== undefined;
    steps.push({
      keeps,
      adds,
      fitting,
      model,
      time: branch[index]?.timestamp ?? "",
      sizes: apportion(
        fitting.total,
        keysOf(KINDS).map((kind) => totals[kind]),
      ),
      ...chargesOf(reply.usage),
      miss: cacheMiss(view.tally.cache, reply, billed.get(model) ?? billedModel(branch, model, undefined)),
    });
  }
  return { steps, pieces, savesPrompt };
}

function withBlock(totals: Totals, { content, part, tokens, reasoning }: SizedBlock, kind: Kind): Totals {
  const reply = typeof content !== "string" && content.role === "assistant" ? content : undefined;
  const thinking = reply ? thinkingTokens(reply) : 0;
  const inCalls = reply ? ((tokens - reasoning) * sum(callsOf(reply).map(blockTokens))) / (part.tokens - thinking) : 0;
  const next = { ...totals, call: totals.call + inCalls, reasoning: totals.reasoning + reasoning };
  next[kind] += tokens - inCalls;
  return next;
}

function kindOf({ part, content }: SizedBlock, row: TranscriptRow | undefined): Kind {
  if (typeof content === "string") return "prompt";
  if (part.layer === "checkpoint") return "checkpoint";
  return !row || row.kind === "event" ? "result" : row.kind;
}

function pieceOf(block: SizedBlock, row: TranscriptRow | undefined): PagePiece {
  const { part, form, tokens, reasoning } = block;
  const text = blockText(block);
  const at = row?.text ? text.indexOf(row.text) : -1;
  return {
    // What is the input of one request is history in the next.
    layer: part.layer === "input" ? "history" : part.layer,
    kind: kindOf(block, row),
    label: row ? undefined : part.source,
    tokens,
    reasoning,
    form,
    ...(row && at >= 0
      ? { quotes: true, before: text.slice(0, at), after: text.slice(at + row.text.length) }
      : { before: text || `[${part.reason}]` }),
  };
}
