import { type Draft, type Entry, factDraft, noticeDraft, REFRESH_KIND } from "../../log/entries.ts";
import type { SavedPrompt } from "../../log/facts.ts";
import { type Journal, openJournal } from "../../loop/journal.ts";
import { syntheticReply } from "../../model/messages.ts";
import type { Model } from "../../model/model.ts";
import { NO_USAGE, type Usage } from "../../model/usage.ts";
import type { Piece } from "./format.ts";

/** Which message an entry stands for, counted from the first after the system prompt, and which piece of it. */
export type MessagePosition = { message: number; piece: number };

/** The request that a new reply answers: when it was made, what it used, and when its cache was last refreshed. */
export type SentRequest = { at: number; usage: Usage; cacheSeconds?: number; refreshedAt?: number };

/** A log that follows the caller's list of messages, with the engine's rebuilds between them. */
export type Mirror = {
  journal: Journal;
  entries: readonly Entry[];
  originOf(id: string): MessagePosition | undefined;
  /** Brings the log in line with `messages`. */
  follow(messages: readonly Piece[][], prompt: SavedPrompt, last: SentRequest): void;
};

export function openMirror(model: Model): Mirror {
  const entries: Entry[] = [];
  const origins = new Map<string, MessagePosition>();
  /** For each message: what it said, and how many entries came before it. */
  const seen: { content: string; start: number }[] = [];
  let nextId: string | undefined;

  const journal = openJournal({
    recent: () => entries,
    append(draft: Draft): Entry {
      const id = nextId ?? `w${entries.length}`;
      nextId = undefined;
      const entry = { ...draft, id, parentId: entries.at(-1)?.id ?? null, timestamp: "" };
      entries.push(entry);
      return entry;
    },
    moveTo(id: string | null): void {
      entries.length = entries.findLastIndex((entry) => entry.id === id) + 1;
    },
  });

  function draftOf(piece: Piece, { at, usage, cacheSeconds }: SentRequest): Draft {
    const timestamp = Date.now();
    switch (piece.role) {
      case "system":
        return noticeDraft({ kind: "rule", source: "a system message", content: piece.content });
      case "user":
        return { type: "message", message: { role: "user", content: piece.content, timestamp } };
      case "assistant": {
        const fields = { provider: model.provider, model: model.id, usage, cacheSeconds, timestamp: at };
        return { type: "message", message: syntheticReply(piece.content, fields) };
      }
      case "result": {
        const { callId: toolCallId, content, isError } = piece;
        const toolName = journal.view.openCalls.find(({ id }) => id === toolCallId)?.name ?? "tool";
        return { type: "message", message: { role: "toolResult", toolCallId, toolName, content, isError, timestamp } };
      }
    }
  }

  function follow(messages: readonly Piece[][], prompt: SavedPrompt, last: SentRequest): void {
    // Compared by content, since a caller may change a message in place, or parse the whole list afresh.
    const contents = messages.map((pieces) => JSON.stringify(pieces));
    const edited = seen.findIndex(({ content }, index) => content !== contents[index]);
    const answering = edited < 0 ? seen.length : undefined;
    const [firstGone] = edited < 0 ? [] : seen.splice(edited);
    if (firstGone) journal.moveTo(entries[firstGone.start - 1]?.id ?? null);

    for (const content of contents.slice(seen.length)) {
      const message = seen.push({ content, start: entries.length }) - 1;
      // A copy, so that a later change in place cannot reach the log.
      const pieces: Piece[] = JSON.parse(content);
      pieces.forEach((each, piece) => {
        // Ids depend only on position, so the ids that the model has seen still work in a new process.
        nextId = piece === 0 ? `m${message}` : `m${message}.${piece}`;
        origins.set(nextId, { message, piece });
        journal.append(draftOf(each, message === answering ? last : { ...last, usage: NO_USAGE }));
      });
    }
    const refreshed = { kind: REFRESH_KIND, provider: model.provider, model: model.id, usage: NO_USAGE };
    if (last.refreshedAt) journal.append({ type: "usage", ...refreshed, sentAt: last.refreshedAt });
    if (JSON.stringify(journal.view.prompt?.saved) !== JSON.stringify(prompt))
      journal.append(factDraft({ kind: "prompt", prompt }));
  }

  return { journal, entries, originOf: (id) => origins.get(id), follow };
}
