import { type PromptChange, promptChanges } from "../context/prompt.ts";
import { factDraft, noticeDraft } from "../log/entries.ts";
import type { SavedPrompt } from "../log/facts.ts";
import type { Journal } from "../loop/journal.ts";
import { textContent } from "../model/messages.ts";
import { SYSTEM_FLAG } from "./layers.ts";

/**
 * Brings the saved prompt up to date without touching what the cache holds: changes are appended as a notice, and the
 * new layers wait for the next rebuild. `urgent` says that they should not wait, because the user has replaced the role
 * or brought tools that the model could not otherwise call.
 */
export function syncPrompt(journal: Journal, current: SavedPrompt): { changes: PromptChange[]; urgent: boolean } {
  const { prompt, pendingPrompt, items } = journal.view;
  const known = (pendingPrompt ?? prompt)?.saved;
  if (known && JSON.stringify(known) === JSON.stringify(current)) return { changes: [], urgent: false };
  const changes = known ? promptChanges(known, current) : [];
  const nothingCached = !prompt || !items.some((item) => item.kind === "reply" || item.kind === "checkpoint");
  if (nothingCached || (changes.length === 0 && !pendingPrompt)) {
    journal.append(factDraft({ kind: "prompt", prompt: current }));
    return { changes, urgent: false };
  }

  journal.append(factDraft({ kind: "prompt", prompt: current, pending: true }));
  const unreachable = current.tools.some(
    ({ name, source }) =>
      source !== "built-in" && !name.startsWith("mcp__") && !prompt.tools.some((tool) => tool.name === name),
  );
  const urgent = unreachable || changes.some(({ source }) => source === SYSTEM_FLAG);
  const text = changes.flatMap(changeText).join("\n\n");
  if (text && !urgent) {
    journal.append(
      noticeDraft({
        kind: "change",
        source: changes.map(({ source }) => source).join(", "),
        content: textContent(text),
      }),
    );
  }
  return { changes, urgent };
}

function changeText({ source, change, text }: PromptChange): string[] {
  if (!source.startsWith("tool ") || source === "tool rules") {
    if (source === "date") return [text];
    if (change === "removed") return [`${source} no longer applies.`];
    return [
      `${source} ${change === "added" ? "is new, and applies from now on" : "has changed, and now says"}:\n${text}`,
    ];
  }
  if (!source.startsWith("tool mcp__")) return [];
  return [
    change === "removed" ? `The ${source} is gone.` : `The ${source} was ${change}. Reach it through the mcp tool.`,
  ];
}
