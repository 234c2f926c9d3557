import type { Event } from "../../loop/events.ts";

export type Broadcast = {
  subscribe(listener: (event: Event) => void): () => void;
  emit(event: Event): void;
  /** Each distinct warning is given once, and so are those that share a topic. */
  warn(text: string, topic?: string): void;
  /** Lets warnings be given again, as after a reload. */
  forgetWarnings(): void;
};

const MOST_WAITING = 200;

/** Notices that nobody is there to hear wait for the next listener, so that none from the start is lost. */
export function openBroadcast(): Broadcast {
  const listeners = new Set<(event: Event) => void>();
  const waiting: Event[] = [];
  const warned = new Set<string>();
  function emit(event: Event): void {
    if (listeners.size === 0 && event.type === "notice" && waiting.length < MOST_WAITING) waiting.push(event);
    for (const listener of listeners) listener(event);
  }
  return {
    emit,
    subscribe(listener: (event: Event) => void): () => void {
      listeners.add(listener);
      for (const event of waiting.splice(0)) listener(event);
      return () => listeners.delete(listener);
    },
    warn(text: string, topic = text): void {
      if (warned.has(topic)) return;
      warned.add(topic);
      emit({ type: "notice", level: "warning", text });
    },
    forgetWarnings: () => warned.clear(),
  };
}
