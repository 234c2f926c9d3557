import { type Entry, factIn } from "../../log/entries.ts";
import { callsOf } from "../../model/messages.ts";
import { changesGitState, changesNothing } from "../../permissions/effects.ts";
import { reachesBeyondFiles } from "../../permissions/risks.ts";
import { analyse } from "../../permissions/shell.ts";
import { oneLine } from "../../text/strings.ts";

/**
 * The shell commands in `entries` whose work lasts when the files are put back: those around which no snapshot was
 * taken, those that left the sandbox, and those that are known to change more than its files.
 */
export function lastingCommands(entries: readonly Entry[]): string[] {
  const lasting: string[] = [];
  const calls = new Map<string, Record<string, unknown>>();
  let isRecorded = false;
  function judge({ command, unsandboxed, action = "start" }: Record<string, unknown> = {}): void {
    if (typeof command !== "string" || action !== "start" || changesNothing(command)) return;
    if (
      !isRecorded ||
      unsandboxed === true ||
      analyse(command).parts.some((part) => reachesBeyondFiles(part) || changesGitState(part))
    )
      lasting.push(oneLine(command, 100));
  }
  for (const entry of entries) {
    if (factIn(entry, "snapshot")?.snapshot.tree) isRecorded = true;
    if (entry.type !== "message") continue;
    const { message } = entry;
    if (message.role === "assistant")
      for (const call of callsOf(message)) if (call.name === "bash") calls.set(call.id, call.arguments);
    if (message.role === "toolResult" && !message.details?.rejected) judge(calls.get(message.toolCallId));
    if (message.role === "bashExecution" && !message.excludeFromContext) judge({ command: message.command });
    isRecorded = false;
  }
  return lasting;
}
