import type { FileTouch, ToolCall, ToolResultMessage } from "../model/messages.ts";
import { memoize } from "../text/memoize.ts";
import { oneLine } from "../text/strings.ts";

// What a stored call was about, told from its name and arguments. It also works for pi's and other agents' calls.

const CHANGES_FILES = new Set(["edit", "write", "apply_patch"]);

export function changesFiles(call: ToolCall): boolean {
  return CHANGES_FILES.has(call.name);
}

/** Every string in a call's arguments, however deep. */
export function argumentText(call: ToolCall): string {
  const strings: string[] = [];
  const pending: unknown[] = [call.arguments];
  for (const value of pending) {
    if (typeof value === "string") strings.push(value);
    else if (typeof value === "object" && value !== null) for (const inner of Object.values(value)) pending.push(inner);
  }
  return strings.join("\n");
}

/** `read src/app.ts`, `bash npm test`. It is cached, since a replay goes through the same calls several times. */
export const callLabel = memoize((call: ToolCall): string => oneLine(wholeLabel(call), 100));

/** A call's label before it is cut to a line. */
export function wholeLabel(call: ToolCall): string {
  const { command, pattern, path, patch, query, url, id, action } = call.arguments;
  const patched =
    typeof patch === "string" ? [...patch.matchAll(/^\*\*\* \w+(?: File)?: (.+)/gm)].map((m) => m[1]) : [];
  const subjects = [action, command, pattern, query, path, url, id, ...patched].filter(
    (value) => typeof value === "string",
  );
  return [call.name, ...subjects].join(" ");
}

/** The files that a call read or changed. */
export function filesTouched(call: ToolCall | undefined, result: ToolResultMessage): FileTouch[] {
  if (result.details?.files) return result.details.files;
  const path = call?.arguments.path;
  if (!call || result.isError || typeof path !== "string") return [];
  if (call.name === "read") return [{ path, action: "read" }];
  return changesFiles(call) ? [{ path, action: "changed" }] : [];
}
