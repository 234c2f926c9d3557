import { budget, type Setup } from "../../context/budget.ts";
import { type PromptChange, promptChanges } from "../../context/prompt.ts";
import type { View } from "../../context/view.ts";
import { ANSWER, PROMPT_CHANGE } from "../../context/wording.ts";
import { factDraft, noticeDraft } from "../../log/entries.ts";
import type { OutputFormat, Rebuild, SavedPrompt } from "../../log/facts.ts";
import type { Event } from "../../loop/events.ts";
import type { Journal } from "../../loop/journal.ts";
import { applyFold } from "../../loop/rebuild/rebuild.ts";
import { textContent } from "../../model/messages.ts";
import { type Model, modelName } from "../../model/model.ts";
import { ASSUMED_MODEL } from "../session/model-choice.ts";
import { setupFor } from "../session/profile.ts";
import type { Runtime } from "../session/runtime.ts";
import { currentPrompt, type PromptInputs, SYSTEM_FLAG } from "./layers.ts";

/** How long the first request waits for an MCP server's first listing. The `mcp` tool still reaches a slower one. */
const MCP_GRACE_MS = 2000;

/**
 * Brings the saved prompt up to date without touching what the cache holds: changes are appended as a notice, and the
 * new layers wait for the next rebuild. Where they cannot wait, that rebuild is made now, and returned.
 */
export async function syncPrompt(
  inputs: PromptInputs & Pick<Runtime, "events">,
  {
    output = inputs.journal.view.tally.output,
    retryTools = false,
  }: { output?: OutputFormat; retryTools?: boolean } = {},
): Promise<Rebuild | undefined> {
  const { journal, resources, profile, events } = inputs;
  await resources.mcp?.ready(MCP_GRACE_MS);
  for (const { server, state, listing } of resources.mcp?.connections ?? []) {
    if (listing || state.is !== "starting") continue;
    events.warn(`MCP server "${server.name}" has not started yet, so its tools are not listed. /mcp shows its state.`);
  }
  const setup = setupFor(profile());
  const current = currentPrompt(inputs, output?.schema && ANSWER.schema(output.schema));
  const { prompt, pendingPrompt, tally } = journal.view;
  const offered = prompt?.tools.length;
  const toolsChanged =
    tally.concession && JSON.stringify((pendingPrompt ?? prompt)?.saved.tools) !== JSON.stringify(current.tools);
  syncConcession(journal, setup.model, retryTools || toolsChanged === true);
  const changes = save(journal, current);
  // A tool that is offered again loses the cache anyway, and should come in its new form.
  const reoffers = journal.view.pendingPrompt && journal.view.prompt?.tools.length !== offered;
  if (reoffers || needsRebuildNow(journal.view, setup)) return reloadPrompt(journal, setup, events.emit);
  const text = changes.flatMap(changeText).join("\n\n");
  const source = changes.map((change) => change.source).join(", ");
  if (text) journal.append(noticeDraft({ kind: "change", source, content: textContent(text) }));
  return undefined;
}

/** The rebuild that only puts the pending prompt in force. */
export function reloadPrompt(journal: Journal, setup: Setup, emit: (event: Event) => void): Rebuild {
  emit({ type: "rebuild-start", trigger: "reload" });
  return applyFold(journal, setup, { trigger: "reload", fold: [] });
}

/** Updates what is left out of requests. After a switch of model all of it is tried again. */
function syncConcession(journal: Journal, model: Model, retryTools: boolean): void {
  const { tally } = journal.view;
  if (model.id === ASSUMED_MODEL.id) return;
  const name = modelName(model);
  const known = tally.concession?.model === name ? tally.concession.omitted : [];
  const omitted = known.filter(({ kind }) => (kind === "images" ? !model.images : !retryTools));
  if (model.images === false && !omitted.some(({ kind }) => kind === "images"))
    omitted.push({ kind: "images", name: "images", reason: "the model takes text only" });
  const concession = { model: name, omitted };
  if (tally.concession ? JSON.stringify(tally.concession) !== JSON.stringify(concession) : omitted.length > 0)
    journal.append(factDraft({ kind: "concession", concession }));
}

/** Logs the prompt if it has changed. Returns the changes that wait for the next rebuild. */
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

/** A pending prompt cannot wait if it has a new role or tools, or if the old one crowds the window. */
function needsRebuildNow(view: View, setup: Setup): boolean {
  const { prompt, pendingPrompt } = view;
  if (!prompt || !pendingPrompt) return false;
  const unreachable = pendingPrompt.saved.tools.some(
    ({ name, source }) =>
      source !== "built-in" && !name.startsWith("mcp__") && !prompt.saved.tools.some((tool) => tool.name === name),
  );
  const { used, history, limit } = budget(view, setup);
  const crowds = pendingPrompt.tokens < prompt.tokens && used - history > limit / 2;
  const newRole = promptChanges(prompt.saved, pendingPrompt.saved).some(({ source }) => source === SYSTEM_FLAG);
  return unreachable || crowds || newRole;
}

/** Of the tools, only an MCP server's are announced, since the `mcp` tool can call them without a schema. */
function changeText({ source, change, text }: PromptChange): string[] {
  if (source.startsWith("tool mcp__")) return [PROMPT_CHANGE.mcpTool(source, change)];
  if (source.startsWith("tool ") && source !== "tool rules") return [];
  return [source === "date" ? text : PROMPT_CHANGE[change](source, text)];
}
