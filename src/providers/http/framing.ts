import { createParser } from "eventsource-parser";
import { asRecord, type Fields, fromJson } from "../../parse/fields.ts";
import { isRecord } from "../../parse/parse.ts";
import type { Wire } from "../formats/wire.ts";

const DONE = Symbol();

/** `end` flushes what is still buffered. */
type EventParser = { feed(text: string): void; end(): void };

type Listener = { event(event: Fields): void; done(): void; garbled(): void };

/** Splits a reply into JSON events. A server that ignores the framing and sends one JSON value is understood too. */
export function eventParser(framing: Wire["framing"], listener: Listener): EventParser {
  let stray = "";
  function end(): void {
    // Older builds of llama.cpp send `error: {…}`.
    const whole = fromJson(stray.replace(/^error: *(.*)\n$/, '{"error":$1}'));
    for (const event of [whole].flat()) if (isRecord(event)) listener.event(event);
  }

  if (framing === "lines") {
    let rest = "";
    const feed = (text: string): void => {
      const lines = text.split("\n");
      lines[0] = rest + lines[0];
      rest = lines.pop() ?? "";
      for (const line of lines) {
        const event = stray ? undefined : fromJson(line);
        if (isRecord(event)) listener.event(event);
        else if (line.trim()) stray += `${line}\n`;
      }
    };
    return {
      feed,
      end(): void {
        feed("\n");
        end();
      },
    };
  }

  const parser = createParser({
    onEvent({ event: name, data }): void {
      const event = data.trim() === "[DONE]" ? DONE : fromJson(data);
      if (event === DONE) listener.done();
      else if (name === "error") listener.event({ error: (isRecord(event) && event.error) || event || data });
      else if (isRecord(event)) listener.event(event);
      // Skipping a damaged event would lose part of the text or of a call's arguments.
      else if (data.startsWith("{")) listener.garbled();
    },
    onError({ line }): void {
      if (line) stray += `${line}\n`;
    },
  });
  return {
    feed: (text) => parser.feed(text),
    end(): void {
      parser.feed("\n\n");
      end();
    },
  };
}

/** Whether an event only holds the connection open, as a comment or an empty line does. */
export function isKeepAlive(event: Fields): boolean {
  const { type, choices } = event;
  if (typeof type === "string") return /ping$|keep.?alive|heartbeat/i.test(type);
  if (!Array.isArray(choices)) return Object.keys(event).length === 0;
  const adds = ({ delta, finish_reason }: Fields): boolean =>
    Boolean(finish_reason) || Object.entries(asRecord(delta)).some(([key, value]) => key !== "role" && value);
  return !choices.map(asRecord).some(adds);
}
