import { rebuildText } from "../../app/rebuild-text.ts";
import { callLabel } from "../../context/calls.ts";
import { type Entry, promptContent, type ShellMessage } from "../../log/entries.ts";
import type { SessionLog } from "../../log/store.ts";
import { type Content, callsOf, textContent, textOf } from "../../model/messages.ts";
import { grouped, oneLine } from "../../model/text.ts";
import { type Block, promptBlock } from "./blocks.ts";
import { toolBlock } from "./tool-block.ts";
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

/** Draws the end of the active branch. Returns the user's prompts in it, oldest first. */
export function replay(log: SessionLog, transcript: Transcript): string[] {
  const entries: Entry[] = [];
  let messages = 0;
  for (const entry of log.history()) {
    // Starting at a result would show it without its call.
    const last = entries.at(-1);
    if (
      messages >= MOST_MESSAGES &&
      entry.type === "message" &&
      !(last?.type === "message" && last.message.role === "toolResult")
    ) {
      transcript.say("info", `Only the last ${grouped(messages)} messages are shown. /tree reaches the earlier ones.`);
      break;
    }
    entries.push(entry);
    if (entry.type === "message") messages++;
  }
  entries.reverse();
  for (const entry of entries) draw(entry, transcript);
  transcript.running.clear();
  return entries.map((entry) => textOf(promptContent(entry) ?? [])).filter(Boolean);
}

function draw(entry: Entry, transcript: Transcript): void {
  const { id } = entry;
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
