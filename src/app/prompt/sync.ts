import { budget, type Setup } from "../../context/budget.ts";
import { type PromptChange, promptChanges } from "../../context/prompt.ts";
import type { View } from "../../context/view.ts";
import { factDraft, noticeDraft } from "../../log/entries.ts";
import type { Rebuild, SavedPrompt } from "../../log/facts.ts";
import type { Journal } from "../../loop/journal.ts";
import { reloadPrompt } from "../../loop/rebuild.ts";
import { textContent } from "../../model/messages.ts";
import type { LiveSession } from "../session/session.ts";
import { SYSTEM_FLAG } from "./layers.ts";

/**
 * Brings the saved prompt up to date without touching what the cache holds: changes are appended as a notice, and the
 * new layers wait for the next rebuild. Where they cannot wait, that rebuild is made now, and returned.
 */
export function syncPrompt(session: LiveSession, current: SavedPrompt): Rebuild | undefined {
  const { journal, setup } = session;
  const changes = save(journal, current);
  if (cannotWait(journal.view, setup)) return reloadPrompt(journal, setup, (event) => session.emit(event));
  const text = changes.flatMap(changeText).join("\n\n");
  const source = changes.map((change) => change.source).join(", ");
  if (text) journal.append(noticeDraft({ kind: "change", source, content: textContent(text) }));
  return undefined;
}

/** Returns the changes that are left waiting. */
function save(journal: Journal, current: SavedPrompt): PromptChange[] {
  const { prompt, pendingPrompt, items } = journal.view;
  const known = (pendingPrompt ?? prompt)?.saved;
  if (known && JSON.stringify(known) === JSON.stringify(current)) return [];
  const changes = known ? promptChanges(known, current) : [];
  const isCached = prompt && items.some((item) => item.kind === "reply" || item.kind === "checkpoint");
  const waits = isCached && (changes.length > 0 || pendingPrompt);
  journal.append(factDraft({ kind: "prompt", prompt: current, ...(waits ? { pending: true } : {}) }));
  return waits ? changes : [];
}

/** The user has replaced the role, or brought tools that the model could not call, or the old layers crowd the window. */
function cannotWait(view: View, setup: Setup): boolean {
  const { prompt, pendingPrompt } = view;
  if (!prompt || !pendingPrompt) return false;
  const unreachable = pendingPrompt.saved.tools.some(
    ({ name, source }) =>
      source !== "built-in" && !name.startsWith("mcp__") && !prompt.tools.some((tool) => tool.name === name),
  );
  const { used, history, limit } = budget(view, setup);
  const crowds = pendingPrompt.tokens < prompt.tokens && used - history > limit / 2;
  return (
    unreachable ||
    crowds ||
    promptChanges(prompt.saved, pendingPrompt.saved).some(({ source }) => source === SYSTEM_FLAG)
  );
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
