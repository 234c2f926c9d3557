export const THINK_OPENING = "<think>";
export const THINK_CLOSING = "</think>";

type Sink = (text: string) => void;

/** `end` flushes the text that was held back because it might have been the start of a tag. */
type Splitter = { add: Sink; end(): void };

/**
 * Some servers leave reasoning in the text, as a leading `<think>…</think>`. This separates it from the answer as it
 * streams. The same tag later in a reply is part of the answer.
 */
export function inlineThinking(think: Sink, say: Sink): Splitter {
  let place: "start" | "thinking" | "between" | "answer" = "start";
  let held = "";

  function add(text: string): void {
    held += text;
    if (place === "start") {
      const start = held.trimStart();
      if (start.startsWith(THINK_OPENING)) [place, held] = ["thinking", start.slice(THINK_OPENING.length)];
      else if (!THINK_OPENING.startsWith(start)) place = "answer";
    }
    if (place === "thinking") {
      const closing = held.indexOf(THINK_CLOSING);
      const sure = closing < 0 ? beforeStartedTag(held) : closing;
      if (sure > 0) think(held.slice(0, sure));
      if (closing < 0) held = held.slice(sure);
      else [place, held] = ["between", held.slice(closing + THINK_CLOSING.length)];
    }
    if (place === "between") {
      held = held.trimStart();
      if (held) place = "answer";
    }
    if (place === "answer") end();
  }

  function end(): void {
    if (held) (place === "thinking" ? think : say)(held);
    held = "";
  }

  return { add, end };
}

function beforeStartedTag(text: string): number {
  const at = text.lastIndexOf("<");
  return at >= 0 && THINK_CLOSING.startsWith(text.slice(at)) ? at : text.length;
}
