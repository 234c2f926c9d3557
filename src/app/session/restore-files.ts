import { callLabel } from "../../context/calls.ts";
import { shortPath } from "../../context/rebuild/ledger.ts";
import { currentHash } from "../../host/files.ts";
import { type Entry, messageIn, messagesOf } from "../../log/entries.ts";
import { callsOf, type FileTouch } from "../../model/messages.ts";
import { counted, messageOf } from "../../text/strings.ts";
import type { Runtime } from "./runtime.ts";

const MOST_LISTED = 10;

/** The changes that weft's file tools made in `entries`, which are newest first, in the same order. */
export function changesIn(entries: readonly Entry[]): FileTouch[] {
  const touched = entries.flatMap((entry) => messageIn(entry, "toolResult")?.details?.files?.toReversed() ?? []);
  return touched.filter(({ before }) => before !== undefined);
}

/**
 * Undoes the file changes in `entries`, newest first, and returns a report. A change is undone only if the file is
 * exactly as that change left it, so a later edit by someone else is never lost.
 */
export async function restoreFiles(
  { files, log, places, profile }: Pick<Runtime, "files" | "log" | "places" | "profile">,
  entries: readonly Entry[],
): Promise<string> {
  const restored = new Set<string>();
  const skipped = new Map<string, string>();
  for (const { path, hash, before } of changesIn(entries)) {
    if (skipped.has(path)) continue;
    try {
      if (profile().permissions.readOnly) throw new Error("the session is read-only");
      if ((await currentHash(files, path)) !== hash) throw new Error("it was changed by someone else since");
      const bytes = before ? await log.blobs.get(before) : undefined;
      if (before && !bytes) throw new Error("its saved copy is gone");
      await (bytes ? files.write(path, bytes) : files.remove(path));
      restored.add(path);
    } catch (error) {
      skipped.set(path, messageOf(error));
    }
  }

  const shown = (path: string): string => shortPath(path, places.workspace);
  const whole = [...restored].filter((path) => !skipped.has(path));
  const commands = commandsIn(entries);
  return [
    whole.length > 0 ? `Put back: ${whole.map(shown).join(", ")}` : skipped.size === 0 && "No file had to be put back.",
    ...[...skipped].map(
      ([path, why]) => `${restored.has(path) ? "Put back in part" : "Left as it is"}: ${shown(path)}, because ${why}.`,
    ),
    commands.length > 0 && `What ${counted(commands.length, "shell command")} did cannot be undone:`,
    ...commands.slice(-MOST_LISTED).map((command) => `  ${command}`),
    commands.length > MOST_LISTED && `  and ${commands.length - MOST_LISTED} before those`,
  ]
    .filter(Boolean)
    .join("\n");
}

/** The shell commands that really ran, oldest first. */
function commandsIn(entries: readonly Entry[]): string[] {
  const messages = messagesOf(entries).reverse();
  const results = messages.filter((message) => message.role === "toolResult");
  const rejected = new Set(results.filter(({ details }) => details?.rejected).map(({ toolCallId }) => toolCallId));
  return messages.flatMap((message) => {
    if (message.role === "bashExecution") return [`! ${message.command}`];
    if (message.role !== "assistant") return [];
    return callsOf(message)
      .filter((call) => call.name === "bash" && call.arguments.command && !rejected.has(call.id))
      .map(callLabel);
  });
}
