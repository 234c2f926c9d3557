import type { Result } from "../../app/prompt/answer.ts";
import type { Event } from "../../loop/events.ts";
import { warningEvent } from "../../model/provider.ts";
import { UsageError } from "../../parse/parse.ts";
import { counted } from "../../text/strings.ts";

/**
 * A prompt that is under way. Await it for the result, iterate it once for its events, or both.
 * Leaving the loop early cancels the prompt.
 */
export type Run<T = unknown> = Promise<Result<T>> & AsyncIterable<Event>;

/** About how many characters of events may wait to be read. */
const MOST_WAITING = 8_000_000;

/** The memory that a waiting event holds. Only streamed text counts, since the log holds messages anyway. */
function weightOf(event: Event): number {
  return 100 + ("text" in event ? event.text.length : 0);
}

export function startRun(work: (emit: (event: Event) => void, left: AbortSignal) => Promise<Result>): Run {
  const leaving = new AbortController();
  const waiting = new Map<number, Event>();
  let [first, end, weight, dropped] = [0, 0, 0, 0];
  let ended = false;
  let iterated = false;
  let wake = (): void => {};

  function take(): Event | undefined {
    const event = waiting.get(first);
    if (!event) return undefined;
    waiting.delete(first++);
    weight -= weightOf(event);
    return event;
  }

  function emit(event: Event): void {
    waiting.set(end++, event);
    weight += weightOf(event);
    while (weight > MOST_WAITING && waiting.size > 1 && take()) dropped++;
    wake();
  }

  const result = work(emit, leaving.signal);
  const finish = (): void => {
    ended = true;
    wake();
  };
  // This also marks a rejection as handled, for a caller who only iterates.
  const finished = result.then(finish, finish);

  async function* events(): AsyncGenerator<Event, undefined> {
    if (iterated) throw new UsageError("A prompt's events can be iterated only once");
    iterated = true;
    try {
      while (!ended || waiting.size > 0) {
        if (dropped > 0) {
          const text = `Events were not read in time, so ${counted(dropped, "older one")} had to go.`;
          dropped = 0;
          yield warningEvent(text);
          continue;
        }
        const event = take();
        // A copy, since the messages in an event are the ones that the next request is made of.
        if (event) yield structuredClone(event);
        else await new Promise<void>((resolve) => (wake = resolve));
      }
      await result;
    } finally {
      if (!ended) leaving.abort();
      await finished;
    }
  }

  return Object.assign(result, { [Symbol.asyncIterator]: events });
}
