import { setMaxListeners } from "node:events";
import { realpathSync } from "node:fs";
import { join, relative } from "node:path";
import { closeModel, type ModelChoice, selectModel } from "../../app/session/model-choice.ts";
import type { HostOptions } from "../../app/settings/options.ts";
import { loadSettings } from "../../app/settings/settings.ts";
import type { Places } from "../../host/places.ts";
import { fileStore } from "../../host/sessions/store.ts";
import { modelName } from "../../model/model.ts";
import type { Provider } from "../../model/provider.ts";
import type { Dollars } from "../../model/usage.ts";
import { UsageError } from "../../parse/parse.ts";
import { dollars, messageOf, withoutRepeats } from "../../text/strings.ts";
import { type EvalRun, type Trial, trialKey } from "../results/results.ts";
import type { Suite } from "../suite/suite.ts";
import type { Variant } from "../suite/variants.ts";
import { type Job, planJobs, type Shard } from "./plan.ts";
import { JOURNAL, openRunFolder, type RunFolder } from "./run-folder.ts";
import { runTrial } from "./trial.ts";
import { withScratch } from "./workspace.ts";

export type RunOptions = {
  /** The user's own, for their models and keys. */
  places: Places;
  suite: Suite;
  variants: readonly Variant[];
  /** Where trials and their sessions are kept. Those that it holds already are not run again. */
  folder: string;
  repeats?: number;
  concurrency?: number;
  shard?: Shard;
  /** Counts what earlier runs in `folder` spent too. */
  maxCost?: Dollars;
  maxOutputTokens?: number;
  /** For each trial, in seconds. It overrides the task's own. */
  timeout?: number;
  signal?: AbortSignal;
  onEvent?(event: RunEvent): void;
};

export type RunEvent =
  /** At the start, and after each trial. `trials` includes those of earlier runs. */
  | { type: "progress"; trials: readonly Trial[]; total: number; spent: Dollars; latest?: Trial }
  | { type: "warning"; text: string };

/** `left` counts this shard's trials that have no result, and `stopped` says why the run ended early. */
type RunResult = { run: EvalRun; left: number; stopped?: string };

const DEFAULT_SECONDS = 900;
const DEFAULT_STEPS = 50;
const MOST_ERRORS_IN_ROW = 5;

/** A variant with its model found. `settings` is what a report says of it. */
type ResolvedVariant = Variant & { provider: Provider; baseUrl?: string; settings: Record<string, unknown> };

export async function runSuite(options: RunOptions): Promise<RunResult> {
  const warn = withoutRepeats((text) => options.onEvent?.({ type: "warning", text }));
  const choices = new Map<unknown, ModelChoice>();
  try {
    const variants = await findModels(options, choices, warn);
    const folder = openRunFolder(options.folder);
    try {
      return await runJobs(options, variants, folder, warn);
    } finally {
      folder.close();
    }
  } finally {
    await Promise.allSettled([...choices.values()].map(closeModel));
  }
}

/** Variants of one model share its provider, so that an embedded model is loaded once. */
async function findModels(
  run: RunOptions,
  choices: Map<unknown, ModelChoice>,
  warn: (text: string) => void,
): Promise<ResolvedVariant[]> {
  const { places, maxOutputTokens, timeout } = run;
  const { settings: own } = await loadSettings(places, false);
  const variants: ResolvedVariant[] = [];
  for (const { name, options: given } of run.variants) {
    const { model: wanted, baseUrl, local, ...options } = { ...given, maxSteps: given.maxSteps ?? DEFAULT_STEPS };
    const key = typeof wanted === "object" ? wanted : JSON.stringify([wanted, baseUrl, local, options.contextWindow]);
    const choice = choices.get(key) ?? (await selectModel(places, own, given));
    choices.set(key, choice);
    if (!choice.provider) throw new UsageError(choice.missing);
    const { model, provider } = choice;
    choice.warnings.forEach(warn);
    if (run.maxCost !== undefined && model.prices.input + model.prices.output === 0)
      warn(`${modelName(model)} has no prices, so --max-cost does not limit it. Give it a cost in models.json.`);
    const { contextWindow } = model;
    const settings = { model: modelName(model), ...options, contextWindow, maxOutputTokens, timeout };
    variants.push({ name, options, provider, baseUrl, settings: JSON.parse(JSON.stringify(settings)) });
  }
  return variants;
}

async function runJobs(
  options: RunOptions,
  variants: ResolvedVariant[],
  folder: RunFolder,
  warn: (text: string) => void,
): Promise<RunResult> {
  const { places, suite, repeats = 1, concurrency = 1, maxCost = Number.POSITIVE_INFINITY } = options;
  const jobs = planJobs(suite.tasks, variants, repeats, options.shard);
  const earlier = new Map(folder.trials.map((trial) => [trialKey(trial) + trial.inputs, trial]));
  function done({ id }: Job<ResolvedVariant>): Trial | undefined {
    const trial = earlier.get(trialKey(id) + id.inputs);
    return (trial?.server ?? id.server) === id.server ? trial : undefined;
  }
  const trials = jobs.flatMap((job) => done(job) ?? []);
  const waiting = jobs.filter((job) => !done(job));
  const ranBefore = new Set(folder.trials.map(trialKey));
  if (waiting.some(({ id }) => ranBefore.has(trialKey(id))))
    warn("Some trials in this folder had another task file, server or settings. Those are run again.");

  const halt = new AbortController();
  const signal = AbortSignal.any([halt.signal, ...(options.signal ? [options.signal] : [])]);
  setMaxListeners(0, signal);
  const store = fileStore(options.folder);
  const hidden = ["sessions", "blobs", JOURNAL].map((name) => join(realpathSync(options.folder), name));
  let { spent } = folder;
  let errorsInRow = 0;
  const report = (latest?: Trial): void =>
    options.onEvent?.({ type: "progress", trials, total: jobs.length, spent, latest });

  function withinCap(): boolean {
    if (spent >= maxCost) halt.abort(`The run has cost ${dollars(spent)}, and --max-cost is ${dollars(maxCost)}.`);
    return spent < maxCost;
  }

  function agentOptions({ task, variant: { provider, options: own } }: Job<ResolvedVariant>): HostOptions {
    const least = (limit: number, cap = limit): number => Math.min(limit, cap);
    const model: Provider = {
      model: { ...provider.model, maxOutputTokens: least(provider.model.maxOutputTokens, options.maxOutputTokens) },
      async complete(request, call) {
        if (!withinCap()) return { failure: { kind: "no-credit", message: "The run has reached --max-cost." } };
        const reply = await provider.complete(request, call);
        const cost = "message" in reply ? reply.message.usage.cost.total : 0;
        spent += cost;
        if (cost > 0) folder.record({ spent: cost });
        if ("failure" in reply && ["bad-key", "no-credit"].includes(reply.failure.kind))
          halt.abort(reply.failure.message);
        return reply;
      },
    };
    return { ...own, model, store, history: false, contextWindow: least(provider.model.contextWindow, task.window) };
  }

  /** A worker uses one path for all its trials, as a user would, so that the system prompt stays cached. */
  async function work(scratch: string): Promise<void> {
    for (let job = waiting.shift(); job && withinCap() && !signal.aborted; job = waiting.shift()) {
      const { id, task, variant } = job;
      const sandbox = variant.options.sandbox ?? true;
      const workspace = { places, folder: scratch, hidden, sandbox, signal, onNotice: warn };
      const seconds = options.timeout ?? task.timeout ?? DEFAULT_SECONDS;
      try {
        const outcome = await runTrial(task, agentOptions(job), seconds, workspace);
        const trial = { ...id, ...outcome, session: outcome.session && relative(options.folder, outcome.session) };
        folder.record({ trial });
        trials.push(trial);
        errorsInRow = 0;
        report(trial);
      } catch (error) {
        if (signal.aborted) break;
        warn(`${id.task} (${id.variant}) has no result. ${messageOf(error)}`);
        if (++errorsInRow >= MOST_ERRORS_IN_ROW) halt.abort(`${errorsInRow} trials in a row could not be run.`);
      }
    }
  }

  report();
  await Promise.all(Array.from({ length: Math.min(concurrency, waiting.length) }, () => withScratch(places, work)));
  const described = variants.map(({ name, settings }) => ({ name, settings }));
  return {
    run: { suite: suite.name, tasks: suite.tasks.map(({ name }) => name).sort(), variants: described, repeats, trials },
    left: jobs.length - trials.length,
    stopped: halt.signal.aborted ? String(halt.signal.reason) : undefined,
  };
}
