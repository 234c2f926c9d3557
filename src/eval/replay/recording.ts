import { messageText } from "../../context/entry-text.ts";
import type { Item } from "../../context/items.ts";
import { type Entry, type Header, messagesOf, replyOf } from "../../log/entries.ts";
import { authorOf, callsOf } from "../../model/messages.ts";
import { modelName } from "../../model/model.ts";
import { addUsage, NO_USAGE, promptTokens, type Usage } from "../../model/usage.ts";
import {
  type Calibration,
  calibration,
  pastRequests,
  type RequestSize,
  requestSize,
  usageOf,
} from "../../report/past.ts";
import { memoize } from "../../text/memoize.ts";
import { linesOf, type Replacement, replacementsOf } from "./files.ts";
import type { CacheUse } from "./lifetime.ts";

/** A replacement, with the lines of its old text that were in the model's context when it was made. */
type SeenEdit = Replacement & { seen: string[] };

/** One branch of a session, and what was reported of it. */
export type Recording = {
  branch: readonly Entry[];
  header: Header;
  calibration: Calibration;
  usage: Usage;
  /** The model with the most input tokens. */
  model: string | undefined;
  /** The reported size of each request that has one. */
  sizes: number[];
  cacheUses: CacheUse[];
  /** By call id. Those that failed are left out. */
  edits: Map<string, SeenEdit[]>;
};

export function readRecording(branch: readonly Entry[], header: Header): Recording {
  const results = messagesOf(branch).filter((message) => message.role === "toolResult");
  const succeeded = new Set(results.flatMap(({ isError, toolCallId }) => (isError ? [] : [toolCallId])));
  const edits = new Map<string, SeenEdit[]>();
  const tokensRead = new Map<string, number>();
  const cacheUses: CacheUse[] = [];
  const requestSizes: RequestSize[] = [];
  for (const request of pastRequests(branch)) {
    const { view, reply } = request;
    requestSizes.push(requestSize(request));
    const name = modelName(authorOf(reply));
    tokensRead.set(name, (tokensRead.get(name) ?? 0) + promptTokens(reply.usage));
    const { cache } = view.tally;
    if (cache?.reported && promptTokens(reply.usage) > 0) cacheUses.push({ cache: { ...cache }, reply });
    for (const call of callsOf(reply).filter(({ id }) => succeeded.has(id))) {
      const seen = replacementsOf(call).map((replacement) => {
        return { ...replacement, seen: linesOf(replacement.oldText).filter(finderIn(view.items)) };
      });
      edits.set(call.id, seen);
    }
  }
  return {
    branch,
    header,
    calibration: calibration(requestSizes),
    usage: branch.reduce((sum, entry) => addUsage(sum, usageOf(entry) ?? NO_USAGE), NO_USAGE),
    model: [...tokensRead].sort((a, b) => b[1] - a[1])[0]?.[0],
    sizes: branch.flatMap((entry) => promptTokens(replyOf(entry)?.usage ?? NO_USAGE) || []),
    cacheUses,
    edits,
  };
}

const cachedText = memoize(messageText);

/** Gives a test of whether some text stands in the context. It looks first where it found the last, as lines come together. */
export function finderIn(items: readonly Item[]): (text: string) => boolean {
  let last: Item | undefined;
  return (text) => {
    const holds = ({ message }: Item): boolean => cachedText(message).includes(text);
    const found = last && holds(last) ? last : items.findLast(holds);
    last = found ?? last;
    return found !== undefined;
  };
}
