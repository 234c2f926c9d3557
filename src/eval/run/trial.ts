import { join } from "node:path";
import { createHost } from "../../app/session/host.ts";
import type { LiveSession } from "../../app/session/session.ts";
import type { HostOptions } from "../../app/settings/options.ts";
import { onAbortOrTimeout } from "../../host/async.ts";
import { readText } from "../../host/text/text-file.ts";
import type { Entry } from "../../log/entries.ts";
import type { Stop } from "../../log/facts.ts";
import { activeBranch } from "../../log/store.ts";
import { stopText } from "../../report/stop-text.ts";
import { head } from "../../text/strings.ts";
import type { Tree } from "../results/claims.ts";
import { finalAnswer, measure } from "../results/measure.ts";
import type { Trial } from "../results/results.ts";
import type { Task } from "../suite/suite.ts";
import { filesUnder } from "./tree.ts";
import { openWorkspace, type WorkspaceOptions } from "./workspace.ts";

export type TrialOutcome = Omit<Trial, "task" | "variant" | "repeat" | "inputs" | "server">;

/** In a task's prompts, this makes a checkpoint. */
const COMPACT = "/compact";
const ANSWER_CHARACTERS = 4000;

/**
 * Runs one task, and then its check. It throws where the outcome says nothing of the model: the setup failed, the
 * provider was out of reach, or the run was stopped.
 */
export async function runTrial(
  task: Task,
  agentOptions: HostOptions,
  seconds: number,
  options: WorkspaceOptions,
): Promise<TrialOutcome> {
  const stage = await openWorkspace(task, options);
  const { workspace, env } = stage.places;
  const atStart = filesUnder(workspace);
  const agent = createHost({ ...agentOptions, workspace, env });
  let played: { stops: string[]; branch: Entry[]; session: string | undefined };
  try {
    const session = await agent.session();
    session.runtime.events.subscribe((event) => {
      if (event.type === "notice" && event.level === "warning") options.onNotice(event.text);
    });
    const stops = await sendPrompts(session, task.prompts, seconds, options.signal);
    played = { stops, branch: activeBranch(session.log), session: session.log.file };
  } finally {
    // This ends what the model left running, which could otherwise change the repository under the check.
    await agent.close();
  }
  const { stops, branch, session } = played;
  const answer = finalAnswer(branch);
  const tree: Tree = {
    root: workspace,
    paths: [...new Set([...atStart, ...filesUnder(workspace)])],
    read: (path) => readText(join(workspace, path)),
  };
  // Measuring comes first, since the check removes tests that the model added, and the answer may name them.
  const measures = measure(branch, task, tree);
  const { ok: passed, output: checkOutput, restored } = await stage.check(answer);
  options.signal.throwIfAborted();
  if (!passed && /[?？]\W*$/.test(answer.slice(-20))) measures.neededPerson = true;
  return { passed, stops, answer: head(answer, ANSWER_CHARACTERS), checkOutput, restored, session, measures };
}

async function sendPrompts(
  session: LiveSession,
  prompts: readonly string[],
  seconds: number,
  signal: AbortSignal,
): Promise<string[]> {
  const stops: string[] = [];
  let late = false;
  const unwatch = onAbortOrTimeout(signal, seconds * 1000, (timedOut) => {
    late ||= timedOut;
    void session.abort();
  });
  try {
    for (const prompt of prompts) {
      signal.throwIfAborted();
      const ended = prompt.trim() === COMPACT ? void (await session.compact()) : (await session.send(prompt)).stop;
      signal.throwIfAborted();
      if (late) return [...stops, "time-limit"];
      if (ended && isOutsideFault(ended)) throw new Error(stopText(ended));
      if (ended) stops.push(ended.reason);
    }
    return stops;
  } finally {
    unwatch();
  }
}

function isOutsideFault(stop: Stop): boolean {
  return stop.reason === "error" || (stop.reason === "provider-error" && stop.failure.kind !== "overflow");
}
