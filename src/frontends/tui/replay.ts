import { type Entry, promptContent } from "../../log/entries.ts";
import type { SessionLog } from "../../log/store.ts";
import { eventsOf } from "../../loop/events.ts";
import { textOf } from "../../model/messages.ts";
import { oneLine } from "../../text/strings.ts";
import { Transcript } from "./transcript.ts";

const MOST_MESSAGES = 120;

/** The end of the active branch, oldest first, and whether there is more before it. */
function recentEntries(log: SessionLog): { entries: Entry[]; cut: boolean } {
  const entries: Entry[] = [];
  let messages = 0;
  let callIsAhead = false;
  for (const entry of log.history()) {
    if (entry.type === "message") {
      if (messages++ >= MOST_MESSAGES && !callIsAhead) return { entries: entries.reverse(), cut: true };
      callIsAhead = entry.message.role === "toolResult";
    }
    entries.push(entry);
  }
  return { entries: entries.reverse(), cut: false };
}

/**
 * Draws the end of the active branch. What it shares with the branch that was on the screen is not printed a second
 * time. Returns the user's prompts in it, oldest first.
 */
export function replay(log: SessionLog, transcript: Transcript): string[] {
  const { entries, cut } = recentEntries(log);
  const shared = entries.findLastIndex(({ id }) => transcript.drawn.has(id)) + 1;
  transcript.drawn.clear();
  transcript.withoutPrinting(() => draw(entries.slice(0, shared), transcript));
  const promptsOf = (some: Entry[]): string[] =>
    some.map((entry) => textOf(promptContent(entry) ?? [])).filter(Boolean);
  const lastShared = promptsOf(entries.slice(0, shared)).at(-1);
  if (lastShared) transcript.say("info", `As above, up to the turn "${oneLine(lastShared, 60)}".`);
  else if (cut) transcript.say("info", "Only the end of this long session is shown. /tree reaches the rest.");
  draw(entries.slice(shared), transcript);
  transcript.running.clear();
  return promptsOf(entries);
}

/** A subagent's steps, drawn as the session's own are. */
export function transcriptOf({ title, entries }: { title: string; entries: readonly Entry[] }): Transcript {
  const transcript = new Transcript();
  transcript.startOver(title);
  draw(entries, transcript);
  return transcript;
}

function draw(entries: readonly Entry[], transcript: Transcript): void {
  for (const { id } of entries) transcript.drawn.add(id);
  for (const event of eventsOf(entries)) transcript.onEvent(event, true);
}
