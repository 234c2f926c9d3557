import { advance, type View, view } from "../context/view.ts";
import type { Draft, Entry } from "../log/entries.ts";
import type { SessionLog } from "../log/store.ts";
import type { ThinkingLevel } from "../model/model.ts";

/** A log and its view, kept in step. An entry reaches the view only once it is saved. */
export type Journal = {
  readonly view: View;
  append(draft: Draft): Entry;
  /** Makes another entry the leaf. */
  moveTo(id: string | null): void;
};

export function openJournal(log: Pick<SessionLog, "recent" | "append" | "moveTo">): Journal {
  let current = view(log.recent());
  return {
    get view(): View {
      return current;
    },
    append(draft: Draft): Entry {
      const entry = log.append(draft);
      advance(current, entry);
      return entry;
    },
    moveTo(id: string | null): void {
      log.moveTo(id);
      current = view(log.recent());
    },
  };
}

export function setThinking(journal: Journal, thinkingLevel: ThinkingLevel | undefined): void {
  if (thinkingLevel && thinkingLevel !== journal.view.tally.thinking)
    journal.append({ type: "thinking_level_change", thinkingLevel });
}
