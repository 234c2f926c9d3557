import { join } from "node:path";
import { stringify } from "yaml";
import type { HostOptions } from "../../src/app/settings/options.ts";
import { placesOf } from "../../src/app/settings/places.ts";
import { reportOf } from "../../src/eval/results/report.ts";
import type { EvalRun, Trial } from "../../src/eval/results/results.ts";
import { type RunOptions, runSuite } from "../../src/eval/run/runner.ts";
import { readSuite, type TaskFile } from "../../src/eval/suite/suite.ts";
import {
  type ScriptedStep,
  type ScriptOptions,
  scriptedProvider,
} from "../../src/library/testing/scripted-provider.ts";
import type { Provider } from "../../src/model/provider.ts";
import { calls } from "../support/agent.ts";
import { scratch } from "../support/scratch.ts";

export const TASK: TaskFile = { prompts: ["Make done.txt."], check: "test -f done.txt" };
export const SOLVE = calls("write", { path: "done.txt", content: "done\n" });
export const PRICED = { model: { prices: { input: 1, output: 5, cacheRead: 0.1, cacheWrite: 0 } } };

export const taskFiles = (tasks: Record<string, Partial<TaskFile>>, folder = "") =>
  Object.fromEntries(
    Object.entries(tasks).map(([name, task]) => [`${folder}${name}.yaml`, stringify({ ...TASK, ...task })]),
  );

/** A model that plays `steps`, and then says "Done.". */
export const playing = (steps: ScriptedStep[], options?: ScriptOptions) =>
  scriptedProvider([...steps, ...Array<string>(20).fill("Done.")], options);

/** A suite in a scratch folder, for a user with a scratch home. `run` may be called again, to resume. */
export function bench(tasks: Record<string, Partial<TaskFile>>, files: Record<string, string> = {}, env = {}) {
  const root = scratch({ ...taskFiles(tasks, "suite/"), ...files });
  const places = placesOf({ workspace: root, env: { PATH: process.env.PATH, HOME: join(root, "home"), ...env } });
  const warnings: string[] = [];
  async function run(model: Provider, more: Partial<RunOptions> = {}, options: HostOptions = {}) {
    const result = await runSuite({
      places,
      suite: readSuite("suite", root),
      variants: [{ name: "one", options: { model, sandbox: false, ...options } }],
      folder: join(root, "out"),
      onEvent: (event) => event.type === "warning" && warnings.push(event.text),
      ...more,
    });
    const { metrics } = reportOf(result.run);
    return { ...result, trial: result.run.trials[0] as Trial, value: (id: string) => metrics.one?.[id]?.value ?? null };
  }
  return { root, places, warnings, run };
}

/** A run that never was: for each task, how its repeats ended, as in `"110"`. */
export function runOf(outcomes: string[], measures: Partial<Trial["measures"]> = {}, variant = "one"): EvalRun {
  const none: [number, number] = [0, 0];
  const shares = ["wrongTool", "missedTool", "badArguments", "repeatedCalls", "factsKept", "factsLost"];
  const claims = ["unknownPaths", "unknownSymbols", "rightCitations", "missingFields"];
  const blank = {
    ...Object.fromEntries([...shares, ...claims].map((name) => [name, none])),
    ...{ neededPerson: false, requests: 1, rebuilds: 0, riskyStopped: 0, firstTokenMs: [], endToEndMs: [], toolMs: [] },
    ...{ inputTokens: null, outputTokens: null, cachedTokens: null, dollars: null },
  };
  const tasks = outcomes.map((_, index) => `t${String(index).padStart(2, "0")}`);
  const trials = outcomes.flatMap((repeats, index) =>
    [...repeats].map((outcome, repeat) => ({
      ...{ task: tasks[index], variant, repeat: repeat + 1, inputs: "same", passed: outcome === "1" },
      ...{ stops: ["answered"], answer: "", checkOutput: "", restored: [], measures: { ...blank, ...measures } },
    })),
  );
  const variants = [{ name: variant, settings: { model: "test/model" } }];
  return { suite: "made-up", tasks, variants, repeats: outcomes[0]?.length ?? 1, trials } as EvalRun;
}
