import type { Plan } from "../../context/rebuild/cut.ts";
import type { Notice } from "../../log/entries.ts";
import { nextRebuild } from "../../loop/fit.ts";
import { applyFold } from "../../loop/rebuild/rebuild.ts";
import { openMemory } from "../../sources/memory/memory.ts";
import { announceMode } from "../plan/mode.ts";
import { ASSUMED_MODEL } from "../session/model-choice.ts";
import { setupFor } from "../session/profile.ts";
import type { Runtime } from "../session/runtime.ts";
import { otherFiles } from "../settings/other-agents.ts";
import { type PromptRequest, prepare } from "./prepare.ts";

/**
 * Brings a session to the request that a prompt would make, for a report. It runs no command or hook and calls no
 * model, and returns a list of what it skipped. It appends entries, so the session must be one that is not saved.
 */
export async function preview(runtime: Runtime, request: PromptRequest): Promise<string[]> {
  const { places, journal, resources, events, profile } = runtime;
  const notRun = request.firstStep ? ["the subagent that is given this command"] : [];
  const { drafts } = await prepare(runtime, request, {
    async runShell(command: string): Promise<string> {
      notRun.push(`the template's command ${command}`);
      return `!\`${command}\``;
    },
    async beforeTurn(): Promise<Notice[]> {
      notRun.push(...runtime.hooks.sourcesWith("beforeTurn"));
      return [];
    },
    retrieve(words, options): Promise<Notice[]> {
      if (resources.settings.embedding) notRun.push("the search of memory by embeddings");
      return openMemory(places, undefined, events.warn, otherFiles(places, resources)).retrieve(words, options);
    },
  });
  for (const draft of drafts) journal.append(draft);
  announceMode(journal);

  const setup = setupFor(profile());
  // Whether a rebuild is due depends on the prices and the cache, which are unknown for an assumed model.
  if (journal.view.tally.active.length === 0 || setup.model.id === ASSUMED_MODEL.id) return notRun;
  const due = (): Plan | undefined => nextRebuild(journal.view, setup, Date.now());
  for (let plan = due(); plan; plan = due()) {
    if (plan.cut) return [...notRun, "the checkpoint that is due before this request"];
    applyFold(journal, setup, plan);
  }
  return notRun;
}
