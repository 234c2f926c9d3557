import { resolve } from "node:path";
import { expandHome, isInside } from "../../host/paths.ts";
import type { Places } from "../../host/places.ts";
import { type Entry, factIn } from "../../log/entries.ts";
import { callsOf } from "../../model/messages.ts";
import { reachesBeyondFiles } from "../../permissions/risks.ts";
import { analyse, type SimpleCommand } from "../../permissions/shell/analyse.ts";
import { changesGitState, changesNothing, visibleWrites } from "../../permissions/shell/effects.ts";
import { type Arg, programOf } from "../../permissions/shell/wrappers.ts";
import { commandLine } from "../../text/strings.ts";

const SCRATCH = /^\/(dev|tmp)(\/|$)/;

/**
 * The shell commands in `entries` whose work lasts when the files are put back: those around which no snapshot was
 * taken, those that left the sandbox, and those that are known to change more than its files.
 */
export function lastingCommands(entries: readonly Entry[], places: Places, openFolders: readonly string[]): string[] {
  function isElsewhere({ text, kind }: Arg): boolean {
    const path = resolve(places.workspace, expandHome(text, places.userHome));
    if (kind === "computed" || isInside(places.workspace, path)) return false;
    return !SCRATCH.test(path) || openFolders.some((folder) => isInside(folder, path));
  }
  const reachesFurther = (part: SimpleCommand): boolean =>
    reachesBeyondFiles(part) ||
    changesGitState(part) ||
    (programOf(part.words) === "cd" ? part.words.slice(1) : visibleWrites(part)).some(isElsewhere);
  const lasting: string[] = [];
  const calls = new Map<string, Record<string, unknown>>();
  let isRecorded = false;
  function judge({ command, unsandboxed, action = "start" }: Record<string, unknown> = {}): void {
    if (typeof command !== "string" || action !== "start" || changesNothing(command)) return;
    if (!isRecorded || unsandboxed === true || analyse(command).parts.some(reachesFurther))
      lasting.push(commandLine(command, 100));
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
