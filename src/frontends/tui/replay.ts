import { callLabel } from "../../context/calls.ts";
import { type Entry, promptContent, type ShellMessage } from "../../log/entries.ts";
import type { SessionLog } from "../../log/store.ts";
import { type Content, callsOf, textContent, textOf } from "../../model/messages.ts";
import { rebuildText } from "../../report/rebuild-text.ts";
import { grouped, oneLine } from "../../text/strings.ts";
import { type Block, promptBlock } from "./draw/blocks.ts";
import { toolBlock } from "./draw/tool-block.ts";
import { commandOf, type Transcript } from "./transcript.ts";

const MOST_MESSAGES = 120;

export function contentBlock(content: Content): Block {
  return promptBlock(
    textOf(content),
    content.flatMap(({ type }) => (type === "image" ? [type] : [])),
  );
}

export function shellBlock({ command, output, exitCode, cancelled, excludeFromContext }: ShellMessage): Block {
  const title = `${excludeFromContext ? "!!" : "!"} ${command}`;
  const ending = {
    content: textContent(output),
    isError: cancelled || exitCode !== 0,
    details: { exitCode: exitCode ?? null },
  };
  return toolBlock({ title, shownLines: 30 }, ending);
}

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
  transcript.unprinted(() => {
    for (const entry of entries.slice(0, shared)) draw(entry, transcript);
  });
  const promptsOf = (some: Entry[]): string[] =>
    some.map((entry) => textOf(promptContent(entry) ?? [])).filter(Boolean);
  const lastShared = promptsOf(entries.slice(0, shared)).at(-1);
  if (lastShared) transcript.say("info", `As above, up to the turn "${oneLine(lastShared, 60)}".`);
  else if (cut) transcript.say("info", "Only the end of this long session is shown. /tree reaches the rest.");
  for (const entry of entries.slice(shared)) draw(entry, transcript);
  transcript.running.clear();
  return promptsOf(entries);
}

function draw(entry: Entry, transcript: Transcript): void {
  const { id } = entry;
  transcript.drawn.add(id);
  if (entry.type === "compaction") {
    const rebuild = entry.details?.rebuild;
    transcript.say(
      "rebuild",
      rebuild ? rebuildText(rebuild, transcript.showCosts) : `Compacted at ${grouped(entry.tokensBefore)} tokens.`,
    );
  } else if (entry.type === "branch_summary")
    transcript.say("rebuild", `Summary of a branch that was left: ${oneLine(entry.summary, 200)}`);
  else if (entry.type === "custom" && entry.data.kind === "fold")
    transcript.onEvent({ type: "rebuild", rebuild: entry.data.rebuild });
  else if (entry.type === "custom" && entry.data.kind === "stop")
    transcript.onEvent({ type: "stop", stop: entry.data.stop });
  if (entry.type !== "message") return;

  const { message } = entry;
  if (message.role === "user") transcript.add(contentBlock(message.content));
  else if (message.role === "bashExecution") transcript.add(shellBlock(message));
  else if (message.role === "toolResult") transcript.onEvent({ type: "tool-end", id, result: message });
  else {
    transcript.onEvent({ type: "reply", id, message });
    for (const call of callsOf(message)) {
      const command = commandOf(call);
      const title = command ? `$ ${oneLine(command, 200)}` : callLabel(call);
      transcript.onEvent({ type: "tool-start", call, kind: "other", title, paths: [] });
    }
  }
}
