import type { View } from "../../context/view.ts";
import type { Draft, Entry } from "../../log/entries.ts";
import { eventOf, type SessionEvent } from "../../loop/events.ts";
import type { Journal } from "../../loop/journal.ts";
import type { Model } from "../../model/model.ts";
import { warningEvent } from "../../model/provider.ts";
import { cacheMiss } from "../../report/cache-miss.ts";

export type EventBus = {
  subscribe(listener: (event: SessionEvent) => void): () => void;
  /** As `subscribe`, for a listener that shows nothing: notices go on waiting for one that does. */
  observe(listener: (event: SessionEvent) => void): () => void;
  emit(event: SessionEvent): void;
  /** Each distinct warning is given once, and so are those that share a topic. */
  warn(text: string, topic?: string): void;
  /** Lets warnings be given again, as after a reload. With no listener yet, nobody has seen them, so they are kept. */
  forgetWarnings(): void;
};

const MOST_WAITING = 200;

/** Notices that are emitted with no listener wait for the next one, so that start-up warnings are not lost. */
export function createEventBus(): EventBus {
  const listeners = new Set<(event: SessionEvent) => void>();
  const observers = new Set<(event: SessionEvent) => void>();
  const waiting: SessionEvent[] = [];
  const warned = new Set<string>();
  function emit(event: SessionEvent): void {
    if (listeners.size === 0 && event.type === "notice" && waiting.length < MOST_WAITING) waiting.push(event);
    for (const listener of listeners) listener(event);
    for (const observer of observers) observer(event);
  }
  return {
    emit,
    subscribe(listener: (event: SessionEvent) => void): () => void {
      listeners.add(listener);
      for (const event of waiting.splice(0)) listener(event);
      return () => listeners.delete(listener);
    },
    observe(listener: (event: SessionEvent) => void): () => void {
      observers.add(listener);
      return () => observers.delete(listener);
    },
    warn(text: string, topic = text): void {
      if (warned.has(topic)) return;
      warned.add(topic);
      emit(warningEvent(text));
    },
    forgetWarnings(): void {
      if (listeners.size > 0) warned.clear();
    },
  };
}

/** The same journal, but each entry that is appended is also sent out as its event. */
export function withEvents(journal: Journal, emit: EventBus["emit"], model: () => Model): Journal {
  return {
    get view(): View {
      return journal.view;
    },
    moveTo: journal.moveTo,
    append(draft: Draft): Entry {
      const { cache } = journal.view.tally;
      const entry = journal.append(draft);
      const event = eventOf(entry);
      const miss = event?.type === "reply" && cacheMiss(cache, event.message, model());
      if (event) emit(event);
      if (miss) emit({ type: "cache-miss", tokens: miss.tokens, cost: miss.cost, cause: miss.cause });
      return entry;
    },
  };
}
