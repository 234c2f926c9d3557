import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { checkReplaceable } from "../../app/report/html.ts";
import { placesOf } from "../../app/settings/places.ts";
import { type Comparison, compareRuns, parseGate } from "../../eval/results/gate.ts";
import { reportOf } from "../../eval/results/report.ts";
import type { EvalRun } from "../../eval/results/results.ts";
import { mergeRuns, REPORT_FILE, readRun } from "../../eval/results/saved-runs.ts";
import { defaultRunFolder } from "../../eval/run/run-folder.ts";
import { runSuite } from "../../eval/run/runner.ts";
import { draftTask } from "../../eval/suite/task-draft.ts";
import { verifyTask } from "../../eval/suite/verify.ts";
import { UsageError } from "../../parse/parse.ts";
import { counted, withoutRepeats } from "../../text/strings.ts";
import { type Arguments, numberFlag, textFlag } from "../arguments.ts";
import type { FlagName } from "../flags.ts";
import { onSignals, print, printJson, tell } from "../output.ts";
import { chosenShard, chosenSuite, chosenVariants, listFlag } from "./choices.ts";
import { startProgress } from "./progress.ts";
import { reportHtml } from "./report-html.ts";
import { reportText } from "./report-text.ts";

const MOST_AT_ONCE = 100;
/** These flags do not apply, since a task brings its own repository, session and answer format. */
const NOT_FOR_TASKS: FlagName[] = [
  "workspace",
  "session",
  "fork",
  "no-session",
  "schema",
  "prefill",
  "untrusted-input",
];

export async function evaluate(args: Arguments): Promise<number> {
  const stray = NOT_FOR_TASKS.find((name) => args.flags.has(name));
  if (stray) throw new UsageError(`--${stray} does not go with weft eval. See weft --help`);
  const page = textFlag(args, "html");
  if (page) checkReplaceable(page);
  const [action, ...rest] = args.words;
  if (action === "add") return add(rest);
  if (action === "merge") return merge(args, rest);
  return interruptible((signal) => (action === "verify" ? verify(args, rest, signal) : run(args, signal)));
}

/** The first signal lets the work clean up, and a second ends the process. */
async function interruptible(work: (signal: AbortSignal) => Promise<number>): Promise<number> {
  const controller = new AbortController();
  const interrupted = onSignals(() => {
    controller.abort();
    return true;
  });
  const status = await work(controller.signal);
  return interrupted() ?? status;
}

async function run(args: Arguments, signal: AbortSignal): Promise<number> {
  const places = placesOf({});
  const suite = chosenSuite(args, args.words);
  const compare = baselineComparer(args);
  const folder = resolve(textFlag(args, "out") ?? defaultRunFolder(places.weftHome, suite, args.flags.has("continue")));
  const concurrency = numberFlag(args, "concurrency");
  if (concurrency && concurrency > MOST_AT_ONCE) throw new UsageError(`--concurrency is at most ${MOST_AT_ONCE}`);
  const options = {
    places,
    suite,
    folder,
    concurrency,
    variants: await chosenVariants(args),
    repeats: numberFlag(args, "repeats"),
    shard: chosenShard(args),
    maxCost: numberFlag(args, "max-cost", "dollars"),
    maxOutputTokens: numberFlag(args, "max-output"),
    timeout: numberFlag(args, "timeout"),
  };
  const progress = startProgress();
  const result = await runSuite({ ...options, signal, onEvent: progress.show }).finally(progress.end);
  const status = present(args, result.run, compare(result.run), folder);
  if (result.stopped) tell(`weft: ${result.stopped}`);
  if (result.left === 0) return status;
  tell(`weft: ${counted(result.left, "trial")} left. To go on, give the same command with --out ${folder}`);
  return 1;
}

function merge(args: Arguments, runs: readonly string[]): number {
  if (runs.length === 0) throw new UsageError("Name the runs to merge: their folders, or what --json printed");
  const merged = mergeRuns(runs.map(readRun));
  const status = present(args, merged, baselineComparer(args)(merged), textFlag(args, "out"));
  if (merged.trials.length === merged.tasks.length * merged.variants.length * merged.repeats) return status;
  tell("weft: Some trials have no result. A shard is missing, or did not finish.");
  return 1;
}

/** The baseline is read at once, so that a mistake in it shows before the run is paid for. */
function baselineComparer(args: Arguments): (run: EvalRun) => Comparison[] {
  const where = textFlag(args, "baseline");
  const named = listFlag(args, "gate");
  if (where === undefined) {
    if (named.length > 0) throw new UsageError("--gate needs --baseline RUN to compare with");
    return () => [];
  }
  const gates = (named.length > 0 ? named : ["passed"]).map(parseGate);
  const baseline = readRun(where);
  return (later) => compareRuns(baseline, later, gates);
}

function present(args: Arguments, finished: EvalRun, comparisons: Comparison[], folder: string | undefined): number {
  const report = reportOf(finished);
  const json = { ...report, comparisons };
  if (args.flags.has("json")) printJson(json, 2);
  else if (report.trials.length > 0) print(reportText(report, comparisons));
  const html = reportHtml(report, comparisons);
  if (folder) {
    save(join(folder, REPORT_FILE), `${JSON.stringify(json, undefined, 2)}\n`);
    save(join(folder, "report.html"), html);
    tell(`The run and its reports are in ${folder}`);
  }
  const page = textFlag(args, "html");
  if (page) save(page, html);
  return comparisons.every(({ verdict }) => verdict === "held") ? 0 : 1;
}

function save(path: string, text: string): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

async function verify(args: Arguments, words: readonly string[], signal: AbortSignal): Promise<number> {
  const onNotice = withoutRepeats((text) => tell(`weft: ${text}`));
  const options = { places: placesOf({}), sandbox: !args.flags.has("no-sandbox"), signal, onNotice };
  let status = 0;
  for (const task of chosenSuite(args, words).tasks) {
    const fault = await verifyTask(task, options);
    if (signal.aborted) break;
    print(`${task.name}: ${fault ?? "fails before its solution, and passes after"}`);
    if (fault) status = 1;
  }
  return status;
}

async function add([session, where = "evals", extra]: readonly string[]): Promise<number> {
  if (!session || extra !== undefined)
    throw new UsageError("Name a session, and perhaps a suite: weft eval add SESSION [SUITE]");
  const { file, notes } = await draftTask(placesOf({}), session, resolve(where));
  print(file);
  for (const note of notes) tell(note);
  return 0;
}
